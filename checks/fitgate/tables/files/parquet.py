"""Parquet files and folders, read a column at a time."""

import hashlib
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import unquote
from weakref import ref

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fitgate.common.file_hashes import file_hash
from fitgate.errors import InputError
from fitgate.tables.files.frames import is_unnamed_index
from fitgate.tables.files.inference import TextReader
from fitgate.tables.files.options import Expected, ReadOptions, distinct, folded, respelt
from fitgate.tables.files.source import SAMPLE_ROWS, Column, Source, is_text
from fitgate.tables.files.typed import usable_type
from fitgate.verdict.phrasing import plural

MAX_PARTS = 100_000
SUFFIXES = (".parquet", ".parq", ".pq")

_MOST_OPEN = 32  # of all tables together, since a process may have as few as 256 files open
_OPEN: "SimpleQueue[ref[_Part]]" = SimpleQueue()
_BUFFER_BYTES = 2**16
_TEXT = pa.dictionary(pa.int32(), pa.string())
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as Parquet: it is cut short, damaged or in another format "
            f"({str(error).strip()}). Write or copy it again."
        ) from error


class _Part:
    def __init__(self, path: Path, ids: Set[str]) -> None:
        """`ids` are `folded`."""
        self.path, self._metadata = path, None
        self._texts: list[str] = []
        self._idle: SimpleQueue[pq.ParquetFile] = SimpleQueue()
        with _reading(path):
            self._file = pa.OSFile(str(path))
            self._displace_the_oldest()
            with self._open() as file:
                self._metadata, schema = file.metadata, file.schema_arrow
            self._ranges = _named_ranges(schema, file.metadata.num_rows)
        self.rows: int = file.metadata.num_rows
        self.types = {
            name: _text_type(name, ids) if is_text(usable_type(stored)) else stored
            for name, stored in zip(distinct(schema.names), schema.types, strict=True)
            if not is_unnamed_index(name)
        } | dict.fromkeys(self._ranges, pa.int64())
        texts = {name for name, stored in self.types.items() if stored == _TEXT}
        self._texts = sorted(texts - _delta_encoded(file.metadata, texts))

    def _displace_the_oldest(self) -> None:
        _OPEN.put(ref(self))
        if _OPEN.qsize() > _MOST_OPEN and (oldest := _OPEN.get()()):
            oldest._file, oldest._idle = None, SimpleQueue()

    def _open(self) -> pq.ParquetFile:
        return pq.ParquetFile(
            self._file or self.path,
            metadata=self._metadata,
            read_dictionary=self._texts,
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,  # or the first rows would cost the reading of all
            coerce_int96_timestamp_unit="us",  # nanoseconds wrap round after the year 2262
            page_checksum_verification=True,
        )

    @contextmanager
    def _reader(self) -> Iterator[pq.ParquetFile]:
        """Making one takes a look at every column, so they are reused, by one thread at a time."""
        with _reading(self.path):
            try:
                file = self._idle.get_nowait()
            except Empty:
                file = self._open()
            with file:  # which closes only what the reader opened itself
                yield file
            if self._file is not None:
                self._idle.put(file)

    def read(self, name: str) -> pa.ChunkedArray:
        if name in self._ranges:
            return pa.chunked_array([self._ranges[name]], pa.int64())
        with self._reader() as file:
            values = file.read([name], use_threads=False).column(name)
            if len(values) != self.rows:
                raise ValueError(f"'{name}' has {len(values):,} of {self.rows:,} rows")
            if not is_text(wanted := self.types[name]):
                return values
            _validate_text(values)
            if wanted != _TEXT:
                return values.cast(wanted)
            return values if name in self._texts else values.cast(pa.string()).dictionary_encode()

    def head(self, name: str) -> pa.ChunkedArray:
        with self._reader() as file:
            batches = file.iter_batches(SAMPLE_ROWS, columns=[name], use_threads=False)
            return pa.chunked_array([next(batches)[name]])


def _validate_text(values: pa.ChunkedArray) -> None:
    for chunk in values.chunks:
        if pa.types.is_dictionary(chunk.type):
            # Arrow's own look at the indices takes as long as reading them.
            low, high = (end.as_py() or 0 for end in pc.min_max(chunk.indices).values())
            chunk = chunk.dictionary if 0 <= low <= high < len(chunk.dictionary) else chunk
        chunk.validate(full=True)


def _text_type(name: str, ids: Set[str]) -> pa.DataType:
    return pa.large_string() if folded(name) in ids else _TEXT


def _delta_encoded(metadata: pq.FileMetaData, names: set[str]) -> set[str]:
    """Arrow cannot read such text straight into a dictionary."""
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    places = {at: leaf.path for at, leaf in enumerate(leaves) if leaf.path in names}
    return {
        name
        for group in map(metadata.row_group, range(metadata.num_row_groups))
        for at, name in places.items()
        if any(each.startswith("DELTA") for each in group.column(at).encodings)
    }


def _named_ranges(schema: pa.Schema, rows: int) -> dict[str, range]:
    """pandas stores an index such as id = 1, 2, 3 as its bounds alone."""
    indexes: list[Any] = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = {
        str(each["name"]): range(each["start"], each["stop"], each["step"])
        for each in indexes
        if isinstance(each, dict) and each.get("name") not in (None, *schema.names)
    }
    return {name: each for name, each in ranges.items() if len(each) == rows}


