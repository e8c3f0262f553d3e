"""What the standards share, and the Cook County rule. test_iaao.py has the default standard."""

import json

import numpy as np
import pandas as pd
import pytest

import fitgate
from support import finding, judge, shared

NAMES = ("median_ratio", "cod", "prd", "prb", "mki", "ki")


def county(n=1500, seed=0, towns=3, noise=0.1):
    rng = np.random.default_rng(seed)
    value = rng.lognormal(12.5, 0.6, n)
    return pd.DataFrame(
        {
            "price": (value * rng.lognormal(0, noise, n)).round(-2),
            "estimate": value * rng.lognormal(0, noise, n),
            "town": [f"t{each}" for each in rng.integers(0, towns, n)],
        }
    )


def study(frame, options=None, **roles):
    options = {"standard": "ccao", "resamples": 200, **(options or {})}
    return judge("ratio.study", options, test=frame, target="price", prediction="estimate", **roles)


def statuses(result, segment=None):
    return {each.statistic: each.status for each in result.findings if each.segment == segment}


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize(
    "file",
    ["ccao_sample", "quintos_sample", *(f"iaao_table_{t}" for t in ("1_1", "1_4", "d_1", "d_2"))],
)
def test_published_values_in_any_row_order(file, order):
    expected = json.loads(shared("ratio/expected.json").read_text())
    frame = pd.read_csv(shared(f"ratio/{file}.csv")).rename(columns={"sale_price": "price"})
    frame = frame.sample(frac=1, random_state=order)
    options = {"min_rows": 10, "by": [each for each in frame if each == "township_name"]}
    whole, trimmed = study(frame, options | {"trim": "none"}), study(frame, options)
    for key in (key for key in expected if key.partition("/")[0] == file):
        segment = {"township_name": key.partition("/")[2]} if "/" in key else None
        known, known_trimmed = expected[key], expected[key]["trimmed_5_95"]
        for name in NAMES:
            found = finding(whole, statistic=name, segment=segment)
            assert (found.value, found.n) == (pytest.approx(known[name], abs=1e-8), known["n"])
            found = finding(trimmed, statistic=name, segment=segment)
            assert found.evidence["untrimmed"] == pytest.approx(known[name], abs=1e-8)
            assert found.n == known_trimmed["n"] == known["n"] - found.evidence["removed"]
            if name in known_trimmed:
                assert found.value == pytest.approx(known_trimmed[name], abs=1e-8)
        prb = finding(whole, statistic="prb", segment=segment)
        assert [prb.low, prb.high] == pytest.approx(known["prb_95"], abs=1e-8)


def albemarle(dates):
    where = {"value_2024": {"min": 1}, "sale_date": dates}
    test = {"path": shared("albemarle/sales.csv"), "where": where}
    roles = {"target": "sale_price", "prediction": "value_2024"}
    return judge("ratio.study", {"standard": "ccao"}, test=test, **roles)


def test_albemarle_unseen_sales_meet_the_standard_through_prb():
    result = albemarle({"min": "2024-01-01"})
    known = {"median_ratio": 0.91443, "prd": 1.04840, "prb": -0.01586}
    assert {k: round(finding(result, statistic=k).value, 5) for k in known} == known
    cod = finding(result, statistic="cod")
    assert (round(cod.value, 4), cod.n) == (11.7481, 1461)
    assert "164 trimmed by 5% at each end; untrimmed 19.72" in cod.message
    assert (result.status, finding(result, statistic="prd").status) == ("warn", "warn")
    assert result.exhibits[0].rows[0]["standard"] == "met"


def test_albemarle_seen_sales_warn_of_a_low_cod():
    result = albemarle({"max": "2023-12-31"})
    cod = finding(result, statistic="cod")
    assert (round(cod.value, 4), cod.n, cod.status) == (4.2442, 1615, "warn")
    assert round(finding(result, statistic="median_ratio").value, 5) == 0.99918


def test_four_sales_by_hand_with_a_cod_exactly_on_its_limit():
    frame = pd.DataFrame({"price": [100, 200, 400, 800], "estimate": [120, 220, 360, 640]})
    result = study(frame, {"trim": "none", "min_rows": 4})
    assert round(finding(result, statistic="prd").value, 4) == 1.1194
    found = statuses(result)
    assert (found["cod"], found["prd"], found["prb"]) == ("pass", "fail", "fail")


def test_a_regressive_valuation_fails():
    frame = county()
    frame["estimate"] = 2.7e5 * (frame.estimate / 2.7e5) ** 0.85
    found = statuses(study(frame))
    assert (found["prd"], found["prb"], found["mki"]) == ("fail", "fail", "warn")


