"""Columns that repeat one another: in pairs, or as exact sums."""

from collections.abc import Iterator

import numpy as np

from fitgate.stats.confidence import Floats
from fitgate.stats.logit import skipping_cholesky

_UNEXPLAINED = 1e-9


def pairwise_correlations(columns: Floats) -> tuple[Floats, Floats]:
    """Pearson's r of each pair on the rows where both are known, and the number of those rows."""
    known = ~np.isnan(columns)
    filled = np.nan_to_num(columns - np.nanmean(columns, axis=0))
    gappy = np.flatnonzero(~known.all(axis=0))
    marks = known[:, gappy].astype(float)

    def over_shared_rows(values: Floats) -> Floats:
        """Beside a column with no nulls, that is just the total."""
        totals = np.repeat(values.sum(axis=0)[:, None], values.shape[1], axis=1)
        totals[:, gappy] = values.T @ marks
        return totals

    rows, sums, squares = map(over_shared_rows, (known.astype(float), filled, filled**2))
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = squares - sums**2 / rows
        spread[spread <= _UNEXPLAINED * squares] = np.nan
        r = (filled.T @ filled - sums * sums.T / rows) / np.sqrt(spread * spread.T)
    return np.clip(r, -1, 1), rows


def exact_sums(columns: Floats) -> Iterator[list[int]]:
    """Sets of columns in which the last is a linear function of the rest. None may be constant."""
    gram = np.atleast_2d(np.corrcoef(columns / np.abs(columns).max(axis=0), rowvar=False))
    factor = skipping_cholesky(gram)
    basis, sums = np.flatnonzero(factor.diagonal()), np.flatnonzero(factor.diagonal() == 0)
    if len(sums):
        # A skipped column's row of the factor gives it in terms of the columns before it.
        weights = np.linalg.solve(factor[np.ix_(basis, basis)].T, factor[np.ix_(sums, basis)].T)
        for at, own in zip(sums.tolist(), weights.T, strict=True):
            yield [*basis[np.abs(own) > 1e-4].tolist(), at]
