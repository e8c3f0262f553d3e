import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import fitgate
from fitgate.families.balance._wording import two_means
from support import columns_with, finding, homes, judge

BY_COLUMN = [f"balance.{name}" for name in ("smd", "distribution", "logit", "classifier")]


@pytest.fixture(scope="module")
def population():
    return homes(3000).drop(columns=["sold_on", "price"])


@pytest.fixture(scope="module")
def sold(population):
    """Older homes sell more often."""
    return np.random.default_rng(9).random(3000) < 0.1 + population.age.to_numpy() / 200


def linked(key, population, sold, options=None, **roles):
    return judge(key, options, test=population[sold], population=population, entity="pin", **roles)


def smd(first, second):
    return (first.mean() - second.mean()) / np.sqrt((first.var() + second.var()) / 2)


def test_smd_of_numbers_and_levels_by_hand(population, sold):
    result = linked("balance.smd", population, sold)
    age, east = population.age, (population.town == "east").astype(float)
    found = finding(result, column="age")
    assert (found.value, found.n) == (pytest.approx(smd(age[sold], age[~sold])), sold.sum())
    welch = stats.ttest_ind(age[sold], age[~sold], equal_var=False).confidence_interval()
    gap = age[sold].mean() - age[~sold].mean()
    assert (found.low, found.high) == pytest.approx(np.array(welch) * found.value / gap, rel=1e-3)
    level = finding(result, column="town", level="east")
    assert level.value == pytest.approx(smd(east[sold], east[~sold]))


def test_distances_agree_with_scipy_and_are_drawn(population, sold):
    result = linked("balance.distribution", population, sold)
    expected = stats.ks_2samp(population.age[sold], population.age[~sold]).statistic
    assert finding(result, column="age").value == pytest.approx(expected)
    shares = [population.town[rows].value_counts(normalize=True) for rows in (sold, ~sold)]
    variation = (shares[0] - shares[1]).abs().sum() / 2
    assert finding(result, column="town").value == pytest.approx(variation)
    assert (result.exhibits[0].kind, result.exhibits[0].column) == ("distribution", "age")
    assert {row["table"] for row in result.exhibits[0].rows} == {"sold", "unsold"}


def test_logit_table_is_that_of_statsmodels(population, sold):
    result = linked("balance.logit", population, sold)
    terms = pd.get_dummies(population.drop(columns="pin"), dtype=float).drop(columns="town_north")
    expected = sm.Logit(sold, sm.add_constant(terms)).fit(disp=False)
    rows = {"_".join(filter(None, [r["column"], r["level"]])): r for r in result.exhibits[0].rows}
    assert set(rows) == set(terms)
    for name, row in rows.items():
        wanted = expected.params[name], expected.bse[name], expected.pvalues[name]
        assert (row["beta"], row["se"], row["p"]) == pytest.approx(wanted, rel=1e-4, abs=0)
    assert rows["age"]["stars"] == "***"
    assert finding(result, statistic="pseudo_r2").value == pytest.approx(expected.prsquared)


def test_logit_survives_collinearity_and_separation(population, sold):
    odd = population.assign(twice_age=2 * population.age, tell=sold & (population.sqft > 2000))
    result = linked("balance.logit", odd, sold)
    assert finding(result, column="twice_age").status == "skip"
    assert {"age", "tell"} <= columns_with(result, "warn")
    assert finding(result, column="tell").evidence["separates"]
    assert not finding(result, column="age").evidence["separates"]


def test_logit_refuses_too_many_terms_unless_they_are_reduced(population, sold):
    refused = linked("balance.logit", population, sold, {"most_terms": 2})
    assert refused.status == "error"
    assert "terms are more than `most_terms`" in refused.message
    reduced = linked("balance.logit", population, sold, {"most_terms": 2, "components": 2})
    assert finding(reduced, column="PC1").value is not None


def test_logit_warns_when_only_terms_together_separate(population, sold):
    noise = np.random.default_rng(0).normal(0, 1000, 3000)
    result = linked("balance.logit", population[["pin"]].assign(a=noise, b=noise + sold), sold)
    assert finding(result, statistic="pseudo_r2").status == "warn"


