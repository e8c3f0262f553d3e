"""Intervals and p-values from each row's first-order influence on a statistic.

A `Curve` maps a normal deviate to the confidence bound at that level, so one function gives the
interval (at -1.96 and 1.96) and, read backwards, the p-value of any limit. Nothing is resampled, so
the cost is one pass over the rows and a p-value can be as small as the data warrant.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # loads `special` on first use, by when files are being read
from numpy.typing import NDArray

from fitgate.stats.running_weights import RunningWeights

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Curve = Callable[[float], float]

Z95 = 1.959963984540054

_FARTHEST = 12.0
_ROUNDING = 1e-12


def unknown(_: float) -> float:
    return math.nan


def standard_error(influence: Floats) -> float:
    rows = len(influence)
    return math.sqrt(np.square(influence).sum() * rows / (rows - 1)) if rows > 1 else math.nan


def student(value: float, error: float, freedom: float) -> Curve:
    return lambda z: value + error * _t_deviate(z, freedom)


def _t_deviate(z: float, freedom: float) -> float:
    return math.copysign(scipy.special.stdtrit(freedom, scipy.special.ndtr(-abs(z))), z)


def from_influence(value: float, influence: Floats, mend_skew: bool = True) -> Curve:
    """A t interval with Hall's correction for skew, since errors are seldom symmetric.

    The degrees of freedom shrink when a few rows carry most of the variance (Satterthwaite).
    """
    error = standard_error(influence)
    if not error > 0:
        return lambda _: value + error
    rows = len(influence)
    scaled = influence / (error * math.sqrt((rows - 1) / rows))
    squares = scaled * scaled
    lean = float((squares * scaled).sum()) / 3 if mend_skew else 0.0
    unevenness = float((squares * squares).sum()) - 1 / rows
    freedom = min(rows - 1, 2 / max(unevenness, _ROUNDING))

    def bound(z: float) -> float:
        shifted = -_t_deviate(z, freedom) - lean / 2
        root = math.cbrt(1 + 3 * lean * shifted)
        return value - error * 3 * shifted / (root * root + root + 1)

    return bound


def wilson(value: float, influence: Floats, trials: float, lowest: float = 0.0) -> Curve:
    """For a value from `lowest` to 1: Wilson's interval at the size that its variance implies.

    At either end the variance is 0 and says nothing, so the size is `trials`.
    """
    width = 1 - lowest
    share = min(1.0, max(0.0, (value - lowest) / width))
    variance, spread = float(np.square(influence).sum()) / width**2, share * (1 - share)
    size = spread / variance if variance > _ROUNDING**2 and spread > _ROUNDING else trials

    def bound(z: float) -> float:
        margin = z * math.sqrt(spread * size + z * z / 4)
        return lowest + width * (share * size + z * z / 2 + margin) / (size + z * z)

    return bound


def median(values: Floats, shares: Floats) -> tuple[float, Floats, Curve]:
    """A weighted median, each row's influence on it, and its interval from order statistics."""
    order = np.argsort(values, kind="stable")
    ascending, cumulative = values[order], np.cumsum(shares[order])
    step = math.sqrt(np.square(shares).sum()) / 2

    def at(share: float) -> float:
        return float(ascending[min(int(np.searchsorted(cumulative, share)), len(values) - 1)])

    def bound(z: float) -> float:
        share = 0.5 + z * step
        return at(share) if 0 < share < 1 else math.copysign(math.inf, z)

    middle = float(RunningWeights(shares[None, order]).quantile(ascending, 0.5)[0])
    reach = min(Z95 * step, 0.5 - _ROUNDING)
    sparsity = (at(0.5 + reach) - at(0.5 - reach)) / (2 * reach)
    side = np.sign(values - middle) / 2
    return middle, shares * sparsity * (side - (shares * side).sum()), bound


def p_above(curve: Curve, limit: float) -> float:
    """The one-sided p-value for the claim that the truth is above `limit`."""
    if math.isnan(curve(0.0)):
        return math.nan
    low, high = -_FARTHEST, _FARTHEST
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if curve(middle) > limit else (middle, high)
    return float(scipy.special.ndtr(high))


def gradient(formula: Callable[[Any], Any], at: Floats) -> Floats:
    """Exact to rounding, by a complex step. `formula` takes its arguments along the first axis."""
    step = 1e-100
    return np.imag(formula(at[:, None] + 1j * step * np.eye(len(at)))) / step
