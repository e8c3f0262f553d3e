"""What a column of predictions or targets holds, whether it is stored or comes from a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fitgate.stats.confidence import Floats
from fitgate.stats.oddities import Sizes, finite
from fitgate.stats.running_weights import RunningWeights
from fitgate.tables import RowTest, Table


@dataclass(frozen=True)
class Profile:
    """One column of numbers. The figures after the counts describe its finite values."""

    rows: int
    unusable: int
    minimum: float
    maximum: float
    mean: float
    deviation: float
    median: Callable[[], float]
    count_between: Callable[[float, float], int]
    """Of values above the first number and at most the second."""
    distinct: Callable[[], tuple[Floats, Sizes]]
    """The values, ascending, and their rows."""

    @property
    def usable(self) -> int:
        return self.rows - self.unusable

    @classmethod
    def of_column(cls, table: Table, column: str) -> Self:
        found = table.moments(column)

        def middle() -> float:
            counts = table.counts(column)
            return _median(*finite(counts.values, counts.weights))

        def distinct() -> tuple[Floats, Sizes]:
            counts = table.counts(column)
            return finite(counts.values, counts.counts)

        def count_between(low: float, high: float) -> int:
            if low < found.minimum and found.maximum <= high and not found.infinite:
                return found.n
            return table.where([RowTest(column, above=low, max=high)]).rows

        figures = found.minimum, found.maximum, found.mean, found.variance**0.5
        return cls(
            found.rows, found.nulls + found.infinite, *figures, middle, count_between, distinct
        )

    @classmethod
    def of_values(cls, values: Floats, weights: Floats | None) -> Self:
        weights = np.ones(len(values)) if weights is None else weights
        order = np.lexsort((weights, values))
        order = order[np.isfinite(values[order])]
        known, weights = values[order], weights[order]
        figures = (np.nan,) * 4
        if weights.any():
            mean = np.average(known, weights=weights)
            with np.errstate(over="ignore"):
                deviation = np.average(np.square(known - mean), weights=weights) ** 0.5
            figures = known[0], known[-1], mean, deviation
        return cls(
            len(values),
            len(values) - len(known),
            *figures,
            lambda: _median(known, weights),
            lambda low, high: int(np.count_nonzero((known > low) & (known <= high))),
            lambda: np.unique(known, return_counts=True),
        )


def _median(ascending: Floats, weights: Floats) -> float:
    return float(RunningWeights(weights[None, :]).quantile(ascending, 0.5)[0])