def test_logit_on_principal_components(population, sold):
    result = linked("balance.logit", population, sold, {"components": 3})
    assert {f.column for f in result.findings if f.statistic == "beta"} == {"PC1", "PC2", "PC3"}
    assert result.status == "warn"


@pytest.mark.parametrize("key", BY_COLUMN)
@pytest.mark.parametrize("roles", [{"entity": "pin"}, {"ignore": "pin"}])
def test_odd_columns_get_their_own_finding_and_stop_no_other(key, roles, population, sold):
    odd = {
        "empty": np.nan,
        "constant": 0.1,
        "one_level": "x",
        "endless": np.inf,
        "address": population.pin + " Main St",
        "nested": [[1]] * 3000,
    }
    table = population.assign(**odd, some_endless=population.lot.where(population.age != 3, np.inf))
    result = judge(key, test=table[sold], population=table, **roles)
    assert set(odd) <= columns_with(result, "skip") | columns_with(result, "pass")
    assert result.status in ("fail", "warn")
    assert "error" not in result.counts
    assert "age" in result.message


def test_a_named_column_that_cannot_be_judged_is_an_error(population, sold):
    options = {"columns": ["empty", "lot"]}
    result = linked("balance.smd", population.assign(empty=np.nan), sold, options)
    assert (columns_with(result, "error"), columns_with(result, "pass")) == ({"empty"}, {"lot"})


def test_large_values_keep_their_variance(population, sold):
    plain = finding(linked("balance.smd", population, sold), column="age")
    moved = linked("balance.smd", population.assign(age=population.age + 1e9), sold)
    assert finding(moved, column="age").value == pytest.approx(plain.value)


def test_limits_by_column_and_waivers(population, sold):
    loose = {"per_column": {"age": {"max": 0.9}}}
    assert linked("balance.smd", population, sold, loose, segments="town").status == "pass"
    waived = {"waive": {"column": "age", "reason": "known", "until": "2999-01-01"}}
    assert linked("balance.smd", population, sold, waived, segments="town").status == "warn"


def test_the_sample_is_train_and_test_together(population, sold):
    parts = population[sold].iloc[:500], population[sold].iloc[500:]
    together = judge("balance.smd", train=parts[0], test=parts[1], population=population, id="pin")
    options = {"sample": "sales", "population": "roll"}
    named = judge("balance.smd", options, tables={"sales": parts[0], "roll": population}, id="pin")
    assert [finding(each, column="age").n for each in (together, named)] == [sold.sum(), 500]


def test_a_sample_of_ids_alone_is_judged_on_the_populations_features(population, sold):
    result = judge("balance.smd", test=population[sold][["pin"]], population=population, id="pin")
    assert columns_with(result, "fail") == {"age"}


@pytest.mark.parametrize("spoilt", [1.0, 0.5])
def test_an_entity_that_links_few_rows_warns_and_compares_with_everyone(population, spoilt):
    sample = population.sample(900, random_state=0)
    pins = sample.pin.where(sample.age >= 100 * spoilt, sample.pin.str.lstrip("0"))
    result = judge("balance.smd", test=sample.assign(pin=pins), population=population, entity="pin")
    assert (result.status, finding(result, statistic="linked").status) == ("warn", "warn")
    assert "whole population" in result.notes[0]
    assert finding(result, column="age").value == pytest.approx(smd(sample.age, population.age))


@pytest.mark.parametrize("unsold", [0, 5])
def test_a_population_that_all_sold_is_balanced(population, unsold):
    data = fitgate.Data(test=population[unsold:], population=population, id="pin", segments="town")
    report = fitgate.run(data, checks=[*BY_COLUMN, "balance.coverage"])
    assert [each.status for each in report.results] == ["pass"] * 5


@pytest.mark.parametrize("key", BY_COLUMN)
@pytest.mark.parametrize("roles", [{"entity": "pin"}, {"ignore": "pin"}])
def test_time_and_features_fixed_in_the_population_are_no_imbalance(key, roles):
    roll = homes(3000).drop(columns="price")
    sales = roll.sample(900, random_state=0)
    sales = sales.assign(year=sales.sold_on.dt.year, rate=np.linspace(3, 7, 900))
    sales["month"] = sales.sold_on.dt.month
    roll = roll.assign(year=2025, rate=7.5, month=np.where(roll.index.isin(sales.index), 6, 1))
    assert judge(key, test=sales, population=roll, time="sold_on", **roles).status == "pass"


