from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field, WithJsonSchema, field_serializer, field_validator

from fitgate.analysis.rules.outcomes import as_written
from fitgate.analysis.rules.pandera_schemas import load_schema
from fitgate.check import OnTables, Output
from fitgate.inputs import Inputs
from fitgate.tables import Table


class SchemaPandera(OnTables):
    """Validates a table with a pandera schema.

    Values are judged as they are, so `coerce`, `default` and `drop_invalid_rows` repair nothing.
    A `dtype` is about values and not storage: 2.0 is an `int`, and 10.9 is not. A key that pandera
    would ignore is an error, as is an index with no name. A check with `raise_warning` only warns.
    """

    model_config = ConfigDict(validate_by_name=True)

    key = "schema.pandera"
    cause = "Rules on the data are broken in {table}{place}"
    remedy = "Correct the rows that break the rule, or the rule if the rows are right."

    rules: Annotated[Any, WithJsonSchema({"type": ["string", "object"]})] = Field(alias="schema")
    """The schema: inline, the path of its YAML file, or the `module:name` of a class or schema."""

    @field_validator("rules")
    @classmethod
    def _inline_rules_load(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            load_schema(given)
        return given

    @field_serializer("rules")
    def _as_written(self, given: Any) -> Any:
        return as_written(given)

    def column_names(self) -> set[str]:
        return super().column_names() | set(map(str, load_schema(self.rules).columns))

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        from fitgate.analysis.rules.pandera_rules import validate

        return validate(load_schema(self.rules), inputs, table)
