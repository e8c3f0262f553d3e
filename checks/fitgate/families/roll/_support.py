"""How much of a change in values the sales do not bear out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from fitgate.families.roll._roll import Evidence, Roll
from fitgate.stats.confidence import Floats, Mask
from fitgate.stats.ratio_inference import t_tail
from fitgate.stats.single_feature import ranks
from fitgate.tables import Grouping

_AREA_SPREAD = 0.15
"""How far apart the markets of areas are taken to move, in logs, before any sale is seen."""
_MEDIAN_ERROR = 1.4826 * 1.2533  # of one sale, in median absolute deviations
_FEWEST_RANKS = 10


@dataclass(frozen=True)
class Support:
    """Changes are medians, in logs."""

    parcels: int
    change: float
    sales: int
    indicated: float
    """By the sales; NaN if there are none."""
    excess: float
    p_value: float


def overall(roll: Roll, evidence: Evidence) -> Support:
    return _support(roll.changes[roll.standing], evidence.changes, evidence, 0.0)


def by_area(roll: Roll, evidence: Evidence, by: Grouping) -> Iterator[tuple[str, Support]]:
    """An area may also move as far as the whole roll, whose change is judged once."""
    areas = _split(roll.changes[roll.standing], roll.table.groups(by)[roll.standing])
    sold = _split(evidence.changes, evidence.table.groups(by)[evidence.rows])
    for label, changes in areas.items():
        yield label, _support(changes, sold.get(label, np.empty(0)), evidence, roll.change)


def _split(values: Floats, groups: pd.Categorical) -> dict[str, Floats]:
    return {
        label: part.to_numpy() for label, part in pd.Series(values).groupby(groups, observed=True)
    }


def _support(changes: Floats, sold: Floats, evidence: Evidence, allowed: float) -> Support:
    """Any change from none up to what the sales indicate is borne out."""
    change, indicated = float(np.median(changes)), float(np.median(sold)) if len(sold) else math.nan
    anchors = [0.0, indicated, allowed]
    excess = change - float(np.clip(change, np.nanmin(anchors), np.nanmax(anchors)))
    precision = len(sold) / max(_MEDIAN_ERROR * evidence.deviation, 0.01) ** 2 + _AREA_SPREAD**-2
    p_value = min(1.0, 2 * t_tail(abs(excess), precision**-0.5, len(evidence.changes)))
    return Support(len(changes), change, len(sold), indicated, excess, p_value)


@dataclass(frozen=True)
class Ranking:
    """The rank correlation of the prior values with the new ones, and with the prices."""

    values: float
    prices: float
    p_value: float


def ranking(roll: Roll, evidence: Evidence) -> Ranking | None:
    """None if there are too few values to rank."""
    pairs = (roll.prior[roll.standing], roll.value[roll.standing]), (evidence.prior, evidence.price)
    if any(len(prior) < _FEWEST_RANKS or np.ptp(prior) == 0 for prior, _ in pairs):
        return None
    values, prices = (
        float(np.corrcoef(ranks(prior), ranks(later))[0, 1]) if np.ptp(later) else 0.0
        for prior, later in pairs
    )
    # Fisher's z, with the variance that it has for ranks.
    low, high = np.arctanh(np.clip([values, prices], -0.999, 0.999))
    error = math.sqrt(sum(1.06 / (len(prior) - 3) for prior, _ in pairs))
    return Ranking(values, prices, float(special.ndtr((low - high) / error)))


@dataclass(frozen=True)
class Swings:
    """Parcels that moved far beside the roll, and the share of sales that rightly did so."""

    parcels: Mask
    share: float
    borne_out: float
    p_value: float


def swings(
    roll: Roll, evidence: Evidence, factor: float, areas: Iterable[Grouping], min_rows: int
) -> Swings:
    """A parcel that moved with its area is left to the judgement of that area."""
    changes = pd.Series(np.where(roll.standing, roll.changes, np.nan))
    far = np.abs(changes.to_numpy() - roll.change) > math.log(factor)
    for by in areas:
        area = changes.groupby(roll.table.groups(by), observed=True)
        is_near = (changes - area.transform("median")).abs() <= math.log(factor)
        far &= ~(is_near & (area.transform("count") >= min_rows)).to_numpy()
    share, sold = float(far.sum() / roll.standing.sum()), evidence.bears_out(factor)
    p_value = float(special.bdtr(sold.sum(), len(sold), share))
    return Swings(far, share, float(sold.mean()), p_value)


def nearer_to_neighbour(roll: Roll, order: NDArray[np.intp]) -> tuple[float, int, int]:
    """The share of values that are nearer to the prior of the parcel before or after than to their
    own, among those that can tell; how many can; and which way, as -1 or 1."""
    order = order[roll.valued[order]]
    prior, value = np.log(roll.prior[order]), np.log(roll.value[order])
    found = []
    for step in (-1, 1):
        own, other = (value - each for each in (prior, np.roll(prior, -step)))
        telling = own != other
        nearer = np.abs(other - np.median(other)) < np.abs(own - np.median(own))
        found.append(
            (float(nearer[telling].mean()) if telling.any() else 0.0, int(telling.sum()), step)
        )
    return max(found)