@pytest.mark.parametrize("options", [{}, {"by": "block"}, {"weights": "ipw"}])
def test_means_that_differ_only_by_rounding_are_equal(options):
    rng = np.random.default_rng(0)
    value, is_sold = rng.integers(50_000, 900_000, 6000), rng.random(6000) < 0.3
    rates = {f"rate{at}": value * rate / value for at, rate in enumerate(rng.random(8) / 30)}
    roll = pd.DataFrame({"pin": range(6000), "block": (value % 20).astype(str), **rates})
    roll["serial"] = 1e15 + value % 5
    roll["stamp"] = 1.7e9 + rng.random(6000) + is_sold  # a real gap of 6 parts in 10 billion
    given = {"test": roll[is_sold], "population": roll, "entity": "pin"}
    result = judge("balance.smd", {"exclude": ["block"], **options}, **given)
    assert columns_with(result, "fail") == {"stamp"}


def test_two_different_constants_warn(population):
    sample = population.sample(500, random_state=0).assign(state="VA")
    result = judge("balance.smd", test=sample, population=population.assign(state="IL"))
    assert columns_with(result, "warn") == {"state"}


@pytest.mark.parametrize("key", [*BY_COLUMN, "balance.coverage"])
def test_sampling_weights_are_honoured(key):
    roll = homes(9000).drop(columns=["sold_on", "price"])
    chance = np.where(roll.town == "north", 0.05, 0.5)
    sample = roll.assign(w=1 / chance)[np.random.default_rng(0).random(9000) < chance]
    given = {"test": sample, "population": roll, "entity": "pin", "segments": "town"}
    assert judge(key, ignore="w", **given).status in ("fail", "warn")
    assert judge(key, weight="w", **given).status == "pass"


def test_a_null_weight_is_an_error(population, sold):
    sample = population[sold].assign(w=lambda rows: rows.age.where(rows.age > 0))
    for key in [*BY_COLUMN, "balance.coverage"]:
        result = judge(key, test=sample, population=population, id="pin", weight="w")
        assert result.status == "error"
        assert "null" in result.message


def test_too_few_rows_is_an_error_and_a_tiny_segment_is_skipped_once(population, sold):
    assert linked("balance.smd", population, np.arange(3000) < 12).status == "error"
    roll = population.assign(town=population.town.where(population.index >= 20, "hamlet"))
    result = linked("balance.smd", roll, sold, segments="town")
    assert finding(result, segment={"town": "hamlet"}).status == "skip"


def test_a_segment_that_the_population_lacks_is_skipped(population, sold):
    sample = population[sold].assign(ward="a")
    result = judge("balance.smd", test=sample, population=population, id="pin", segments="ward")
    assert (columns_with(result, "skip"), columns_with(result, "fail")) == ({"ward"}, {"age"})


def test_presets_skip_balance_without_a_population():
    data = fitgate.Data(test=homes(), target="price")
    report = fitgate.run(data, extends="regression", only="balance.*")
    assert [each.status for each in report.results] == ["skip"] * 7


def fitted(frame, target):
    numbers = make_column_transformer(("passthrough", ["age", "sqft"]))
    return make_pipeline(numbers, LinearRegression()).fit(frame[["age", "sqft"]], target)


def test_imbalance_is_shown_beside_importance(population, sold):
    model = fitted(population, population.age)
    found = finding(linked("balance.smd", population, sold, model=model), column="age")
    assert found.evidence["importance"] == pytest.approx(1)
    assert "100.0% of the model's importance" in found.message


def test_coverage_finds_thin_and_unsampled_groups(population):
    roll = population.assign(
        town=np.select([population.index < 300, population.index < 318], ["far", "farm"], "near"),
        roof=np.where(population.age < 30, "slate", "tile"),
    )
    chance = np.where(roll.roof == "slate", 0.1, 0.5) * (roll.town == "near")
    sold = np.random.default_rng(0).random(3000) < chance
    result = linked("balance.coverage", roll, sold, segments="town")
    statuses = {f.segment["town"]: f.status for f in result.findings if f.segment}
    assert statuses == {"far": "fail", "farm": "warn", "near": "pass"}
    slate, found = roll.roof == "slate", finding(result, column="roof", level="slate")
    assert (found.status, found.value) == ("fail", pytest.approx(slate[sold].mean() / slate.mean()))
    exact = stats.hypergeom.cdf(slate[sold].sum(), 3000, slate.sum(), sold.sum())
    assert found.p_value == pytest.approx(exact, rel=1e-6, abs=0)


