"""Columns that are read again and again, held within a fixed amount of memory."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence

import pyarrow as pa

from fitgate.common.memo import Latest

HELD_BYTES = 256 * 2**20
LONG_ROWS = 100_000
HELD_BYTES_IF_LONG = 32 * 2**20
"""Reading a short column is mostly overhead, whereas a long one comes about as fast as a copy."""

_READS_BEFORE_HOLDING = 2


class ColumnCache:
    """Checks sweep the columns in order, so evicting the oldest would never give a hit.

    Columns are held until the room is full, and only once they prove to be read often: a suite
    that makes one pass holds nothing. Beyond that, each thread keeps the column it is working on.
    """

    def __init__(
        self, read: Callable[[str], pa.ChunkedArray], rows: int, ids: Sequence[str]
    ) -> None:
        """`ids` are always held: they are slow to read, and name the rows in every example."""
        self._read, self._ids = read, ids
        self._room = HELD_BYTES if rows < LONG_ROWS else HELD_BYTES_IF_LONG
        self._held: dict[str, pa.ChunkedArray] = {}
        self._reads: Counter[str] = Counter()
        self._latest = Latest()
        self._lock = threading.Lock()

    def __call__(self, name: str) -> pa.ChunkedArray:
        if name in self._held:
            return self._held[name]
        return self._latest.get(name, lambda: self._read_and_offer(name))

    def _read_and_offer(self, name: str) -> pa.ChunkedArray:
        column = _plain_if_distinct(self._read(name))
        with self._lock:
            self._reads[name] += 1
            often = self._reads[name] >= _READS_BEFORE_HOLDING
            if name in self._ids:
                self._held[name] = column
            elif often and name not in self._held and column.nbytes <= self._room:
                self._held[name] = column
                self._room -= column.nbytes
        return column


def _plain_if_distinct(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Picking rows from a dictionary column merges all its levels first, which for ids is slow."""
    if not pa.types.is_dictionary(column.type):
        return column
    levels = sum(len(chunk.dictionary) for chunk in column.chunks)
    return column.cast(column.type.value_type) if levels > len(column) / 2 else column
