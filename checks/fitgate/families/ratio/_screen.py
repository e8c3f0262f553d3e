"""Sales whose price may say nothing about the market value of the home."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fitgate.analysis import parcels
from fitgate.common.options import Count, Label, Number, Options
from fitgate.inputs import Inputs
from fitgate.models import stored
from fitgate.stats.confidence import Floats, Mask
from fitgate.tables import Table
from fitgate.verdict.phrasing import number

if TYPE_CHECKING:
    import pandas as pd

_NOMINAL_SHARE = 0.05


@dataclass(frozen=True)
class Unfit:
    statistic: str
    reason: str
    rows: Mask | None
    """None if the table cannot tell, and then `reason` says what it lacks."""


class Screen(Options):
    nominal_price: Number | None = Field(default=None, ge=0)
    """A price up to this is nominal. By default a twentieth of the median price."""
    deed: Label | None = None
    """The column of deed numbers. Without it, one deed is told by its date and price."""
    resale_days: Count = 180
    """A sale is unfit if the same `entity` sells again within this many days."""
    year_built: Label | None = None
    """The column of years built. By default the one that is called so, such as `yr_built`."""

    def screened_columns(self) -> set[str]:
        return set(filter(None, [self.deed, self.year_built]))

    def unfit(self, inputs: Inputs, table: Table) -> list[Unfit]:
        price = inputs.target(table)
        return [
            self._nominal(price),
            self._several_parcels(inputs, table, price),
            self._resold(inputs, table, price),
            self._unbuilt(inputs, table),
        ]

    def _nominal(self, price: Floats) -> Unfit:
        limit, paid = self.nominal_price, price[parcels.is_positive(price)]
        if limit is None:
            limit = _NOMINAL_SHARE * float(np.median(paid)) if len(paid) else 0.0
        return Unfit("nominal_price", f"a price of {number(limit)} or less", price <= limit)

    def _several_parcels(self, inputs: Inputs, table: Table, price: Floats) -> Unfit:
        import pandas as pd

        homes = pd.Series(_homes(inputs, table))
        if self.deed:
            deeds = table.fetch([self.deed])[self.deed]
            shared = homes.groupby(deeds, observed=True).transform("nunique") > 1
            return Unfit("multi_parcel", "one deed for several parcels", shared.to_numpy())
        if not parcels.has_dates(inputs, table):
            return Unfit("multi_parcel", "needs `deed`, or dates as `time` under `columns`", None)
        estimate = inputs.predictions(table).values
        usable = parcels.is_positive(price) & parcels.is_positive(estimate)
        ratio = pd.Series(estimate / np.where(usable, price, np.nan))
        ratio /= ratio.median() if usable.any() else 1
        deeds = [np.floor(parcels.sale_times(inputs, table) / parcels.DAY), price]
        together = ratio.groupby(deeds)
        # Round prices often coincide, so the price must also fit the sum better than the largest.
        fits_sum = together.transform("sum") * together.transform("max") < 1
        shared = fits_sum & (homes.groupby(deeds).transform("nunique") > 1)
        return Unfit("multi_parcel", "one date and price for several parcels", shared.to_numpy())

    def _resold(self, inputs: Inputs, table: Table, price: Floats) -> Unfit:
        if not parcels.has_dates(inputs, table) or inputs.roles.link not in table.schema:
            return Unfit(
                "quick_resale", "needs `entity`, and dates as `time` under `columns`", None
            )
        homes, times = _homes(inputs, table), parcels.sale_times(inputs, table)
        order = np.lexsort((price, times, homes))
        soon = np.diff(times[order]) <= self.resale_days * parcels.DAY
        resold = np.zeros(table.rows, bool)
        resold[order[:-1]] = soon & (np.diff(homes[order]) == 0)
        return Unfit("quick_resale", f"sold again within {self.resale_days} days", resold)

    def _unbuilt(self, inputs: Inputs, table: Table) -> Unfit:
        column = parcels.year_built_column(table, self.year_built)
        built = stored.numbers(table, column) if column else None
        years = parcels.sale_years(inputs, table)
        if built is None or years is None:
            return Unfit(
                "sold_before_built", "needs `year_built`, and `time` under `columns`", None
            )
        return Unfit("sold_before_built", f"sold before its {column}", years < built)


def _homes(inputs: Inputs, table: Table) -> NDArray[np.intp]:
    """A number for each row's home. A row with no entity is a home of its own."""
    own, key = -1 - np.arange(table.rows), inputs.roles.link
    if not key or key not in table.schema:
        return own
    codes = table.fetch([key])[key].factorize()[0]
    return np.where(codes < 0, own, codes)


def sales_log(inputs: Inputs, table: Table, rows: NDArray[np.intp]) -> "pd.DataFrame":
    """Sales that are left out, with the figures that a reviewer needs."""
    columns: dict[str, object] = {}
    if parcels.has_dates(inputs, table):
        times = parcels.sale_times(inputs, table)[rows]
        columns[inputs.role("time")] = [
            parcels.day_of(t) if np.isfinite(t) else None for t in times
        ]
    columns[inputs.role("target")] = inputs.target(table)[rows]
    columns[inputs.roles.prediction or "estimate"] = inputs.predictions(table).values[rows]
    return parcels.listing(inputs, table, rows, columns)
