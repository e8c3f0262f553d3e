import numpy as np
import pandas as pd
import pytest

from support import finding, judge


def outside(known, strays, count=100, options=None):
    train = pd.DataFrame({"x": np.resize(known, 1000)})
    test = pd.DataFrame({"x": np.r_[np.resize(known, 1000 - count), np.resize(strays, count)]})
    return finding(judge("schema.range", options, train=train, test=test))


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
    assert outside([0, 10], [99], 50).status == "pass"
    found = outside([0, 10], [99, 99, -999], 51)
    assert (found.status, found.value) == ("fail", pytest.approx(0.051))
    assert found.evidence == {"allowed": [0, 11], "rows": 51, "commonest": 99}


def test_a_wider_margin_lets_more_through():
    assert outside([0, 10], [15], options={"margin": 0.5}).status == "pass"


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
