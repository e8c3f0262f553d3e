"""Statistics that were worked out over train plus test, as the values themselves show.

Each must match the pooled rows and differ from train's own, or it proves nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitgate.stats.confidence import Floats
from fitgate.stats.oddities import finite, rounding_step
from fitgate.tables import Table

_SINGLE_PRECISION = 3e-7
_CLEARLY = 20  # times the rounding, by which train's own figure must differ
_NEIGHBOURS = 10
_FEWEST_DISTINCT = 10
_FEWEST_FILLED = 12
_FEWEST_TO_SMOOTH = 5


@dataclass(frozen=True)
class Tally:
    """A column's distinct finite values, with the rows that hold each in train and in both."""

    values: Floats
    train: Floats
    pooled: Floats

    @classmethod
    def of(cls, train: Table, test: Table, column: str) -> "Tally | None":
        counts = [table.counts(column) for table in (train, test)]
        if any(each.rank_error for each in counts):
            return None
        (first, own), (second, other) = (finite(each.values, each.counts) for each in counts)
        at = np.searchsorted(first, second)
        new = np.append(first, np.nan)[at] != second
        places = at + np.cumsum(new) - new
        old = np.ones(len(first) + np.count_nonzero(new), bool)
        old[places[new]] = False
        rows = np.flatnonzero(old)
        values, in_train = np.empty(len(old)), np.zeros(len(old))
        values[places], values[rows], in_train[rows] = second, first, own
        pooled = in_train.copy()
        pooled[places] += other
        return cls(values, in_train, pooled)

    @property
    def mean(self) -> float:
        return float(np.einsum("i,i", self.values, self.pooled) / self.pooled.sum())


@dataclass(frozen=True)
class Fill:
    kind: str
    value: float
    rows: int
    pooled: bool
    """False for a median that cannot be the pooled one."""


def fill_in(tally: Tally) -> Fill | None:
    """A value that stands for nulls, if it tells which rows it was worked out on."""
    if len(tally.values) < 3 or not tally.train.any() or tally.pooled.max() < 2:
        return None
    # Filling with the mean or the median leaves it where it was.
    middle = np.searchsorted(np.cumsum(tally.pooled), tally.pooled.sum() / 2)
    return _mean_fill(tally, int(np.abs(tally.values - tally.mean).argmin())) or _median_fill(
        tally, int(middle)
    )


def _around(sizes: Floats, at: int) -> Floats:
    return np.r_[sizes[max(0, at - _NEIGHBOURS) : at], sizes[at + 1 : at + 1 + _NEIGHBOURS]]


def _is_heaped(tally: Tally, at: int) -> bool:
    neighbours = _around(tally.pooled, at)
    return len(neighbours) >= _FEWEST_DISTINCT and tally.pooled[at] > 3 * np.median(neighbours)


def _stands_out(tally: Tally, at: int) -> bool:
    return bool(tally.pooled[at] >= max(3 * _around(tally.pooled, at).max(), _FEWEST_FILLED))


def _mean_fill(tally: Tally, at: int) -> Fill | None:
    if tally.pooled[at] < 2 or tally.train[at] == tally.train.sum():
        return None
    value, others = tally.values[at], np.delete(tally.values, at)
    own, pooled = np.delete(tally.train, at), np.delete(tally.pooled, at)
    mean, step = np.average(others, weights=pooled), rounding_step(np.array([value]))
    deviation = np.sqrt(np.average(np.square(others - mean), weights=pooled))
    # The middle of a balanced design is the mean too, and so is 0 in a ledger.
    off_grid = step < rounding_step(others) / 10
    standard = not value and abs(deviation - 1) < 0.01
    if not (off_grid or (_is_heaped(tally, at) and (value % 1 or standard))):
        return None
    precision, rounding = _SINGLE_PRECISION * (abs(value) + deviation), step / 2 if value % 1 else 0
    # Among many rounded values that repeat a few times, one lies at the mean by luck.
    if rounding > precision and not off_grid and not _stands_out(tally, at):
        return None
    allowed = precision + rounding
    if abs(value - mean) <= allowed < abs(value - np.average(others, weights=own)) / _CLEARLY:
        return Fill("mean", value, int(tally.pooled[at]), True)
    return None


