"""Whether the rows where a column is null differ from the rest in some other column."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitgate.stats.confidence import Mask
from fitgate.stats.distances import different_share_p
from fitgate.stats.kish import effective_size

_BLOCK = 1024  # conditions at a time, since each is copied as floats
_EXACT_IN_SINGLE = 2**24


@dataclass(frozen=True)
class Link:
    """A two-by-two table: whether a row is null, and whether it meets a condition.

    Under weights the cells add up to the effective number of rows.
    """

    condition: int
    nulls_in: float
    rows_in: float
    nulls_out: float
    rows_out: float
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
        return different_share_p(self.inside, self.rows_in, self.outside, self.rows_out)


class Crossing:
    """Every null pattern against every condition; both have a column each, and the same rows."""

    def __init__(self, nulls: Mask, conditions: Mask, weights: NDArray[np.float64]) -> None:
        self._rows = effective_size(weights)
        weights = weights * (self._rows / weights.sum())
        # Plain counts are exact in single precision, which is twice as fast.
        are_counts = len(weights) < _EXACT_IN_SINGLE and (weights == 1).all()
        sums = np.vstack([weights, nulls.T * weights], dtype=np.float32 if are_counts else float)
        crossed = np.empty((len(sums), conditions.shape[1]))
        for start in range(0, conditions.shape[1], _BLOCK):
            block = np.s_[:, start : start + _BLOCK]
            crossed[block] = sums @ conditions[block].astype(sums.dtype)
        self._nulls, self._sizes, self._hits = weights @ nulls, crossed[0], crossed[1:]
        self._nulls_vary, self._varies = (_varies(x[weights > 0]) for x in (nulls, conditions))

    def strongest(self, pattern: int, among: Mask) -> Link | None:
        """The condition, of those marked, that goes most with the pattern."""
        rows, nulls = self._rows, float(self._nulls[pattern])
        varied = np.flatnonzero(among & self._varies)
        if not (len(varied) and self._nulls_vary[pattern]):
            return None
        sizes, hits = self._sizes[varied], self._hits[pattern, varied]
        strength = np.abs(hits - sizes * nulls / rows) / np.sqrt(sizes * (rows - sizes))
        at = int(strength.round(9).argmax())
        inside, found = float(sizes[at]), float(hits[at])
        outside = max(0, nulls - found), rows - inside
        return Link(int(varied[at]), found, inside, *outside, len(varied))


def _varies(columns: Mask) -> Mask:
    return np.asarray(columns.any(axis=0) & ~columns.all(axis=0))
