"""The scale on which errors are compared. On a skewed target a few huge rows would decide."""

from dataclasses import dataclass, replace

import numpy as np

from fitgate.analysis.metrics import Metric, Scored
from fitgate.errors import InputError, Undefined

_SKEWED = 1.0


@dataclass(frozen=True)
class Scale:
    unit: float = 1.0
    """The target's standard deviation on this scale."""
    floor: float | None = None
    """Only for the log scale: the least prediction, since a linear model's may be zero or less."""

    def applied(self, rows: Scored) -> Scored:
        if self.floor is None:
            return rows
        return rows.rescaled(np.log(rows.actual), np.log(np.maximum(rows.predicted, self.floor)))

    def label(self, metric: Metric) -> str:
        return metric.label if self.floor is None else f"{metric.label} of logs"


def scale_of(train: Scored, test: Scored, choice: str) -> Scale:
    if test.classes:
        return Scale()
    actual = np.r_[train.actual, test.actual]
    # Each table counts by its rows, whatever the unit of its weights.
    both = Scored(actual, actual, np.r_[train.shares * train.n, test.shares * test.n])
    if not np.ptp(actual):
        raise Undefined("the target is constant, so errors have no scale. Check `target`.")
    if choice == "raw" or (choice == "auto" and not is_skewed_positive(both)):
        return Scale(_deviation(both))
    if actual.min() <= 0:
        raise InputError("the target is not always positive, so it has no log. Use `scale: raw`.")
    logs = Scale(floor=float(actual.min()))
    return replace(logs, unit=_deviation(logs.applied(both)))


def is_skewed_positive(rows: Scored) -> bool:
    if rows.actual.min() <= 0 or rows.actual.min() == rows.actual.max():
        return False
    standard = (rows.actual - rows.mean(rows.actual)) / _deviation(rows)
    return rows.mean(standard * standard * standard) > _SKEWED


def _deviation(rows: Scored) -> float:
    return float(np.sqrt(rows.mean(np.square(rows.actual - rows.mean(rows.actual)))))
