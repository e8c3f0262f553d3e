"""Where a table's rows live before the suite has agreed how to read them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pyarrow as pa

from fitgate.files import Expected, Source, Unreadable, is_typed, open_source
from fitgate.options import path_of
from fitgate.tables.arrow import ArrowTable
from fitgate.tables.base import Reading, Table
from fitgate.tables.spec import TableSpec

Engine = Literal["local", "spark"]


class Stored(ABC):
    """An opened table whose stored types are known."""

    format: str
    schema: pa.Schema
    unreadable: Mapping[str, Unreadable] = {}
    notes: tuple[str, ...] = ()

    @abstractmethod
    def table(self, name: str, reading: Reading) -> Table: ...

    @abstractmethod
    def sha256(self) -> str | None: ...


class _Local(Stored):
    def __init__(self, source: Source) -> None:
        self._source = source
        self.format, self.schema = source.format, source.schema
        self.unreadable, self.notes = source.unreadable, source.notes

    def table(self, name: str, reading: Reading) -> Table:
        return ArrowTable(name, self._source, reading)

    def sha256(self) -> str:
        return self._source.sha256()


def _origin(spec: TableSpec) -> object:
    return path_of(spec.path) if isinstance(spec.path, str | Path) else spec.path


def stores_types(spec: TableSpec) -> bool:
    return is_typed(_origin(spec))


def open_stored(spec: TableSpec, expected: Expected, engine: Engine) -> Stored:
    return _Local(open_source(_origin(spec), spec, expected))
