"""Histogram gradient boosting, which shows no counts, through the equations that its leaves solve.

A leaf's value is the Newton step of the rows that it held. So over exactly those rows the
gradients, less what the step explains, add up to zero in every leaf of every stage.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fitgate.provenance.conclusions import Conclusion, figures
from fitgate.provenance.pull import BEYOND_CHANCE, pull_towards_test
from fitgate.provenance.rows import Candidates

_STAGES = 30
_SOLVED = 1e-5
_LOSSES = ("squared_error", "log_loss", "poisson", "gamma")
_MOST_TEST_IMBALANCE = 1.5


@dataclass(frozen=True)
class _Stage:
    """One tree over the rows of train and then of test."""

    leaf: Any
    unexplained: Any
    curvature: Any
    penalty: Any
    """By leaf, what regularisation leaves unexplained."""

    def total(self, values: Any, rows: slice) -> Any:
        return np.bincount(self.leaf[rows], values[rows], len(self.penalty))

    def left_over(self, rows: slice) -> Any:
        return self.total(self.unexplained, rows) - self.penalty

    def imbalance(self, rows: slice) -> Any:
        """By leaf: 0 for the rows it was fitted on, and around 1 for rows that it never saw."""
        squares = self.total(self.unexplained**2, rows)
        return self.left_over(rows)[squares > 0] ** 2 / squares[squares > 0]


def by_stages(model: Any, given: Candidates) -> Conclusion:
    if model.loss not in _LOSSES or model.n_iter_ < 2 or given.both.y() is None:
        reason = f"it needs the target, two rounds and one of the losses {', '.join(_LOSSES)}"
        return Conclusion("not_examined", reason)
    count = given.train.count()
    sets = {"train": slice(count), "train plus test": slice(None), "test": slice(count, None)}
    stages, off = min(
        (_measured(model, given, weights, sets) for weights in _weightings(model, given)),
        key=lambda measured: min(measured[1].values()),
    )
    evidence = figures("imbalance of its leaves", 0.0, off["train"], off["train plus test"])
    for name in sets:
        if off[name] <= _SOLVED:
            reason = f"its leaves hold the values that the rows of {name} give"
            return Conclusion("train" if name == "train" else "saw_test", reason, evidence)
    # Under drift, the latest part of train leans towards test too; then test itself is far off.
    if given.random_split and off["test"] < _MOST_TEST_IMBALANCE:
        gains = sum(_gains(stage, sets["train"], sets["test"]) for stage in stages)
        if (pull := pull_towards_test(gains, count)) > BEYOND_CHANCE:
            reason = (
                f"its leaves lean from train's values towards test, by {pull:.1f} standard errors"
            )
            return Conclusion("unaccounted", reason, evidence)
    if model.do_early_stopping_ and off["train"] <= 2 * (model.validation_fraction or 0):
        reason = "its leaves are as near to train's values as its own validation split allows"
        return Conclusion("train", reason, evidence)
    reason = (
        "its leaves are off train's values, but not towards test, and it shows no count of rows"
    )
    return Conclusion("part_of_train", reason, evidence)


def _measured(
    model: Any, given: Candidates, weights: Any, sets: dict[str, slice]
) -> tuple[list[_Stage], dict[str, float]]:
    stages = list(_stages(model, given, weights))
    typical = 0.455  # the median of a squared normal deviate
    return stages, {
        name: float(np.median(np.concatenate([each.imbalance(rows) for each in stages]))) / typical
        for name, rows in sets.items()
    }


def _weightings(model: Any, given: Candidates) -> list[Any]:
    from sklearn.utils.class_weight import compute_class_weight

    by_class: Any = 1.0
    if balance := getattr(model, "class_weight", None):
        each = compute_class_weight(balance, classes=model.classes_, y=given.train.y())
        by_class = each[np.searchsorted(model.classes_, given.both.y())]
    declared = given.both.weights()
    return [by_class] if declared is None else [by_class, by_class * declared]


def _stages(model: Any, given: Candidates, weights: Any) -> Iterator[_Stage]:
    staged = getattr(model, "staged_decision_function", model.staged_predict)(given.both.x())
    link = np.log if model.loss in ("poisson", "gamma") else np.array
    scores = (link(each).reshape(len(each), -1) for each in islice(staged, _STAGES))
    for before, after in pairwise(scores):
        gradient, curvature = _derivatives(model, before, given.both.y())
        step = (after - before)[:, -1] / model.learning_rate
        leaf, values = _leaves(step, 1e-11 * np.abs(after).max() / model.learning_rate)
        unexplained = weights * (gradient - step * curvature)
        yield _Stage(leaf, unexplained, weights * curvature, model.l2_regularization * values)


def _derivatives(model: Any, scores: Any, actual: Any) -> tuple[Any, Any]:
    """The loss's negative gradient and its curvature; for the last class, if there are classes."""
    score = scores[:, -1]
    if model.loss == "log_loss":
        chance = expit(score) if scores.shape[1] == 1 else softmax(scores, axis=1)[:, -1]
        return (actual == model.classes_[-1]) - chance, chance * (1 - chance)
    if model.loss == "poisson":
        return actual - np.exp(score), np.exp(score)
    if model.loss == "gamma":
        return actual / np.exp(score) - 1, actual / np.exp(score)
    return actual - score, np.ones(len(score))


def _leaves(step: Any, rounding: float) -> tuple[Any, Any]:
    """Rows that took the same step share a leaf."""
    distinct = np.unique(step)
    values = distinct[np.diff(distinct, prepend=-np.inf) > rounding]
    return np.searchsorted(values, step, side="right") - 1, values


def _gains(stage: _Stage, train: slice, test: slice) -> Any:
    off_train = -stage.left_over(train) / (stage.total(stage.curvature, slice(None)) + 1e-12)
    return off_train[stage.leaf[test]] * stage.unexplained[test]
