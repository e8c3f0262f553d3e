"""Running a pandera schema on a table."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors

from fitgate.analysis.rules.dates import frame_for_rules
from fitgate.analysis.rules.outcomes import (
    ABSENT,
    NOT_IN_SCHEMA,
    broken_rows,
    examples_of,
    in_order,
    rows_behind,
    violations,
)
from fitgate.analysis.rules.pandera_schemas import add_column, rule_name
from fitgate.analysis.rules.pandera_types import (
    as_dates,
    parsed,
    value_rules,
    with_comparable_dates,
)
from fitgate.check import Output
from fitgate.common.user_code import user_code
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.measurement import Measurement


def validate(schema: Any, inputs: Inputs, table: Table) -> Iterator[Output]:
    """A finding for each broken rule, and one for each column that breaks none. Alters `schema`."""
    quotable = {name for name, kind in table.schema.items() if kind in ("number", "date")}
    quotable |= {name for name, column in schema.columns.items() if not column.regex}
    _expand_patterns(schema, table)
    frame = frame_for_rules(table, _columns_needed(schema, table))
    if isinstance(frame, pd.DataFrame):
        _judge_original_values(schema, frame, table)
        advisory = _take_advisory_checks(schema)
        errors = _errors(schema, frame)
        found = [_finding(error, table, id(error.check) in advisory, quotable) for error in errors]
        for error, each in zip(errors, found, strict=True):
            if rule := each.evidence.get("rule"):
                yield rows_behind(inputs, table, each, rule, error.failure_cases["index"].unique)
    else:
        from fitgate.analysis.rules import spark

        found = list(spark.broken_rules(schema, table, frame, quotable))
    yield from in_order(found)
    broken = {each.column for each in found}
    ruled: list[str | None] = [*sorted(schema.columns.keys() & table.schema.keys())]
    for column in [*ruled, None] if schema.checks or not ruled else ruled:
        if column not in broken:
            yield broken_rows(table, column, "the schema", 0, [])


def _columns_needed(schema: Any, table: Table) -> list[str]:
    columns = schema.columns.values()
    looks_across = (
        schema.checks
        or schema.parsers
        or schema.strict is True
        or schema.ordered
        or schema.unique
        or schema.dtype
        or any(check.groupby for each in columns for check in each.checks)
    )
    return [name for name in table.schema if looks_across or name in schema.columns]


def _expand_patterns(schema: Any, table: Table) -> None:
    for pattern, column in list(schema.columns.items()):
        if column.regex and (names := [name for name in table.schema if re.match(pattern, name)]):
            del schema.columns[pattern]
            for name in names:
                add_column(schema, name, column)


def _judge_original_values(schema: Any, frame: pd.DataFrame, table: Table) -> None:
    """Switch off all that would repair or drop a value before the rules see it."""
    for name, column in schema.columns.items():
        if table.schema.get(name) == "date":
            frame[name] = as_dates(frame[name], column.dtype)
            column.checks = [with_comparable_dates(each, frame[name]) for each in column.checks]
        if name in frame and column.dtype is not None:
            if column.coerce or schema.coerce or not table.typed:
                frame[name] = parsed(frame[name], column.dtype)
            if (stand_ins := value_rules(frame[name], column.dtype)) is not None:
                column.dtype, column.checks = None, [*stand_ins, *column.checks]
        column.coerce, column.default, column.drop_invalid_rows = False, None, False
    schema.coerce = schema.drop_invalid_rows = schema.add_missing_columns = False
    schema.strict = schema.strict is True


def _take_advisory_checks(schema: Any) -> set[int]:
    """The ids of the checks that pandera would only warn about, which now report in full."""
    checks = [check for owner in (schema, *schema.columns.values()) for check in owner.checks]
    advisory = {id(check) for check in checks if check.raise_warning}
    for check in checks:
        check.raise_warning, check.n_failure_cases = False, None
    return advisory


def _errors(schema: Any, frame: pd.DataFrame) -> list[Any]:
    # The environment can switch pandera off, and a gate must not obey that.
    with (
        config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA),
        user_code("the pandera schema could not be run"),
    ):
        try:
            schema.validate(frame, lazy=True, inplace=True)
        except SchemaErrors as errors:
            return list(errors.schema_errors)
    return []


def _finding(error: Any, table: Table, advisory: bool, quotable: set[str]) -> Measurement:
    """Only a `quotable` column's values are shown, since any other may hold personal text."""
    reason, cases = error.reason_code.name, error.failure_cases
    column = None if hasattr(error.schema, "columns") else error.schema.name
    rule = rule_name(error.check)
    if reason == "CHECK_ERROR":
        raised = str(cases)[:200]
        if column not in quotable:
            raised = f"{raised.partition('(')[0]}. Run it in pandera to see the whole message."
        cause = f"the rule {rule} could not be run: {raised}"
        return Measurement.errored("violations", cause, table=table.name, column=column)
    if isinstance(cases, pd.DataFrame) and "index" in cases and cases["index"].notna().all():
        shown = (
            examples_of(cases["failure_case"]) if column in quotable and "null" not in rule else []
        )
        return broken_rows(table, column, rule, cases["index"].nunique(), shown, advisory)
    if reason.startswith("COLUMN_NOT") and isinstance(cases, str):
        column = cases
    statement = {
        "COLUMN_NOT_IN_DATAFRAME": ABSENT,
        "COLUMN_NOT_IN_SCHEMA": NOT_IN_SCHEMA,
        "WRONG_DATATYPE": f"breaks {rule}: it is stored as {cases}",
    }.get(reason, f"breaks {rule}")
    return violations(table, column, statement, advisory=advisory)
