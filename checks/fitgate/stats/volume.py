"""Periods with fewer rows than their neighbours lead one to expect."""

from statistics import median

import numpy as np
from numpy.typing import NDArray

_NEIGHBOURS = 3
_OFF_SEASON = 0.3  # of the usual number of rows


def expected_rows(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The lower of the median of the three periods with rows before, and of the three after.

    Taking the lower keeps growth and decline from looking like a dip. The first and last periods
    are usually partial, and get NaN.
    """
    filled = np.flatnonzero(rows)
    expected = np.full(len(rows), np.nan)
    for at in range(filled[0] + 1, filled[-1]) if len(filled) else ():
        before = filled[: np.searchsorted(filled, at)][-_NEIGHBOURS:]
        after = filled[np.searchsorted(filled, at, "right") :][:_NEIGHBOURS]
        expected[at] = min(median(rows[before].tolist()), median(rows[after].tolist()))
    return expected


def dip_p(rows: NDArray[np.float64], expected: NDArray[np.float64]) -> NDArray[np.float64]:
    """The chance of so few rows, if a period and one like its neighbours shared theirs evenly."""
    from scipy.special import betainc

    return betainc(expected, rows + 1, 0.5)


def in_an_off_season(shares: NDArray[np.float64], cycle: int) -> NDArray[np.bool_]:
    """The thin periods whose place in the cycle is thin half of the time, and thrice."""
    thin = shares < _OFF_SEASON
    run = np.cumsum(~thin)
    thin &= np.bincount(run, thin)[run] < cycle  # a gap of a whole cycle is no season
    place = np.arange(len(thin)) % cycle
    times, cycles = np.bincount(place, thin)[place], np.bincount(place)[place]
    return np.asarray(thin & (times >= np.maximum(3, cycles / 2)))
