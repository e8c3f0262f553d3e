"""Whether one share of rows is above another by more than chance."""

import math


def excess_p(hits: float, rows: float, other_hits: float, other_rows: float) -> float:
    """Fisher's one-sided exact test that the first share is the higher."""
    from scipy.stats import hypergeom

    if hits * other_rows <= other_hits * rows:
        return 1.0
    # Effective counts are fractions; each is rounded against the finding.
    found, size, other_size = math.floor(hits), math.ceil(rows), math.ceil(other_rows)
    successes = found + min(math.ceil(other_hits), other_size)
    return float(hypergeom.sf(found - 1, size + other_size, successes, size))


def difference_p(hits: float, rows: float, other_hits: float, other_rows: float) -> float:
    """The two-sided form of `excess_p`."""
    higher = excess_p(hits, rows, other_hits, other_rows)
    return min(1.0, 2 * min(higher, excess_p(other_hits, other_rows, hits, rows)))


def twin_inflation(share: float) -> float:
    """How many times a binomial's variance the share of rows that have a twin has.

    Twins come at least in pairs, so it is 2 when they are rare. This is the variance of Good and
    Turing's coverage estimate, with every distinct row taken as equally likely.
    """
    share = min(max(share, 1e-9), 0.999)
    return 1 - math.log1p(-share) / share


def recurrence_p(matched: int, rows: int, twinned: int, reference_rows: int) -> float:
    """Whether new rows recur in a reference more often than its own rows have a twin there.

    Each reference row is one more draw held against the rest of the reference, so in an honest
    split the two shares estimate the same chance, whatever the sizes of the tables.
    """
    inflation = twin_inflation(twinned / reference_rows)
    return excess_p(matched, rows, twinned / inflation, reference_rows / inflation)
