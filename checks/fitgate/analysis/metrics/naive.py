"""A model beside the guess that needs no model: the mean, the median or chance."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitgate.analysis.metrics import METRICS, Estimate, Metric, Scored, estimate, headline
from fitgate.analysis.metrics.metric import MetricResult, Settings
from fitgate.analysis.metrics.regression import ratio_of_means
from fitgate.errors import Undefined
from fitgate.stats.ratios import median

LEAST_GAIN = 0.02


def _rmse_gain(rows: Scored, _: Settings) -> MetricResult:
    return METRICS["rmse_over_sd"].formula(rows, _).complement()


def _mae_gain(rows: Scored, _: Settings) -> MetricResult:
    if rows.actual.min() == rows.actual.max():
        raise Undefined("the target is constant")
    errors = np.abs(rows.predicted - rows.actual)
    naive = np.abs(rows.actual - median(rows.actual, rows.shares))
    return ratio_of_means(rows, errors, naive).complement()


_gain = partial(Metric, direction="higher", needs="values", range=(-np.inf, 1))
GAINS = (
    _gain("rmse_gain", "RMSE gain over predicting the mean", _rmse_gain),
    _gain("mae_gain", "MAE gain over predicting the median", _mae_gain),
)


def best_guess(rows: Scored) -> Scored:
    """The same rows, each predicted by their median or by the shares of their classes."""
    if rows.classes is None:
        return replace(rows, predicted=np.full(rows.n, median(rows.actual, rows.shares)))
    shares = np.bincount(rows.actual, rows.shares, len(rows.classes))
    chances = np.tile(shares.astype(float), (rows.n, 1))
    return replace(rows, predicted=chances.argmax(axis=1), probabilities=chances)


def against_chance(rows: Scored, gain: float) -> tuple[Metric, Estimate, float]:
    """The headline metric, its estimate, and the value `gain` of the way from chance to 1."""
    metric = headline(rows)
    found = estimate(metric, rows)
    chance = (
        0.5 if metric.name == "roc_auc" else 1 / np.count_nonzero(np.bincount(rows.ordered.actual))
    )
    return metric, found, float(chance + gain * (1 - chance))


def clearly_beats_naive(rows: Scored) -> bool:
    if rows.classes is None:
        return any(estimate(gain, rows).low >= LEAST_GAIN for gain in GAINS)
    _, found, needed = against_chance(rows, LEAST_GAIN)
    return found.low >= needed
