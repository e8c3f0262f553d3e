"""Numbers that one table holds in fewer digits than another, as CSV does beside Parquet."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SPLITTER = 2.0**27 + 1
MOST_DECIMALS = 290

_FEWEST_DIGITS = 6
"""Rounding to this many digits never changes a value by a practical amount."""
_NEGLIGIBLE = 0.005
"""With fewer, how far a value may move, as a share of the column's interquartile range."""
_FULL_DIGITS = 15
_GLANCE = 10


@dataclass(frozen=True)
class Rounding:
    """To a number of significant digits, or of decimal places. Whole numbers are never changed."""

    digits: int
    significant: bool

    def __str__(self) -> str:
        return f"{self.digits} {'significant digits' if self.significant else 'decimal places'}"

    def __call__(self, values: Floats) -> Floats:
        """Exactly what printing the values and reading them back gives."""
        with np.errstate(all="ignore"):
            decimals = np.full(len(values), float(self.digits))
            if self.significant:
                decimals -= np.floor(np.log10(np.abs(values))) + 1
            scale = 10 ** decimals.clip(0, MOST_DECIMALS)
            scaled = values * scale
            whole = np.rint(scaled)
            ties = np.flatnonzero(np.abs(scaled - whole) == 0.5)
            lost = _lost_in_product(values[ties], scale[ties])
            whole[ties] = np.rint(scaled[ties] + np.sign(lost) / 4)
            return np.where(values == np.rint(values), values, whole / scale)


def _lost_in_product(a: Floats, b: Floats) -> Floats:
    """Dekker's exact error of `a * b`, which tells a true tie from one that the product made."""
    a_high, b_high = (each * SPLITTER - (each * SPLITTER - each) for each in (a, b))
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


def shared_rounding(samples: Sequence[Floats]) -> Rounding | None:
    """Given some of a column's values from each table, how the shortest of them were written."""
    # Spelling out every value is slow, and the first few mostly show that nothing was cut.
    glances = [_written(each[:_GLANCE]) for each in samples]
    if all(found and found[0] > _FULL_DIGITS for found in glances):
        return None
    written = [(*found, each) for each in samples if (found := _written(each))]
    if not written:
        return None
    longest, _, in_full = max(written, key=lambda each: each[0])
    shorter = [
        (digits, rounding)
        for digits, rounding, _ in written
        if digits < longest and (digits >= _FEWEST_DIGITS or _is_negligible(rounding, in_full))
    ]
    if longest < _FULL_DIGITS or not shorter:
        return None
    digits, rounding = min(shorter, key=lambda each: each[0])
    return rounding if digits <= _FULL_DIGITS else None


def _is_negligible(rounding: Rounding, values: Floats) -> bool:
    distinct = np.unique(values[np.isfinite(values)])
    low, high = np.quantile(distinct, [0.25, 0.75])
    return bool(np.abs(rounding(distinct) - distinct).max() <= _NEGLIGIBLE * (high - low))


def _written(values: Floats) -> tuple[int, Rounding] | None:
    """The most significant digits of any value, and the limit that more of the values reach."""
    fractions = np.unique(values[np.isfinite(values) & (values != np.rint(values))])
    spelt = [Decimal(repr(each)).as_tuple() for each in fractions.tolist()]
    if not spelt:
        return None
    digits = [len(each.digits) for each in spelt]
    decimals = [-int(each.exponent) for each in spelt]
    significant = digits.count(max(digits)) >= decimals.count(max(decimals))
    return max(digits), Rounding(max(digits if significant else decimals), significant)
