"""Whole-number weights must give what repeating the values gives."""

import numpy as np
import pytest

from fitgate.stats import confidence, ratios
from fitgate.stats.running_weights import RunningWeights

VALUES = np.arange(12.0) ** 2
COUNTS = np.random.default_rng(0).multinomial(12, np.full(12, 1 / 12), size=60)


@pytest.mark.parametrize("unit", [1, 0.1])
@pytest.mark.parametrize("share", [0.25, 0.5, 0.75])
def test_quantiles_are_those_of_the_repeated_values(unit, share):
    expected = [
        np.quantile(np.repeat(VALUES, row), share, method="averaged_inverted_cdf") for row in COUNTS
    ]
    assert RunningWeights(COUNTS * unit).quantile(VALUES, share).tolist() == expected


@pytest.mark.parametrize("unit", [1, 0.5])
@pytest.mark.parametrize(("low", "high"), [(0, 12), (2, 9), (5, 6), (0, 1), (11, 12)])
def test_a_cut_keeps_a_slice_of_the_repeated_values(unit, low, high):
    running = RunningWeights(COUNTS * unit)
    running.keep(np.full(60, low * unit), np.full(60, high * unit))
    kept = [np.repeat(np.arange(12), row)[low:high] for row in COUNTS]
    assert (running.weights / unit).tolist() == [np.bincount(k, None, 12).tolist() for k in kept]
    assert running.quantile(VALUES, 0.5).tolist() == [np.median(VALUES[k]) for k in kept]


def test_a_metric_and_a_study_agree_on_the_median():
    for row in COUNTS:
        expected = np.median(np.repeat(VALUES, row))
        assert ratios.median(VALUES[::-1], row[::-1] * 1.0) == expected
        assert confidence.median(VALUES[::-1], row[::-1] / 12)[0] == expected


@pytest.mark.parametrize("rows", [40_000, 40_001, 360_000, 1_100_000])
def test_many_equal_shares_give_the_plain_median(rows):
    values, shares = np.arange(float(rows)), np.full(rows, 1 / rows)
    assert ratios.median(values, shares) == confidence.median(values, shares)[0] == (rows - 1) / 2
