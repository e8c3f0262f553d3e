"""Values that went wrong after the model was fitted, in test or in the population alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.scorecard.faults.fault import Fault, Planted, Plot

SQUARE_FEET_IN_A_METRE = 10.764
YARDS_IN_A_METRE = 1.094

Damage = Callable[[Plot, pd.DataFrame], pd.Series]


def _overwritten(value: float, plot: Plot, rows: pd.DataFrame) -> pd.Series:
    hit = rows.index.isin(plot.some(rows, plot.strength(0.3, 0.03)))
    return rows[plot.table.size].mask(hit, value)


def _in_another_unit(plot: Plot, rows: pd.DataFrame) -> pd.Series:
    factor = plot.strength(SQUARE_FEET_IN_A_METRE, YARDS_IN_A_METRE)
    return rows[plot.table.size] * factor ** plot.rng.choice([-1, 1])


def _renamed(plot: Plot, rows: pd.DataFrame) -> pd.Series:
    """The commonest level: in all of its rows, or in a tenth."""
    labels = rows[plot.table.label]
    level = labels.mode()[0]
    hit = rows.index.isin(plot.some(rows[labels == level], plot.strength(1, 0.1)))
    return labels.mask(hit, f"{level}_v2")


def _corrupted(damage: Damage, name: str, plot: Plot) -> Planted:
    study = plot.fitted()
    values = damage(plot, study.tables[name])
    return Planted(
        study.but(**{name: study.tables[name].assign(**{str(values.name): values})}),
        lambda found: found.column == values.name and name in found.message,
        str(values.name),
    )


def target_shift(plot: Plot) -> Planted:
    """Test's log target rises by 1 or 0.2 SD; or its commonest class loses 80% or 25% of rows."""
    study, target = plot.fitted(), plot.table.target
    test, values = study.test, study.test[target]
    if plot.table.is_regression:
        factor = np.exp(plot.strength(1, 0.2) * np.log(values).std())
        test = test.assign(**{target: values * factor})
    else:
        commonest = test[values == values.mode()[0]]
        test = test.drop(index=plot.some(commonest, plot.strength(0.8, 0.25)))
    return Planted(study.but(test=test), lambda found: found.column == target, target)


_DAMAGES: dict[str, tuple[Damage, tuple[str, ...]]] = {
    "nulls": (partial(_overwritten, np.nan), ("missing.*",)),
    "minus_999": (partial(_overwritten, -999), ("schema.*", "data.*")),
    "unit_change": (_in_another_unit, ("schema.*", "data.*", "drift.*")),
    "renamed_level": (_renamed, ("schema.*", "data.*", "drift.*")),
}

FAULTS = {
    f"{kind}_in_{name}": Fault(partial(_corrupted, damage, name), checks)
    for kind, (damage, checks) in _DAMAGES.items()
    for name in ("test", "population")
} | {"target_shift": Fault(target_shift, ("drift.*", "data.split"))}
