"""How well one feature alone predicts a target, on rows that the fit did not see."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.stats.confidence import Z95, Floats
from fitgate.stats.kish import effective_size

Codes = NDArray[np.intp]
Fit = Callable[[Floats, Floats, Floats, Floats], Floats]
"""From the feature, target and weights of some rows, and the feature of others, to predictions."""

FOLDS = 5
_BINS = 32
# Finer fits cost a hundred times more, and cannot lift a feature from here to near 1.
_WORTH_A_CLOSER_LOOK = 0.7


@dataclass(frozen=True)
class Score:
    value: float
    low: float
    high: float
    fit: str
    rows: int


def ranks(values: Floats) -> Floats:
    """Average ranks from 1; NaN stays NaN."""
    ranked, known = np.full(len(values), np.nan), ~np.isnan(values)
    order = np.argsort(values[known])
    if len(order) < len(values):
        order = np.flatnonzero(known)[order]
    ascending = values[order]
    edges = np.flatnonzero(np.concatenate([[True], ascending[1:] != ascending[:-1], [True]]))
    ranked[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return ranked


def _placements(
    truth: Floats, predicted: Floats, folds: Codes, weights: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """For the positives, then the negatives: how much of the other class each row outranks, and
    the row's weight.

    Rows meet only their own fold, since each fold's predictions come from another fit.
    """
    keys, cells = np.unique(ranks(predicted) + folds * len(truth), return_inverse=True)
    for side in (truth == 1, truth == 0):
        tied = np.bincount(cells[~side], weights[~side], len(keys))
        rivals = np.bincount(folds[~side], weights[~side], FOLDS)
        rows = side & (rivals[folds] > 0)
        below = (np.cumsum(tied) - tied / 2)[cells] - (np.cumsum(rivals) - rivals)[folds]
        yield below[rows] / rivals[folds[rows]], weights[rows]


def auc(truth: Floats, predicted: Floats, folds: Codes, weights: Floats) -> float:
    positives, their_weights = next(_placements(truth, predicted, folds, weights))
    return float(np.average(positives, weights=their_weights)) if len(positives) else 0.5


def r_squared(truth: Floats, predicted: Floats, weights: Floats) -> float:
    if not np.ptp(truth):
        return 0.0
    centred = truth - np.average(truth, weights=weights)
    return float(1 - (weights @ (truth - predicted) ** 2) / (weights @ centred**2))


class Feature:
    """One column, as numbers with NaN for null, or as level codes with -1 for null."""

    def __init__(self, values: NDArray[Any], folds: Codes, weights: Floats) -> None:
        self.folds, self.weights, self.ordered = folds, weights, values.dtype.kind == "f"
        self.values = values
        self.null = np.isnan(values) if self.ordered else values < 0
        self.ranks = ranks(values) if self.ordered else values
        self.cells = self._bins() if self.ordered else values.astype(np.intp) + 1

    def _bins(self) -> Codes:
        known = self.ranks[~self.null]
        distinct, positions = np.unique(known, return_inverse=True)
        cells = np.zeros(len(self.ranks), np.intp)
        few = len(distinct) <= max(_BINS, len(known) // 20)
        cells[~self.null] = 1 + (positions if few else known * _BINS // (len(known) + 1))
        return cells

    def best(
        self, target: Floats, score: Callable[[Floats, Floats], float], line: bool = False
    ) -> tuple[float, str, Floats]:
        """The best held-out score, the fit that gave it, and that fit's predictions."""
        tried: list[tuple[float, str, Floats]] = []

        def attempt(fit: str, predicted: Floats) -> None:
            tried.append((score(target, predicted), fit, predicted))

        if self.null.any():
            attempt("its null pattern", self._cell_means(self.null.astype(np.intp), target))
        cells = "its ranges" if self.ordered else "its levels"
        attempt(cells, self._cell_means(self.cells, target))
        if self.ordered and tried[-1][0] >= _WORTH_A_CLOSER_LOOK:
            attempt("a tree", self._held_out(_tree, self.ranks, target))
            attempt("a monotone fit", self._held_out(_monotone, self.ranks, target))
        if self.ordered and line and not np.isinf(self.values).any():
            attempt("a line", self._held_out(_line, self.values, target))
        return max(tried, key=lambda each: round(each[0], 9))

    def _held_out(self, fit: Fit, feature: Floats, target: Floats) -> Floats:
        predicted = self._cell_means(self.null.astype(np.intp), target)
        for fitted, held in self._splits():
            predicted[held] = fit(
                feature[fitted], target[fitted], self.weights[fitted], feature[held]
            )
        return predicted

    def _splits(self) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
        for fold in range(FOLDS):
            fitted, held = ~self.null & (self.folds != fold), ~self.null & (self.folds == fold)
            if fitted.any() and held.any():
                yield fitted, held

    def _cell_means(self, cells: Codes, target: Floats) -> Floats:
        """For each row, the mean target of its cell in the other folds, else the overall mean."""
        slots, size = cells * FOLDS + self.folds, (int(cells.max()) + 1) * FOLDS

        def elsewhere(values: Floats) -> Floats:
            by_fold = np.bincount(slots, values, size).reshape(-1, FOLDS)
            return (by_fold.sum(axis=1, keepdims=True) - by_fold).ravel()[slots]

        sums, totals = elsewhere(target * self.weights), elsewhere(self.weights)
        overall = np.full(len(target), np.average(target, weights=self.weights))
        return np.divide(sums, totals, out=overall, where=totals > 0)


