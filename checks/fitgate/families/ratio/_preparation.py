"""The sales as a study takes them: screened, and with prices brought to the valuation date."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from fitgate.analysis import parcels
from fitgate.check import Check, Output
from fitgate.common.options import Flag
from fitgate.errors import InputError
from fitgate.families.ratio._sales import SalesTable, read_sales, require_prices, sales_of
from fitgate.families.ratio._screen import Screen, sales_log
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats
from fitgate.stats.price_trend import Trend, fit_trend
from fitgate.stats.ratios import median
from fitgate.tables import Grouping, Table
from fitgate.verdict.defaults import Situation
from fitgate.verdict.measurement import Note, Rows
from fitgate.verdict.phrasing import number, plural
from fitgate.verdict.records import Exhibit

_FEWEST_DAYS = 60
_FEWEST_SALES = 20
_FURTHEST_YEARS = 2


@dataclass(frozen=True)
class Market:
    """The price trend of some sales, and the date that it can bring them to."""

    sales: SalesTable
    years: Floats
    """When each sold; NaN if that is unknown."""
    trend: Trend
    to: float

    @property
    def date(self) -> str:
        return parcels.day_of(round(self.to * parcels.YEAR))

    @cached_property
    def factors(self) -> Floats:
        return self.trend.factors(np.nan_to_num(self.years, nan=self.to), self.to)

    @cached_property
    def adjusted(self) -> SalesTable:
        return self.sales.repriced(self.factors)

    @property
    def p_value(self) -> float:
        return self.trend.p_no_change(self.years[np.isfinite(self.years)], self.to)

    def exhibit(self, time: str) -> Exhibit:
        whole = self.sales.whole

        def middle(values: Floats, members: Any) -> float:
            return median(values[members], whole.weights[members])

        rows = [
            {
                "quarter": label,
                "sales": len(members),
                "median_ratio": middle(whole.ratio, members),
                "price_factor": middle(self.factors, members),
                "adjusted_median_ratio": middle(whole.ratio / self.factors, members),
            }
            for label, members in self.sales.members(Grouping(time, "quarter")).items()
        ]
        title = f"Prices brought to {self.date}, with no trim"
        return Exhibit(kind="time_trend", title=title, table=self.sales.table.name, rows=rows)


@dataclass(frozen=True)
class Prepared:
    sales: SalesTable
    market: Market | None
    account: list[Output]
    """Notes on what was done, and the rows that were left out."""


def _screen(given: Any) -> Any:
    return {} if given is True else None if given is False else given


class PreparesSales(Check):
    screen: Annotated[
        Screen | None, BeforeValidator(_screen, json_schema_input_type=Screen | bool | None)
    ] = None
    """`true` leaves out the sales that `ratio.sales` finds. A mapping gives it that check's
    options, such as `{resale_days: 365}`."""
    valuation_date: dt.date | None = None
    """The date that the values are for. By default that of the last sale."""
    time_adjust: Flag = False
    """Brings prices to the valuation date by the trend of the sales. True by default if you give
    `valuation_date`."""

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        return super().defaults_in(situation) | {"time_adjust": self.valuation_date is not None}

    def column_names(self) -> set[str]:
        return super().column_names() | (self.screen.screened_columns() if self.screen else set())

    def prepared(self, inputs: Inputs, table: Table) -> Prepared:
        sales, account = self._screened(inputs, table)
        try:
            key = ("market", sales.whole, self.valuation_date, self.time_adjust)
            market = inputs.remember(key, lambda: self._market(inputs, sales))
        except _NoTrend as lacking:
            if self.time_adjust:
                raise InputError(f"`time_adjust` needs {lacking}.") from None
            return Prepared(sales, None, account)
        if self.time_adjust:
            sales, rate = market.adjusted, number(market.trend.annual_rate, "share")
            account.append(Note(f"Prices are brought to {market.date}, at {rate} a year overall."))
        return Prepared(sales, market, account)

    def _screened(self, inputs: Inputs, table: Table) -> tuple[SalesTable, list[Output]]:
        if self.screen is None:
            return sales_of(inputs, table), []
        require_prices(inputs)
        left_out = np.zeros(table.rows, bool)
        account: list[Output] = []
        for unfit in self.screen.unfit(inputs, table):
            if unfit.rows is None:
                account.append(Note(f"Not screened for `{unfit.statistic}`: it {unfit.reason}."))
            elif len(rows := np.flatnonzero(unfit.rows & ~left_out)):
                left_out[rows] = True
                log = partial(sales_log, inputs, table, rows)
                account += [
                    Note(f"Left out: {plural(len(rows), 'sale')} ({unfit.reason})."),
                    Rows(table.name, unfit.reason, log, always=True),
                ]
        return read_sales(inputs, table, left_out), account

    def _market(self, inputs: Inputs, sales: SalesTable) -> Market:
        table, whole = sales.table, sales.whole
        if not parcels.has_dates(inputs, table):
            raise _NoTrend("a column of dates as `time` under `columns`")
        years = parcels.sale_times(inputs, table)[sales.rows] / parcels.YEAR
        dated = np.isfinite(years)
        if self.time_adjust and not dated.all():
            raise _NoTrend(
                f"a date for every sale, and {np.count_nonzero(~dated):,} have none. Leave them "
                f"out with `where: {{{inputs.roles.time}: {{not: [null]}}}}`"
            )
        span = np.ptp(np.quantile(years[dated], [0.05, 0.95])) if dated.any() else 0
        if dated.sum() < _FEWEST_SALES or span * parcels.YEAR < _FEWEST_DAYS * parcels.DAY:
            raise _NoTrend(f"{_FEWEST_SALES} sales that are spread over {_FEWEST_DAYS} days")
        first, last = years[dated].min(), years[dated].max()
        to = parcels.midnight(self.valuation_date) / parcels.YEAR if self.valuation_date else last
        if max(first - to, to - last) > _FURTHEST_YEARS:
            raise _NoTrend(f"sales within {_FURTHEST_YEARS} years of `valuation_date`")
        trend = fit_trend(years[dated], -np.log(whole.ratio[dated]), whole.weights[dated])
        return Market(sales, years, trend, to)


class _NoTrend(Exception):
    """Says what a trend would need."""
