"""One column's standardised mean differences, for every level and segment at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.propensity.cohorts import Cohorts
from fitgate.analysis.propensity.features import require_levels
from fitgate.analysis.propensity.weights import Summarised
from fitgate.common.kinds import LABELS
from fitgate.errors import Unjudgeable
from fitgate.families.balance._sides import Segments
from fitgate.stats import balance
from fitgate.stats.balance import Group
from fitgate.stats.confidence import Z95, Floats, Mask
from fitgate.stats.distances import different_share_p
from fitgate.tables import Counts, Grouping, Moments, Table
from fitgate.tables.summaries import pooled

Positions = NDArray[np.intp]

MAX_LEVELS = 5000
_MOST_LISTED = 30
# A p-value that is surely below this needs no refining, however many tests there are.
_SETTLED = 1e-15
_MOST_VALUES = 4000


@dataclass(frozen=True)
class Side:
    """One side's summaries. Entry `at` is of level `at % levels` in segment `at // levels`."""

    group: Group
    rows: NDArray[np.int64]
    counts: Callable[[int], Counts]
    """The value counts of a segment, which for numbers are only read when needed."""
    extremes: tuple[Floats, Floats]


def whole_moments(table: Summarised, column: str, groupings: Sequence[Grouping]) -> Moments:
    """The segments' moments are needed anyway. Without weights they add up, which spares a pass."""
    if groupings and isinstance(table, Table) and not table.weight:
        return pooled(table.moments_by(column, groupings[0]).values())
    return table.moments(column)


class Differences:
    """With `weighted`, its mean is held against the population's, over the same denominator."""

    def __init__(
        self,
        sides: Cohorts,
        column: str,
        segments: Segments | None,
        weighted: Summarised | None,
        groupings: Sequence[Grouping] = (),
    ) -> None:
        """Without `segments`, `groupings` are as in `whole_moments`."""
        self.column, self.segments, self.levels = column, segments, None
        self._groupings = groupings
        if sides.others.kind(column) in LABELS:
            self.levels = levels_of([table.counts(column) for table in (sides.sold, sides.others)])
        self.sold, self.others = self._side(sides.sold), self._side(sides.others)
        self.deviation = np.sqrt((self.sold.group.variance + self.others.group.variance) / 2)
        self.before = balance.standardised(self._gap(), self.deviation)
        self.fewest_rows = np.minimum(self.sold.rows, self.others.rows)
        if weighted:
            unweighted_others = self.others
            self.sold, self.others = self._side(weighted), self._side(sides.population)
            # `Cohorts.dilution`, for each segment: equal weights must change nothing.
            with np.errstate(divide="ignore", invalid="ignore"):
                self.deviation = self.deviation * unweighted_others.rows / self.others.rows
        self.smd = balance.standardised(self._gap(), self.deviation)
        error = balance.standard_error(self.sold.group, self.others.group)
        self.margin = Z95 * balance.standardised(error, self.deviation)
        self.rough_p = balance.normal_p(self.sold.group, self.others.group)

    def _gap(self) -> Floats:
        return balance.mean_gap(self.sold.group, self.others.group)

    def place(self, at: int) -> tuple[str | None, dict[str, str] | None]:
        """The level and the segment of an entry."""
        row, level = divmod(at, len(self.levels or [None]))
        segment = self.segments.by.segment(self.segments.labels[row]) if self.segments else None
        return self.levels[level] if self.levels else None, segment

    def _side(self, table: Summarised) -> Side:
        column, segments = self.column, self.segments

        @cache
        def counts() -> list[Counts]:
            if not segments:
                return [table.counts(column)]
            found = table.counts_by(column, segments.by)
            return [found[label] for label in segments.labels]

        if self.levels:
            return _shares(counts(), self.levels)
        if segments:
            by_label = table.moments_by(column, segments.by)
            found = [by_label[label] for label in segments.labels]
        else:
            found = [whole_moments(table, column, self._groupings)]
        mean, variance, size, rows, low, high = np.array(
            [(m.mean, m.variance, m.effective_n, m.n, m.minimum, m.maximum) for m in found]
        ).T
        group = Group(mean, variance, size)
        return Side(group, rows.astype(np.int64), lambda row: counts()[row], (low, high))

    def careful_p(self, chosen: Positions) -> Floats:
        """P-values that hold for skewed numbers and rare levels."""
        ours, theirs = self.sold.group, self.others.group
        if self.levels:
            cells = np.column_stack([ours.mean, ours.size, theirs.mean, theirs.size])[chosen]
            return np.array([different_share_p(*cell) for cell in cells.tolist()])
        settled = (self.ceiling_p() < _SETTLED) | (self.rough_p > 0.2)
        p_values = self.rough_p.copy()
        for at in chosen[~settled[chosen]]:
            p_values[at] = permutation_p_of(self.sold.counts(at), self.others.counts(at))
        return p_values[chosen]

    def ceiling_p(self) -> Floats:
        """A bound on the permutation p-value, which needs no sorting of the column."""
        width = np.ptp([*self.sold.extremes, *self.others.extremes], axis=0)
        return np.fmin(1, balance.bernstein_bound(self.sold.group, self.others.group, width))


