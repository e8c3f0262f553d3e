"""The files that a suite names as tables, found without validating it or loading any check."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fitgate.common.file_hashes import begin_hashing
from fitgate.common.options import path_of
from fitgate.common.strict_yaml import read_yaml


def table_paths(data: Any) -> list[Path]:
    """Whatever may be a table's path in what is written under `data`."""
    tables = data.values() if isinstance(data, dict) else [data]
    return [path_of(each) for table in tables for each in _paths_in(table)]


def _paths_in(table: Any) -> Iterator[str]:
    if isinstance(table, str) and table:
        yield table
    elif isinstance(table, dict | list):
        parts = [table.get("path"), table.get("join")] if isinstance(table, dict) else table
        yield from (path for part in parts for path in _paths_in(part))


def hash_tables_early(suite: Path) -> None:
    """Gives a spare core work while the libraries load. The run itself reports any error."""
    with suppress(Exception):
        if suite.is_file():
            begin_hashing(table_paths(read_yaml(suite)[0]["data"]))
