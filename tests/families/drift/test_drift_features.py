import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

from fitgate.analysis.distributions import compare_counts, counts_of
from fitgate.tables import Counts
from fitgate.verdict.measurement import Limits
from support import columns_with, finding, homes, judge

ROLES = {"target": "price", "id": "pin", "time": "sold_on"}


def drift(train, test, options=None, **data):
    return judge("drift.features", options, train=train, test=test, **data)


def column(values):
    return pd.DataFrame({"x": values})


def test_the_finding_holds_scipys_distance():
    train, test = homes(900), homes(400, 1).assign(lot=lambda frame: frame.lot * 1.5)
    result = drift(train, test, **ROLES)
    found = finding(result, column="lot")
    assert found.value == pytest.approx(stats.ks_2samp(train.lot, test.lot).statistic)
    assert (found.statistic, found.n, found.max) == ("ks", 400, 0.1)
    assert columns_with(result, "fail") == {"lot"}
    assert result.exhibits[0].column == "lot"
    for exhibit in result.exhibits:
        shares = pd.DataFrame(exhibit.rows).groupby("table").share.sum()
        assert shares.to_dict() == pytest.approx({"train": 1, "test": 1})


def test_a_column_that_spans_every_float_has_a_picture():
    largest = np.finfo(float).max
    values = column(np.r_[[-largest] * 10, np.arange(80), [largest] * 10])
    result = drift(values, values)
    shares = [row["share"] for row in result.exhibits[0].rows if row["table"] == "test"]
    assert (result.status, shares[0], shares[-1]) == ("pass", 0.1, pytest.approx(0.1))


@pytest.mark.parametrize("statistic", ["psi", "jensen_shannon", "wasserstein"])
def test_other_statistics_fire_on_the_right_columns(statistic):
    test = homes(1000, 1).assign(lot=lambda frame: frame.lot * 1.5)
    test.loc[:400, "town"] = "east"
    result = drift(homes(1000), test, {"statistic": statistic}, **ROLES)
    assert columns_with(result, "fail") == {"lot", "town"}
    assert finding(result, column="lot").statistic == statistic


def test_psi_and_wasserstein_by_hand():
    train, test = column(np.arange(100.0)), column(np.r_[np.arange(100.0), np.arange(10.0)])
    psi = (2 / 11 - 0.1) * np.log(20 / 11) + 9 * (1 / 11 - 0.1) * np.log(10 / 11)
    assert finding(drift(train, test, {"statistic": "psi"})).value == pytest.approx(psi)
    moved = stats.wasserstein_distance(train.x, test.x) / train.x.std(ddof=0)
    assert finding(drift(train, test, {"statistic": "wasserstein"})).value == pytest.approx(moved)


def test_a_small_shift_passes_however_many_rows_prove_it():
    rng = np.random.default_rng(0)
    found = finding(drift(column(rng.normal(size=10**5)), column(rng.normal(0.05, 1, 10**5))))
    assert found.p_value < 1e-6
    assert found.status == "pass"


def test_a_small_shift_over_many_levels_passes():
    rng = np.random.default_rng(0)
    train, test = rng.integers(0, 850, 40_000), rng.integers(0, 850, 4000)
    test[:120] = 0
    found = finding(drift(column(train.astype(str)), column(test.astype(str))))
    assert found.value > 0.1 and found.p_value < 1e-6
    assert found.status == "pass"
    exact = drift(column(train.astype(str)), column(test.astype(str)), {"allow_for_levels": False})
    assert exact.status == "fail"


def test_a_level_that_the_reference_happened_to_miss_passes():
    train, test = column(["a"] * 50 + ["b"] * 50), column(["a"] * 50 + ["b"] * 49 + ["c"])
    assert drift(train, test).status == "pass"
    assert judge("drift.categories", train=train, test=test).status == "pass"


def test_twelve_rows_are_too_few():
    result = drift(homes(2000), homes(12, 1), **ROLES)
    assert result.status == "error"
    assert "too few rows" in result.message


def test_limits_of_zero_on_the_value_and_for_one_column():
    train = pd.DataFrame({"x": [0] * 1000, "y": [0] * 1000})
    test = pd.DataFrame({"x": [0] * 900 + [1] * 100, "y": [0] * 900 + [1] * 100})
    assert drift(train, test).status == "pass"
    assert columns_with(drift(train, test, {"max": 0}), "fail") == {"x", "y"}
    assert columns_with(drift(train, test, {"per_column": {"y": {"max": 0.05}}}), "fail") == {"y"}


def test_weights_undo_an_oversample():
    train = column(["a"] * 500 + ["b"] * 500).assign(w=1.0)
    test = column(["a"] * 800 + ["b"] * 200).assign(w=[1.0] * 800 + [4.0] * 200)
    assert drift(train, test, ignore="w").status == "fail"
    assert finding(drift(train, test, weight="w")).value == pytest.approx(0)


def test_merged_ranks_are_declared():
    exact = counts_of(np.arange(100.0))
    merged = Counts(exact.values, exact.counts, exact.weights, 100, rank_error=0.001)
    found = compare_counts(exact, merged, "number", Limits(max=0.1))
    assert found.evidence["rank_error"] == 0.001
    assert "within 0.001" in found.detail


def test_a_shift_that_cancels_is_found_by_segment():
    train, test = homes(4000), homes(4000, 1)
    test["lot"] *= test.town.map({"north": 1, "south": 1.3, "east": 0.7})
    test.loc[:4, "town"] = "west"
    result = drift(train, test, {"by": "town"}, **ROLES)
    failed = {(f.column, f.segment["town"]) for f in result.findings if f.status == "fail"}
    assert failed == {("lot", "south"), ("lot", "east")}
    assert finding(result, segment={"town": "west"}).status == "skip"


