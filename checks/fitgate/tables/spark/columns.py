"""A Spark frame's columns, weights and groups, as the SQL that this engine's modules build on."""

import copy
from collections.abc import Callable, Hashable, Mapping
from typing import Self, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

from fitgate.common.kinds import LABELS, NO_SEGMENT
from fitgate.common.memo import Memo
from fitgate.tables.base import MAX_SEGMENTS, Reading, Table, refuse_weights
from fitgate.tables.files import Stored
from fitgate.tables.local.columns import stored_kind
from fitgate.tables.spark import sql
from fitgate.tables.spark.cells import aggregate
from fitgate.tables.spark.session import failures
from fitgate.tables.spark.transfer import arrow_type
from fitgate.tables.summaries import Grouping

Answer = TypeVar("Answer")


class SparkColumns(Table):
    def __init__(
        self,
        name: str,
        frame: DataFrame,
        reading: Reading,
        like: Stored | Table,
        rows: int | None = None,
    ) -> None:
        self.spark = frame.sparkSession
        self.types = {each.name: arrow_type(each.dataType) for each in frame.schema}
        self.slots = {column: f"c{at}" for at, column in enumerate(self.types)}
        self.data = frame.toDF(*self.slots.values())
        kinds = {column: stored_kind(stored) for column, stored in self.types.items()}
        self._describe(name, kinds, like, reading)
        self._memo, self._known_rows = Memo(), rows
        self.whole: Table = self
        """The table that this one holds some rows of."""
        self.notes: list[str] = []
        """For the record of the input, which tables derived from this one share."""

    def derive(self, data: DataFrame, name: str = "") -> Self:
        derived = copy.copy(self)
        derived.name, derived.data = name or self.name, data
        derived._memo, derived._known_rows = Memo(), None
        return derived

    def once(self, key: Hashable, work: Callable[[], Answer]) -> Answer:
        """Work on Spark, remembered, with a failure as a message."""
        return self._memo.get(key, failures(f"table '{self.name}'")(work))

    @property
    def rows(self) -> int:
        return self.once("rows", self.data.count) if self._known_rows is None else self._known_rows

    def slot(self, column: str) -> str:
        self.kind(column)
        return self.slots[column]

    def value(self, column: str) -> str:
        """A column by its kind."""
        self._require_simple(column)
        self.require_readable(column)
        if self.schema[column] in LABELS:
            return self._label(column)
        number = sql.number(self.slots[column], self.types[column])
        if column in self.reading.single_precision:
            return f"double(float({number}))"
        rounding = self.reading.rounding.get(column)
        return sql.rounded(number, rounding) if rounding else number

    def _label(self, column: str) -> str:
        return sql.label(self.slots[column], self.types[column])

    def as_written(self, column: str) -> str:
        return self._label(column) if column in self.unreadable else self.value(column)

    def is_null(self, column: str) -> str:
        slot, stored = self.slots[column], self.types[column]
        return f"isnull({sql.number(slot, stored) if pa.types.is_floating(stored) else slot})"

    def require_valid_weights(self) -> None:
        if self.weight and self.rows:
            self.once("weights", lambda: self._check_weights(str(self.weight)))

    def _check_weights(self, column: str) -> None:
        w, where = self.value(column), f"{self.name}.{column}"
        refuse_weights(where, labels=self.schema[column] in LABELS)
        good = f"count_if({w} >= 0 AND {sql.is_finite(w)})"
        ((bad, largest),) = self.data.selectExpr(f"count(1) - {good}", f"max({w})").collect()
        refuse_weights(where, bad=bad, zero=not largest)

    def _group_label(self, by: Grouping) -> str:
        self._require_simple(by.column)
        if by.period and self.schema[by.column] not in LABELS:
            return sql.period(self.value(by.column), by.period, self.zones.get(by.column))
        return self._label(by.column)

    def group_code(self, by: Grouping | None) -> str:
        """A number for each row's group, which is cheaper to aggregate by than its label."""
        return f"xxhash64({sql.group(self._group_label(by))})" if by else "0L"

    def codes_by_label(self, by: Grouping) -> Mapping[str, int]:
        """By label, in the order of the labels."""
        return self.once(("groups", by), lambda: self._find_groups(by))[0]

    def group_rows(self, by: Grouping | None) -> Mapping[int, int]:
        """By code."""
        return self.once(("groups", by), lambda: self._find_groups(by))[1] if by else {0: self.rows}

    def _find_groups(self, by: Grouping) -> tuple[dict[str, int], dict[int, int]]:
        labelled = self.data.selectExpr(f"{self._group_label(by)} AS label")
        counted = aggregate(labelled, ["label"], n="count(1)")
        coded = counted.selectExpr("label", f"xxhash64({sql.group('label')})", "n")
        found = coded.limit(MAX_SEGMENTS + 1).collect()
        if len(found) > MAX_SEGMENTS:
            self._limit_segments(by, counted.count())
        codes: dict[str, int] = {}
        rows: dict[int, int] = {}
        for label, code, n in sorted(found, key=lambda row: (row[0] is None, row[0])):
            codes[NO_SEGMENT if label is None else label] = code
            rows[code] = rows.get(code, 0) + n
        return codes, rows
