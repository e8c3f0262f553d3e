"""Stored Arrow columns, turned into the floats and labels that tables work with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitgate.common.kinds import NO_SEGMENT, Kind, date_label, label_of
from fitgate.tables.files.source import is_text, value_type
from fitgate.tables.summaries import Period

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]

_MOST_DICTIONARIES = 64
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True)
class Labels:
    """Each row as a position in the sorted, distinct `levels`; -1 is null."""

    codes: NDArray[np.int32]
    levels: pa.Array

    def names(self) -> NDArray[np.object_]:
        return np.array(self.levels.to_pylist(), dtype=object)


def stored_kind(stored: pa.DataType) -> Kind | None:
    """None for a column with no type at all, which is whatever the other tables say."""
    stored, types = value_type(stored), pa.types
    if types.is_null(stored):
        return None
    if is_text(stored) or types.is_time(stored):
        return "category"
    if types.is_date(stored) or types.is_timestamp(stored):
        return "date"
    numeric = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
    return "number" if any(test(stored) for test in (*numeric, types.is_duration)) else "other"


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def floats(column: pa.ChunkedArray) -> Floats:
    """Numbers, or dates as seconds, with NaN for null. It may be a view that cannot be written."""
    is_whole = column.num_chunks == 1 and len(column) and not column.null_count
    if is_whole and column.type == pa.float64():
        return read_only(_buffer_of(column.chunk(0), np.float64))
    column, per_second = decoded(column), 1.0
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        column, per_second = column.cast(pa.int64()), _TICKS_PER_SECOND[column.type.unit]
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())  # a direct cast can miss the nearest float
    values = np.empty(len(column))
    for chunk, part in _beside(column.cast(pa.float64(), safe=False), values):
        part[:] = _buffer_of(chunk, np.float64)
        _fill_nulls(part, chunk, np.nan)
    return values if per_second == 1 else values / per_second


def read_only(values: Floats) -> Floats:
    values.flags.writeable = False
    return values


def writable(values: Floats) -> Floats:
    return values if values.flags.writeable else values.copy()


def _beside(
    column: pa.ChunkedArray, whole: NDArray[Any]
) -> Iterator[tuple[pa.Array, NDArray[Any]]]:
    """Each chunk that has rows, with its part of an array for the whole column."""
    start = 0
    for chunk in filter(len, column.chunks):
        yield chunk, whole[start : start + len(chunk)]
        start += len(chunk)


def _buffer_of(chunk: pa.Array, dtype: type) -> NDArray[Any]:
    """A view in which nulls hold anything. `to_numpy` would copy it, and import pandas."""
    return np.frombuffer(chunk.buffers()[1], dtype, chunk.offset + len(chunk))[chunk.offset :]


def _fill_nulls(values: NDArray[Any], chunk: pa.Array, fill: float) -> None:
    if chunk.null_count:
        valid = np.frombuffer(chunk.buffers()[0], np.uint8)
        null = np.unpackbits(~valid, count=chunk.offset + len(chunk), bitorder="little")
        values[np.flatnonzero(null[chunk.offset :].view(bool))] = fill


def positions(indices: pa.Array) -> NDArray[np.intp]:
    """With -1 for null."""
    if not len(indices):
        return np.empty(0, np.intp)
    found = _buffer_of(indices.cast(pa.int32()), np.int32).astype(np.intp)
    _fill_nulls(found, indices, -1)
    return found


def labels(column: pa.ChunkedArray) -> Labels:
    if pa.types.is_null(value_type(column.type)) or not len(column):
        return Labels(np.full(len(column), -1, np.int32), pa.array([], pa.large_string()))
    if pa.types.is_floating(value_type(column.type)):
        column = pa.chunked_array([pa.array(floats(column), from_pandas=True)])
    if not pa.types.is_dictionary(column.type) or _has_more_levels_than_rows(column):
        column = pa.chunked_array([pc.dictionary_encode(decoded(column)).combine_chunks()])
    elif column.num_chunks > _MOST_DICTIONARIES:
        column = pa.chunked_array([column.combine_chunks()])
    spelt = _spell(pa.concat_arrays([chunk.dictionary for chunk in filter(len, column.chunks)]))
    levels = pc.unique(spelt).drop_null().sort()
    places, codes = positions(pc.index_in(spelt, levels)), np.empty(len(column), np.int32)
    for chunk, part in _beside(column, codes):
        own, places = np.split(places, [len(chunk.dictionary)])
        np.append(own, -1).astype(np.int32).take(positions(chunk.indices), out=part, mode="wrap")
    return Labels(codes, levels)


def _has_more_levels_than_rows(column: pa.ChunkedArray) -> bool:
    """As a few rows of a column of ids have."""
    return sum(len(chunk.dictionary) for chunk in column.chunks) > 2 * len(column)


def _spell(values: pa.Array) -> pa.Array:
    if is_text(values.type) or pa.types.is_integer(values.type):
        return values.cast(pa.large_string())
    if stored_kind(values.type) == "date":
        spelt = [
            None if np.isnan(at) else date_label(at) for at in floats(pa.chunked_array([values]))
        ]
    else:
        spelt = [None if each is None else label_of(each) for each in values.to_pylist()]
    return pa.array(spelt, pa.large_string())


def periods(seconds: Floats, period: Period) -> Labels:
    known = np.isfinite(seconds)
    months = np.floor(seconds[known]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    span = {"year": 12, "quarter": 3, "month": 1}[period]
    starts, places = np.unique(months // span * span, return_inverse=True)
    codes = np.full(len(seconds), -1, np.int32)
    codes[known] = places
    pattern = {"year": "{0:04}", "quarter": "{0:04}-Q{1}", "month": "{0:04}-{2:02}"}[period]
    names = [pattern.format(1970 + at // 12, at % 12 // 3 + 1, at % 12 + 1) for at in starts]
    return Labels(codes, pa.array(names, pa.large_string()))


def as_groups(column: Labels) -> tuple[NDArray[np.int32], list[str]]:
    """Codes and names of the groups that have rows, with nulls as a last group."""
    names = column.levels.to_pylist()
    if NO_SEGMENT not in names:
        names.append(NO_SEGMENT)
    codes = np.where(column.codes < 0, names.index(NO_SEGMENT), column.codes)
    used = np.bincount(codes, minlength=len(names)) > 0
    renumbered = (np.cumsum(used) - 1).astype(np.int32)
    return renumbered[codes], [name for name, kept in zip(names, used, strict=True) if kept]


def to_pandas(column: pa.ChunkedArray) -> "pd.Series[Any]":
    """A stored column in plain numpy-backed types, with NaN for null, as estimators expect."""
    column = decoded(column)
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        column = pa.chunked_array([floats(column)])
    if pa.types.is_boolean(column.type) and column.null_count:
        column = column.cast(pa.float64())
    series = column.to_pandas(date_as_object=False)
    return series.where(series.notna(), np.nan) if series.dtype == object else series


def as_text(stored: pa.ChunkedArray) -> pa.Array:
    if is_text(stored.type):
        return decoded(stored).cast(pa.large_string()).combine_chunks()
    values = labels(stored)
    return values.levels.take(pa.array(values.codes, mask=values.codes < 0))


def only_nulls(stored: pa.ChunkedArray) -> pa.ChunkedArray:
    """Lists and structures, with nothing kept but which of them are null."""
    return pc.if_else(stored.is_null(), None, pa.scalar(b""))
