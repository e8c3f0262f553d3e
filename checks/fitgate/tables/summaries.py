"""The small answers that a table gives. Statistics are written over these, for every engine."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Period = Literal["year", "quarter", "month"]

EXAMPLES = 10
REMEMBERED_VALUES = 50_000


@dataclass(frozen=True)
class Grouping:
    """A way to cut a table: by a column's labels, or by the calendar period of a date column.

    Periods are labelled `2024`, `2024-Q1` and `2024-01`. Nulls form the group `(missing)`.
    """

    column: str
    period: Period | None = None

    def segment(self, label: str) -> dict[str, str]:
        return {self.period or self.column: label}


@dataclass(frozen=True, slots=True)
class Moments:
    """One column over one group of rows. Null and NaN are the same thing.

    `mean`, `variance`, `minimum` and `maximum` describe the finite values, and are NaN for labels
    or where there are too few. Shares, `mean` and `variance` use the table's weights.
    """

    rows: int
    nulls: int
    infinite: int
    null_share: float
    effective_rows: float
    """Kish's effective size of all the rows; `rows` without weights."""
    effective_n: float
    """The same for the finite values."""
    mean: float
    variance: float
    """Unbiased: divided by n - 1, or its counterpart under weights."""
    minimum: float
    maximum: float

    @property
    def n(self) -> int:
        return self.rows - self.nulls - self.infinite


def pooled(parts: Iterable[Moments]) -> Moments:
    """Of one or more sets of rows, without weights, by the formulas of Chan, Golub and LeVeque."""
    rows = nulls = n = 0
    mean = low = high = math.nan
    squares = 0.0
    for part in parts:
        rows, nulls, added = rows + part.rows, nulls + part.nulls, part.n
        if added and n:
            gap = part.mean - mean
            mean += gap * (added / (n + added))
            squares += gap * gap * (n * added / (n + added))
            low, high = min(low, part.minimum), max(high, part.maximum)
        elif added:
            mean, low, high = part.mean, part.minimum, part.maximum
        squares += part.variance * (added - 1) if added > 1 else 0.0
        n += added
    figures = mean, squares / (n - 1) if n > 1 else math.nan, low, high
    share = nulls / rows if rows else math.nan
    return Moments(rows, nulls, rows - nulls - n, share, float(rows), float(n), *figures)


@dataclass(frozen=True)
class Counts:
    """The distinct non-null values of a column, ascending, with how often each occurs."""

    values: NDArray[np.generic]
    """Floats for numbers and dates, infinities included; strings for labels."""
    counts: NDArray[np.int64]
    weights: NDArray[np.float64] | NDArray[np.int64]
    """The total weight of each value; `counts` without weights."""
    effective_n: float
    rank_error: float = 0.0
    """0 when exact. If an engine merged neighbouring numbers, the most by which any cumulative
    share can be off. A finding built on such counts must give this bound."""

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def shares(self) -> NDArray[np.float64]:
        return self.weights / self.weights.sum()

    def part(self, kept: NDArray[np.bool_]) -> "Counts":
        """The counts of some of the values."""
        share = self.counts[kept].sum() / max(1, self.n)
        return Counts(
            self.values[kept],
            self.counts[kept],
            self.weights[kept],
            self.effective_n * share if self.weights[kept].any() else 0.0,
            self.rank_error / share if share else 0.0,
        )


def are_short(counts: Iterable[Counts]) -> bool:
    """Longer counts are not kept, so that memory follows one column."""
    return sum(len(each.values) for each in counts) <= REMEMBERED_VALUES


@dataclass(frozen=True)
class Repeats:
    """Rows of one table that share their key with another of its rows."""

    rows: int
    """How many rows were compared."""
    involved: int
    """Rows that have a twin."""
    extra: int
    """Rows that would go if one of each were kept."""
    examples: list[dict[str, object]] = field(default_factory=list)


@dataclass(frozen=True)
class Overlap:
    """Rows of one table whose key also occurs in another table."""

    rows: int
    """How many rows were compared."""
    matched: int
    examples: list[dict[str, object]] = field(default_factory=list)


@dataclass(frozen=True)
class Tolerance:
    """Numbers are the same if they differ by at most either of these."""

    absolute: float = 0.0
    relative: float = 1e-9


@dataclass(frozen=True)
class Changes:
    """One column on linked rows of two tables, where neither value is null."""

    compared: int
    changed: int