def worth_listing(
    badness: Floats, p_values: Floats, tested: Mask, alpha: float
) -> tuple[Positions, int]:
    """The comparisons to list, and how many each was picked from.

    Of very many, these are the worst and the significant ones, whatever their limits.
    """
    tests = int(tested.sum())
    if tests <= _MOST_LISTED:
        return np.flatnonzero(tested), 1
    worst = np.argmax(np.where(tested, badness, -np.inf))
    significant = np.flatnonzero(tested & (p_values * tests < max(alpha, 0.05)))
    return np.union1d(significant, [worst]), tests


def permutation_p_of(ours: Counts, theirs: Counts) -> float:
    parts = [_finite(each) for each in (ours, theirs)]
    values, position = np.unique(np.concatenate([x for x, _ in parts]), return_inverse=True)
    pieces = np.split(position, [len(parts[0][0])])
    first, second = (
        np.bincount(at, rows, len(values)).astype(float)
        for at, (_, rows) in zip(pieces, parts, strict=True)
    )
    return balance.permutation_p(*_coarsened(values, first, second))


def _finite(counts: Counts) -> tuple[Floats, Floats]:
    values = counts.values.astype(float)
    kept = np.isfinite(values) & (counts.weights > 0)
    return values[kept], balance.effective_counts(
        values[kept], counts.counts[kept], counts.weights[kept], counts.effective_n
    )


def _coarsened(values: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """Long lists of values, with close neighbours merged. The extremes stay as they are."""
    if len(values) <= 2 * _MOST_VALUES:
        return values, first, second
    ends = np.arange(_MOST_VALUES // 4)
    steps = np.linspace(0, len(values) - 1, _MOST_VALUES).astype(np.intp)
    starts = np.unique(np.concatenate([ends, steps, len(values) - 1 - ends]))
    totals, ours, theirs = (
        np.add.reduceat(each, starts) for each in (values * (first + second), first, second)
    )
    return totals / (ours + theirs), ours, theirs


def levels_of(both: Sequence[Counts]) -> list[str]:
    for counts in both:
        require_levels(len(counts.values), counts.n)
    levels = sorted({str(value) for counts in both for value in counts.values})
    if len(levels) > MAX_LEVELS:
        raise Unjudgeable(f"has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}")
    return levels


def by_level(found: Sequence[Counts], levels: Sequence[str]) -> tuple[Any, Floats, Floats]:
    """Rows, share and effective size, for each of `found` and each level."""
    position = {level: at for at, level in enumerate(levels)}
    rows, weights = np.zeros((2, len(found), len(levels)))
    for row, counts in enumerate(found):
        at = [position[level] for level in counts.values.tolist()]
        rows[row, at], weights[row, at] = counts.counts, counts.weights
    kish = np.array([[counts.effective_n] for counts in found])
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = weights / weights.sum(axis=1, keepdims=True)
        # However heavy their weights, a level's rows are evidence of no more than their number.
        return rows, shares, np.fmin(kish, rows / shares)


def _shares(found: Sequence[Counts], levels: Sequence[str]) -> Side:
    rows, shares, size = by_level(found, levels)
    kish = np.array([[counts.effective_n] for counts in found])
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = shares * (1 - shares) * kish / (kish - 1)
    totals = np.repeat(rows.sum(axis=1).astype(np.int64), len(levels))
    group = Group(shares.ravel(), variance.ravel(), size.ravel())
    return Side(group, totals, found.__getitem__, (np.zeros(len(totals)), np.ones(len(totals))))
