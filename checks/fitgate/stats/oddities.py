"""What stands apart in one numeric column, from its distinct values and their counts."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.stats.confidence import Floats
from fitgate.stats.distances import quantiles

Sizes = NDArray[np.int64]

_FEWEST_DISTINCT = 10
_NINES = re.compile(r"-9+(\.9+)?|9{2,}(\.9+)?|-?9{2,}[78]|-?[78]{4,}")
_INTEGER_ENDS = {2.0**bits - 1 for bits in (15, 16, 31, 32, 63)} | {
    -(2.0**bits) for bits in (15, 31, 63)
}


def finite(values: NDArray[Any], counts: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """Views, since among ascending values any infinities are at the ends."""
    numbers = np.asarray(values, float)
    kept = slice(np.searchsorted(numbers, -np.inf, "right"), np.searchsorted(numbers, np.inf))
    return numbers[kept], counts[kept]


def rounding_step(values: Floats) -> float:
    """The last place that all the values were rounded to, or else the precision of their type."""
    values = values[:: max(1, len(values) // 1000)]
    size = float(np.abs(values).max()) or 1.0
    with np.errstate(over="ignore"):
        single = np.array_equal(values.astype(np.float32), values)
    precision = size * (1.2e-7 if single else 1e-12)
    for step in 10.0 ** -np.arange(12):
        if step < 10 * precision:
            break
        if np.abs(values - np.round(values / step) * step).max() <= precision:
            return float(step)
    return precision


def fences(values: Floats, counts: Sizes, reach: float) -> tuple[float, float] | None:
    """`reach` widths of the central 90% beyond it; None if there are too few distinct values.

    A long right tail is natural in prices and areas, so there the log scale must agree.
    """
    usual = counts <= counts.sum() / 2  # a value that fills most rows says nothing of spread
    if not usual.all():
        values, counts = values[usual], counts[usual]
    if len(values) < _FEWEST_DISTINCT:
        return None
    low, middle, high = quantiles(values, counts, [0.05, 0.5, 0.95])
    floor, ceiling = low - reach * (high - low), high + reach * (high - low)
    positive = slice(np.searchsorted(values, 0, "right"), None)
    if low >= 0 and values[-1] > 0:
        small, large = quantiles(values[positive], counts[positive], [0.05, 0.95])
        ceiling = max(ceiling, large * (large / small) ** (reach / 2))
        runs_below_zero = low == 0 and values[0] < 0
        if high - middle > 1.5 * (middle - low) and large < 15 * small and not runs_below_zero:
            floor = max(floor, small / (large / small) ** reach)
    return float(floor), float(ceiling)


def sentinels(values: Floats, counts: Sizes) -> list[int]:
    """Positions of codes such as -999 and 9999 that lie at an end, apart from the other values."""
    coded = [
        at
        for at in _ends(values)
        if _looks_coded(values[at]) or _is_a_lone_negative(values, counts, at)
    ]
    if not coded:
        return []
    rest, rest_counts = np.delete(values, coded), np.delete(counts, coded)
    if not len(rest):
        return [at for at in coded if abs(values[at]) >= 99]
    found = []
    for at in coded:
        value, gap = values[at], max(rest[0] - values[at], values[at] - rest[-1])
        only_negative = value < 0 <= rest[0] and (value != -1 or len(rest) >= _FEWEST_DISTINCT)
        heaped = counts[at] >= 5 * max(1, np.median(rest_counts)) and abs(value) > 99
        far = value != -1 and gap > rest[-1] - rest[0]
        if gap > 0 and (only_negative or far or heaped):
            found.append(at)
    return found


def may_end_in_codes(values: Floats) -> bool:
    """False if none of these could be among the `sentinels`, whatever the column's other values."""
    return any(_looks_coded(each) or _is_whole_negative(each) for each in values[_ends(values)])


def _ends(values: Floats) -> list[int]:
    return sorted({*range(len(values))[:3], *range(len(values))[-3:]})


def _is_whole_negative(value: float) -> bool:
    return value < 0 and not value % 1


def is_surely_a_code(value: float) -> bool:
    """-999 is never a measurement, whereas -1 or -200 may be."""
    return _looks_coded(value) and (value <= -99 or value >= 999)


def left_as_logs(values: Floats, counts: Sizes) -> Floats:
    """The values that lie apart from the rest, just where the rest's logarithms would be."""
    for log in (np.log, np.log10):
        top = log(2 * values[-1]) if len(values) and values[-1] > 1 else np.inf
        rest = values > top
        if counts[rest].sum() <= counts.sum() / 2:
            continue
        (small,) = quantiles(values[rest], counts[rest], [0.01])
        # A sale for 10 or a fee of 4.99 is no logarithm.
        logs = ~rest & (values >= log(small / 2)) & (np.abs((values * 100 + 0.5) % 1 - 0.5) > 0.001)
        tail = np.count_nonzero((values > top) & (values < 2.5 * top))
        tail += np.count_nonzero((values < log(small / 2)) & (values % 1 != 0))
        if small > 3 * top and logs.sum() > 4 * tail + (0 if small > 50 * top else 2):
            return values[logs]
    return values[:0]


def _looks_coded(value: float) -> bool:
    spelt = f"{value:.7g}" if value % 1 else f"{value:.0f}"
    return value == -1 or value in _INTEGER_ENDS or bool(_NINES.fullmatch(spelt))


def _is_a_lone_negative(values: Floats, counts: Sizes, at: int) -> bool:
    """A code can be any whole negative number that many rows hold, well below the next value."""
    if not _is_whole_negative(values[at]) or len(steps := np.diff(values[at:])) < 2:
        return False
    common = counts[at] >= max(3, min(5 * np.median(counts), counts.sum() / 100))
    return bool(common and steps[0] > 5 * np.median(steps[1:]))


def stray_zeros(values: Floats, counts: Sizes, most: float = 0.2) -> int:
    """Rows at zero in a column of positive amounts that do not run down to it.

    In more than the share `most` of the rows, zero is taken to mean "none".
    """
    if len(values) < 2 * _FEWEST_DISTINCT or values[0] != 0 or counts[0] > most * counts.sum():
        return 0
    (median,) = quantiles(values[1:], counts[1:], [0.5])
    is_a_count = values[1] <= 2 and median <= 100 and not np.any(values % 1)
    near = counts[1:][values[1:] <= median / 20].sum()
    return int(counts[0]) if not is_a_count and counts[0] >= 2 * near else 0


def skewness(values: Floats, weights: Floats) -> float:
    centred = values - np.average(values, weights=weights)
    second, third = (np.average(centred**power, weights=weights) for power in (2, 3))
    return float(third / second**1.5)
