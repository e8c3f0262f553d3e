"""Columns that repeat one another: in pairs, or as exact sums."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_UNEXPLAINED = 1e-9


def pairwise_correlations(columns: Floats) -> tuple[Floats, Floats]:
    """Pearson's r of each pair on the rows where both are known, and the number of those rows."""
    known = (~np.isnan(columns)).astype(float)
    filled = np.nan_to_num(columns - np.nanmean(columns, axis=0))
    rows, sums, squares = known.T @ known, filled.T @ known, (filled**2).T @ known
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = squares - sums**2 / rows
        spread[spread <= _UNEXPLAINED * squares] = np.nan
        r = (filled.T @ filled - sums * sums.T / rows) / np.sqrt(spread * spread.T)
    return np.clip(r, -1, 1), rows


def exact_sums(columns: Floats) -> Iterator[list[int]]:
    """Sets of columns in which the last is a linear function of the rest. None may be constant."""
    from scipy.linalg import solve_triangular

    gram = np.atleast_2d(np.corrcoef(columns / np.abs(columns).max(axis=0), rowvar=False))
    factor = np.zeros_like(gram)
    basis: list[int] = []
    for at in range(len(gram)):
        lower = factor[: len(basis), : len(basis)]
        part = solve_triangular(lower, gram[basis, at], lower=True) if basis else np.empty(0)
        if (left := 1 - part @ part) > _UNEXPLAINED:
            factor[len(basis), : len(basis) + 1] = [*part, np.sqrt(left)]
            basis.append(at)
        else:
            weights = solve_triangular(lower.T, part)
            yield [*(each for each, w in zip(basis, weights, strict=True) if abs(w) > 1e-4), at]
