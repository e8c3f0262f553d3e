"""Choosing the reader for a path or a frame."""

import hashlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from fitgate.errors import InputError
from fitgate.files.read_options import ReadOptions
from fitgate.files.source import Expected, Source


class _Loaded(Source):
    def __init__(self, table: pa.Table, format: str) -> None:
        self._table, self.format = table, format
        self.schema, self.rows, self.typed = table.schema, table.num_rows, format != "csv"

    def column(self, name: str) -> pa.ChunkedArray:
        return self._table[name]

    def sha256(self) -> str:
        return hashlib.sha256(self._table.to_pandas().to_csv().encode()).hexdigest()


def is_typed(origin: Any) -> bool:
    """Whether a path or frame stores its columns' types. Such tables are opened first."""
    return not (isinstance(origin, Path) and origin.suffix == ".csv")


def open_source(origin: Any, options: ReadOptions, expected: Expected) -> Source:
    """Open a `Path` or an in-memory frame, or raise `InputError` with cause and remedy."""
    if not isinstance(origin, Path):
        return _Loaded(pa.Table.from_pandas(origin, preserve_index=False), "frame")
    if not origin.exists():
        raise InputError(f"{origin} does not exist. Paths are relative to the suite file.")
    if is_typed(origin):
        from pyarrow import parquet

        return _Loaded(parquet.read_table(origin), "parquet")
    from pyarrow import csv

    kinds = {**expected.likely, **expected.declared}
    text = {name: pa.string() for name, kind in kinds.items() if kind in ("category", "text")}
    convert = csv.ConvertOptions(column_types=text, strings_can_be_null=True)
    return _Loaded(csv.read_csv(origin, convert_options=convert), "csv")
