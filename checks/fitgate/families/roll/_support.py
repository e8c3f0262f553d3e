"""How much of a change in values the sales do not bear out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fitgate.families.roll._roll import Evidence, Roll
from fitgate.stats.confidence import Floats, Mask
from fitgate.stats.ratio_inference import t_tail
from fitgate.tables import Grouping, Table

Ranks = NDArray[np.int32]

_AREA_SPREAD = 0.15
"""How far apart the markets of areas are taken to move, in logs, before any sale is seen."""
_MEDIAN_ERROR = 1.4826 * 1.2533  # of one sale, in median absolute deviations
_FEWEST_RANKS = 10
_BLOCK_ROWS = 2**16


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
    return _support(roll.changes(roll.standing), evidence.changes, evidence, 0.0)


def by_area(roll: Roll, evidence: Evidence, by: Grouping) -> Iterator[tuple[str, Support]]:
    """An area may also move as far as the whole roll, whose change is judged once."""
    sold = dict(_members(evidence.table, by, evidence.rows))
    for label, rows in _standing_by_area(roll, by):
        sales = evidence.changes[sold[label]] if label in sold else np.empty(0)
        yield label, _support(roll.changes(rows), sales, evidence, roll.change)


def _standing_by_area(roll: Roll, by: Grouping) -> Iterator[tuple[str, NDArray[np.intp]]]:
    for label, rows in _members(roll.table, by):
        if len(rows := rows[roll.standing[rows]]):
            yield label, rows


def _members(
    table: Table, by: Grouping, rows: NDArray[np.intp] | slice = slice(None)
) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """For each group, its positions among these rows."""
    codes, labels = table.group_codes(by)
    codes = codes[rows].astype(np.int16)  # enough for any segments, and sorted in linear time
    ends = np.cumsum(np.bincount(codes, minlength=len(labels)))
    return zip(labels, np.split(np.argsort(codes, kind="stable"), ends[:-1]), strict=True)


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
    sizes = int(roll.standing.sum()), len(evidence.prior)
    if min(sizes) < _FEWEST_RANKS:
        return None
    values = _rank_correlation(roll.prior, roll.value, roll.standing)
    prices = _rank_correlation(evidence.prior, evidence.price, np.ones(sizes[1], bool))
    if values is None or prices is None:
        return None
    # Fisher's z, with the variance that it has for ranks.
    low, high = np.arctanh(np.clip([values, prices], -0.999, 0.999))
    error = math.sqrt(sum(1.06 / (size - 3) for size in sizes))
    return Ranking(values, prices, float(special.ndtr((low - high) / error)))


def _rank_correlation(prior: Floats, later: Floats, chosen: Mask) -> float | None:
    """None if the priors are all the same, and 0 if the later values are."""
    first, second = (_centred_ranks(each, chosen) for each in (prior, later))
    if not first.any():
        return None

    def product(left: Ranks, right: Ranks) -> float:
        return float(np.einsum("i,i", left, right, dtype=float))

    spread = math.sqrt(product(first, first) * product(second, second))
    return float(np.clip(product(first, second) / spread, -1, 1)) if spread else 0.0


def _centred_ranks(values: Floats, chosen: Mask) -> Ranks:
    """How many values are below each, less those above. `ranks` takes twice the memory."""
    values = values[chosen]
    order, ranks = np.argsort(values), np.empty(len(values), np.int32)
    values.sort()
    edges = np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]).astype(np.int32)
    ranks[order] = np.repeat(edges[:-1] - (len(values) - edges[1:]), np.diff(edges))
    return ranks


def _blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS))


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
    far = roll.moved(roll.standing, factor)
    for by in areas:
        for _, rows in _standing_by_area(roll, by):
            if len(rows) >= min_rows:
                changes = roll.changes(rows)
                far[rows] &= np.abs(changes - np.median(changes)) > math.log(factor)
    share, sold = float(far.sum() / roll.standing.sum()), evidence.bears_out(factor)
    p_value = float(special.bdtr(sold.sum(), len(sold), share))
    return Swings(far, share, float(sold.mean()), p_value)


def nearer_to_neighbour(roll: Roll, key: str) -> tuple[float, int, int]:
    """The share of values that are nearer to the prior of the parcel before or after than to their
    own, among those that can tell; how many can; and which way, as -1 or 1."""
    value, priors = _logs_in_order(roll, key)
    beside = {step: priors[1 + step :][: len(value)] for step in (-1, 0, 1)}
    usual = {step: np.median(value - beside[step], overwrite_input=True) for step in beside}

    def against(step: int) -> tuple[float, int, int]:
        nearer = telling = 0
        for part in _blocks(len(value)):
            own, other = (value[part] - beside[each][part] for each in (0, step))
            is_nearer, tells = np.abs(other - usual[step]) < np.abs(own - usual[0]), own != other
            nearer, telling = nearer + int(is_nearer[tells].sum()), telling + int(tells.sum())
        return nearer / max(1, telling), telling, step

    return max(against(-1), against(1))


def _logs_in_order(roll: Roll, key: str) -> tuple[Floats, Floats]:
    """Of the values, and of the priors with one more at each end, from the other end."""
    order = roll.order_by(key)
    order = order[roll.valued[order]]
    value, order = np.log(roll.value[order]), np.pad(order, 1, "wrap")
    priors = roll.prior[order]
    return value, np.log(priors, out=priors)
