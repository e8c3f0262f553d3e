"""Scaling that was done before the split leaves no step, but it shows in the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fitgate.tables import Moments, Table
from fitgate.tables.local import reductions
from fitgate.tables.summaries import pooled


@dataclass(frozen=True)
class Spread:
    n: int
    mean: float
    squares: float
    """The sum of squared deviations from the mean."""

    @classmethod
    def of(cls, moments: Moments) -> "Spread":
        return cls(moments.n, moments.mean, moments.variance * (moments.n - 1))

    @property
    def deviation(self) -> float:
        return math.sqrt(self.squares / self.n)

    @property
    def off_standard(self) -> float:
        """How far it is from mean 0 and deviation 1, whether that divides by n or by n - 1."""
        deviations = (self.deviation, math.sqrt(self.squares / (self.n - 1)))
        return max(abs(self.mean), min(abs(each - 1) for each in deviations))


def standardised_together(
    train: Table, test: Table, columns: Sequence[str]
) -> Iterator[tuple[str, Spread, Spread]]:
    """Columns that are standard over train plus test but not over train, with those two spreads."""
    for column in columns:
        if not all(t.schema.get(column) == "number" for t in (train, test)):
            continue
        if column in train.unreadable or column in test.unreadable:
            continue
        moments = [table.moments(column) for table in (train, test)]
        if min(each.n for each in moments) < 2 or min(each.minimum for each in moments) >= 0:
            continue
        parts = [_unweighted(table, column) for table in (train, test)]
        own, joint = Spread.of(parts[0]), Spread.of(pooled(parts))
        # A natural standard normal column comes this close about four times in a million.
        exact = joint.off_standard <= 0.002 / math.sqrt(joint.n)
        if exact and own.off_standard > 5 * max(joint.off_standard, 1e-7):
            yield column, own, joint


def _unweighted(table: Table, column: str) -> Moments:
    if not table.weight:
        return table.moments(column)
    return reductions.moments(table.numbers(column), None, True)
