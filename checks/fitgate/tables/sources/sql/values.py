"""A driver's Python values, turned into the Arrow column that a Parquet file would hold."""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeAlias
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from fitgate.common.kinds import LABELS
from fitgate.tables.files import dates
from fitgate.tables.files.inference import TextReader, column_of
from fitgate.tables.files.source import Column

Cells: TypeAlias = pa.Array | Sequence[Any]
"""Some rows of one column, parsed already or as a driver's Python values."""

PADDED_TEXT = pa.large_string()
"""Marks `char(n)`, whose trailing spaces mean nothing."""

_ISO_DATE = r"^(\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?)?$"
_MISMATCH = (pa.ArrowException, OverflowError, TypeError, ValueError)


def in_utc(values: pa.ChunkedArray) -> Column:
    """A database labels instants with the session's zone, which varies from machine to machine."""
    if getattr(values.type, "tz", None):
        values = values.cast(pa.timestamp(values.type.unit, "UTC"))
    return Column(values)


class ColumnBuilder:
    """Each batch becomes Arrow as it arrives. The column's type is settled when all have come."""

    def __init__(self, name: str, hint: pa.DataType | None, reader: TextReader) -> None:
        self._name, self._hint, self._reader = name, hint, reader
        self._chunks: list[pa.ChunkedArray] = []
        self._is_mixed = False

    def add(self, cells: Cells) -> None:
        try:
            chunk = pa.chunked_array([cells if isinstance(cells, pa.Array) else _array(cells)])
        except _MISMATCH:
            chunk, self._is_mixed = column_of(cells, self._name, self._reader), True
        self._chunks.append(chunk)

    def finish(self, dates_as_text: bool) -> Column:
        if (values := self._in_one_type()) is None:
            # SQLite lets a column of numbers hold '' or 'N/A', so it is read as a CSV file's is.
            cells = [cell for chunk in self._chunks for cell in chunk.to_pylist()]
            return self._read_text(column_of(cells, self._name, self._reader))
        self._chunks.clear()
        if self._is_mixed or (dates_as_text and self._holds_dates(values)):
            return self._read_text(values)
        return Column(self._as_hinted(values))

    def _in_one_type(self) -> pa.ChunkedArray | None:
        schemas = [pa.schema({"": each.type}) for each in self._chunks]
        if not schemas:
            return pa.chunked_array([], pa.null())
        with suppress(pa.ArrowException):
            shared = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            arrays = [array for each in self._chunks for array in each.cast(shared).chunks]
            return pa.table({"": pa.chunked_array(arrays)}).combine_chunks().column(0)
        return None

    def _read_text(self, values: pa.ChunkedArray) -> Column:
        return self._reader.read({self._name: values})[self._name]

    def _holds_dates(self, values: pa.ChunkedArray) -> bool:
        if values.type != pa.string() or self._reader.kind(self._name) in LABELS:
            return False
        if self._hint == pa.date32():
            return True
        return all(
            pc.all(pc.match_substring_regex(part, _ISO_DATE), min_count=0).as_py()
            for part in (values.slice(0, 100), values)
        ) and bool(pc.max(values).as_py())

    def _as_hinted(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        if self._hint is None:
            return values
        if pa.types.is_null(values.type) or self._hint == pa.float32():
            return values.cast(self._hint)
        if self._hint == PADDED_TEXT:
            return pc.utf8_rtrim(values, " ")
        if self._hint == pa.bool_() and pa.types.is_integer(values.type):
            is_flag = set(pc.unique(values).to_pylist()) <= {0, 1, None}
            return values.cast(pa.bool_()) if is_flag else values
        return values


def _array(cells: Sequence[Any]) -> pa.Array:
    first = next((each for each in cells if each is not None), None)
    if isinstance(first, UUID):
        cells = [None if each is None else str(each) for each in cells]
    elif isinstance(first, Decimal):
        return exact_numbers(pa.array([None if each is None else str(each) for each in cells]))
    elif isinstance(first, dt.datetime) and first.tzinfo:
        return pa.array(map(dates.in_utc, cells), pa.timestamp("us", "UTC"))
    return pa.array(cells)


def exact_numbers(text: pa.Array) -> pa.Array:
    """Whole numbers stay exact, since ids are often `numeric`. The rest are judged as floats."""
    for whole in (pa.int64(), pa.decimal128(38)):
        with suppress(pa.ArrowInvalid):
            return text.cast(whole)
    return text.cast(pa.float64())
