"""Matching rows in memory, by 64-bit hashes of their values.

Among a million rows, the chance that any two different ones collide is about 3 in 100 million.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitgate.common.kinds import LABELS
from fitgate.common.parallel import thread_count, thread_map
from fitgate.tables.base import dated_examples, screening
from fitgate.tables.conditions import RowTest
from fitgate.tables.local import columns as columns_
from fitgate.tables.local import hashing
from fitgate.tables.local.columns import Floats, Labels
from fitgate.tables.local.hashing import Hashes, scramble
from fitgate.tables.summaries import EXAMPLES, Changes, Overlap, Repeats, Tolerance

if TYPE_CHECKING:
    from fitgate.tables.local.table import ArrowTable

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Keys:
    hashes: Hashes
    complete: Mask
    """Rows with no null among the key's columns."""

    def compared(self, nulls_match: bool) -> Mask:
        return np.ones(len(self.hashes), bool) if nulls_match else self.complete

    @cached_property
    def order(self) -> NDArray[np.intp]:
        return np.argsort(self.hashes)

    def positions_in(self, ascending: Hashes) -> NDArray[np.intp]:
        """-1 for rows that are absent. Looking them up in order is far kinder to the cache."""
        positions = np.full(len(self.hashes), -1)
        if len(ascending):
            sought = self.hashes[self.order]
            nearest = np.searchsorted(ascending[:-1], sought)
            found = ascending[nearest] == sought
            positions[self.order[found]] = nearest[found]
        return positions


def _is_null(values: Floats | Labels) -> Mask:
    return values.codes < 0 if isinstance(values, Labels) else np.isnan(values)


def _is_text(table: "ArrowTable", column: str) -> bool:
    """An unreadable column is matched as it is written."""
    return table.kind(column) in LABELS or column in table.unreadable


def _hashes(table: "ArrowTable", column: str) -> Hashes:
    if _is_text(table, column):
        return hashing.of_labels(table.stored(column))
    return hashing.of_numbers(np.asarray(table.values(column)))


def keys(table: "ArrowTable", columns: Sequence[str]) -> Keys:
    def partial(positions: range) -> Keys:
        total, complete = np.zeros(table.rows, np.uint64), np.ones(table.rows, bool)
        for at in positions:
            hashes = _hashes(table, columns[at])
            total += scramble(hashes + np.uint64(at + 1))
            complete &= hashes != hashing.NULL
        return Keys(total, complete)

    # A sum does not depend on how the columns were shared among threads.
    threads = min(thread_count(), max(1, len(columns)))
    parts = thread_map(partial, [range(at, len(columns), threads) for at in range(threads)])
    return Keys(
        np.add.reduce([part.hashes for part in parts]),
        np.logical_and.reduce([part.complete for part in parts]),
    )


def repeats(
    table: "ArrowTable", columns: Sequence[str], nulls_match: bool, show: Sequence[str]
) -> Repeats:
    if (few := screening(columns, nulls_match, table)) and not repeats(table, few, True, ()).extra:
        return Repeats(table.rows, 0, 0)
    own = table.keys(columns)
    compared = own.compared(nulls_match)
    distinct, counts = np.unique(own.hashes[compared], return_counts=True)
    involved = compared & (own.positions_in(distinct[counts > 1]) >= 0)
    rows = int(compared.sum())
    return Repeats(
        rows, int(involved.sum()), rows - len(distinct), _examples(table, involved, show)
    )


def found_in(
    table: "ArrowTable", other: "ArrowTable", columns: Sequence[str], nulls_match: bool
) -> Mask:
    own = table.keys(columns)
    return own.compared(nulls_match) & (own.positions_in(np.sort(other.keys(columns).hashes)) >= 0)


def overlap(
    table: "ArrowTable",
    other: "ArrowTable",
    columns: Sequence[str],
    nulls_match: bool,
    show: Sequence[str],
) -> Overlap:
    few = screening(columns, nulls_match, table, other)
    if few and not found_in(table, other, few, nulls_match).any():
        return Overlap(table.rows, 0)
    matched = found_in(table, other, columns, nulls_match)
    rows = int(table.keys(columns).compared(nulls_match).sum())
    return Overlap(rows, int(matched.sum()), _examples(table, matched, show))