def test_one_of_prd_and_prb_is_enough_unless_both_are_asked_for():
    tight = {"prd": {"min": 0.5, "max": 0.6}}
    assert statuses(study(county(), tight))["prd"] == "warn"
    assert statuses(study(county(), tight | {"vertical_equity": "both"}))["prd"] == "fail"
    alone = tight | {"prb": {"min": None, "max": None}}
    assert statuses(study(county(), alone | {"vertical_equity": "both"}))["prd"] == "fail"
    refused = fitgate.run(fitgate.Data(test=county()), checks=[{"ratio.study": alone}])
    assert "vertical_equity: both" in refused.problems[0]


def test_a_range_changes_only_the_ends_it_gives():
    result = study(county(), {"cod": {"max": 8}, "prb": {"max": 0.1}})
    cod, prb = finding(result, statistic="cod"), finding(result, statistic="prb")
    assert (cod.warn_min, cod.max, cod.status, prb.min) == (5, 8, "fail", -0.1)


@pytest.mark.parametrize(
    ("interval", "top", "status"),
    [
        ("point", 0.1, "pass"),
        ("inside", 0.1, "fail"),
        ("point", -0.1, "fail"),
        ("overlap", -0.1, "pass"),
        ("overlap", -2, "fail"),
    ],
)
def test_the_interval_option(interval, top, status):
    cod = finding(study(county()), statistic="cod").value
    assert study(county(), {"cod": {"max": cod + top}, "interval": interval}).status == status


def test_one_overvalued_segment_fails_by_name():
    frame = county(towns=12)
    frame.loc[frame.town == "t3", "estimate"] *= 1.25
    failed = [each for each in study(frame, segments="town").findings if each.status == "fail"]
    assert {each.statistic: each.segment["town"] for each in failed} == {
        "median_ratio": "t3",
        "level_gap": "t3",
    }


def test_one_regressive_segment_fails_on_the_weaker_of_prd_and_prb():
    frame = county(3000, towns=10)
    one = frame.town == "t3"
    frame.loc[one, "estimate"] = 2.7e5 * (frame.estimate[one] / 2.7e5) ** 0.75
    result = study(frame, segments="town")
    prd, prb = (finding(result, statistic=k, segment={"town": "t3"}) for k in ("prd", "prb"))
    assert (prd.status, prb.status, prd.p_value) == ("fail", "fail", prb.p_value)


@pytest.mark.parametrize("seed", range(5))
def test_small_segments_of_a_sound_model_only_warn(seed):
    result = study(county(3000, seed, towns=70, noise=0.135), segments="town")
    cods = [each for each in result.findings if each.statistic == "cod" and each.value > 15]
    assert cods
    assert {each.status for each in cods} == {"warn"}
    assert result.status == "warn"


def test_a_limit_tightened_with_by_is_judged_on_the_estimate():
    frame = county(3000, towns=70, noise=0.135)
    assert study(frame, {"by": "town"}).status == "warn"
    assert study(frame, {"cod": {"max": 15}}, segments="town").status == "warn"
    assert study(frame, {"by": "town", "cod": {"max": 15}}).status == "warn"
    assert study(frame, {"by": "town", "cod": {"max": 14.9}}).status == "fail"
    assert study(frame, {"by": "town", "beyond_chance": []}).status == "fail"


def test_the_published_table_holds_every_group():
    frame = county()
    frame.loc[:9, "town"] = "tiny"
    parcels = pd.DataFrame({"town": ["t0"] * 700 + ["tiny"] * 50 + ["unsold"] * 5})
    result = study(frame, segments="town", population=parcels)
    rows = {row["group"]: row for row in result.exhibits[0].rows}
    counts = {name: (row["sales"], row["population"]) for name, row in rows.items()}
    assert counts["all"] == (1500, 755)
    assert (counts["town tiny"], counts["town unsold"]) == ((10, 50), (0, 5))
    assert (rows["town t0"]["standard"], rows["town tiny"]["standard"]) == ("met", "too few sales")
    assert rows["town t1"]["median_price"] == frame.price[frame.town == "t1"].median()
    assert rows["all"]["median_estimate"] == frame.estimate.median()
    assert statuses(result, {"town": "tiny"})["sales"] == "skip"


def test_no_finding_is_cut():
    result = study(county(9000, towns=150), {"resamples": 100}, segments="town")
    assert len(result.findings) == sum(result.counts.values()) == 151 * 8 + 150


def test_a_segment_with_one_price_is_no_error():
    frame = county()
    frame.loc[:39, ["town", "price", "estimate"]] = "condos", 2e5, 2e5
    result = study(frame, segments="town")
    assert statuses(result, {"town": "condos"})["mki"] == "skip"
    assert result.status == "warn"


