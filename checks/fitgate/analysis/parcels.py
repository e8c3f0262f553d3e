"""Facts about homes and their sales that the ratio and roll checks both read."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fitgate.inputs import Inputs
from fitgate.models import stored
from fitgate.stats.confidence import Floats
from fitgate.tables import Table

if TYPE_CHECKING:
    import pandas as pd

DAY = 86_400
YEAR = 365.2425 * DAY

_YEAR_BUILT = re.compile(r"(year|yr).?(built|blt)|(built?|build|construction).?(year|yr)", re.I)


def year_built_column(table: Table, named: str | None) -> str | None:
    """The column named, else the numeric one that is called so, such as `yr_built`."""
    if named:
        return named
    called = [
        column
        for column, kind in table.schema.items()
        if kind == "number" and column not in table.unreadable and _YEAR_BUILT.search(column)
    ]
    # The shortest, as `garage_year_built` and `effective_year_built` are about something else.
    return min(called, key=lambda column: (len(column), column), default=None)


def has_dates(inputs: Inputs, table: Table) -> bool:
    time = inputs.roles.time
    return table.schema.get(time or "") == "date" and time not in table.unreadable


def sale_times(inputs: Inputs, table: Table) -> Floats:
    """For a table that `has_dates`, seconds since 1970 on the local clock."""
    time = inputs.role("time", table)
    return table.clock_times(time, table.numbers(time))


def sale_years(inputs: Inputs, table: Table) -> Floats | None:
    """Calendar years, if the time column holds dates or years."""
    if has_dates(inputs, table):
        seconds = sale_times(inputs, table)
        known = np.isfinite(seconds)
        years = np.where(known, seconds, 0).astype("datetime64[s]").astype("datetime64[Y]")
        return np.where(known, years.astype(float) + 1970, np.nan)
    time = inputs.roles.time
    if time and table.schema.get(time) == "number" and time not in table.unreadable:
        found = table.moments(time)
        if 1900 <= found.minimum <= found.maximum <= 2200:
            return np.floor(stored.numbers(table, time))
    return None


def midnight(date: dt.date) -> float:
    return dt.datetime.combine(date, dt.time(), dt.UTC).timestamp()


def day_of(seconds: float) -> str:
    return str(np.datetime64(int(seconds // DAY), "D"))


def is_positive(values: Floats) -> NDArray[np.bool_]:
    return np.isfinite(values) & (values > 0)


def listing(
    inputs: Inputs, table: Table, rows: NDArray[np.intp], columns: Mapping[str, Any]
) -> "pd.DataFrame":
    """These rows' ids, beside columns that have a value for each of them."""
    import pandas as pd

    ids = (inputs.roles.id, inputs.roles.entity)
    named = list(dict.fromkeys(each for each in ids if each and each in table.schema))
    found = {name: table.fetch_at([name], rows)[name].to_numpy(object) for name in named}
    return pd.DataFrame(found | dict(columns))
