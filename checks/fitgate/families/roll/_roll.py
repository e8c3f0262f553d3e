"""A table's parcels with their new and prior values, as the roll checks read them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgate.analysis import parcels
from fitgate.errors import InputError, NotGiven, Unjudgeable
from fitgate.inputs import Inputs
from fitgate.models import stored
from fitgate.stats.confidence import Floats, Mask
from fitgate.stats.ordering import order_of
from fitgate.tables import Table

_NEW_YEARS = 4


def values_of(inputs: Inputs, table: Table) -> Floats:
    if inputs.task != "regression":
        raise Unjudgeable("reviews a roll of values, but the target holds classes")
    model = inputs.models.get("model")
    if model and not set(model.features) <= table.schema.keys():
        raise NotGiven(f"needs the model's inputs in table '{table.name}'")
    return inputs.predictions(table).values


def rows_in(inputs: Inputs, table: Table, population: Table) -> NDArray[np.intp]:
    """Each row's parcel in the population; -1 if it is not there, or there more than once."""
    key = inputs.role("entity", table)
    inputs.role("entity", population)
    ours, theirs = (each.fetch([key])[key].astype(object) for each in (table, population))
    # A spreadsheet drops leading zeros, which matter only if they tell parcels apart.
    if (bare := theirs.map(_without_zeros)).nunique() == theirs.nunique():
        ours, theirs = ours.map(_without_zeros), bare
    single = np.flatnonzero(theirs.notna() & ~theirs.duplicated(keep=False))
    return np.append(single, -1)[pd.Index(theirs.iloc[single]).get_indexer(ours)]


def _without_zeros(key: object) -> object:
    return key.lstrip("0") if isinstance(key, str) else key


def _years_built(table: Table, column: str | None) -> Floats:
    if not column:
        return np.broadcast_to(np.nan, table.rows)
    years = stored.numbers(table, column)
    return np.where((years > 1000) & (years < 2200), years, np.nan)


@dataclass(frozen=True)
class Roll:
    """A roll may have many millions of parcels, so only masks are kept beside its columns."""

    table: Table
    prior: Floats
    value: Floats
    built: Floats
    """The year, or NaN."""

    @cached_property
    def newest(self) -> float:
        """The last year built, short of any slips of the pen."""
        known = self.built[np.isfinite(self.built)]
        return float(np.quantile(known, 0.999, method="lower")) if len(known) else np.inf

    def is_new(self, built: Floats) -> Mask:
        return built > self.newest - _NEW_YEARS

    @cached_property
    def valued(self) -> Mask:
        return parcels.is_positive(self.prior) & parcels.is_positive(self.value)

    @cached_property
    def standing(self) -> Mask:
        """The parcels with both values that are not known to be newly built."""
        old = self.valued & ~self.is_new(self.built)
        # Where most are new, they are the roll, and nothing else could stand for it.
        return old if 2 * old.sum() >= self.valued.sum() else self.valued

    def changes(self, chosen: Mask | NDArray[np.intp]) -> Floats:
        """The log of value over prior, for some of the `valued` parcels."""
        logs = np.log(self.value[chosen])
        logs -= np.log(self.prior[chosen])
        return logs

    @cached_property
    def change(self) -> float:
        return float(np.median(self.changes(self.standing)))

    def moved(self, chosen: Mask, factor: float) -> Mask:
        """Those of some `valued` parcels that moved over `factor` times as much as the roll."""
        far, change = chosen.copy(), self.change
        far[chosen] = np.abs(self.changes(chosen) - change) > np.log(factor)
        return far

    def order_by(self, key: str) -> NDArray[np.intp]:
        """The parcels by key. Those that share one go by their values, and not as stored."""
        return order_of(self.table.codes(key), ties_by=(self.prior, self.value))


def read_roll(inputs: Inputs, table: Table, year_built: str | None) -> Roll:
    prior = stored.numbers(table, inputs.role("prior", table))
    return Roll(table, prior, values_of(inputs, table), _years_built(table, year_built))


@dataclass(frozen=True)
class Evidence:
    """The sales of standing homes that have a prior value."""

    table: Table
    rows: NDArray[np.intp]
    level: float
    """The level that the roll aims at: market value, or lower if both years' values were."""
    prior: Floats
    price: Floats
    value: Floats
    built: Floats

    @cached_property
    def changes(self) -> Floats:
        """For each sale, the log of the change that would bring its prior value to that level."""
        return np.log(self.price) - np.log(self.prior) + np.log(self.level)

    @cached_property
    def deviation(self) -> float:
        return float(np.median(np.abs(self.changes - np.median(self.changes))))

    @cached_property
    def moves(self) -> Floats:
        """How far each value moved beside the usual one, in logs."""
        changes = np.log(self.value) - np.log(self.prior)
        return changes - float(np.median(changes))

    def bears_out(self, factor: float) -> Mask:
        """The sales whose value moved by over `factor`, and so came nearer to the price."""
        called_for = self.changes - np.median(self.changes)
        is_nearer = np.abs(called_for - self.moves) < np.abs(called_for)
        return np.logical_and(np.abs(self.moves) > np.log(factor), is_nearer)


def read_evidence(
    inputs: Inputs, sales: Table, population: Table, roll: Roll, year_built: str | None
) -> Evidence:
    column, price = inputs.role("prior"), inputs.target(sales)
    if column in sales.schema:
        prior = stored.numbers(sales, column)
    else:
        places = rows_in(inputs, sales, population)
        prior = np.append(stored.numbers(population, column), np.nan)[places]
    value = values_of(inputs, sales)
    usable = parcels.is_positive(prior) & parcels.is_positive(price) & parcels.is_positive(value)
    built = _years_built(sales, year_built if year_built in sales.schema else None)
    if not roll.is_new(roll.built[roll.standing]).any():
        usable &= ~roll.is_new(built)
    if not usable.any():
        raise NotGiven(f"needs sales in '{sales.name}' of homes that have a '{column}'")
    level = max(np.median(each[usable] / price[usable]) for each in (prior, value))
    if not level > 0:
        raise InputError(f"the prices in table '{sales.name}' are too large to give a ratio.")
    columns = (each[usable] for each in (prior, price, value, built))
    return Evidence(sales, np.flatnonzero(usable), min(1.0, level), *columns)