def _tree(feature: Floats, target: Floats, weights: Floats, new: Floats) -> Floats:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_leaf_nodes=2 * _BINS, min_samples_leaf=5, random_state=0)
    return tree.fit(feature[:, None], target, sample_weight=weights).predict(new[:, None])


def _monotone(feature: Floats, target: Floats, weights: Floats, new: Floats) -> Floats:
    from scipy.optimize import isotonic_regression

    distinct, positions = np.unique(feature, return_inverse=True)
    rising = bool((weights * (feature - np.average(feature, weights=weights))) @ target >= 0)
    totals = np.bincount(positions, weights)
    means = np.bincount(positions, weights * target) / totals
    return np.interp(new, distinct, isotonic_regression(means, weights=totals, increasing=rising).x)


def _line(feature: Floats, target: Floats, weights: Floats, new: Floats) -> Floats:
    scale = np.abs(feature).max() or 1.0  # or the squares of huge values would overflow
    feature, new = feature / scale, new / scale
    centre, level = (np.average(each, weights=weights) for each in (feature, target))
    leverage = weights * (feature - centre)
    slope = (
        leverage @ (target - level) / (leverage @ (feature - centre)) if np.ptp(feature) else 0.0
    )
    return level + slope * (new - centre)


def regression_score(feature: Feature, target: Floats, target_ranks: Floats) -> Score:
    """R² of the target or of its ranks, whichever is higher, with Fisher's interval."""
    score = partial(r_squared, weights=feature.weights)
    on_ranks, rank_fit, _ = feature.best(target_ranks, score)
    value, fit, _ = feature.best(target, score, line=True)
    value, fit = max((value, fit), (on_ranks, f"{rank_fit} on ranks"))
    value = max(value, 0.0)
    centre = math.atanh(min(math.sqrt(value), 1 - 1e-15))
    margin = Z95 / math.sqrt(max(1, effective_size(feature.weights) - 3))
    low, high = math.tanh(max(centre - margin, 0)) ** 2, math.tanh(centre + margin) ** 2
    return Score(value, min(low, value), max(high, value), fit, len(target))


def class_score(feature: Feature, member: Floats) -> Score:
    """AUC of one class against the rest, with DeLong's interval."""
    scoring = partial(auc, folds=feature.folds, weights=feature.weights)
    value, fit, predicted = feature.best(member, scoring)
    variance = sum(
        float(np.cov(each, aweights=weights)) / effective_size(weights) if len(each) > 1 else 0.25
        for each, weights in _placements(member, predicted, feature.folds, feature.weights)
    )
    value, margin = max(value, 0.5), Z95 * math.sqrt(variance)
    return Score(value, max(0.0, value - margin), min(1.0, value + margin), fit, len(member))