def test_change_from_stored_values_by_hand(population, sold):
    rise = np.random.default_rng(0).normal(0.1, 0.05, 3000)
    rise += 0.2 * (sold & (population.town == "east"))
    roll = population.assign(before=np.where(population.age == 0, 0, 1000), now=1000 * (1 + rise))
    roles = {"prior": "before", "prediction": "now", "segments": "town"}
    result = linked("balance.change", roll, sold, **roles)
    assert [f.segment for f in result.findings if f.status == "fail"] == [{"town": "east"}]
    known = roll.before > 0
    ours, theirs = rise[sold & known].median(), rise[~sold & known].median()
    found = finding(result, statistic="change")
    assert (found.value, found.evidence["ratio"]) == pytest.approx((ours - theirs, ours / theirs))
    assert f"{(~known).sum()} rows with no positive" in result.notes[-1]


def test_change_from_a_model_states_its_sample(population, sold):
    roll = population.assign(before=population.sqft / np.where(sold, 1.3, 1.1))
    model = fitted(roll, roll.sqft)
    result = linked("balance.change", roll, sold, {"max_rows": 200}, model=model, prior="before")
    assert (result.status, result.findings[0].value) == ("fail", pytest.approx(0.2))
    assert "seeded sample: 200 of" in result.notes[1]


def test_change_needs_linked_rows(population, sold):
    roll = population.assign(before=1.0, now=2.0)
    result = judge(
        "balance.change", test=roll[sold], population=roll, prior="before", prediction="now"
    )
    assert result.status == "error"
    assert "`entity`" in result.message


@pytest.mark.parametrize(
    ("options", "limit"),
    [({"max": 0.05}, 0.25), ({"max": 0.05, "by": "town"}, 0.05), ({"segment_max": 0}, 0)],
)
def test_the_limit_within_segments(population, sold, options, limit):
    result = linked("balance.smd", population, sold, options, segments="town")
    assert finding(result, column="age", segment={"town": "east"}).max == limit


def test_weights_on_part_of_the_sample_are_not_dropped_silently(population):
    parts = {"train": population[:500].assign(w=2.0), "test": population[500:700]}
    result = judge("balance.smd", population=population, id="pin", weight="w", **parts)
    assert "'w' is not applied" in result.notes[0]


def test_a_mean_date_is_shown_as_its_day_or_as_a_far_year():
    noon, far = (np.datetime64(each, "s").astype(float) for each in ("2024-03-04T12", "290000-06"))
    shown = two_means((noon, far), ("sold", "unsold"), "date")
    assert shown == "sold 2024-03-04, unsold the year 290000"


def test_a_failing_change_has_an_interval_clear_of_zero_however_far_its_upper_values_lie():
    sold = np.arange(1000) < 40
    rise = np.random.default_rng(0).normal(0, 0.02, 1000) + 0.15 * sold
    rise[:18] += 9  # houses built on vacant lots
    roll = pd.DataFrame({"pin": range(1000), "before": 100, "now": 100 * (1 + rise)})
    found = finding(linked("balance.change", roll, sold, prior="before", prediction="now"))
    assert found.status == "fail"
    assert 0.1 < found.low < found.value < found.high


@pytest.mark.parametrize(("in_sold", "in_unsold", "status"), [(3, 2, "fail"), (0, 150, "pass")])
def test_an_smd_shows_no_interval_that_contradicts_its_exact_test(in_sold, in_unsold, status):
    pins = np.arange(3000)
    slate = (pins < in_sold) | (pins >= 3000 - in_unsold)
    roll = pd.DataFrame({"pin": pins, "roof": np.where(slate, "slate", "tile")})
    found = finding(linked("balance.smd", roll, pins < 30), column="roof", level="slate")
    assert found.status == status
    assert "interval" not in found.message
