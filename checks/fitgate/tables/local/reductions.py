"""Columns in memory, reduced to summaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.stats.kish import effective_size
from fitgate.tables.local.columns import Floats, Labels
from fitgate.tables.summaries import Counts, Moments, pooled

_BLOCK_ROWS = 2**17  # whose working arrays stay in the processor's cache


def moments(values: Floats, weights: Floats | None, numeric: bool) -> Moments:
    """`values` is NaN where the column is null; for labels the rest of it means nothing."""
    if weights is None and len(values) > _BLOCK_ROWS:
        blocks = np.split(values, range(_BLOCK_ROWS, len(values), _BLOCK_ROWS))
        return pooled(moments(block, None, numeric) for block in blocks)
    rows, finite = len(values), np.isfinite(values)
    nulls, null_share, kept, kept_weights = 0, 0.0 if rows else np.nan, values, weights
    if not finite.all():
        null = np.isnan(values)
        nulls = int(np.count_nonzero(null))
        kept, kept_weights = values[finite], None if weights is None else weights[finite]
        null_share = nulls / rows if weights is None else _ratio(weights[null].sum(), weights.sum())
    size = float(len(kept)) if kept_weights is None else effective_size(kept_weights)
    mean = variance = low = high = np.nan
    if numeric and size:
        low, high = float(kept.min()), float(kept.max())
        # A constant's mean must be exact, or rounding would pass for a difference.
        mean = low if low == high else _mean(kept, kept_weights)
        if size > 1:
            with np.errstate(over="ignore"):
                squares = kept - mean
                np.square(squares, out=squares)
            variance = _mean(squares, kept_weights) * size / (size - 1)
    infinite = rows - nulls - len(kept)
    return Moments(
        rows,
        nulls,
        infinite,
        null_share,
        float(rows) if weights is None else effective_size(weights),
        size,
        mean,
        variance,
        low,
        high,
    )


def _mean(values: Floats, weights: Floats | None) -> float:
    return float(
        values.sum() / len(values) if weights is None else np.average(values, weights=weights)
    )


def label_moments(rows: int, known: int) -> Moments:
    """Without weights, they follow from how many rows have a label."""
    nulls, nan = rows - known, np.nan
    return Moments(rows, nulls, 0, _ratio(nulls, rows), float(rows), float(known), *[nan] * 4)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def number_counts(values: Floats, weights: Floats | None) -> Counts:
    """Sorts `values` in place."""
    if weights is not None:
        known = ~np.isnan(values)
        distinct, positions = np.unique(values[known], return_inverse=True)
        return level_counts(positions, distinct, weights[known])
    values.sort()
    ordered = values[: np.searchsorted(values, np.nan)]
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    if is_edge.all():
        ones = np.broadcast_to(np.int64(1), len(ordered))
        return Counts(ordered, ones, ones, float(len(ordered)))
    edges = np.flatnonzero(is_edge)
    counts = edges[1:] - edges[:-1]
    return Counts(ordered[edges[:-1]], counts, counts, float(len(ordered)))


def level_counts(codes: NDArray[Any], levels: NDArray[Any], weights: Floats | None) -> Counts:
    shifted = np.add(codes, 1, dtype=np.intp)  # puts the nulls in bin 0
    counts = np.bincount(shifted, minlength=len(levels) + 1)[1:]
    used = counts > 0
    if weights is None:
        return Counts(levels[used], counts[used], counts[used], float(counts.sum()))
    totals = np.bincount(shifted, weights, minlength=len(levels) + 1)[1:]
    return Counts(levels[used], counts[used], totals[used], effective_size(weights[codes >= 0]))


def null_pattern(column: Labels) -> Floats:
    return np.where(column.codes < 0, np.nan, 0.0)


class Partition:
    """A table's rows arranged by group, so that each group is one slice."""

    def __init__(self, codes: NDArray[np.int32], names: list[str]) -> None:
        self.codes, self.names = codes, names
        self.sizes = np.bincount(codes, minlength=len(names))
        order = np.argsort(codes.astype(np.int16), kind="stable")
        self._places = np.empty_like(order)
        self._places[order] = np.arange(len(order))

    def cut(self, values: NDArray[Any] | None) -> list[Any]:
        if values is None:
            return [None] * len(self.names)
        # Dealing rows out to a few places is kinder to the cache than fetching them from many.
        arranged = np.empty_like(values)
        arranged[self._places] = values
        return np.split(arranged, np.cumsum(self.sizes))[:-1]