@pytest.mark.parametrize("trim", ["none", "quantile", "iqr"])
def test_weights_count_as_repeated_sales(trim):
    frame = county(301).assign(w=np.random.default_rng(1).integers(0, 4, 301))
    weighted = study(frame, {"trim": trim}, weight="w")
    repeated = study(frame.loc[frame.index.repeat(frame.w)], {"trim": trim})
    for name in NAMES:
        one, other = finding(weighted, statistic=name), finding(repeated, statistic=name)
        assert one.value == pytest.approx(other.value, abs=1e-10)
        assert one.high - one.low > other.high - other.low


def test_the_same_for_any_row_order_and_thread_count(monkeypatch):
    frame, results = county(3000), []
    for threads in (1, 3):
        monkeypatch.setenv("FITGATE_THREADS", str(threads))
        results.append(study(frame.sample(frac=1, random_state=threads), segments="town"))
    assert results[0] == results[1]


@pytest.mark.parametrize("bad", [0, -5, np.nan, np.inf])
@pytest.mark.parametrize("column", ["price", "estimate"])
def test_what_gives_no_ratio_is_an_error_with_its_count(column, bad):
    frame = county(100)
    frame.loc[:2, column] = bad
    result = study(frame)
    assert result.status == "error"
    assert f"3 {column}s" in result.message
    assert f"where: {{{column}:" in result.message


def test_too_few_sales_is_an_error():
    assert (study(county(29)).status, study(county(30)).status != "error") == ("error", True)


def test_the_avm_preset_runs_it_on_test_alone():
    data = fitgate.Data(test=county(), target="price", prediction="estimate")
    report = fitgate.run(data, extends="avm", only="ratio.*")
    assert {each.check for each in report.results} == {
        f"ratio.{name}" for name in ("study", "curve", "chasing", "sales", "spatial")
    }
    assert report.verdict == "pass"


def with_hamlet(sales, factor, options=None):
    hamlet = county(sales, seed=1).assign(town="hamlet")
    frame = pd.concat([county(), hamlet.assign(estimate=hamlet.estimate * factor)])
    result = study(frame, options, segments=["town"])
    return [each for each in result.findings if each.segment == {"town": "hamlet"}]


@pytest.mark.parametrize("factor", [0.6, 1.5])
def test_a_small_segment_that_is_plainly_misvalued_fails(factor):
    skipped, failed, _ = with_hamlet(18, factor)
    assert (skipped.status, failed.status, failed.statistic) == ("skip", "fail", "median_ratio")
    assert failed.value == pytest.approx(factor, rel=0.1)
    assert "only 18 sales" in failed.message


@pytest.mark.parametrize(
    ("sales", "factor", "options"),
    [(18, 1.15, None), (9, 2, None), (18, 2, {"small_segment_rows": None})],
)
def test_any_other_small_segment_does_not_fail(sales, factor, options):
    assert {each.status for each in with_hamlet(sales, factor, options)} - {"pass"} == {"skip"}


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("median", "status"), [(1.25, "fail"), (1.19, "pass")])
def test_a_median_far_out_need_only_differ_from_the_overall_one(median, status, mirrored):
    # Of 35 ratios, 26 are past the limit, which chance could give, and 33 are past the middle.
    ratios = np.r_[[0.98] * 2, [1.05] * 7, [median] * 26]
    price = np.linspace(2e5, 4e5, 35)[np.arange(35) * 12 % 35]
    estimate = price * (2 - ratios if mirrored else ratios)
    town = pd.DataFrame({"price": price, "estimate": estimate, "town": "old"})
    result = study(pd.concat([county(), town]), segments=["town"])
    found = statuses(result, {"town": "old"})
    assert (found["median_ratio"], found["level_gap"]) == ("warn", status)


def with_one_heavy_sale(weight):
    """Poor estimates, but for one that is exact."""
    sales = county(300, noise=0.4).assign(weight=1.0)
    sales.loc[0, ["estimate", "weight", "town"]] = sales.price[0], weight, "t0"
    return sales


@pytest.mark.parametrize("trim", [{}, {"trim": "none"}])
@pytest.mark.parametrize(("weight", "effective"), [(1000, "1.7"), (1e6, "1.0")])
def test_one_heavy_sale_cannot_carry_a_study(trim, weight, effective):
    result = study(with_one_heavy_sale(weight), trim, weight="weight")
    assert result.status == "error"
    assert f"so uneven that 300 sales count as {effective}" in result.message


def test_a_segment_that_rests_on_one_heavy_sale_is_not_said_to_meet_the_standard():
    result = study(with_one_heavy_sale(100), {"trim": "none"}, weight="weight", segments=["town"])
    assert "so uneven" in finding(result, statistic="sales", segment={"town": "t0"}).message
    assert [row["standard"] for row in result.exhibits[0].rows][:2] == ["not met", "too few sales"]
