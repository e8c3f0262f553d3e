"""How two groups differ in mean, median or score, with p-values that hold far into the tail."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fitgate.stats.confidence import Z95, Floats
from fitgate.stats.distances import different_share_p, unsorted_quantiles
from fitgate.stats.kish import effective_size
from fitgate.stats.logit import maximise

_ROUNDING = 1e-13  # of a mean: some hundreds of units in its last place


@dataclass(frozen=True)
class Group:
    """One side of many comparisons at once. A level's mean is its share."""

    mean: Floats
    variance: Floats
    size: Floats
    """The effective number of rows."""


def mean_gap(first: Group, second: Group) -> Floats:
    """0 if rounding can explain it. A rate such as tax / value may vary by no more than that."""
    gap = first.mean - second.mean
    return np.where(np.abs(gap) < _ROUNDING * np.abs(first.mean), 0.0, gap)


def standardised(difference: Floats, deviation: Floats) -> Floats:
    """Two equal constants differ by 0, and two unequal ones infinitely."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 0.0, difference / deviation)


def standard_error(first: Group, second: Group) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(first.variance / first.size + second.variance / second.size)


def shuffled_error(first: Group, second: Group) -> Floats:
    """The standard deviation of the difference in means when rows change sides at random."""
    with np.errstate(divide="ignore", invalid="ignore"):
        total, spread = first.size + second.size, 1 / first.size + 1 / second.size
        within = (first.size - 1) * first.variance + (second.size - 1) * second.variance
        between = np.square(mean_gap(first, second)) / spread
        return np.sqrt((within + between) / (total - 1) * spread)


def normal_p(first: Group, second: Group) -> Floats:
    """Quick, but far too small when a few extreme values make the difference."""
    return 2 * ndtr(-np.abs(standardised(mean_gap(first, second), shuffled_error(first, second))))


def bernstein_bound(first: Group, second: Group, width: Floats) -> Floats:
    """A ceiling on the permutation p-value of any values that span no more than `width`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        total, drawn = first.size + second.size, np.minimum(first.size, second.size)
        product = first.size * second.size / total
        excess = np.abs(mean_gap(first, second)) * product
        variance = np.square(shuffled_error(first, second)) * product
        return 2 * np.exp(-(excess**2) / (2 * drawn * variance + 2 * width * excess / 3))


def permutation_p(values: Floats, first: Floats, second: Floats) -> float:
    """The two-sided permutation p-value of a difference in means, without permuting.

    `first` and `second` count each side's rows at each of the distinct `values`. This is
    Skovgaard's double saddlepoint approximation, whose equations are those of a logistic
    regression of the side on the value. Chernoff's bound takes over at the edge of what a
    permutation can reach, where the approximation has no finite solution.
    """
    if len(values) < 2:
        return 1.0
    if len(values) == 2:
        n, m = first.sum(), second.sum()
        return different_share_p(first[0] / n, n, second[0] / m, m)
    rows = first + second
    centred = values - np.average(values, weights=rows)
    scaled = centred / np.sqrt(np.average(centred**2, weights=rows))
    design = np.tile(np.column_stack([np.ones(len(scaled)), scaled]), (2, 1))
    is_first = np.arange(len(design)) < len(scaled)
    (_, slope), _, covariance, losses = maximise(design, is_first, np.concatenate([first, second]))
    deviance, information = max(0.0, 2 * (losses[0] - losses[1])), 1 / np.linalg.det(covariance)
    root = np.sqrt(deviance)
    if root < 0.01:
        return float(2 * ndtr(-root))
    wald = abs(slope) * np.sqrt(
        max(information, 1e-300) / (first.sum() * second.sum() / rows.sum())
    )
    tail = ndtr(-(root + np.log(wald / root) / root))
    return float(min(1.0, 2 * min(tail, np.exp(-deviance / 2))))


def median_gap_interval(
    first: tuple[Floats, Floats], second: tuple[Floats, Floats]
) -> tuple[float, float]:
    """The 95% interval of a difference in medians: the shifts that Mood's test would accept."""
    sizes = np.array([effective_size(first[1]), effective_size(second[1])])
    reach = (Z95 * np.sqrt(sizes.prod() / sizes.sum()) + 1) / (2 * sizes)
    ends = np.clip(0.5 + np.outer(reach, [-1, 1]), 0, 1)
    ours, theirs = (
        unsorted_quantiles(values, weights, shares)
        for (values, weights), shares in zip((first, second), ends, strict=True)
    )
    return float(ours[0] - theirs[1]), float(ours[1] - theirs[0])


def median_p(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> float:
    """Mood's exact test, of values with their weights. Ties are counted each way in turn."""
    values, weights = (np.concatenate(parts) for parts in zip(first, second, strict=True))
    middle = unsorted_quantiles(values, weights, 0.5)

    def test(high: Any) -> float:
        ours, theirs = (
            (w[high(x, middle)].sum() / w.sum(), effective_size(w)) for x, w in (first, second)
        )
        return different_share_p(*ours, *theirs)

    if np.count_nonzero(values == middle) == 1:
        return test(np.greater)
    return min(1.0, 2 * test(np.greater), 2 * test(np.greater_equal))


def effective_counts(values: Floats, counts: Any, weights: Any, kish: float) -> Floats:
    """Weighted rows at each value, as the number of plain rows that say as much about the mean.

    Kish's size alone is too hopeful when the heavy weights sit on the extreme values.
    """
    shares = weights / weights.sum()
    squares = np.square(values - shares @ values)
    noise = (shares**2 / counts) @ squares
    return shares * (min(kish, shares @ squares / noise) if noise else kish)


def auc_test(
    scores: Floats, first: NDArray[np.bool_], weights: Floats
) -> tuple[float, float, float, float]:
    """The AUC, DeLong's 95% interval, and the one-sided Mann-Whitney p-value."""
    distinct, position = np.unique(scores, return_inverse=True)
    sides = [(position[side], weights[side] / weights[side].sum()) for side in (first, ~first)]
    ours, theirs = (np.bincount(at, share, len(distinct)) for at, share in sides)
    beats = np.cumsum(theirs) - theirs / 2
    beaten_by = 1 - np.cumsum(ours) + ours / 2
    auc = float(ours @ beats)
    variance = sum(
        share**2 @ np.square(placement[at] - auc)
        for (at, share), placement in zip(sides, (beats, beaten_by), strict=True)
    )
    n, m = (effective_size(share) for _, share in sides)
    ties = np.sum(((n * ours + m * theirs) / (n + m)) ** 3)
    by_chance = (1 - ties) * (n + m) ** 2 / (12 * n * m * (n + m - 1))
    # Kish's sizes miss the noise of heavy weights that sit on extreme scores.
    if any(np.ptp(share) for _, share in sides):
        by_chance = np.maximum(by_chance, variance)
    p_value = float(ndtr((0.5 - auc) / np.sqrt(by_chance))) if len(distinct) > 1 else 1.0
    margin = Z95 * float(np.sqrt(variance))
    return auc, max(0.0, auc - margin), min(1.0, auc + margin), p_value
