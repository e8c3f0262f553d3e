"""The table on this machine: reads one Arrow column at a time and reduces it at once."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitgate.common.kinds import LABELS
from fitgate.common.memo import Latest, Memo
from fitgate.common.parallel import in_background, thread_map
from fitgate.errors import Unjudgeable
from fitgate.tables.base import Reading, Table, refuse_weights
from fitgate.tables.conditions import RowTest
from fitgate.tables.files import Source
from fitgate.tables.files.source import is_text
from fitgate.tables.local import batching, matching, reductions
from fitgate.tables.local import columns as columns_
from fitgate.tables.local.column_cache import ColumnCache
from fitgate.tables.local.columns import Floats, Labels
from fitgate.tables.summaries import (
    Changes,
    Counts,
    Grouping,
    Moments,
    Overlap,
    Repeats,
    Tolerance,
    are_short,
)

if TYPE_CHECKING:
    import pandas as pd

SMALLEST_READING = 20_000
MAX_LEVELS = 2_000_000


class ArrowTable(Table):
    def __init__(self, name: str, source: Source, reading: Reading) -> None:
        kinds = {each.name: columns_.stored_kind(each.type) for each in source.schema}
        self._describe(name, kinds, source, reading)
        self.stored: Callable[[str], pa.ChunkedArray] = ColumnCache(
            source.column, source.rows, reading.identities
        )
        self._within: tuple[ArrowTable, NDArray[np.intp]] | None = None
        self._rows = source.rows
        self._memo = Memo()
        self._latest_values = Latest()
        self._latest_counts = Latest()  # one for this table and all that are derived from it

    def _derive(self, rows: int, stored: Callable[[str], pa.ChunkedArray], name: str = "") -> Self:
        derived = copy.copy(self)
        derived.name, derived._rows, derived.stored = name or self.name, rows, stored
        derived._memo, derived.drawn_from, derived._within = Memo(), None, None
        derived._latest_values = Latest()
        return derived

    def take(self, rows: NDArray[np.intp], name: str = "") -> Self:
        """Some rows, by position. Only this engine's own modules use it."""
        whole, positions = (
            (self._within[0], self._within[1][rows]) if self._within else (self, rows)
        )
        chosen = pa.array(positions)
        part = self._derive(len(rows), lambda column: whole.stored(column).take(chosen), name)
        part._within, part.drawn_from = (whole, positions), (self, rows)
        return part

    @property
    def positions(self) -> NDArray[np.intp]:
        """Where the rows that `take` or `where` chose lie in the whole table."""
        return self._within[1] if self._within else np.arange(self.rows)

    def _keep(self, mask: NDArray[np.bool_], name: str = "") -> Self:
        return self.take(np.flatnonzero(mask), name)

    @property
    def rows(self) -> int:
        return self._rows

    def values(self, column: str) -> Floats | Labels:
        """A column by its kind, perhaps read-only. Only this engine's own modules use it."""
        self._require_simple(column)
        self.require_readable(column)
        if self.schema[column] in LABELS:
            return columns_.labels(self.stored(column))
        if self._within:
            whole, rows = self._within
            return np.asarray(whole._shared(column)).take(rows, mode="clip")
        values = columns_.floats(self.stored(column))
        if column in self.reading.single_precision:
            return values.astype(np.float32).astype(np.float64)
        return self.reading.rounding[column](values) if column in self.reading.rounding else values

    def _shared(self, column: str) -> Floats | Labels:
        """`values`, for questions that follow one another and leave them as they are."""
        return self._latest_values.get(column, lambda: self.values(column))

    def _own(self, column: str) -> Floats | Labels:
        """`values`, with numbers that the caller may change."""
        values = self.values(column)
        return values if isinstance(values, Labels) else columns_.writable(values)

    def _weights(self) -> Floats | None:
        return self._memo.get("weights", self._read_weights) if self.weight else None

    def _read_weights(self) -> Floats:
        return valid_weights(self.values(str(self.weight)), f"{self.name}.{self.weight}")

    def _partition(self, by: Grouping) -> reductions.Partition:
        def arrange() -> reductions.Partition:
            self._require_simple(by.column)
            if by.period and isinstance(seconds := self.values(by.column), np.ndarray):
                labelled = columns_.periods(self.clock_times(by.column, seconds), by.period)
            else:
                labelled = columns_.labels(self.stored(by.column))
            codes, names = columns_.as_groups(labelled)
            self._limit_segments(by, len(names))
            return reductions.Partition(codes, names)

        return self._memo.get(("partition", by), arrange)

    def _is_plain_text(self, column: str) -> bool:
        """As ids are. Finding their levels would cost far more than what is asked of them."""
        if self.kind(column) not in LABELS or column in self.unreadable:
            return False
        stored = (self._within[0] if self._within else self).stored(column).type
        return is_text(stored) and not pa.types.is_dictionary(stored)

    def _for_moments(self, column: str) -> tuple[Floats, bool]:
        if self.kind(column) == "other" or self._is_plain_text(column):
            return np.where(columns_.floats(self.stored(column).is_null()), np.nan, 0.0), False
        values = self._shared(column)
        return (
            (reductions.null_pattern(values), False)
            if isinstance(values, Labels)
            else (values, True)
        )

    def moments(self, column: str) -> Moments:
        def measure() -> Moments:
            if self.kind(column) in LABELS and ("counts", column) in self._memo and not self.weight:
                return reductions.label_moments(self.rows, self.counts(column).n)
            values, numeric = self._for_moments(column)
            return reductions.moments(values, self._weights(), numeric)

        return self._memo.get(("moments", column), measure)

    def moments_by(self, column: str, by: Grouping) -> Mapping[str, Moments]:
        def measure() -> dict[str, Moments]:
            (values, numeric), groups = self._for_moments(column), self._partition(by)
            parts = zip(groups.names, groups.cut(values), groups.cut(self._weights()), strict=True)
            return {
                name: reductions.moments(part, weights, numeric) for name, part, weights in parts
            }

        return self._memo.get(("moments", column, by), measure)

    def _counter(
        self, column: str, values: Floats | Labels
    ) -> tuple[NDArray[Any], Callable[[Any, Floats | None], Counts]]:
        if not isinstance(values, Labels):
            return values, reductions.number_counts
        if len(values.levels) > MAX_LEVELS:
            raise Unjudgeable(
                f"{self.name}.{column} has {len(values.levels):,} levels, and the limit is "
                f"{MAX_LEVELS:,}. If it is an id or free text, list it under `ignore`."
            )
        levels = values.names()
        return values.codes, lambda codes, weights: reductions.level_counts(codes, levels, weights)

    def counts(self, column: str) -> Counts:
        def measure() -> Counts:
            # Numbers are sorted in place. Picking a part's rows again costs more than a copy.
            own = copy.copy(self._shared(column)) if self._within else self._own(column)
            values, count = self._counter(column, own)
            return count(values, self._weights())

        def latest() -> Counts:
            return self._latest_counts.get((self, column), measure)

        return self._memo.get(("counts", column), latest, keep=lambda found: are_short([found]))

    def counts_outside(self, column: str, low: float, high: float) -> tuple[Counts, float]:
        if self.weight:
            return super().counts_outside(column, low, high)

        def measure() -> Counts:
            values = np.asarray(self._shared(column))
            return reductions.number_counts(values[~((low <= values) & (values <= high))], None)

        key, moments = ("outside", column, low, high), self.moments(column)
        outside = self._memo.get(key, measure, keep=lambda found: are_short([found]))
        return outside, outside.n / max(1, moments.rows - moments.nulls)

    def counts_by(self, column: str, by: Grouping) -> Mapping[str, Counts]:
        def measure() -> dict[str, Counts]:
            values, count = self._counter(column, self._shared(column))
            groups = self._partition(by)
            parts = zip(groups.names, groups.cut(values), groups.cut(self._weights()), strict=True)
            return {name: count(part, weights) for name, part, weights in parts}

        key = ("counts", column, by)
        return self._memo.get(key, measure, keep=lambda found: are_short(found.values()))

    def sizes(self, by: Grouping) -> Mapping[str, int]:
        groups = self._partition(by)
        return dict(zip(groups.names, groups.sizes.tolist(), strict=True))

    def keys(self, columns: Sequence[str]) -> matching.Keys:
        """Each row's hash over `columns`. Only this engine's own modules use it."""
        ordered = tuple(sorted(columns))
        if self._within and ("keys", ordered) in self._within[0]._memo:
            known, rows = self._within[0].keys(ordered), self._within[1]
            return matching.Keys(known.hashes[rows], known.complete[rows])
        return self._memo.get(("keys", ordered), lambda: matching.keys(self, ordered))

    def repeats(
        self, columns: Sequence[str], *, nulls_match: bool = True, show: Sequence[str] = ()
    ) -> Repeats:
        return matching.repeats(self, columns, nulls_match, show)

    def overlap(
        self,
        other: Table,
        columns: Sequence[str],
        *,
        nulls_match: bool = True,
        show: Sequence[str] = (),
    ) -> Overlap:
        return matching.overlap(self, self._beside(other, columns), columns, nulls_match, show)

    def changes(
        self, other: Table, key: str, tolerances: Mapping[str, Tolerance]
    ) -> Mapping[str, Changes]:
        beside = self._beside(other, [key], list(tolerances))

        def paired() -> tuple[ArrowTable, ArrowTable]:
            here, there = matching.pairs(self.keys([key]), beside.keys([key]))
            return self.take(here), beside.take(there)

        ours, theirs = self._memo.get(("paired", beside, key), paired)

        def compare(column: str) -> Changes:
            allowed = tolerances[column]
            measure = partial(matching.changes, ours, theirs, column, allowed)
            return ours._memo.get(("changes", column, allowed), measure)

        return dict(zip(tolerances, thread_map(compare, tolerances), strict=True))

    def _beside(self, other: Table, on: Sequence[str], columns: Sequence[str] = ()) -> "ArrowTable":
        """The other table in this engine."""
        local = other.matches_of(self, on, [*on, *columns])
        assert isinstance(local, ArrowTable)
        return local

    def where(self, tests: Sequence[RowTest]) -> Self:
        def choose() -> Any:
            tests_here = self._in_own_precision(tests)
            passed = [matching.passes(self.values(test.column), test) for test in tests_here]
            return self._keep(np.logical_and.reduce(passed)) if passed else self

        return self._memo.get(("where", tuple(tests)), choose)

    def link(self, other: Table, key: str) -> tuple[Self, Self]:
        def divide() -> tuple[Self, Self]:
            linked = matching.found_in(self, self._beside(other, [key]), [key], nulls_match=False)
            return self._keep(linked, "sold"), self._keep(~linked, "unsold")

        return self._memo.get(("link", other, key), divide)

    def stack(self, others: Sequence[Table], name: str) -> Table:
        tables = [self, *others]
        local = [table for table in tables if isinstance(table, ArrowTable)]
        if remote := [table for table in tables if not isinstance(table, ArrowTable)]:
            return remote[0].stack([*local, *remote[1:]], name)
        rows = sum(table.rows for table in local)
        stacked = self._derive(rows, lambda column: matching.stacked(local, column), name)
        stacked.schema = self.shared_schema(local)
        stacked.weight = self.weight if self.weight in stacked.schema else None
        stacked.unreadable = {k: v for table in local for k, v in table.unreadable.items()}
        return stacked

    def sample(self, rows: int) -> Self:
        def draw() -> Any:
            positions = self._memo.get("shuffle", lambda: matching.shuffle(self))[:rows]
            # Samples are the first rows of one order, so small ones share a single reading.
            held = self._held(max(rows, SMALLEST_READING))
            drawn = self._derive(len(positions), lambda name: held(name).slice(0, len(positions)))
            drawn.drawn_from = self, positions
            return drawn

        return self._memo.get(("sample", min(rows, self.rows)), draw)

    def _held(self, rows: int) -> Callable[[str], pa.ChunkedArray]:
        part = self.take(self._memo.get("shuffle", lambda: matching.shuffle(self))[:rows])
        return lambda name: self._memo.get(("held", part.rows, name), lambda: part.stored(name))

    def fetch(self, columns: Sequence[str], *, stored: bool = False) -> "pd.DataFrame":
        import pandas as pd

        def read(column: str) -> Any:
            if stored:
                return columns_.to_pandas(self._readable(column))
            values = self._own(column)
            if not isinstance(values, Labels):
                return values
            used = _without_unused(values)
            return pd.Categorical.from_codes(used.codes, used.levels.to_pandas())

        names = list(dict.fromkeys(columns))
        read_columns = dict(zip(names, thread_map(read, names), strict=True))
        return pd.DataFrame(read_columns, index=pd.RangeIndex(self.rows), copy=False)

    def _readable(self, column: str) -> pa.ChunkedArray:
        self.require_readable(column)
        return self.stored(column)

    def batches(self, columns: Sequence[str]) -> Iterator["pd.DataFrame"]:
        pieces = batching.pieces(self._readable, columns, self.rows)

        def batch() -> "pd.DataFrame | None":
            if (piece := next(pieces, None)) is None:
                return None
            return self._derive(piece.num_rows, piece.column).fetch(columns, stored=True)

        # The next batch is made ready while the caller works on this one.
        ready: Callable[[], pd.DataFrame | None] = batch
        while (frame := ready()) is not None:
            ready = in_background(batch)
            yield frame

    def numbers(self, column: str) -> Floats:
        return np.asarray(self._own(column))

    def labels(self, column: str) -> tuple[NDArray[np.integer], list[str]]:
        values = self.values(column)
        assert isinstance(values, Labels)
        used = _without_unused(values)
        return used.codes, used.levels.to_pylist()

    def codes(self, column: str) -> NDArray[np.intp]:
        if not self._is_plain_text(column) or not self.rows:
            return super().codes(column)
        text = self.stored(column)
        ranks = pc.rank(text, tiebreaker="dense").to_numpy().astype(np.intp)
        return np.where(text.is_null().to_numpy(), -1, ranks - 1)

    def fetch_at(self, columns: Sequence[str], rows: NDArray[np.intp]) -> "pd.DataFrame":
        return self.take(rows).fetch(columns)

    def group_codes(self, by: Grouping) -> tuple[NDArray[np.integer], Sequence[str]]:
        groups = self._partition(by)
        return groups.codes, groups.names

    def groups(self, by: Grouping) -> "pd.Categorical":
        import pandas as pd

        groups = self._partition(by)
        return pd.Categorical.from_codes(groups.codes, groups.names)


def _without_unused(column: Labels) -> Labels:
    used = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:] > 0
    renumbered = np.append(np.cumsum(used) - 1, -1).astype(np.int32)
    return Labels(renumbered[column.codes], column.levels.filter(used))


def valid_weights(values: object, where: str) -> Floats:
    refuse_weights(where, labels=not isinstance(values, np.ndarray))
    weights = np.asarray(values)
    bad = np.count_nonzero(~(np.isfinite(weights) & (weights >= 0)))
    refuse_weights(where, bad=int(bad), zero=len(weights) > 0 and not weights.any())
    return weights
