from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import WithJsonSchema, field_serializer

from fitgate.analysis.rules.gx_suites import columns_of, load_suite
from fitgate.analysis.rules.outcomes import as_written
from fitgate.check import OnTables, Output
from fitgate.common.options import Location, path_of
from fitgate.inputs import Inputs
from fitgate.tables import Table


class SchemaExpectations(OnTables):
    """Validates a table with a Great Expectations suite. It needs the `gx` extra.

    Each expectation is a finding. Its `mostly` is honoured, and a `severity` of `warning` or
    `info` only warns. An unknown expectation, an empty suite, a missing column and a column with
    no values are errors. So is a row condition in pandas syntax, which could run code.
    """

    key = "schema.expectations"
    cause = "Rules on the data are broken in {table}{place}"
    remedy = (
        "Correct the rows that break the expectation, or the expectation if the rows are right."
    )

    suite: Annotated[Any, WithJsonSchema({"type": ["string", "array", "object"]})]
    """The path of the suite's JSON file, or a list such as
    `[expect_column_values_to_not_be_null: {column: price}]`."""
    data_docs: Location | None = None
    """A folder to write Data Docs under, one site per table. They show failing values as they are,
    and load scripts from the web when opened."""

    @field_serializer("suite")
    def _as_written(self, given: Any) -> Any:
        return as_written(given)

    def column_names(self) -> set[str]:
        return super().column_names().union(*map(columns_of, load_suite(self.suite).expectations))

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        from fitgate.analysis.rules.gx_rules import validate

        site = path_of(self.data_docs) / table.name.replace("/", "_") if self.data_docs else None
        return validate(load_suite(self.suite), inputs, table, site)
