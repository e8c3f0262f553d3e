"""A table's rows in the order of time."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from fitgate.common.kinds import LABELS, NO_SEGMENT, seconds_of
from fitgate.errors import NotGiven
from fitgate.inputs import Inputs
from fitgate.stats.distances import quantiles
from fitgate.tables import Grouping, RowTest, Table
from fitgate.verdict.phrasing import plural

PERIODS = ("year", "quarter", "month")
MAX_PERIODS = 600
_STRETCHES = (0, 0.2, 0.4, 0.6, 0.8, 0.9)


def period_grouping(inputs: Inputs, table: Table, by: str) -> Grouping:
    """`by` as a grouping, unless it would take every instant for a period."""
    grouping = inputs.grouping(by, table)
    if not grouping.period and len(table.counts(grouping.column).values) > MAX_PERIODS:
        raise NotGiven(
            f"needs periods, but '{grouping.column}' has over {MAX_PERIODS} values. Give it as a "
            "date under `types`, or name a coarser column in `by`"
        )
    return grouping


def periods_of(table: Table, by: Grouping) -> Mapping[str, int]:
    """The rows in each period, earliest first. Rows with no time are in none."""
    sizes = table.sizes(by)
    return {label: sizes[label] for label in sorted(sizes.keys() - {NO_SEGMENT}, key=_place)}


def require_two_periods(table: Table, by: str, sizes: Mapping[str, int], min_rows: int) -> None:
    if sum(rows >= max(1, min_rows) for rows in sizes.values()) < 2:
        each = plural(min_rows, "row")
        raise NotGiven(f"needs two values of `{by}` with {each} each in table '{table.name}'")


def _place(label: str) -> tuple[float, str]:
    try:
        return float(label), label
    except ValueError:
        return math.inf, label


def natural_period(inputs: Inputs, table: Table, wanted: int = 4) -> str:
    """The longest period of which the table spans `wanted`, else the shortest that it has."""
    if table.kind(inputs.role("time", table)) != "date":
        return "year"
    enough = (by for by in PERIODS if len(periods_of(table, inputs.grouping(by, table))) >= wanted)
    return next(enough, PERIODS[-1])


def rows_in(table: Table, by: Grouping, label: str) -> Table:
    """One group of a table, as a table."""
    if label == NO_SEGMENT:
        return table.where([RowTest(by.column, one_of=(None,))])
    if by.period:
        start, end = _span(by.period, label, table.zones.get(by.column))
        return table.where([RowTest(by.column, min=start, below=end)])
    value: str | float = label
    if table.kind(by.column) == "date":
        value = float(np.datetime64(label, "s").astype(np.int64))
    elif table.kind(by.column) == "number":
        value = float({"true": "1", "false": "0"}.get(label, label))
    return table.where([RowTest(by.column, one_of=(value,))])


def _span(period: str, label: str, zone: str | None) -> tuple[float, float]:
    year, _, part = label.partition("-")
    months = {"year": 12, "quarter": 3, "month": 1}[period]
    start = np.datetime64(f"{year}-01") + months * (int(part.removeprefix("Q") or 1) - 1)
    first, after = (each.astype("datetime64[D]").item() for each in (start, start + months))
    return seconds_of(first, zone), seconds_of(after, zone)


def stretches(inputs: Inputs, table: Table) -> list[Table]:
    """A table cut by time into fifths, the last one halved; uncut if its rows have no order."""
    spans = pairwise([*stretch_starts(inputs, table), None])
    tests = (RowTest(inputs.role("time"), min=start, below=end) for start, end in spans)
    return [table.where([each]) for each in tests] or [table]


def stretch_starts(inputs: Inputs, table: Table) -> list[float]:
    time = inputs.roles.time
    if not time or time in table.unreadable or table.schema.get(time) in (None, "other", *LABELS):
        return []
    counts = table.counts(time)
    if not counts.effective_n:
        return []
    return list(np.unique(quantiles(counts.values, counts.weights, _STRETCHES)).tolist())
