"""Running a Great Expectations suite on a table, in a context that lives only in memory."""

from collections.abc import Iterator
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from fitgate.analysis.rules.dates import comparable, frame_for_rules
from fitgate.analysis.rules.gx_conditions import AS_WRITTEN, condition_columns, with_safe_conditions
from fitgate.analysis.rules.gx_suites import COLUMN_ARGUMENTS, columns_of, import_gx, named_columns
from fitgate.analysis.rules.outcomes import (
    at_most,
    examples_of,
    in_order,
    rows_behind,
    rows_breaking,
)
from fitgate.check import Output
from fitgate.common.kinds import label_of
from fitgate.common.user_code import user_code
from fitgate.errors import suggest
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.measurement import Measurement, above

_MOST_LISTED = 200
_NOT_SHOWN = (
    *COLUMN_ARGUMENTS,
    "batch_id",
    "result_format",
    "catch_exceptions",
    "mostly",
    "row_condition",
    "condition_parser",
)


def validate(suite: Any, inputs: Inputs, table: Table, data_docs: Path | None) -> Iterator[Output]:
    """A finding for each expectation. Alters `suite`."""
    gx = import_gx()
    frame = frame_for_rules(table, _columns_needed(suite, table))
    context = _context(gx, data_docs)
    if isinstance(frame, pd.DataFrame):
        source = context.data_sources.add_pandas("fitgate")
        for expectation in suite.expectations:
            _match_dates(expectation, table, frame)
    else:
        from fitgate.analysis.rules import spark

        source = spark.add_data_source(context, suite)
    whole = source.add_dataframe_asset(table.name).add_batch_definition_whole_dataframe("whole")

    def run(expectations: list[Any], rows: Any, detail: str = "SUMMARY") -> Any:
        with user_code("Great Expectations could not run the suite"):
            return whole.get_batch({"dataframe": rows}).validate(
                gx.ExpectationSuite(suite.name, expectations),
                expectation_parameters=suite.suite_parameters,
                result_format={"result_format": detail, "partial_unexpected_count": _MOST_LISTED},
            )

    # Run apart, since the copies that conditions need must not count among the table's columns.
    outcome = run([each for each in suite.expectations if not condition_columns(each)], frame)
    if conditional := [each for each in suite.expectations if condition_columns(each)]:
        frame = with_safe_conditions(conditional, table, frame)
        outcome.results += run(conditional, frame).results
    if data_docs:
        _write_data_docs(context, suite, outcome)
    found = [_finding(result, table) for result in outcome.results]
    yield from in_order(found)

    def positions(config: Any) -> Any:
        expectation = config.to_domain_obj().copy(update={"id": None})
        return run([expectation], frame, "COMPLETE").results[0].result["unexpected_index_list"]

    for result, each in zip(outcome.results, found, strict=True):
        if not result.success and (result.result or {}).get("partial_unexpected_index_list"):
            config = result.expectation_config
            yield rows_behind(inputs, table, each, _rule_name(config), partial(positions, config))
    if (lost := len(suite.expectations) - len(outcome.results)) > 0:
        yield Measurement.errored("expectations", f"{lost} were not run", table=table.name)


def _columns_needed(suite: Any, table: Table) -> list[str]:
    needed: set[str] = set()
    for expectation in suite.expectations:
        kwargs = expectation.configuration.kwargs
        of_table = "column_index" in kwargs or "table" in expectation.expectation_type
        if of_table or not named_columns(kwargs):
            return list(table.schema)
        needed.update(columns_of(expectation))
    return [name for name in table.schema if name in needed]


def _match_dates(expectation: Any, table: Table, frame: pd.DataFrame) -> None:
    column = getattr(expectation, "column", "")
    if table.schema.get(column) == "date":
        for argument in ("min_value", "max_value", "value_set"):
            if given := getattr(expectation, argument, None):
                setattr(expectation, argument, comparable(given, frame[column]))


