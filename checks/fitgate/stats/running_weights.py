"""Weighted quantiles and cuts of sorted values, under many weightings at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[Any]
"""Floats or whole numbers, whose running sums are many times as fast."""

_ROUNDING = 1e-12


class RunningWeights:
    """Each row of `weights` weights the same ascending values.

    The running sum goes on from one row to the next, so that one binary search serves them all.
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._flat = np.cumsum(weights)
        self._sums = self._flat.reshape(weights.shape)
        self._firsts = np.arange(0, weights.size, weights.shape[1])
        self._start = np.append(0, self._sums[:-1, -1])

    @property
    def total(self) -> Weights:
        return self._sums[:, -1] - self._start

    def quantile(self, ascending: NDArray[np.float64], share: float) -> NDArray[np.float64]:
        """For each row, the value at `share` of the weight; midway if it falls between two."""
        mark = self.total * share
        # Each addition of a fraction can round the same way, and must not undo an exact tie.
        slack = max(_ROUNDING, self.weights.size * np.finfo(float).eps)
        either_side = self._first_past(mark * [[1 - slack], [1 + slack]])
        lower, upper = ascending.take(either_side, mode="clip")
        return (lower + upper) / 2

    def before(self, positions: NDArray[np.intp]) -> Weights:
        """For each row, the weight of the values before its position."""
        return np.where(positions > 0, self._flat[self._firsts + positions - 1] - self._start, 0)

    def keep(self, low: Weights, high: Weights) -> None:
        """Cuts each row, in place, to the part of its weight from `low` to `high`."""
        cuts = self._in_own_type(np.rint, np.array([low, high]))
        first, last = self._first_past(cuts)
        head = first.max() + 1
        low, high = (self._start + cuts)[:, :, None]
        for end in (np.s_[:, :head], np.s_[:, max(head, last.min()) :]):
            sums = self._sums[end]
            starts = (sums - self.weights[end]).clip(low, high)
            self.weights[end] = sums.clip(low, high, out=sums) - starts
        self._start = low[:, 0]

    def _first_past(self, marks: Weights) -> NDArray[np.intp]:
        wanted = self._start + self._in_own_type(np.floor, marks)
        return self._flat.searchsorted(wanted, "right") - self._firsts

    def _in_own_type(self, rounded: Any, marks: Weights) -> Weights:
        """Or numpy would turn all the sums into floats, to compare them with a few."""
        return rounded(marks).astype(self._flat.dtype) if self._flat.dtype.kind == "i" else marks