@pytest.mark.parametrize(
    ("by", "period"), [("year", "2023"), ("quarter", "2023-Q1"), ("month", "2023-01")]
)
def test_each_period_is_held_against_the_one_before(by, period):
    frame = (
        homes(9000)
        .assign(month=lambda frame: frame.sold_on.dt.month)
        .rename(columns={"month": "m"})
    )
    frame.loc[frame.sold_on >= "2023-01-01", "sqft"] *= 1.4
    result = judge("drift.features", {"by": by}, tables={"sales": frame}, **ROLES)
    failed = [(f.column, f.segment) for f in result.findings if f.status == "fail"]
    assert failed == [("sqft", {by: period})]
    assert columns_with(result, "skip") == {"m"}


def test_numbered_periods_are_in_numeric_order():
    frame = homes(900).assign(wave=np.repeat([9, 10, 11], 300))
    result = judge("drift.features", {"table": "train", "by": "wave"}, train=frame, **ROLES)
    steps = {(f.evidence["reference"], f.segment["wave"]) for f in result.findings if f.segment}
    assert steps == {("9", "10"), ("10", "11")}


def test_a_feature_that_is_lost_or_changes_kind_does_not_pass():
    test = homes(300, 1).drop(columns="lot").assign(age="old", sqft=np.nan)
    result = drift(homes(300), test, **ROLES)
    assert columns_with(result, "error") == {"lot", "age", "sqft"}
    assert columns_with(result, "pass") == {"town"}


def test_files_are_compared_without_scipy_stats(tmp_path):
    for seed, name in enumerate(("train", "test")):
        homes(200, seed).to_parquet(tmp_path / f"{name}.parquet")
    script = (
        "import sys, fitgate\n"
        "data = fitgate.Data(train='train.parquet', test='test.parquet')\n"
        "assert fitgate.run(data, checks=['drift.features']).verdict == 'pass'\n"
        "assert not {'scipy.stats', 'sklearn', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_asking_for_years_keeps_the_comparison_of_tables():
    test = homes(600, 1).assign(lot=lambda frame: frame.lot * 2)
    result = drift(homes(600), test, {"by": "year"}, **ROLES)
    assert finding(result, column="lot").status == "fail"
    assert finding(result, column="lot", segment={"year": "2022"}).status == "pass"


def jensen_shannon(first, second):
    return finding(drift(column(first), column(second), {"statistic": "jensen_shannon"})).value


def test_jensen_shannon_is_symmetric_and_one_for_disjoint_samples():
    rng = np.random.default_rng(0)
    narrow, wide = rng.normal(size=700), rng.normal(1, 3, 300)
    assert jensen_shannon(narrow, wide) == pytest.approx(jensen_shannon(wide, narrow))
    for apart in (wide + 100, wide - 100):
        assert jensen_shannon(narrow, apart) == pytest.approx(1)
    letters = np.repeat(list("acegbdfh"), [90, 3, 3, 2] * 2)
    assert jensen_shannon(letters[:98], letters[98:]) == pytest.approx(1)


@pytest.mark.parametrize("values", [[1.0, 2.0, 3.0], ["a", "b", "c"]])
def test_jensen_shannon_is_scipys(values):
    counts = [60, 38, 2], [30, 50, 40]
    found = jensen_shannon(*(np.repeat(values, each) for each in counts))
    assert found == pytest.approx(jensenshannon(*counts, base=2))


@pytest.mark.parametrize("key", ["drift.features", "drift.categories", "missing.shift"])
def test_periods_without_a_time_are_an_error(key):
    train, test = (homes(300, seed).drop(columns="sold_on") for seed in (0, 1))
    result = judge(key, {"by": "year"}, train=train, test=test, id="pin")
    assert result.status == "error"
    assert "needs `time`" in result.message


@pytest.mark.parametrize(
    ("options", "status"),
    [({}, "fail"), ({"max": 0.07}, "fail"), ({"max_nonzero": None}, "pass")],
)
def test_a_new_unit_behind_zeros_has_its_own_limit(options, status):
    area = np.r_[np.zeros(1900), np.linspace(200, 900, 100)]
    result = drift(column(area), column(area * 0.0929), options)
    assert result.status == status
    assert finding(result, statistic="ks_nonzero").value == 1


@pytest.mark.parametrize(
    ("level", "table", "options", "status"),
    [
        ("west", "test", {}, "warn"),
        ("west", "test", {"max": 0.05}, "fail"),
        ("west", "population", {}, "fail"),
        ("west", "population", {"max_population": 0.2}, "warn"),
        ("NORTH", "test", {"max": 0.4}, "fail"),
        ("NORTH", "test", {"max_renamed": None}, "warn"),
    ],
)
def test_new_levels_under_a_time_split(level, table, options, status):
    tables = {"train": column(["north"] * 1000), table: column(["north"] * 900 + [level] * 100)}
    result = judge("drift.categories", {"current": table, **options}, split="time", **tables)
    assert result.status == status


@pytest.mark.parametrize(
    ("level", "options", "status"),
    [("west", {}, "warn"), ("west", {"excuses": []}, "fail"), ("NORTH", {}, "fail")],
)
def test_new_levels_in_a_later_period(level, options, status):
    frame = column(["north"] * 1900 + [level] * 100).assign(year=np.repeat([2022, 2023], 1000))
    result = judge("drift.categories", {"by": "year", **options}, train=frame, time="year")
    assert result.status == status
