import numpy as np
import pandas as pd
import pytest

from support import finding, judge


def outside(known, strays, count=100, options=None):
    train = pd.DataFrame({"x": np.resize(known, 1000)})
    test = pd.DataFrame({"x": np.r_[np.resize(known, 1000 - count), np.resize(strays, count)]})
    return finding(judge("schema.range", options, train=train, test=test), statistic="out_of_range")


@pytest.mark.parametrize(
    ("known", "stray", "status"),
    [
        ([-50, 50], 60, "pass"),
        ([-50, 50], 61, "fail"),
        ([-50, 50], -60, "pass"),
        ([-50, 50], -61, "fail"),
        ([-50, 50], np.inf, "fail"),
        ([-50, 50], np.nan, "pass"),
        ([0, 200_000], -999, "fail"),
        ([100, 102_400], 51, "pass"),
        ([100, 102_400], 49, "fail"),
        ([7], 7, "pass"),
        ([7], 8, "fail"),
    ],
)
def test_the_margin(known, stray, status):
    assert outside(known, [stray]).status == status


def test_the_share_is_of_values_and_its_limit_is_inclusive():
    assert outside([0, 10], [40], 50).status == "pass"
    found = outside([0, 10], [99, 99, -999], 51)
    assert (found.status, found.value) == ("fail", pytest.approx(0.051))
    assert found.evidence == {"allowed": [0, 11], "rows": 51, "commonest": 99}


def test_a_wider_margin_lets_more_through():
    assert outside([0, 10], [15], options={"margin": 0.5}).status == "pass"


@pytest.mark.filterwarnings("ignore:.*encountered in reduce")
def test_a_range_too_wide_for_a_float_holds_every_value():
    largest = np.finfo(float).max
    assert outside([-largest, largest], [0], options={"margin": 0}).evidence["rows"] == 0


def test_a_small_reference_does_not_fix_the_range_of_a_long_tail():
    rng = np.random.default_rng(0)
    population = pd.DataFrame({"x": rng.lognormal(0, 2, 20_000)})
    train = population[population.x < population.x.quantile(0.92)][:30]
    found = finding(judge("schema.range", train=train, test=population))
    assert found.value > 0.05
    assert found.status == "pass"


def test_dates_have_a_range():
    built = pd.DataFrame({"built": pd.date_range("1990-01-01", periods=400, freq="30D")})
    test = built.assign(built=built.built.mask(built.index < 80, pd.Timestamp("1900-01-01")))
    found = finding(judge("schema.range", train=built, test=test))
    assert found.status == "fail"
    assert "1900-01-01" in found.message


@pytest.mark.parametrize(
    ("stray", "options", "status"),
    [
        (2.05, None, "pass"),
        (2.5, None, "warn"),
        (3.1, None, "fail"),
        (-999, None, "fail"),
        (2.5, {"margin": 0.1}, "fail"),
        (2.5, {"max": 0.05}, "warn"),
    ],
)
def test_later_rows_may_outgrow_the_range_by_one_width(stray, options, status):
    train = pd.DataFrame({"x": np.linspace(1, 2, 500)})
    test = train.assign(x=train.x.mask(train.index < 100, stray))
    assert judge("schema.range", options, train=train, test=test, split="time").status == status


def against_population(train, population, **options):
    tables = {"train": pd.DataFrame({"x": train}), "population": pd.DataFrame({"x": population})}
    return judge("schema.range", {"current": "population", **options}, **tables)


def amounts(seed, rows=1000):
    """Their range is so wide that no unit leaves it."""
    return np.r_[0, 1e9, np.zeros(rows // 3), np.random.default_rng(seed).lognormal(5, 1, rows)]


def test_a_code_in_a_few_rows_of_the_population_fails():
    found = finding(against_population(amounts(0), np.r_[amounts(1), -999, -999]), status="fail")
    assert "2 of 1,337 rows with -999, which train never has" in found.message
    assert against_population(np.r_[amounts(0), -999], np.r_[amounts(1), -999]).status == "pass"
    assert against_population(amounts(0), np.r_[amounts(1), -12.5]).status == "pass"
    assert against_population(amounts(0), np.r_[amounts(1), -1, -1]).status == "warn"


@pytest.mark.parametrize(("kind", "status"), [("growth", "warn"), ("leap", "fail")])
def test_growth_over_time_is_told_from_a_leap(kind, status):
    rng, day = np.random.default_rng(0), np.arange(2000)
    level = np.exp(day / 400) if kind == "growth" else np.where(day < 1200, 1, 10.76)
    rows = pd.DataFrame({"day": day, "x": level * rng.lognormal(0, 0.3, 2000)})
    data = {"train": rows[:1200], "test": rows[1200:], "time": "day", "split": "time"}
    assert judge("schema.range", {"columns": ["x"]}, **data).status == status
    assert judge("schema.range", {"columns": ["x"], "excuses": []}, **data).status == "fail"


@pytest.mark.parametrize("factor", [0.001, 0.0929, 10.76, 1000])
def test_a_new_unit_inside_the_range_fails(factor):
    found = finding(against_population(amounts(0), amounts(1) * factor), status="fail")
    assert (found.statistic, found.value) == ("rescaled", pytest.approx(factor, rel=0.15))


def test_a_mean_moved_by_one_value_or_by_zeros_is_no_new_unit():
    assert against_population(amounts(0), amounts(1)[2:]).status == "pass"
    assert against_population(amounts(0), np.r_[amounts(1), np.zeros(9000)]).status == "pass"


@pytest.mark.parametrize("options", [{"max": 0.01}, {"per_column": {"x": {"max": 0.01}}}])
def test_a_tighter_limit_does_not_hide_a_new_unit(options):
    assert against_population(amounts(0), amounts(1) * 0.0929, **options).status == "fail"


def test_a_columns_own_values_are_shown_as_written():
    assert "runs from 1890 to 20231" in outside([1890, 20231], [99999]).message


def test_the_share_that_train_has_infinite_is_taken_off_and_named():
    found = outside([1, 2, 3, np.inf], [np.inf], count=200)
    assert found.value == pytest.approx(0.4 - 0.25)
    assert "400 of 1,000 values" in found.message
    assert "less the 25.0% that are infinite in train" in found.message
