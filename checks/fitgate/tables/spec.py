"""A table as a suite describes it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator

from fitgate.files import ReadOptions
from fitgate.options import Location
from fitgate.tables.conditions import Where


class TableSpec(ReadOptions):
    path: Annotated[Any, PlainValidator(lambda given: given, json_schema_input_type=str)]
    """A file or a folder of Parquet files, relative to the suite file. In Python, also a frame."""
    where: Where = {}
    """The rows to keep, by column."""


TableEntry = Annotated[
    TableSpec,
    BeforeValidator(
        lambda given: given if isinstance(given, dict | TableSpec) else {"path": given},
        json_schema_input_type=Location | TableSpec,
    ),
]