def _examples(table: "ArrowTable", chosen: Mask, show: Sequence[str]) -> list[dict[str, object]]:
    """The first few distinct rows in the order of their values, so storage order cannot matter."""
    if not show or not chosen.any():
        return []
    kept = table.take(np.flatnonzero(chosen))
    shown = {
        column: columns_.as_text(kept.stored(column))
        if _is_text(table, column)
        else pa.array(kept.values(column), from_pandas=True)
        for column in show
    }
    distinct = pa.table(shown).group_by(list(shown), use_threads=False).aggregate([])
    order = [(pc.field(name), "ascending") for name in shown]
    return dated_examples(table, distinct.sort_by(order).slice(0, EXAMPLES).to_pylist())


def pairs(own: Keys, others: Keys) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows whose key occurs just once among `others`, and where it does."""
    order = others.order
    ascending = others.hashes[order]
    is_edge = np.ones(len(order) + 1, bool)
    is_edge[1:-1] = ascending[1:] != ascending[:-1]
    single = is_edge[:-1] & is_edge[1:]
    found = own.positions_in(ascending[single])
    here = np.flatnonzero(own.complete & (found >= 0))
    there = order[single][found[here]]
    # Picking rows out of order costs most in the longer table.
    turns = np.argsort(there) if len(order) > len(found) else slice(None)
    return here[turns], there[turns]


def changes(table: "ArrowTable", other: "ArrowTable", column: str, allowed: Tolerance) -> Changes:
    """Between tables whose rows are paired."""
    if table.kind(column) in LABELS or other.kind(column) in LABELS:
        ours, theirs = _hashes(table, column), _hashes(other, column)
        known = (ours != hashing.NULL) & (theirs != hashing.NULL)
        return Changes(int(known.sum()), int(np.count_nonzero(known & (ours != theirs))))
    a, b = (np.asarray(each.values(column)) for each in (table, other))
    known = ~(np.isnan(a) | np.isnan(b))
    unequal = np.flatnonzero(known & (a != b))
    a, b = a[unequal], b[unequal]
    with np.errstate(invalid="ignore"):
        gap = np.abs(a - b)
        room = np.maximum(allowed.absolute, allowed.relative * np.maximum(abs(a), abs(b)))
    return Changes(int(known.sum()), int(np.count_nonzero(np.isinf(gap) | (gap > room))))


def passes(values: Floats | Labels, test: RowTest) -> Mask:
    def among(listed: Sequence[float | str | None]) -> Mask:
        known = [each for each in listed if each is not None]
        if isinstance(values, Labels):
            hit = np.isin(values.codes, np.flatnonzero(np.isin(values.names(), known)))
        else:
            hit = np.isin(values, known)
        return hit | _is_null(values) if None in listed else hit

    passed = ~among(test.none_of)
    if test.one_of:
        passed &= among(test.one_of)
    comparisons = [
        (test.min, np.greater_equal),
        (test.max, np.less_equal),
        (test.above, np.greater),
        (test.below, np.less),
    ]
    for bound, holds in comparisons:
        if bound is not None and not isinstance(values, Labels):
            passed &= holds(values, bound)
    return passed


def shuffle(table: "ArrowTable") -> NDArray[np.intp]:
    """A seeded order of the rows that depends on their values alone."""
    salt = scramble(np.array([table.reading.seed + 1], np.uint64))
    for identity in (each for each in table.reading.identities if each in table.schema):
        drawn = scramble(table.keys([identity]).hashes + salt)
        order = np.argsort(drawn)
        if np.diff(drawn[order]).all():
            return order
    hashes = table.keys([name for name, kind in table.schema.items() if kind != "other"]).hashes
    order = np.argsort(hashes)
    ordered = hashes[order]
    # Numbering identical rows lets a sample take some of them and not all or none.
    twin_number = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return order[np.argsort(scramble(ordered + scramble(twin_number.astype(np.uint64) + salt)))]


def stacked(tables: Sequence["ArrowTable"], column: str) -> pa.ChunkedArray:
    parts = [table.stored(column) for table in tables]
    if len({part.type for part in parts}) > 1:
        parts = [_in_common_type(table, column) for table in tables]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


def _in_common_type(table: "ArrowTable", column: str) -> pa.ChunkedArray:
    stored, kind = table.stored(column), table.schema[column]
    if kind in LABELS:
        return pa.chunked_array([columns_.as_text(stored)])
    if kind == "other":
        return columns_.only_nulls(stored)
    numbers = pa.array(table.values(column), from_pandas=True)
    if kind == "date":
        numbers = pc.multiply(numbers, 1e6).cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
    return pa.chunked_array([numbers])
