"""The table on Spark: the first question about one column is answered for all that are like it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fitgate.common.kinds import LABELS
from fitgate.errors import Unjudgeable
from fitgate.tables.base import Table
from fitgate.tables.conditions import RowTest
from fitgate.tables.files.source import Column, Loaded, Source
from fitgate.tables.local.reductions import label_moments
from fitgate.tables.local.table import ArrowTable
from fitgate.tables.spark import counts, drawing, limits, matching, moments, sql, stacking
from fitgate.tables.spark.cells import alike
from fitgate.tables.spark.columns import SparkColumns
from fitgate.tables.spark.fetching import Fetcher, Number, OnDemand, refuse_past_limit
from fitgate.tables.spark.session import failures
from fitgate.tables.spark.spilling import FirstRows, Spilled
from fitgate.tables.spark.transfer import upload
from fitgate.tables.summaries import (
    Changes,
    Counts,
    Grouping,
    Moments,
    Overlap,
    Repeats,
    Tolerance,
)

if TYPE_CHECKING:
    import pandas as pd


class SparkTable(SparkColumns):
    def moments(self, column: str) -> Moments:
        if small := self._on_driver():
            return small.moments(column)
        if not self.rows:
            return self._empty().moments(column)
        is_counted = ("counts", alike(self, column), None) in self._memo
        if is_counted and self.kind(column) in LABELS and not self.weight:
            with suppress(Unjudgeable):  # too many levels
                return label_moments(self.rows, self.counts(column).n)
        return self._moments(column, None)[0]

    def moments_by(self, column: str, by: Grouping) -> Mapping[str, Moments]:
        if small := self._on_driver():
            return small.moments_by(column, by)
        codes = self.codes_by_label(by)
        found = self._moments(column, by)
        return {name: found[code] for name, code in codes.items()}

    def _moments(self, column: str, by: Grouping | None) -> Mapping[int, Moments]:
        self.require_readable(column)
        self.require_valid_weights()
        columns = alike(self, column)
        found = self.once(("moments", columns, by), lambda: moments.measure(self, columns, by))
        if by and self.rows and not self.weight:  # the whole then needs no query of its own
            self.once(("moments", columns, None), lambda: moments.without_groups(found))
        return found[column]

    def counts(self, column: str) -> Counts:
        if small := self._on_driver():
            return small.counts(column)
        found = self._counts(column, None)
        return found[0] if found else self._empty().counts(column)

    def counts_by(self, column: str, by: Grouping) -> Mapping[str, Counts]:
        if small := self._on_driver():
            return small.counts_by(column, by)
        codes = self.codes_by_label(by)
        found, none = self._counts(column, by), self._empty().counts(column)
        return {name: found.get(code, none) for name, code in codes.items()}

    def _counts(self, column: str, by: Grouping | None) -> Mapping[int, Counts]:
        self.value(column)
        self.require_valid_weights()
        if not self.rows:
            return {}
        columns = alike(self, column)
        found = self.once(("counts", columns, by), lambda: counts.measure(self, columns, by))
        if column not in found:
            within = f", counted within each {by.period or by.column}" if by else ""
            raise Unjudgeable(
                f"{self.name}.{column} has over {limits.LEVELS:,} levels{within}, which is the "
                "limit on Spark. If it is an id or free text, list it under `ignore`."
            )
        return found[column]

    def sizes(self, by: Grouping) -> Mapping[str, int]:
        if small := self._on_driver():
            return small.sizes(by)
        rows = self.group_rows(by)
        return {name: rows[code] for name, code in self.codes_by_label(by).items()}

    def repeats(
        self, columns: Sequence[str], *, nulls_match: bool = True, show: Sequence[str] = ()
    ) -> Repeats:
        key = ("repeats", frozenset(columns), nulls_match, tuple(show))
        return self.once(key, lambda: matching.repeats(self, columns, nulls_match, show))

    def overlap(
        self,
        other: Table,
        columns: Sequence[str],
        *,
        nulls_match: bool = True,
        show: Sequence[str] = (),
    ) -> Overlap:
        return self.once(
            ("overlap", other, frozenset(columns), nulls_match, tuple(show)),
            lambda: matching.overlap(self, self._here(other, columns), columns, nulls_match, show),
        )

    def changes(
        self, other: Table, key: str, tolerances: Mapping[str, Tolerance]
    ) -> Mapping[str, Changes]:
        return self.once(
            ("changes", other, key, tuple(tolerances.items())),
            lambda: matching.changes(self, self._here(other, [key, *tolerances]), key, tolerances),
        )

    def where(self, tests: Sequence[RowTest]) -> Table:
        def choose() -> "SparkTable":
            here = self._in_own_precision(tests)
            passed = " AND ".join(sql.passes(self.value(test.column), test) for test in here)
            return self.derive(self.data.where(passed))

        return self.once(("where", tuple(tests)), choose) if tests else self

    def link(self, other: Table, key: str) -> tuple[Self, Self]:
        def divide() -> tuple[Self, Self]:
            found, rest = matching.divide(self, self._here(other, [key]), [key], nulls_match=False)
            return self.derive(found, "sold"), self.derive(rest, "unsold")

        return self.once(("link", other, key), divide)

    def stack(self, others: Sequence[Table], name: str) -> Table:
        with failures(f"table '{name}'"):
            parts = [self, *(self._here(other, list(other.schema)) for other in others)]
            return stacking.stack(parts, name)

    def matches_of(self, other: Table, on: Sequence[str], columns: Sequence[str]) -> Table:
        def collect() -> ArrowTable:
            found, _ = matching.divide(self, self._here(other, on), on, nulls_match=True)
            # Two rows of each key tell as much as any number: that it is there, and repeated.
            twin = f"row_number() OVER (PARTITION BY {matching.key(self, on)} ORDER BY 1) AS twin"
            refuse_past_limit(self, min(self.rows, other.rows), names)
            few = found.selectExpr(*slots, twin).where("twin <= 2")
            return self.in_memory(few.toArrow(), names)

        names = list(dict.fromkeys(columns))
        slots = [self.slot(name) for name in names]
        return self.once(("matches", other, tuple(on), tuple(names)), collect)

    def _here(self, other: Table, columns: Sequence[str]) -> "SparkTable":
        """Some columns of the other table in this engine."""
        if isinstance(other, SparkTable):
            return other
        assert isinstance(other, ArrowTable)
        kinds = {name: other.kind(name) for name in columns}
        data = upload(self.spark, {name: other.stored(name) for name in kinds})
        reading = replace(other.reading, kinds=kinds)
        return SparkTable(other.name, data, reading, other, rows=other.rows)

    def in_memory(self, rows: pa.Table, names: Sequence[str], weighted: bool = True) -> ArrowTable:
        columns = dict(zip(names, map(Column, rows.columns), strict=False))
        return self._local(Loaded("spark", columns, rows.num_rows), weighted)

    def _local(self, source: Source, weighted: bool = True) -> ArrowTable:
        source.typed, source.markers, source.unreadable = self.typed, self.markers, self.unreadable
        weight = self.weight if weighted else None
        return ArrowTable(
            self.name, source, replace(self.reading, kinds=self.schema, weight=weight)
        )

    def _empty(self) -> ArrowTable:
        rows = pa.schema(self.types).empty_table()
        return self.once("empty", lambda: self.in_memory(rows, list(self.schema)))

    @property
    def usual_draw(self) -> int:
        return min(limits.SAMPLED_ROWS, limits.FETCHED_VALUES // len(self.schema))

    def first_drawn(self, rows: int | None = None, weighted: bool = True) -> ArrowTable:
        """The first rows of a draw in its seeded order; by default all of the usual draw."""

        def draw() -> Spilled:
            found = drawing.draw(self, drawing.with_margin(size))
            shuffled = self.in_memory(found, names).sample(found.num_rows)
            assert shuffled.drawn_from
            _, order = shuffled.drawn_from
            return Spilled(found.select(range(len(names))).take(order).rename_columns(names))

        size, names = max(rows or 0, self.usual_draw), list(self.schema)
        refuse_past_limit(self, min(size, self.rows), names)
        drawn = self.once(("drawn", size), draw)
        source = FirstRows(drawn, drawn.rows if rows is None else rows)
        first = self._local(source, weighted)
        first.stored = source.column  # a cache would bring the whole draw back into memory
        return first

    def _all_rows(self) -> ArrowTable:
        """For a table that is no larger than the usual draw."""
        names = list(self.schema)
        return self.once("all", lambda: self.in_memory(drawing.draw(self, self.rows), names))

    def _on_driver(self) -> ArrowTable | None:
        """Counts of a small table are about as large as its rows, and far slower to get."""
        is_small = 0 < self.rows <= min(self.usual_draw, limits.LOCAL_ROWS)
        return self._all_rows() if is_small else None

    def sample(self, rows: int) -> Table:
        def draw() -> Table:
            if size > self.usual_draw and drawing.unique_column(self):
                refuse_past_limit(self, size, list(self.schema))
                part = self.derive(drawing.chosen(self, drawing.with_margin(size)))
                return self._local(OnDemand(part)).sample(size)
            return self.first_drawn(size)

        if self.rows <= self.usual_draw:
            return self._all_rows().sample(rows)
        size = min(rows, self.rows)
        return self.once(("sample", size), draw)

    def _fetched(self, columns: Sequence[str]) -> ArrowTable:
        self.require_readable(*columns)
        if self.rows <= self.usual_draw:
            return self._all_rows()
        names = list(dict.fromkeys(columns)) or list(self.schema)[:1]
        with failures(f"table '{self.name}'"):
            return self.in_memory(self._fetcher().columns(names), names)

    def _fetcher(self) -> Fetcher:
        return self.once("fetcher", lambda: Fetcher(self))

    def _in_pieces(self, column: str, value: str, dtype: type[Number]) -> NDArray[Number]:
        with failures(f"table '{self.name}'"):
            return self._fetcher().array(column, value, dtype)

    def fetch(self, columns: Sequence[str], *, stored: bool = False) -> "pd.DataFrame":
        return self._fetched(columns).fetch(columns, stored=stored)

    def numbers(self, column: str) -> NDArray[np.float64]:
        if self.rows <= limits.PIECE_ROWS:
            return self._fetched([column]).numbers(column)
        return self._in_pieces(column, self.value(column), np.float64)

    def codes(self, column: str) -> NDArray[np.intp]:
        if self.rows <= limits.PIECE_ROWS:
            return self._fetched([column]).codes(column)
        value = self.value(column)
        rank = f"dense_rank() OVER (ORDER BY {value} NULLS LAST)"
        return self._in_pieces(column, f"if(isnull({value}), -1, {rank} - 1)", np.intp)

    def fetch_at(self, columns: Sequence[str], rows: NDArray[np.intp]) -> "pd.DataFrame":
        if not len(rows):
            return self._empty().fetch(columns)
        if self.rows <= limits.PIECE_ROWS:
            return self._fetched(columns).fetch_at(columns, rows)
        names = list(dict.fromkeys(columns))
        self.require_readable(*names)
        with failures(f"table '{self.name}'"):
            return self.in_memory(self._fetcher().rows_at(names, rows), names).fetch(names)

    def group_codes(self, by: Grouping) -> tuple[NDArray[np.integer], Sequence[str]]:
        if self.rows <= limits.PIECE_ROWS:
            return self._fetched([by.column]).group_codes(by)

        def positions() -> NDArray[np.integer]:
            hashes = self._in_pieces(by.column, self.group_code(by), np.int64)
            known = np.array(list(codes.values()))
            order = np.argsort(known)
            return order.astype(np.int16)[np.searchsorted(known[order], hashes)]

        codes = self.codes_by_label(by)
        return self.once(("positions", by), positions), list(codes)

    def groups(self, by: Grouping) -> "pd.Categorical":
        import pandas as pd

        codes, labels = self.group_codes(by)
        return pd.Categorical.from_codes(codes, pd.Index(labels))

    def batches(self, columns: Sequence[str]) -> Iterator["pd.DataFrame"]:
        names = list(dict.fromkeys(columns))
        if self.rows <= self.usual_draw or self.rows * len(names) <= limits.BATCH_VALUES:
            yield from self._fetched(names).batches(names)
            return
        self.require_readable(*names)
        with failures(f"table '{self.name}'"):
            for piece in self._fetcher().batches(names):
                yield from self.in_memory(piece, names).batches(names)

    def frame(self, columns: Sequence[str]) -> Any:
        """A Spark DataFrame, with NaN as null."""
        names = list(dict.fromkeys(columns))
        self.require_readable(*names)
        stored = [
            f"if({self.is_null(name)}, null, {self.slots[name]}) AS {self.slots[name]}"
            for name in names
        ]
        with failures(f"table '{self.name}'"):
            return self.data.selectExpr(*stored).toDF(*names)
