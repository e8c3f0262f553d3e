"""How well one feature alone predicts a target, on rows that the fit did not see."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Fit = Callable[[Floats, Floats, Floats], Floats]
"""From the feature and target of some rows, and the feature of others, to predictions."""

FOLDS = 5
_BINS = 32
# Finer fits cost a hundred times more, and cannot lift a feature from here to near 1.
_WORTH_A_CLOSER_LOOK = 0.7
_Z = 1.959964


@dataclass(frozen=True)
class Score:
    value: float
    low: float
    high: float
    fit: str
    rows: int


def ranks(values: Floats) -> Floats:
    """Average ranks from 1; NaN stays NaN."""
    known = ~np.isnan(values)
    _, inverse, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranked = np.full(len(values), np.nan)
    ranked[known] = (np.cumsum(counts) - (counts - 1) / 2)[inverse]
    return ranked


def _placements(truth: Floats, predicted: Floats, folds: Codes) -> tuple[Floats, Floats]:
    """For the positives and the negatives, the share of the other class that each row outranks.

    Rows meet only their own fold, since each fold's predictions come from another fit.
    """

    def in_fold(rows: NDArray[np.bool_]) -> Floats:
        sizes = np.bincount(folds[rows], minlength=FOLDS)
        return ranks(keys[rows]) - (np.cumsum(sizes) - sizes)[folds[rows]]

    keys = ranks(predicted) + folds * len(truth)
    overall, sides = in_fold(np.ones(len(truth), bool)), []
    for side in (truth == 1, truth == 0):
        rivals = np.bincount(folds[~side], minlength=FOLDS)[folds[side]]
        sides.append((overall[side] - in_fold(side))[rivals > 0] / rivals[rivals > 0])
    return sides[0], sides[1]


def auc(truth: Floats, predicted: Floats, folds: Codes) -> float:
    positives, _ = _placements(truth, predicted, folds)
    return float(positives.mean()) if len(positives) else 0.5


def r_squared(truth: Floats, predicted: Floats) -> float:
    return float(1 - np.mean((truth - predicted) ** 2) / truth.var()) if np.ptp(truth) else 0.0


class Feature:
    """One column, as numbers with NaN for null, or as level codes with -1 for null."""

    def __init__(self, values: NDArray[Any], folds: Codes) -> None:
        self.folds, self.ordered = folds, values.dtype.kind == "f"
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
            attempt("its null pattern", _cell_means(self.null.astype(np.intp), target, self.folds))
        cells = "its ranges" if self.ordered else "its levels"
        attempt(cells, _cell_means(self.cells, target, self.folds))
        if self.ordered and tried[-1][0] >= _WORTH_A_CLOSER_LOOK:
            attempt("a tree", self._held_out(_tree, self.ranks, target))
            attempt("a monotone fit", self._held_out(_monotone, self.ranks, target))
        if self.ordered and line and not np.isinf(self.values).any():
            attempt("a line", self._held_out(_line, self.values, target))
        return max(tried, key=lambda each: round(each[0], 9))

    def _held_out(self, fit: Fit, feature: Floats, target: Floats) -> Floats:
        predicted = _cell_means(self.null.astype(np.intp), target, self.folds)
        for fitted, held in self._splits():
            predicted[held] = fit(feature[fitted], target[fitted], feature[held])
        return predicted

    def _splits(self) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
        for fold in range(FOLDS):
            fitted, held = ~self.null & (self.folds != fold), ~self.null & (self.folds == fold)
            if fitted.any() and held.any():
                yield fitted, held


def _cell_means(cells: Codes, target: Floats, folds: Codes) -> Floats:
    """For each row, the mean target of its cell in the other folds, else the overall mean."""
    slots, size = cells * FOLDS + folds, (int(cells.max()) + 1) * FOLDS
    sums = np.bincount(slots, target, size).reshape(-1, FOLDS)
    counts = np.bincount(slots, minlength=size).reshape(-1, FOLDS)
    others = counts.sum(axis=1, keepdims=True) - counts
    means = (sums.sum(axis=1, keepdims=True) - sums) / np.maximum(others, 1)
    return np.where(others > 0, means, target.mean()).ravel()[slots]


def _tree(feature: Floats, target: Floats, new: Floats) -> Floats:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_leaf_nodes=2 * _BINS, min_samples_leaf=5, random_state=0)
    return tree.fit(feature[:, None], target).predict(new[:, None])


def _monotone(feature: Floats, target: Floats, new: Floats) -> Floats:
    from scipy.optimize import isotonic_regression

    distinct, positions, counts = np.unique(feature, return_inverse=True, return_counts=True)
    rising = bool((feature - feature.mean()) @ (target - target.mean()) >= 0)
    means = np.bincount(positions, target) / counts
    return np.interp(new, distinct, isotonic_regression(means, weights=counts, increasing=rising).x)


def _line(feature: Floats, target: Floats, new: Floats) -> Floats:
    scale = np.abs(feature).max() or 1.0  # or the squares of huge values would overflow
    feature, new = feature / scale, new / scale
    centred = feature - feature.mean()
    slope = centred @ (target - target.mean()) / (centred @ centred) if np.ptp(feature) else 0.0
    return target.mean() + slope * (new - feature.mean())


def regression_score(feature: Feature, target: Floats, target_ranks: Floats) -> Score:
    """R² of the target or of its ranks, whichever is higher, with Fisher's interval."""
    on_ranks, rank_fit, _ = feature.best(target_ranks, r_squared)
    value, fit, _ = feature.best(target, r_squared, line=True)
    value, fit = max((value, fit), (on_ranks, f"{rank_fit} on ranks"))
    value = max(value, 0.0)
    centre, margin = math.atanh(min(math.sqrt(value), 1 - 1e-15)), _Z / math.sqrt(len(target) - 3)
    low, high = math.tanh(max(centre - margin, 0)) ** 2, math.tanh(centre + margin) ** 2
    return Score(value, min(low, value), max(high, value), fit, len(target))


def class_score(feature: Feature, member: Floats) -> Score:
    """AUC of one class against the rest, with DeLong's interval."""
    value, fit, predicted = feature.best(member, partial(auc, folds=feature.folds))
    sides = _placements(member, predicted, feature.folds)
    variance = sum(each.var(ddof=1) / len(each) if len(each) > 1 else 0.25 for each in sides)
    value, margin = max(value, 0.5), _Z * math.sqrt(variance)
    return Score(value, max(0.0, value - margin), min(1.0, value + margin), fit, len(member))
