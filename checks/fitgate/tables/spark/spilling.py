"""Drawn rows in a temporary file, since a run keeps a draw of every table that it samples."""

import tempfile
import threading
import weakref

import pyarrow as pa

from fitgate.tables.files import Source


class Spilled:
    """The file has no name, and goes when the last sample that reads it does."""

    def __init__(self, rows: pa.Table) -> None:
        self.schema, self.rows = rows.schema, rows.num_rows
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts: dict[str, int] = {}
        for name in rows.column_names:
            self._starts[name], column = self._file.tell(), rows.select([name])
            with pa.ipc.new_stream(self._file, column.schema) as writer:
                writer.write_table(column)

    def column(self, name: str) -> pa.ChunkedArray:
        with self._lock:
            self._file.seek(self._starts[name])
            return pa.ipc.open_stream(self._file).read_all().column(0)


class FirstRows(Source):
    def __init__(self, drawn: Spilled, rows: int) -> None:
        self.format, self.schema, self.rows = "spark", drawn.schema, min(rows, drawn.rows)
        self._drawn = drawn

    def column(self, name: str) -> pa.ChunkedArray:
        return self._drawn.column(name).slice(0, self.rows)

    def sha256(self) -> None:
        return None
