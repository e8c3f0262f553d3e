"""Parcels whose value moved far more than the roll's, and whether building explains it."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from fitgate.analysis import parcels
from fitgate.families.roll._roll import Evidence, Roll
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats, Mask
from fitgate.verdict.measurement import Excuse

_ORDINARY_HOMES = 0.95
_CHANCE = 0.05
_STALE_DEVIATION = math.log(1.2)
"""Prior values are stale if half of them miss the price by more, whatever their level."""


@dataclass(frozen=True)
class Movers:
    roll: Roll
    unexplained: Mask
    built: Mask

    def worklist(self, inputs: Inputs, chosen: Mask, most: int | None = None) -> pd.DataFrame:
        """The biggest movers first, led by any whose value is gone."""
        roll, rows = self.roll, np.flatnonzero(chosen)
        sizes, valued = np.full(len(rows), np.inf), roll.valued[rows]
        sizes[valued] = np.abs(roll.changes(rows[valued]) - roll.change)
        rows = rows[np.lexsort((-roll.prior[rows], -sizes))][:most]
        columns = {
            inputs.role("prior"): roll.prior[rows],
            inputs.roles.prediction or "estimate": roll.value[rows],
            "times_prior": roll.value[rows] / roll.prior[rows],
        }
        return parcels.listing(inputs, roll.table, rows, columns)


def find_movers(roll: Roll, factor: float) -> Movers:
    far, gone = roll.moved(roll.valued, factor), parcels.is_positive(roll.prior) & ~roll.valued
    built = far & _may_be_new(roll, roll.value, roll.built)
    built[far] &= roll.changes(far) > roll.change
    return Movers(roll, (far | gone) & ~built, built)


def borne_out(roll: Roll, evidence: Evidence, factor: float, share: float) -> Excuse | None:
    """After years without a revaluation, many homes move far, and their prices agree."""
    built = (evidence.moves > 0) & _may_be_new(roll, evidence.value, evidence.built)
    count, sales = int((evidence.bears_out(factor) & ~built).sum()), len(built)
    too_few = not count or special.bdtr(count, sales, share / 2) < _CHANCE
    if too_few or evidence.deviation < _STALE_DEVIATION:
        return None
    return Excuse("borne_out", f"{count:,} of {sales:,} sales moved as far, towards their prices")


def _may_be_new(roll: Roll, value: Floats, built: Floats) -> Mask:
    # With no year to go by, a new home is a lot that has risen to the value of an ordinary home.
    ceiling = np.quantile(roll.prior[roll.standing], _ORDINARY_HOMES) * np.exp(roll.change)
    return roll.is_new(built) | (np.isnan(built) & (value <= ceiling))
