"""Whole rows in pieces, from a source that gives whole columns."""

import math
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from fitgate.common.parallel import thread_map

BATCH_CELLS = 3_000_000
HELD_CELLS = 60_000_000
"""A larger table is read several times, and another stretch of its rows is kept each time."""
_MOST_READINGS = 8

Read = Callable[[str], pa.ChunkedArray]


def pieces(read: Read, columns: Sequence[str], rows: int) -> Iterator[pa.Table]:
    """At least one, even if there are no rows."""
    step = max(1, BATCH_CELLS // max(1, len(columns)))
    starts = range(0, max(1, rows), step)
    readings = min(max(1, math.ceil(rows * len(columns) / HELD_CELLS)), _MOST_READINGS)
    stretch = step * math.ceil(len(starts) / readings)
    held = None
    for start in starts:
        if held is None or not start % stretch:
            held = None  # freed before the next is read
            held = _stretch(read, columns, start, stretch)
        yield held.slice(start % stretch, step)


def _stretch(read: Read, columns: Sequence[str], start: int, rows: int) -> pa.Table:
    def kept(name: str) -> pa.ChunkedArray:
        whole = read(name)
        if len(whole) <= rows:
            return whole
        # A slice would keep the whole column in memory.
        copies = [pa.concat_arrays([chunk]) for chunk in whole.slice(start, rows).chunks]
        return pa.chunked_array(copies, whole.type)

    return pa.table(dict(zip(columns, thread_map(kept, columns), strict=True)))
