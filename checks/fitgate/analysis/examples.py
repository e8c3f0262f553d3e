"""Naming example rows and values in a finding."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from fitgate.analysis.privacy import HIDDEN, is_private
from fitgate.check import Check
from fitgate.common.kinds import date_label, label_of
from fitgate.inputs import Inputs
from fitgate.tables import RowTest, Table
from fitgate.verdict.measurement import Limits, Measurement, Rows
from fitgate.verdict.phrasing import plural

Examples = Sequence[Mapping[str, object]]

NAMED = 3
_LONGEST_VALUE = 40
_FEW_COLUMNS = 3


def naming_columns(
    inputs: Inputs, table: Table, key: Sequence[str] = (), check: Check | None = None
) -> list[str]:
    """What identifies a row to a reader: its id and entity, and as much of `key` as is needed."""
    ids = [each for each in (inputs.roles.id, inputs.roles.entity) if each and each in table.schema]
    if ids and len(key) > _FEW_COLUMNS:
        return list(dict.fromkeys(ids))
    public = (each for each in key if not is_private(inputs, each, check))
    return list(dict.fromkeys([*ids, *islice(public, _FEW_COLUMNS)]))


def rows_where(table: Table, test: RowTest, show: Sequence[str]) -> list[dict[str, object]]:
    """The first few rows that meet a test."""
    rows = table.where([test])
    return rows.overlap(rows, [test.column], show=list(dict.fromkeys(show))).examples


def offending_rows(
    inputs: Inputs,
    table: Table,
    statistic: str,
    reason: str,
    columns: Sequence[str],
    pick: Callable[[Any], Any],
    column: str | None = None,
) -> Rows:
    """Every row behind a finding, for `--rows`. `pick` turns `table.fetch(columns)` into a mask."""

    def fetch() -> Any:
        names = naming_columns(inputs, table)
        rows = table.fetch([*names, *columns], stored=True).reset_index(drop=True)
        if not names:
            spec = inputs.setup.data.get(table.name)
            label = "row_number_after_where" if spec and spec.where else "row_number"
            rows.insert(0, label, rows.index + 1, allow_duplicates=True)
        return rows[pick(table.fetch(columns))]

    return Rows(table.name, reason, fetch, column, statistic)


def offending_values(
    inputs: Inputs,
    table: Table,
    statistic: str,
    reason: str,
    column: str,
    pick: Callable[[Any], Any],
) -> Rows:
    """The same for a finding about one column, whose values `pick` is given."""
    return offending_rows(
        inputs, table, statistic, reason, [column], lambda rows: pick(rows[column]), column
    )


def also_in(rows: Any, other: Table) -> Any:
    """Which rows of a fetched frame agree, in all its columns, with a row of `other`."""
    known = other.fetch(list(rows)).drop_duplicates()
    return rows.merge(known, how="left", indicator="fitgate_side")["fitgate_side"].eq("both")


def shown(inputs: Inputs, table: Table, column: str, value: Any, check: Check) -> str:
    """`as_written`, unless the column is private."""
    return HIDDEN if is_private(inputs, column, check) else as_written(table, column, value)


def as_written(table: Table, column: str, value: Any) -> str:
    """One of a column's own values: a year has no comma in it, and a date is a date."""
    return date_label(float(value)) if table.kind(column) == "date" else quoted(value)


def quoted(value: object) -> str:
    """A value, short enough for a message."""
    if value is None:
        return "null"
    if not isinstance(value, str):
        return f"{value:.10g}" if isinstance(value, float) else label_of(value)
    return f"'{value[:_LONGEST_VALUE]}...'" if len(value) > _LONGEST_VALUE else f"'{value}'"


def some(names: Sequence[str], shown: int = NAMED) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def such_as(examples: Examples) -> str:
    """A clause that names the first few rows, or nothing if there are none."""
    if not examples:
        return ""
    first = examples[:NAMED]
    if len(first[0]) == 1:
        (column,) = first[0]
        return f", such as {column} {', '.join(quoted(row[column]) for row in first)}"
    rows = (", ".join(f"{name} {quoted(value)}" for name, value in row.items()) for row in first)
    return ", such as " + ", ".join(f"[{row}]" for row in rows)


def counted_rows(
    statistic: str,
    rows: int,
    total: int,
    what: str,
    limits: Limits,
    examples: Examples = (),
    remark: str = "",
    **about: Any,
) -> Measurement:
    """A count that reads "5 of 600 rows with no target, such as pin 7", `what` being its middle."""
    statement = f"{rows:,} of {plural(total, 'row')} {what}{such_as(examples)}{remark}"
    if limits.max:
        statement += f"; the limit is {limits.max:,.0f}"
    evidence = {"examples": list(examples), **about.pop("evidence", {})}
    return Measurement(
        statistic,
        rows,
        limits,
        n=total,
        unit="count",
        statement=statement,
        evidence=evidence,
        **about,
    )
