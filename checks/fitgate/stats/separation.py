"""How well held-out scores tell two groups apart."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fitgate.stats.balance import Z_95

Floats = NDArray[np.float64]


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
    n, m = (1 / (share @ share) for _, share in sides)
    ties = np.sum(((n * ours + m * theirs) / (n + m)) ** 3)
    by_chance = (1 - ties) * (n + m) ** 2 / (12 * n * m * (n + m - 1))
    # Kish's sizes miss the noise of heavy weights that sit on extreme scores.
    if any(np.ptp(share) for _, share in sides):
        by_chance = max(by_chance, variance)
    p_value = float(ndtr((0.5 - auc) / np.sqrt(by_chance))) if len(distinct) > 1 else 1.0
    margin = Z_95 * float(np.sqrt(variance))
    return auc, max(0.0, auc - margin), min(1.0, auc + margin), p_value
