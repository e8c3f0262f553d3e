import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fitgate.check import OnTables, Output, Tested
from fitgate.common.kinds import NO_SEGMENT, date_label, label_of, seconds_of
from fitgate.common.names import matching
from fitgate.common.options import Count, Names, Number
from fitgate.errors import InputError, Unjudgeable
from fitgate.families.data._audited import known_values, presets_of
from fitgate.inputs import Inputs
from fitgate.stats.oddities import finite
from fitgate.stats.volume import dip_p, expected_rows, in_an_off_season
from fitgate.tables import Counts, Grouping, Table
from fitgate.verdict.measurement import Limits, Measurement, Severity

Span = Literal["day", "week", "month", "quarter", "year"]

_DAY = 86400
_ROWS_IN_A_PERIOD = 30
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_CYCLE = {"day": 7, "week": 52, "month": 12, "quarter": 4, "year": 2}


@dataclass(frozen=True)
class _Calendar:
    """Numbers the periods, so that neighbours differ by one."""

    span: Span
    dated: bool

    def periods(self, times: NDArray[np.float64]) -> NDArray[np.int64]:
        if not self.dated:
            return times.astype(np.int64)
        days = (times // _DAY).astype(np.int64)
        if self.span in _MONTHS:
            months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
            return months // _MONTHS[self.span]
        return days if self.span == "day" else (days + 3) // 7  # 1970 began on a Thursday

    def label(self, period: int) -> str:
        if not self.dated:
            return str(period)
        if self.span not in _MONTHS:
            return date_label((period if self.span == "day" else period * 7 - 3) * _DAY)
        year, month = divmod(period * _MONTHS[self.span] + 1970 * 12, 12)
        within = {"year": "", "quarter": f"-Q{month // 3 + 1}", "month": f"-{month + 1:02}"}
        return f"{year}{within[self.span]}"


def _monthly(rows: Mapping[str, int]) -> Counts:
    """Rows by month, as counts of each month's first instant."""
    months = sorted(rows.keys() - {NO_SEGMENT})
    starts = np.array(months, "datetime64[M]").astype("datetime64[s]").astype(float)
    counts = np.array([rows[month] for month in months], np.int64)
    return Counts(starts, counts, counts, float(counts.sum()))


def _times_by(table: Table, column: str, calendar: _Calendar, by: Grouping) -> Mapping[str, Counts]:
    """By month where that will do: an engine may merge single times across a period's edge."""
    if not calendar.dated or calendar.span not in _MONTHS or by.period:
        return table.counts_by(column, by)
    rows: dict[str, dict[str, int]] = defaultdict(dict)
    for month, found in table.counts_by(by.column, Grouping(column, "month")).items():
        for label, count in zip(found.values, found.counts, strict=True):
            rows[label_of(label)][month] = count
    return {label: _monthly(rows[label]) for label in sorted(rows)}


class DataVolume(OnTables, Tested):
    """Finds a period with far fewer rows than its neighbours, and a latest date that is stale.

    If March has 20 sales and the months around it have 200, a load probably failed. Each period is
    compared with the three before it or the three after, whichever have fewer rows, overall and in
    each segment, and the shortfall must be statistically significant. The first and last periods
    are usually partial, and are not judged. Nor is a gap that comes round regularly, such as every
    August, every Sunday or every other year. Without a `time`, a table's only date column is used.
    Weights are not used.
    """

    key = "data.volume"
    cause = "Rows are lacking for some dates in {table}"
    remedy = "Check whether the rows of that period were loaded, or were lost in a filter or join."
    presets = presets_of()

    severity: Severity = "warn"
    min: Number = Field(default=0.3, ge=0, le=1)
    """The fewest rows, as a share of the neighbours'. The default allows for a slow season."""
    period: Span | None = None
    """By default the shortest of month, quarter and year that usually has 30 rows."""
    by: Names | None = None
    """Columns whose groups are each judged too. By default the segments."""
    max_age_days: Count | None = None
    """How old the latest date may be. Unless this is set, its age is not judged."""
    as_of: dt.date | None = None
    """The day from which that age is counted. By default today."""

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        dates = [name for name, kind in table.schema.items() if kind == "date"]
        dates = [name for name in dates if name not in matching(dates, inputs.roles.ignore)]
        unnamed = not inputs.roles.time and len(dates) == 1
        column = dates[0] if unnamed else inputs.role("time", table)
        counts = known_values(table, column)
        if self.max_age_days is not None:
            yield self._age(table, column)
        if table.kind(column) == "date" and self.period not in ("day", "week"):
            counts = _monthly(table.sizes(Grouping(column, "month")))
        calendar = self._calendar(table, column, counts)
        yield from self._dips(table, column, calendar, counts, {})
        segments = [each for each in inputs.roles.segments if each in table.schema]
        for name in segments if self.by is None else self.by:
            by = inputs.grouping(name, table)
            for label, part in _times_by(table, column, calendar, by).items():
                yield from self._dips(table, column, calendar, part, by.segment(label))

    def _calendar(self, table: Table, column: str, counts: Counts) -> _Calendar:
        if table.kind(column) != "date":
            years = np.asarray(counts.values, float) if table.kind(column) == "number" else None
            if years is None or np.any(years % 1) or years[0] < 1000 or years[-1] > 3000:
                raise Unjudgeable(f"'{column}' holds neither dates nor years, so it has no periods")
            return _Calendar("year", dated=False)
        times, rows = finite(counts.values, counts.counts)
        for span in (self.period,) if self.period else ("month", "quarter", "year"):
            calendar = _Calendar(span, dated=True)
            periods, positions = np.unique(calendar.periods(times), return_inverse=True)
            # Dates that are rounded to a quarter or a year leave most months empty.
            adjacent = len(periods) < 2 or np.median(np.diff(periods)) == 1
            if adjacent and np.median(np.bincount(positions, rows)) >= _ROWS_IN_A_PERIOD:
                break
        return calendar

    def _dips(
        self,
        table: Table,
        column: str,
        calendar: _Calendar,
        counts: Counts,
        segment: Mapping[str, str],
    ) -> Iterator[Measurement]:
        """A finding for each run of thin periods, or else for the thinnest period."""
        if counts.rank_error:
            raise InputError(
                f"'{column}' has too many values to count by {calendar.span}. Use month."
            )
        times, sizes = finite(counts.values, counts.counts)
        if calendar.span not in _MONTHS:  # months come already cut in the column's time zone
            times = table.clock_times(column, times)
        periods = calendar.periods(times)
        rows = np.bincount(periods - periods[:1].sum(), sizes).astype(float)
        expected = expected_rows(rows)
        expected[in_an_off_season(rows / expected, _CYCLE[calendar.span])] = np.nan
        judged = np.flatnonzero(expected > 0).tolist()
        about = {"table": table.name, "column": column}
        if not judged:
            reason = f"has rows in under three {calendar.span}s, too few to compare"
            yield Measurement.skipped("volume", reason, segment=segment or None, **about)
            return
        shares = rows / expected
        thin = [list(run) for low, run in groupby(judged, lambda at: shares[at] < self.min) if low]
        for run in thin or [[int(np.nanargmin(shares))]]:
            found, usual = rows[run].sum(), expected[run].sum()
            ends = dict.fromkeys(calendar.label(int(periods[0] + at)) for at in (run[0], run[-1]))
            yield Measurement(
                "volume",
                found / usual,
                Limits(min=self.min),
                table=table.name,
                column=column,
                segment={**segment, calendar.span: " to ".join(ends)},
                n=int(found),
                p_value=float(dip_p(rows[run], expected[run]).min()),
                comparisons=len(judged),
                rule="chance",
                unit="share",
                label="share of the usual number of rows",
                detail=f"{found:,.0f} rows, where the periods around it suggest {usual:,.0f}",
            )

    def _age(self, table: Table, column: str) -> Measurement:
        if table.kind(column) != "date":
            raise InputError(f"`max_age_days` needs dates, and '{column}' holds none. Remove it.")
        today = self.as_of or dt.date.today()
        (latest,) = table.clock_times(column, np.array([table.moments(column).maximum]))
        return Measurement(
            "age_days",
            seconds_of(today) // _DAY - latest // _DAY,
            Limits(max=self.max_age_days),
            table=table.name,
            column=column,
            n=table.rows,
            unit="count",
            label="age of the latest date in days",
            detail=f"{date_label(latest)}, as of {today}",
            remedy="Load the recent rows.",
        )