def refuse_stale_files(folder: Path) -> None:
    """Judged by the files' names alone."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{folder} is a Delta or Iceberg table, whose files include rows since deleted. "
            "Export its current version as plain Parquet."
        )
    if any(each.is_file() for each in folder.glob("_temporary/**/*")):
        raise InputError(f"{folder} holds an unfinished write, in _temporary. Write it again.")


def _part_paths(folder: Path) -> list[Path]:
    refuse_stale_files(folder)
    paths = []
    for path in _files(folder):
        paths.append(path)
        if len(paths) > MAX_PARTS:
            raise InputError(
                f"{folder} has over {MAX_PARTS:,} files, the limit. Write fewer parts."
            )
    if not paths:
        raise InputError(f"the folder {folder} holds no Parquet files. Give the path of a file.")
    return sorted(paths)


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        if path.is_dir():
            if not folder.resolve().is_relative_to(path.resolve()):
                yield from _files(path)
        elif path.suffix.lower() in SUFFIXES or has_parquet_mark(path):
            yield path


def _partition_keys(folder: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in folder.parts if "=" in name)
    return {unquote(k): None if v == _NULL_PARTITION else unquote(v) for k, v in pairs}


def has_parquet_mark(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _common_type(name: str, parts: Sequence[_Part]) -> pa.DataType:
    holders = [part for part in parts if name in part.types]
    if len({part.types[name] for part in holders}) > 1:
        # A part with no values says nothing of the type, whatever its writer made up.
        holders = [part for part in holders if part.read(name).null_count < part.rows] or holders[
            :1
        ]
    examples = {part.types[name]: part.path.name for part in reversed(holders)}
    if len(examples) == 1:
        return next(iter(examples))
    types = [pa.timestamp(t.unit, "UTC") if getattr(t, "tz", None) else t for t in examples]
    try:
        schemas = [pa.schema([(name, each)]) for each in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        found = [f"{'text' if is_text(t) else t} in {file}" for t, file in examples.items()]
        raise InputError(
            f"'{name}' is stored as {' and as '.join(sorted(found))}. "
            "Write every part with the same types."
        ) from None


class Parquet(Source):
    format = "parquet"

    def __init__(self, path: Path, options: ReadOptions, expected: Expected) -> None:
        self._path = path
        paths = _part_paths(path) if path.is_dir() else [path]
        ids = set(map(folded, expected.ids))
        self._parts = [_Part(each, ids) for each in paths]
        self.rows = sum(part.rows for part in self._parts)
        stored = dict.fromkeys(name for part in self._parts for name in part.types)
        self._keys = self._partitions(set(stored), options, expected) if path.is_dir() else {}
        self._types = {name: _common_type(name, self._parts) for name in stored}
        self._types |= {name: each.values.type for name, each in self._keys.items()}
        self.schema = pa.schema(self._types)
        self.unreadable = {name: c.unreadable for name, c in self._keys.items() if c.unreadable}
        self.notes = tuple(
            f"'{name}' is absent from {plural(lacking, 'file')}, whose rows are null in it."
            for name in stored
            if (lacking := sum(name not in part.types for part in self._parts if part.rows))
        )

    def _partitions(
        self, stored: set[str], options: ReadOptions, expected: Expected
    ) -> dict[str, Column]:
        """The columns in folder names such as `town=007`, with one value for each part."""
        folders = [part.path.parent.relative_to(self._path) for part in self._parts]
        keys = [_partition_keys(folder) for folder in folders]
        headers = list(dict.fromkeys(name for each in keys for name in each if name not in stored))
        unmet = replace(expected, names=expected.names - stored)
        cells = {
            name: pa.chunked_array([[each.get(key) for each in keys]], pa.string())
            for key, name in zip(headers, respelt(headers, unmet), strict=True)
        }
        exact = options.model_copy(update={"trim": False})
        return TextReader(exact, expected, lambda at: f"the folder {folders[at]}").read(cells)

    def column(self, name: str) -> pa.ChunkedArray:
        pieces = (self._piece(at, name) for at in range(len(self._parts)))
        return pa.chunked_array([chunk for each in pieces for chunk in each], self._types[name])

    def head(self, name: str) -> pa.ChunkedArray:
        holders = (
            each for each in self._parts if each.rows and each.types.get(name) == pa.float64()
        )
        return part.head(name) if (part := next(holders, None)) else super().head(name)

    def _piece(self, at: int, name: str) -> list[pa.Array]:
        part, wanted = self._parts[at], self._types[name]
        if name in self._keys:
            return self._keys[name].values.take(pa.repeat(pa.scalar(at), part.rows)).chunks
        values = part.read(name) if name in part.types else None
        if values is None or values.null_count == part.rows:
            return [pa.nulls(part.rows, wanted)]
        if values.type != wanted:
            with _reading(part.path):
                values = values.cast(wanted, safe=not pa.types.is_floating(wanted))
        return values.chunks

    def sha256(self) -> str:
        if not self._path.is_dir():
            return file_hash(self._path)
        listing = "".join(
            f"{file_hash(part.path)}  {part.path.relative_to(self._path).as_posix()}\n"
            for part in self._parts
        )
        return hashlib.sha256(listing.encode(errors="replace")).hexdigest()
