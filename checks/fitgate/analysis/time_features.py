"""Which features are only the time of a row in another form, such as its month or weekday.

They differ by design between earlier and later rows, and between sales and a population that is
valued on one day. They are told from the training rows, so a fault elsewhere cannot pass for one.
"""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.row_keys import readable
from fitgate.inputs import Inputs
from fitgate.stats.single_feature import ranks
from fitgate.tables import Table

if TYPE_CHECKING:
    import pandas as pd

ROWS = 5000
_UNEXPLAINED = 0.1  # the share of a feature's variance in rank that time may leave
_UNEXPLAINED_DATE = 0.5  # another date of the same event, such as the listing of a sale
_LEAST_PAIRS = 25
_NEARLY_ALL = 0.9
_FINER_THAN_A_YEAR = re.compile(r"(^|[^a-z])(month|mo|quarter|qtr|week|season)($|[^a-z])")

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]


def time_features(inputs: Inputs) -> frozenset[str]:
    """The time column and the features derived from it; none if the suite has no `time`."""
    return inputs.remember("time features", lambda: _find(inputs))


def differs_by_time(inputs: Inputs, column: str, reference: Table, current: Table) -> bool:
    """Whether time may explain any difference. An hour or a weekday comes round in both tables."""
    if column not in time_features(inputs):
        return False
    time = inputs.role("time")
    if column == time or not (readable(column, reference, current) and readable(time, reference)):
        return True

    def comes_round() -> bool:
        rows = reference.sample(ROWS).fetch([time, column]).dropna().sort_values([time, column])
        early, late = rows[column].iloc[: len(rows) // 2], rows[column].iloc[len(rows) // 2 :]
        recurs = min(early.isin(late).mean(), late.isin(early).mean()) >= _NEARLY_ALL
        return bool(recurs and len(current.counts(column).values) >= _NEARLY_ALL * early.nunique())

    return not inputs.remember(("recurs", column, reference, current), comes_round)


def _find(inputs: Inputs) -> frozenset[str]:
    time = inputs.roles.time
    if not time:
        return frozenset()
    timed = [table for table in inputs.tables.values() if readable(time, table)]
    timed.sort(key=lambda table: (table.name != "train", table.name != "test", table.name))
    timed = [table for table in timed if table.name != "population"] or timed
    verdicts: dict[str, bool] = {}
    for table in timed:  # each speaks only for what is absent or constant in those before it
        columns = [
            column
            for column in inputs.features_of(table)
            if column != time and column not in verdicts and readable(column, table)
        ]
        verdicts |= _verdicts(table, time, columns) if columns else {}
    return frozenset({time, *(column for column, derived in verdicts.items() if derived)})


def _verdicts(table: Table, time: str, columns: list[str]) -> dict[str, bool]:
    """Whether each column follows time. A constant that is no part of the date gets no verdict."""
    # A copied row agrees with its original at the same instant, which proves nothing.
    frame = table.sample(ROWS).fetch([time, *columns]).dropna(subset=time).drop_duplicates()
    moments, dated = _as_numbers(frame[time]), table.kind(time) == "date"
    calendar = _calendar(moments) if dated else {"year": moments}
    order = np.argsort(moments, kind="stable")
    pairings = [(order[:-1], order[1:]), *map(_alike, calendar.values())]
    pairings = [pairs for pairs in pairings if len(pairs[0]) >= len(frame) / 5]
    verdicts = {}
    for column in columns:
        values = frame[column]
        distinct = values.nunique()
        named = not dated and distinct <= 53 and _named_as_part_of_a_year(column)
        if named or _is_year_or_month(values, distinct, calendar):
            verdicts[column] = True
        elif distinct > 1:
            limit = _UNEXPLAINED_DATE if table.kind(column) == "date" else _UNEXPLAINED
            verdicts[column] = _unexplained(_as_numbers(values), pairings) <= limit
    return verdicts


def _as_numbers(values: "pd.Series[Any]") -> NDArray[np.float64]:
    if values.dtype == "category":
        values = values.cat.codes.where(values.notna())
    return values.to_numpy(dtype=float)


def _calendar(seconds: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
    hours = (seconds // 3600).astype(np.int64)
    days = (hours // 24).astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    return {
        "year": years.astype(np.int64) + 1970,
        "month": months.astype(np.int64) % 12 + 1,
        "date": hours // 24,
        "day of year": (days - years).astype(np.int64),
        "day of month": (days - months).astype(np.int64),
        "weekday": hours // 24 % 7,
        "hour": hours % 24,
        "hour of week": hours % 168,  # a weekday in any time zone
    }


def _alike(key: NDArray[Any]) -> Pairs:
    """Pairs of rows that share the key."""
    order = np.argsort(key, kind="stable")
    same = key[order[:-1]] == key[order[1:]]
    return order[:-1][same], order[1:][same]


def _unexplained(values: NDArray[np.float64], pairings: list[Pairs]) -> float:
    """How much paired rows differ in rank, as a share of how much any two do; the least found."""
    ranked = ranks(values)
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    spread = 2 * float(np.nanvar(ranked))
    differing = 1 - float(np.square(counts / counts.sum()).sum())
    least = 1.0
    for left, right in pairings:
        gaps = ranked[left] - ranked[right]
        gaps = gaps[~np.isnan(gaps)]
        if len(gaps) * differing >= _LEAST_PAIRS:
            least = min(least, float(np.square(gaps).mean()) / spread)
    return least


def _named_as_part_of_a_year(column: str) -> bool:
    """A time that is no date cannot give a month away, so the name has to."""
    return bool(_FINER_THAN_A_YEAR.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", column).lower()))


def _is_year_or_month(
    values: "pd.Series[Any]", distinct: int, calendar: dict[str, NDArray[Any]]
) -> bool:
    """Plain copies, which need no variety to be recognised."""
    import pandas as pd

    if not 0 < distinct <= 100:
        return False
    codes, levels = values.factorize(use_na_sentinel=False)
    numbers = pd.to_numeric(np.asarray(levels), errors="coerce")[codes]
    return any(np.array_equal(numbers, calendar.get(part, ())) for part in ("year", "month"))
