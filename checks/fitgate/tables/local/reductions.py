"""Columns in memory, reduced to summaries."""

import math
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
    rows, (low, high) = len(values), _ends(values)
    nulls, null_share, kept, kept_weights = 0, 0.0 if rows else np.nan, values, weights
    if rows and not (math.isfinite(low) and math.isfinite(high)):
        null, finite = np.isnan(values), np.isfinite(values)
        nulls = int(np.count_nonzero(null))
        kept, kept_weights = values[finite], None if weights is None else weights[finite]
        null_share = nulls / rows if weights is None else _ratio(weights[null].sum(), weights.sum())
        low, high = _ends(kept)
    size = float(len(kept)) if kept_weights is None else effective_size(kept_weights)
    mean = variance = np.nan
    if numeric and size:
        # A constant's mean must be exact, or rounding would pass for a difference.
        mean = low if low == high else _mean(kept, kept_weights)
        if size > 1:
            variance = _mean_square(kept, mean, kept_weights) * size / (size - 1)
    else:
        low = high = np.nan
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


def _ends(values: Floats) -> tuple[float, float]:
    """NaN if any value is, or if there are none."""
    low = float(values.min()) if len(values) else np.nan
    return low, low if math.isnan(low) else float(values.max())


def _mean(values: Floats, weights: Floats | None) -> float:
    return float(
        values.sum() / len(values) if weights is None else np.average(values, weights=weights)
    )


def _mean_square(values: Floats, centre: float, weights: Floats | None) -> float:
    with np.errstate(over="ignore"):
        gaps = values - centre
        if weights is None:
            return float(np.einsum("i,i", gaps, gaps)) / len(gaps)
        return _mean(np.square(gaps, out=gaps), weights)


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