def _median_fill(tally: Tally, at: int) -> Fill | None:
    """Of the rows at a median, a few are real, and only those can make up for uneven sides."""
    value = tally.values[at]
    if not _is_heaped(tally, at) or float(f"{value:.1g}") == value:
        return None  # values heap by nature at 0, 1 or 100, and may well lie evenly around them
    neighbours = _around(tally.pooled, at)
    if not _stands_out(tally, at) or tally.pooled[at] < tally.pooled.sum() / 50:
        return None
    own, pooled = (abs(n[:at].sum() - n[at + 1 :].sum()) for n in (tally.train, tally.pooled))
    if pooled > 2 * neighbours.max():
        return Fill("median", value, int(tally.pooled[at]), False)
    fits_train = own <= 2 * _around(tally.train, at).max() + 1
    if fits_train or pooled > 2 * (neighbours.mean() - 1):
        return None
    return Fill("median", value, int(tally.pooled[at]), True)


def stretched_by_test(tally: Tally) -> tuple[bool, int]:
    """Whether a column runs from exactly 0 to 1 only with test's rows, and its signs of scaling.

    Shares run from 0 to 1 by nature, but they heap at their ends, stop short of them, or come in
    round steps. So a sign is an end that one row holds, and a column that stops short cancels two.
    """
    gaps = np.array([tally.values[0], 1 - tally.values[-1]])
    if len(tally.values) < _FEWEST_DISTINCT or gaps.min() < -_SINGLE_PRECISION:
        return False, 0
    if gaps.max() > _SINGLE_PRECISION:
        return False, -2
    lone_ends = int(np.count_nonzero(tally.pooled[[0, -1]] == 1))
    return not tally.train[[0, -1]].all(), lone_ends if rounding_step(tally.values) < 1e-3 else 0


@dataclass(frozen=True)
class Encoding:
    kind: str
    """What each group's value is, such as "mean"."""
    groups: int


def group_statistic(feature: Floats, target: Floats, in_train: Any) -> Encoding | None:
    """Whether the rows that share a value of the feature have it as their target's mean or median.

    No column need name the groups, since the feature's own values do.
    """
    import pandas as pd

    known = np.isfinite(feature) & np.isfinite(target)
    rows = pd.Series(target[known], feature[known])
    pooled, own = rows.groupby(level=0), rows[in_train[known]].groupby(level=0)
    sizes, own_sizes = pooled.size(), own.size()
    values = sizes.index.to_numpy(float)
    shared = (own_sizes.reindex(sizes.index) < sizes).to_numpy()
    if shared.sum() < 2:
        return None
    allowed = rounding_step(values) / 2 + 10 * _SINGLE_PRECISION * np.abs(values)

    def smoothed(groups: Any) -> Any:
        """Drawn towards the overall mean by the number of rows that fits best."""
        sums, counts = groups.sum(), groups.size()
        prior, own_values = sums.sum() / counts.sum(), counts.index.to_numpy(float)
        pull = ((sums - counts * own_values) / (own_values - prior)).median()
        return (sums + pull * prior) / (counts + pull)

    kinds: dict[str, Callable[[Any], Any]] = {
        "mean": lambda groups: groups.mean(),
        "median": lambda groups: groups.median(),
    }
    if shared.sum() >= _FEWEST_TO_SMOOTH:
        kinds["smoothed mean"] = smoothed
    for kind, work in kinds.items():
        fits = np.abs(work(pooled).to_numpy() - values) <= allowed
        if fits[shared].mean() >= 0.9:
            differs = np.abs(work(own).reindex(sizes.index).to_numpy() - values) > 4 * allowed
            if (fits & differs)[shared].sum() >= max(2, shared.sum() / 2):
                return Encoding(kind, len(values))
    return None


def target_forms(target: Floats, classes: Sequence[str] | None) -> Iterator[tuple[str, Floats]]:
    """What people average by group: the target or its log, or whether a row is of one class."""
    if classes is not None:
        for at, name in enumerate(classes):
            yield f"the share of '{name}'", np.where(target < 0, np.nan, target == at)
        return
    yield "the target", target
    if np.nanmin(target) > 0:
        yield "the target's log", np.log(target)
    if np.nanmin(target) > -1:
        yield "the target's log1p", np.log1p(target)
