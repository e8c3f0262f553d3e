"""Leaving out the sales whose ratios are extreme."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgate.stats.confidence import Floats
from fitgate.stats.ratios import Sales
from fitgate.stats.running_weights import RunningWeights, Weights

Method = Literal["quantile", "iqr", "none"]

EXTREME_FENCE = 3.0
"""The IAAO standard's fence for extreme outliers, in interquartile ranges."""

# A ratio that is on a cut stays, even if the division rounded it a last bit over.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Trim:
    method: Method = "none"
    share: float = 0.05
    """For `quantile`, the share cut from each end."""
    fence: float = 1.5
    """For `iqr`, how many interquartile ranges beyond the quartiles are kept."""

    def __str__(self) -> str:
        return {
            "quantile": f"{100 * self.share:g}% at each end",
            "iqr": f"a fence of {self.fence:g} IQR",
            "none": "no trim",
        }[self.method]

    def kept(self, sales: Sales) -> slice:
        """The sales that stay, which are neighbours in the order of ratio."""
        if self.method == "none":
            return slice(0, len(sales))
        if self.method == "quantile":
            low, high = percentile(sales, self.share), percentile(sales, 1 - self.share)
        else:
            first, third = percentile(sales, 0.25), percentile(sales, 0.75)
            low, high = first - self.fence * (third - first), third + self.fence * (third - first)
        start = int(np.searchsorted(sales.ratio, low - _ROUNDING * abs(low), "left"))
        stop = int(np.searchsorted(sales.ratio, high * (1 + _ROUNDING), "right"))
        return slice(start, stop) if start < stop else slice(0, len(sales))

    def again(self, sales: Sales, resamples: RunningWeights, shares: tuple[float, float]) -> None:
        """Trims each resample afresh, in place.

        `shares` is where the original was cut. Resamples are cut there too, and not at their own
        percentiles, since their repeated sales would tie with the cut and stay.
        """
        if self.method == "quantile":
            resamples.keep(*(share * resamples.total for share in shares))
        elif self.method == "iqr":
            resamples.keep(*self._weights_at_fences(sales.ratio, resamples))

    def _weights_at_fences(self, ratio: Floats, rows: RunningWeights) -> tuple[Weights, Weights]:
        first, third = (rows.quantile(ratio, share) for share in (0.25, 0.75))
        reach = self.fence * (third - first)
        start = np.searchsorted(ratio, first - reach, "left")
        stop = np.searchsorted(ratio, third + reach, "right")
        return rows.before(start), rows.before(stop)


def percentile(sales: Sales, share: float) -> float:
    """Of the ratios, interpolated as numpy and R do. The lightest weight counts as one sale."""
    counted = np.round(np.cumsum(sales.weights / sales.weights.min()), 6)
    position = round(share * (counted[-1] - 1), 9)
    whole = math.floor(position)
    lower, upper = sales.ratio.take(
        np.searchsorted(counted, [whole, whole + 1], "right"), mode="clip"
    )
    return float(lower + (position - whole) * (upper - lower))
