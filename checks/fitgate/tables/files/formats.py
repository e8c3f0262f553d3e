"""Choosing the reader for a path or a frame."""

from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from fitgate.common.file_hashes import file_hash
from fitgate.errors import InputError, suggest
from fitgate.tables.files.decoding import UNPACKERS
from fitgate.tables.files.delimited import open_delimited
from fitgate.tables.files.frames import arrow_columns, open_frame
from fitgate.tables.files.json_lines import open_json_lines
from fitgate.tables.files.options import Expected, Format, ReadOptions
from fitgate.tables.files.parquet import SUFFIXES, Parquet, has_parquet_mark
from fitgate.tables.files.source import Loaded, Source
from fitgate.tables.files.typed import Typed
from fitgate.tables.files.workbook import open_workbook

_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "csv": (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "feather": (".feather", ".arrow", ".ipc", ".ftr"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "parquet": SUFFIXES,
}
_FORMATS = {suffix: format for format, suffixes in _SUFFIXES.items() for suffix in suffixes}
_UNTYPED = {"csv": open_delimited, "excel": open_workbook, "jsonl": open_json_lines}
_ONLY_FOR = {
    "separator": ("csv",),
    "encoding": ("csv", "jsonl"),
    "column_names": ("csv", "excel"),
    "header_row": ("csv", "excel"),
    "first_row": ("csv", "excel"),
    "footer_rows": ("csv", "excel"),
    "keep_totals": ("csv", "excel"),
    "sheet": ("excel",),
}


def is_typed(origin: Any, options: ReadOptions | None = None) -> bool:
    """Whether a path or frame stores its columns' types. Such tables are opened first."""
    if not isinstance(origin, Path):
        return True
    try:
        return _format_of(origin, options or ReadOptions()) not in _UNTYPED
    except (InputError, OSError, ValueError):
        return False  # opening it reports why


def open_source(origin: Any, options: ReadOptions, expected: Expected) -> Source:
    """Open a `Path` or an in-memory frame, or raise `InputError` with cause and remedy."""
    try:
        if isinstance(origin, Path):
            return _open_path(origin, options, expected)
        refuse_foreign_options(options, "frame")
        return Typed(open_frame(origin, options, expected), options, expected)
    except (OSError, pa.ArrowException, UnicodeError, MemoryError) as error:
        subject = origin if isinstance(origin, Path) else "the frame"
        cause = getattr(error, "strerror", None) or str(error) or "out of memory"
        raise InputError(
            f"{subject} cannot be read: {cause}. Check that it is whole and may be read."
        ) from error


def _open_path(path: Path, options: ReadOptions, expected: Expected) -> Source:
    _require_contents(path)
    format = _format_of(path, options)
    refuse_foreign_options(options, format)
    if format in _UNTYPED:
        return _UNTYPED[format](path, options, expected)
    stored = Parquet(path, options, expected) if format == "parquet" else _open_feather(path)
    return Typed(stored, options, expected)


def _require_contents(path: Path) -> None:
    if not path.exists():
        beside = [each.name for each in path.parent.glob("*") if each.suffix.lower() in _FORMATS]
        near = suggest(path.name, beside)
        raise InputError(
            f"{path} does not exist. Paths are relative to the suite file. {near}".strip()
        )
    if path.is_dir():
        return
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the table to a file first.")
    with path.open("rb") as file:
        start = file.read(40)
    if not start:
        raise InputError(f"{path} is empty. Check the step that wrote it.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")


def _format_of(path: Path, options: ReadOptions) -> Format:
    if path.is_dir():
        return "parquet"
    if options.format:
        return options.format
    if has_parquet_mark(path) and path.suffix.lower() not in _SUFFIXES["csv"]:
        return "parquet"
    if path.suffix.lower() in UNPACKERS:
        inner = Path(path.stem).suffix.lower()
        if _FORMATS.get(inner or ".csv") not in ("csv", "jsonl"):
            raise InputError(f"{path} is packed, and only CSV and JSON Lines can be. Unpack it.")
        return _FORMATS[inner or ".csv"]
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"the name of {path} shows no format that can be read. Save it as Parquet or CSV, "
            f"or give the table a `format`: {', '.join(_SUFFIXES)}."
        )
    return _FORMATS[path.suffix.lower()]


def refuse_foreign_options(options: ReadOptions, format: str) -> None:
    for option, formats in _ONLY_FOR.items():
        if getattr(options, option) is not None and format not in formats:
            raise InputError(
                f"`{option}` is for {' and '.join(formats)} files, not this {format}. Remove it."
            )


def _open_feather(path: Path) -> Source:
    try:
        with pa.OSFile(str(path)) as file:
            table = pa.ipc.open_file(file).read_all()
        table.validate(full=True)  # a bad offset would otherwise crash the process later
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} cannot be read as Feather version 2: it is cut short, damaged or in another "
            f"format ({error}). Write or copy it again."
        ) from error
    digest = partial(file_hash, path)
    return Loaded("feather", arrow_columns(table), table.num_rows, digest)
