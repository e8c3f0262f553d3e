"""Whether the rows where a column is null differ from the rest in some other column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitgate.stats.distances import different_share_p

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Link:
    """A two-by-two table: whether a row is null, and whether it meets a condition."""

    condition: int
    nulls_in: int
    rows_in: int
    nulls_out: int
    rows_out: int
    tried: int = 1

    @property
    def inside(self) -> float:
        return self.nulls_in / self.rows_in

    @property
    def outside(self) -> float:
        return self.nulls_out / self.rows_out

    @property
    def phi(self) -> float:
        """The correlation of the two, which is 1 when the condition marks exactly the nulls."""
        rows, nulls = self.rows_in + self.rows_out, self.nulls_in + self.nulls_out
        excess = self.nulls_in * self.rows_out - self.nulls_out * self.rows_in
        return abs(excess) / (self.rows_in * self.rows_out * nulls * (rows - nulls)) ** 0.5

    @property
    def p_value(self) -> float:
        p = different_share_p(self.inside, self.rows_in, self.outside, self.rows_out)
        return min(1.0, p * self.tried)


class Crossing:
    """Every null pattern against every condition; both have a column each, and the same rows."""

    def __init__(self, nulls: Mask, conditions: Mask) -> None:
        self._rows = len(nulls)
        self._nulls = np.count_nonzero(nulls, axis=0)
        self._sizes = np.count_nonzero(conditions, axis=0)
        self._hits = nulls.T.astype(np.float32) @ conditions.astype(np.float32)

    def strongest(self, pattern: int, among: Sequence[int]) -> Link | None:
        """The condition, of those listed, that goes most with the pattern."""
        rows, nulls = self._rows, int(self._nulls[pattern])
        varied = [at for at in among if 0 < self._sizes[at] < rows]
        if not varied or not 0 < nulls < rows:
            return None
        sizes, hits = self._sizes[varied], self._hits[pattern, varied].astype(float)
        strength = np.abs(hits - sizes * nulls / rows) / np.sqrt(sizes * (rows - sizes))
        at = int(strength.round(9).argmax())
        inside, found = int(sizes[at]), int(hits[at])
        return Link(varied[at], found, inside, nulls - found, rows - inside, len(varied))
