"""What the two rule libraries have in common: plain input, and violations as measurements."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from fitgate.analysis.examples import offending_rows
from fitgate.analysis.row_keys import readable
from fitgate.common.kinds import label_of
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.measurement import Limits, Measurement, Rows
from fitgate.verdict.phrasing import plural

EXAMPLES = 5
ABSENT = "the schema requires this column, but the table does not have it"
NOT_IN_SCHEMA = "the schema is strict, and does not list this column"
_EXAMPLE_LENGTH = 60


def plain(value: Any) -> Any:
    """A copy in built-in types, since both libraries alter and serialise what they are given."""
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, str):
        return str(value)
    return float(value) if isinstance(value, float) else value


def as_written(rules: Any) -> Any:
    """Rules as a result records them."""
    return to_jsonable_python(rules, fallback=lambda _: "an object given from Python")


def examples_of(values: Iterable[object]) -> list[str]:
    return [label[:_EXAMPLE_LENGTH] for label in sorted(set(map(label_of, values)))[:EXAMPLES]]


def at_most(allowed: float, advisory: bool) -> Limits:
    return Limits(warn_max=allowed) if advisory else Limits(max=allowed)


def rows_breaking(rule: str, count: int, rows: int, examples: Sequence[str]) -> str:
    if not count:
        return f"every row meets {rule}"
    such_as = f", such as {', '.join(examples)}" if examples else ""
    return f"{count:,} of {plural(rows, 'row')} break{'s' if count == 1 else ''} {rule}{such_as}"


def violations(
    table: Table,
    column: str | None,
    statement: str,
    count: int = 1,
    advisory: bool = False,
    **more: Any,
) -> Measurement:
    """A pandera rule's outcome. One that is broken as a whole, not by rows, counts once."""
    return Measurement(
        "violations",
        count,
        at_most(0, advisory),
        table=table.name,
        column=column,
        unit="count",
        statement=statement,
        **more,
    )


def broken_rows(
    table: Table,
    column: str | None,
    rule: str,
    count: int,
    examples: list[str],
    advisory: bool = False,
) -> Measurement:
    statement = rows_breaking(rule, count, table.rows, examples)
    evidence = {"rule": rule, "examples": examples}
    return violations(table, column, statement, count, advisory, n=table.rows, evidence=evidence)


def rows_behind(
    inputs: Inputs, table: Table, found: Measurement, rule: str, positions: Callable[[], Any]
) -> Rows:
    """The rows that break a rule, for `--rows`, which alone calls `positions`."""
    shown = [found.column] if found.column and readable(found.column, table) else []

    def pick(_: Any) -> Any:
        return np.isin(np.arange(table.rows), positions())

    reason = f"breaks {rule}"
    return offending_rows(inputs, table, found.statistic, reason, shown, pick, found.column)


def in_order(found: Iterable[Measurement]) -> list[Measurement]:
    """The libraries' own order varies from run to run."""
    return sorted(
        found, key=lambda each: (each.column or "", each.statistic, each.statement or each.detail)
    )