def _write_data_docs(context: Any, suite: Any, outcome: Any) -> None:
    from great_expectations.core import RunIdentifier
    from great_expectations.data_context.types import resource_identifiers as keys
    from great_expectations.validator.validation_statistics import calc_validation_statistics

    totals = calc_validation_statistics(outcome.results)._asdict()
    outcome.success, outcome.statistics = totals.pop("success"), totals
    run = outcome.meta["run_id"] = RunIdentifier()
    key = keys.ValidationResultIdentifier(keys.ExpectationSuiteIdentifier(suite.name), run, "whole")
    context.suites.add(suite)
    context.validation_results_store.set(key, outcome)
    context.build_data_docs()


def _context(gx: Any, data_docs: Path | None) -> Any:
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
    )

    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars={"globally": False},
    )
    context = gx.get_context(mode="ephemeral", project_config=config)
    if data_docs:
        store = {
            "class_name": "TupleFilesystemStoreBackend",
            "base_directory": str(data_docs.resolve()),
        }
        site = {"class_name": "SiteBuilder", "store_backend": store, "show_how_to_buttons": False}
        context.add_data_docs_site("fitgate", site)
        context.variables.config.data_context_id = None  # it would be sent with a logo's request
    return context


def _finding(result: Any, table: Table) -> Measurement:
    config, facts = result.expectation_config, result.result or {}
    about: dict[str, Any] = {"table": table.name, "column": config.kwargs.get("column")}
    if cause := _exception_in(result.exception_info):
        absent = [name for name in named_columns(config.kwargs) if name not in table.schema]
        if absent:
            cause = f"the table has no column '{absent[0]}'. {suggest(absent[0], table.schema)}"
        return Measurement.errored(config.type, f"{config.type} could not be run: {cause}", **about)
    rule = _rule_name(config)
    advisory = getattr(config.severity, "value", config.severity) != "critical"
    count, listed = facts.get("unexpected_count"), facts.get("partial_unexpected_list") or ()
    # The library lists the first ones it meets, so a partial list would depend on row order.
    known = (each for each in listed if pd.notna(each) is not False)
    examples = examples_of(known) if len(listed) == count else []
    if count is not None and "element_count" in facts:
        rows = facts["element_count"] - (facts.get("missing_count") or 0)
        if not rows:
            cause = f"{rule} had no values to judge: all are null or left out by its condition"
            return Measurement.errored(config.type, cause, **about)
        allowed = round(1 - config.kwargs.get("mostly", 1), 12)
        # A custom expectation may count rows and yet decide by something else.
        if above(count / rows, allowed) != result.success:
            leeway = f"; up to {100 * allowed:g}% may" if allowed and count else ""
            return Measurement(
                config.type,
                count / rows,
                at_most(allowed, advisory),
                n=rows,
                unit="share",
                statement=rows_breaking(rule, count, rows, examples) + leeway,
                evidence={"examples": examples},
                **about,
            )
    observed = facts.get("observed_value")
    statement = f"{'meets' if result.success else 'breaks'} {rule}"
    if observed is not None:
        statement += f"; found {_shown(observed):.200}"
    elif examples:
        statement += f"; found {', '.join(examples)}"
    return Measurement(
        config.type,
        int(not result.success),
        at_most(0, advisory),
        unit="count",
        statement=statement,
        evidence={"observed": float(observed)} if isinstance(observed, Real) else {},
        **about,
    )


def _rule_name(config: Any) -> str:
    given = {name: value for name, value in config.kwargs.items() if name not in _NOT_SHOWN}
    arguments = ", ".join(f"{name}={_shown(value):.80}" for name, value in given.items())
    rule = f"{config.type}({arguments})" if arguments else config.type
    condition = (config.meta or {}).get(AS_WRITTEN)
    return f"{rule} where {condition:.120}" if condition else rule


def _shown(value: Any) -> str:
    return f"[{', '.join(map(_shown, value))}]" if isinstance(value, list) else label_of(value)


def _exception_in(info: Any) -> str | None:
    """The library files an exception either directly or under the metric that raised it."""
    for each in [info, *(info or {}).values()]:
        if hasattr(each, "get") and each.get("raised_exception"):
            return str(each.get("exception_message"))[:300]
    return None
