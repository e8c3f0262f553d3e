"""What every file format, and every in-memory frame, is opened into."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from fitgate.common.kinds import Kind
from fitgate.verdict.records import Unmatched

SAMPLE_ROWS = 1000

_WRITTEN_BY_PROGRAMS = {"NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}

LocaleHint = Literal[".", ",", "day first", "month first"]
Markers = Mapping[str, Mapping[str, int]]


def typed_by_hand(markers: Markers) -> Markers:
    """Without the words in which R, pandas and databases write an ordinary null."""
    kept = {
        column: {word: rows for word, rows in words.items() if word not in _WRITTEN_BY_PROGRAMS}
        for column, words in markers.items()
    }
    return {column: words for column, words in kept.items() if words}


@dataclass(frozen=True)
class Unreadable:
    """A column of numbers or dates that holds text which cannot be read without guessing."""

    kind: Kind
    message: str
    """The cause, with line and value, and the option that settles it."""
    words: Mapping[str, int]
    """The offending spellings, capped, each with its count."""


@dataclass(frozen=True)
class Column:
    """A column as read, with what reading it showed."""

    values: pa.ChunkedArray
    markers: Mapping[str, int] = field(default_factory=dict)
    unreadable: Unreadable | None = None
    note: str | None = None
    habit: LocaleHint | None = None
    """The convention that these values prove."""
    undecided: bool = False
    """Unreadable only for want of a convention, which another column may prove."""
    offset: str | None = None
    """For times that were read into UTC, the offset that they were written with."""


class Stored(ABC):
    """An opened table on any engine, whose stored types are known."""

    format: str
    schema: pa.Schema
    typed: bool = True
    """False where the kinds had to be inferred from text, as in CSV."""
    markers: Markers = {}
    """Per column, words such as "N/A" that were read as null among numbers or dates."""
    unreadable: Mapping[str, Unreadable] = {}
    """These columns are served as text."""
    written_zones: Mapping[str, str] = {}
    """Per column of times that are served in UTC, the zone that they were written in."""
    notes: Sequence[str] = ()
    """Choices made in reading that an auditor should see, such as a skipped title."""
    unmatched: Sequence[Unmatched] = ()

    @property
    def zones(self) -> dict[str, str]:
        stored = {each.name: getattr(each.type, "tz", None) for each in self.schema}
        return {name: zone for name, zone in stored.items() if zone} | dict(self.written_zones)

    def record(self, columns: Mapping[str, Column]) -> None:
        """Keeps what reading these columns showed."""
        for name, column in columns.items():
            if column.markers:
                self.markers = {**self.markers, name: column.markers}
            if column.unreadable:
                self.unreadable = {**self.unreadable, name: column.unreadable}
            if column.offset:
                self.written_zones = {**self.written_zones, name: column.offset}
            if column.note:
                self.notes = [*self.notes, column.note]

    @abstractmethod
    def heads(self, names: Sequence[str]) -> Sequence[pa.ChunkedArray]:
        """The first values of some columns of floats."""

    @abstractmethod
    def sha256(self) -> str | None:
        """A hash of the file or files, or of an in-memory frame's contents."""


class Source(Stored):
    """Columns on this machine, one at a time. `column` is called from several threads."""

    rows: int

    @abstractmethod
    def column(self, name: str) -> pa.ChunkedArray:
        """One column. Text may come dictionary-encoded."""

    def head(self, name: str) -> pa.ChunkedArray:
        return self.column(name).slice(0, SAMPLE_ROWS)

    def heads(self, names: Sequence[str]) -> Sequence[pa.ChunkedArray]:
        return [self.head(name) for name in names]


class Loaded(Source):
    """Columns held in memory."""

    def __init__(
        self,
        format: str,
        columns: Mapping[str, Column],
        rows: int,
        digest: Callable[[], str | None] = lambda: None,
        notes: Sequence[str] = (),
    ) -> None:
        self.format, self.rows, self.notes = format, rows, notes
        self._columns, self._digest = columns, digest
        self.schema = pa.schema([(name, each.values.type) for name, each in columns.items()])
        self.record(columns)

    def column(self, name: str) -> pa.ChunkedArray:
        return self._columns[name].values

    def sha256(self) -> str | None:
        return self._digest()


def value_type(stored: pa.DataType) -> pa.DataType:
    return stored.value_type if pa.types.is_dictionary(stored) else stored


def is_text(stored: pa.DataType) -> bool:
    return value_type(stored) in (pa.string(), pa.large_string(), pa.string_view())


def is_number(stored: pa.DataType) -> bool:
    return bool(pa.types.is_integer(stored) or pa.types.is_floating(stored))
