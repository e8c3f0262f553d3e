"""The part of a population that has next to nothing like it in the sample."""

from dataclasses import dataclass

import numpy as np

from fitgate.analysis.propensity.weights import MAX_WEIGHT, Propensity
from fitgate.stats.confidence import Mask
from fitgate.stats.distances import higher_share_p
from fitgate.stats.kish import effective_size


@dataclass(frozen=True)
class Uncovered:
    rows: Mask
    """Which of the population's rows, in the order of `fetch`."""
    share: float
    sample_share: float
    p_value: float


def uncovered(found: Propensity) -> Uncovered:
    """The most rows, from the least like the sample on, that no allowed weight makes up for."""
    scores, rank = np.unique(found.scores, return_inverse=True)
    sides = found.sampled, ~found.sampled
    ours, theirs = (
        np.cumsum(np.bincount(rank[side], found.weights[side], len(scores)))
        / found.weights[side].sum()
        for side in sides
    )
    beyond_weighting = np.flatnonzero(ours * MAX_WEIGHT <= theirs)
    if not len(beyond_weighting):
        return Uncovered(np.zeros(sides[1].sum(), bool), 0.0, 0.0, 1.0)
    last = beyond_weighting[-1]
    sizes = [effective_size(found.weights[side]) for side in sides]
    p_value = higher_share_p(theirs[last], sizes[1], ours[last], sizes[0])
    return Uncovered(rank[sides[1]] <= last, float(theirs[last]), float(ours[last]), p_value)
