"""64-bit hashes of values: equal for equal values, and the same for null in every kind."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fitgate.tables.files.source import is_text, value_type
from fitgate.tables.local.columns import Floats, labels, positions

Hashes = NDArray[np.uint64]

NULL = np.uint64(0x9E3779B97F4A7C15)

_BLOCK_ROWS = 2**15  # whose working arrays stay in the processor's cache
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


def scramble(bits: Hashes) -> Hashes:
    """The SplitMix64 finaliser: a one-to-one mix of 64 bits."""
    bits = bits ^ (bits >> np.uint64(30))
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


def of_numbers(values: Floats) -> Hashes:
    hashes = scramble((values + 0.0).view(np.uint64))  # adding zero makes -0.0 the same as 0.0
    hashes[np.isnan(values)] = NULL
    return hashes


def of_labels(column: pa.ChunkedArray) -> Hashes:
    """Without sorting or counting the labels, which would dominate for a column of ids."""
    if not (is_text(column.type) or pa.types.is_integer(value_type(column.type))):
        labelled = labels(column)
        return np.append(_of_text(labelled.levels), NULL)[labelled.codes]
    return np.concatenate([np.empty(0, np.uint64), *map(_of_chunk, column.chunks)])


def _of_chunk(chunk: pa.Array) -> Hashes:
    if not pa.types.is_dictionary(chunk.type):
        return _of_text(chunk)
    if len(chunk.dictionary) > len(chunk):
        return _of_text(chunk.dictionary_decode())
    return np.append(_of_text(chunk.dictionary), NULL).take(positions(chunk.indices), mode="wrap")


def _of_text(values: pa.Array) -> Hashes:
    text, hashes = values.cast(pa.large_string()), np.empty(len(values), np.uint64)
    for start in range(0, len(text), _BLOCK_ROWS):
        hashes[start : start + _BLOCK_ROWS] = _of_block(text.slice(start, _BLOCK_ROWS))
    return hashes


def _of_block(text: pa.Array) -> Hashes:
    """Mixes in eight bytes of every string at a time. pandas would make an object of each."""
    _, offsets, content = text.buffers()
    edges = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    used = np.frombuffer(content or b"", np.uint8)[edges[0] : edges[-1]]
    padded = np.concatenate([used, np.zeros(8, np.uint8)])
    words = np.ndarray(len(used) + 1, "<u8", padded, strides=1)
    starts, left = edges[:-1] - edges[0], np.diff(edges)
    hashes = scramble(left.astype(np.uint64) + np.uint64(1))
    rows = np.arange(len(text))
    while len(rows):
        hashes[rows] = scramble(hashes[rows] ^ (words[starts] & _FIRST_BYTES[np.minimum(left, 8)]))
        more = left > 8
        rows, starts, left = rows[more], starts[more] + 8, left[more] - 8
    hashes[text.is_null().to_numpy(zero_copy_only=False)] = NULL
    return hashes
