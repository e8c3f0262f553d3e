"""The questions that a check may ask of a table. An engine implements these and nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitgate.common.kinds import Kind, date_label, time_zone
from fitgate.errors import InputError, Unjudgeable, UnreadableColumn, suggest
from fitgate.tables.conditions import RowTest
from fitgate.tables.files import Stored, Unreadable, typed_by_hand
from fitgate.tables.precision import Rounding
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

MAX_SEGMENTS = 10_000
_SCREENING_STEP = 8

Question = Callable[[str], object]
"""Works out something about one column, and remembers it."""


class TooManySegments(InputError):
    """A column has too many values to group by."""


@dataclass(frozen=True)
class Reading:
    """How every table of a suite reads its stored columns, so that they agree."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """Kinds that override the stored one: `types`, and labels such as ids and segments."""
    single_precision: frozenset[str] = frozenset()
    """Stored as float32 somewhere, so rounded to it everywhere: 0.1 must equal 0.1."""
    rounding: Mapping[str, Rounding] = field(default_factory=dict)
    """Written in fewer digits somewhere, so rounded to those everywhere: 1/3 must equal 1/3."""
    zones: Mapping[str, str] = field(default_factory=dict)
    """The time zone whose days, months and years cut a column of instants."""
    weight: str | None = None
    identities: tuple[str, ...] = ()
    """Columns that may each identify rows, which makes sampling cheap."""
    seed: int = 0


class Table(ABC):
    """Rows and columns, seen by kind and not by storage. Answers are remembered.

    Numbers and dates (as seconds since 1970, UTC) are floats; categories and text are labels, spelt
    by `label_of`. Every method may be called from several threads.
    """

    name: str
    reading: Reading
    schema: Mapping[str, Kind]
    weight: str | None = None
    """The column of weights that summaries use, if this table has one."""
    drawn_from: "tuple[Table, NDArray[np.intp]] | None" = None
    """For a sample or a part, the table that it came from and its rows' positions, if known."""
    zones: Mapping[str, str] = {}
    """As in `Reading`. Pass a column's zone to `seconds_of` to find where its day starts."""
    typed: bool = True
    markers: Mapping[str, Mapping[str, int]] = {}
    unreadable: Mapping[str, Unreadable] = {}
    """These three are as in `Stored`. Measuring an unreadable column raises `UnreadableColumn`."""

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @abstractmethod
    def moments(self, column: str) -> Moments:
        """Nulls of any column; mean, variance and range of a number or date."""

    @abstractmethod
    def moments_by(self, column: str, by: Grouping) -> Mapping[str, Moments]:
        """The same for each group that has rows, in the order of their labels."""

    @abstractmethod
    def counts(self, column: str) -> Counts:
        """How often each value occurs."""

    @abstractmethod
    def counts_by(self, column: str, by: Grouping) -> Mapping[str, Counts]:
        """The same for each group that has rows, in the order of their labels."""

    @abstractmethod
    def sizes(self, by: Grouping) -> Mapping[str, int]:
        """Rows in each group, in the order of their labels."""

    @abstractmethod
    def repeats(
        self, columns: Sequence[str], *, nulls_match: bool = True, show: Sequence[str] = ()
    ) -> Repeats:
        """Rows that agree on `columns`. Examples hold the columns in `show`.

        Unless `nulls_match`, rows with a null among `columns` are left out.
        """

    @abstractmethod
    def overlap(
        self,
        other: "Table",
        columns: Sequence[str],
        *,
        nulls_match: bool = True,
        show: Sequence[str] = (),
    ) -> Overlap:
        """This table's rows that agree on `columns` with some row of `other`."""

    @abstractmethod
    def changes(
        self, other: "Table", key: str, tolerances: Mapping[str, Tolerance]
    ) -> Mapping[str, Changes]:
        """For each column in `tolerances`, how many rows differ from their `key`'s row in `other`.

        A key that `other` repeats is left out, since it has no one row to compare with.
        """

    @abstractmethod
    def where(self, tests: Sequence[RowTest]) -> "Table":
        """The rows that pass every test."""

    @abstractmethod
    def link(self, other: "Table", key: str) -> tuple["Table", "Table"]:
        """This table's rows whose `key` is in `other`, named `sold`, and the rest, `unsold`."""

    @abstractmethod
    def stack(self, others: Sequence["Table"], name: str) -> "Table":
        """This table's rows and then the others', in the columns that all share with one kind."""

    @abstractmethod
    def sample(self, rows: int) -> "Table":
        """At most `rows` rows, in memory, drawn by the seed and in a seeded order.

        Neither the choice nor the order depends on how the table's rows happen to be stored.
        """

    @abstractmethod
    def fetch(self, columns: Sequence[str], *, stored: bool = False) -> "pd.DataFrame":
        """Every row of a few columns, in the same order on every call. The exception, not the rule.

        Numbers and dates come as floats, and labels as categoricals with sorted categories. With
        `stored` they come as a model or a column rule expects them, in their stored types.
        """

    @abstractmethod
    def groups(self, by: Grouping) -> "pd.Categorical":
        """Each row's group, in the order of `fetch`."""

    def counts_outside(self, column: str, low: float, high: float) -> tuple[Counts, float]:
        """The counts of the numbers not between `low` and `high`, and their share of the weight."""
        counts = self.counts(column)
        values = np.asarray(counts.values, dtype=float)
        outside = counts.part(~((low <= values) & (values <= high)))
        return outside, float(outside.weights.sum() / counts.weights.sum()) if outside.n else 0.0

    def numbers(self, column: str) -> NDArray[np.float64]:
        """`fetch` of one number or date column. With it, a run may never need to load pandas."""
        return self.fetch([column])[column].to_numpy()

    def labels(self, column: str) -> tuple[NDArray[np.integer], list[str]]:
        """`fetch` of one column of labels: each row's position among them or -1, and the labels."""
        labels = self.fetch([column])[column].cat
        return labels.codes.to_numpy(), list(labels.categories)

    def codes(self, column: str) -> NDArray[np.intp]:
        """Each row's position among the column's sorted values, as in `fetch`; -1 for null."""
        return self.fetch([column])[column].factorize(sort=True)[0]

    def fetch_at(self, columns: Sequence[str], rows: NDArray[np.intp]) -> "pd.DataFrame":
        """The rows of `fetch` at these positions."""
        return self.fetch(columns).iloc[rows].reset_index(drop=True)

    def group_codes(self, by: Grouping) -> tuple[NDArray[np.integer], Sequence[str]]:
        """`groups` without pandas: each row's position among the labels, and the labels."""
        groups = self.groups(by)
        return groups.codes, list(groups.categories)

    def batches(self, columns: Sequence[str]) -> Iterator["pd.DataFrame"]:
        """`fetch(columns, stored=True)` in pieces, for work that needs no more at once."""
        yield self.fetch(columns, stored=True)

    def matches_of(self, other: "Table", on: Sequence[str], columns: Sequence[str]) -> "Table":
        """In memory, enough rows to tell which of `other`'s keys are here, and which repeat."""
        return self

    def frame(self, columns: Sequence[str]) -> Any:
        """The engine's own data frame, for libraries that validate one."""
        return self.fetch(columns, stored=True)

    def kind(self, column: str) -> Kind:
        if column not in self.schema:
            raise InputError(
                f"table '{self.name}' has no column '{column}'. {suggest(column, self.schema)}"
            )
        return self.schema[column]

    def clock_times(self, column: str, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Values of a date column, moved to what the clocks of its time zone showed."""
        zone = self.zones.get(column, "UTC")
        if (fixed := time_zone(zone).utcoffset(None)) is not None:
            return seconds + fixed.total_seconds()
        whole = np.floor(np.where(np.isfinite(seconds), seconds, 0)).astype(np.int64)
        local = pc.local_timestamp(pa.array(whole).cast(pa.timestamp("s", zone)))
        return seconds + (local.cast(pa.int64()).to_numpy() - whole)

    def _describe(
        self, name: str, stored: Mapping[str, Kind | None], like: "Stored | Table", reading: Reading
    ) -> None:
        """Sets all that is known without reading a row, given the kinds of the stored types."""

        def kind_of(column: str, kind: Kind | None) -> Kind:
            if column in like.unreadable:
                return like.unreadable[column].kind
            return "other" if kind == "other" else reading.kinds.get(column) or kind or "number"

        self.name, self.reading, self.zones = name, reading, reading.zones
        self.typed, self.unreadable = like.typed, like.unreadable
        self.markers = typed_by_hand(like.markers)
        self.schema = {column: kind_of(column, kind) for column, kind in stored.items()}
        self.weight = reading.weight if reading.weight in self.schema else None

    def shared_schema(self, others: Sequence["Table"]) -> dict[str, Kind]:
        return {
            column: kind
            for column, kind in self.schema.items()
            if all(other.schema.get(column) == kind for other in others)
        }

    def require_readable(self, *columns: str) -> None:
        for column in columns:
            self.kind(column)
            if column in self.unreadable:
                raise UnreadableColumn(self.unreadable[column].message)

    def _in_own_precision(self, tests: Sequence[RowTest]) -> list[RowTest]:
        single = self.reading.single_precision
        return [each.in_single_precision() if each.column in single else each for each in tests]

    def _require_simple(self, column: str) -> None:
        if self.kind(column) == "other":
            raise Unjudgeable(f"'{column}' holds lists, structures or bytes, which are not judged")

    def _limit_segments(self, by: Grouping, count: int) -> None:
        if count > MAX_SEGMENTS:
            raise TooManySegments(
                f"'{by.column}' cuts table '{self.name}' into {count:,} segments, and the limit is "
                f"{MAX_SEGMENTS:,}. Group by a coarser column."
            )


def refuse_weights(where: str, *, labels: bool = False, bad: int = 0, zero: bool = False) -> None:
    if labels:
        raise InputError(f"the weights in {where} are not numbers. Name a numeric `weight` column.")
    if bad:
        raise InputError(
            f"{bad:,} of the weights in {where} are null, negative or infinite. "
            "Give every row a weight, or leave those rows out with `where`."
        )
    if zero:
        raise InputError(f"every weight in {where} is zero. Give some rows a positive weight.")


def screening(columns: Sequence[str], nulls_match: bool, *tables: Table) -> list[str]:
    """A few of many columns. If no rows agree on those, the others need not be read."""
    known = all(table.schema.get(c, "other") != "other" for table in tables for c in columns)
    pays = known and nulls_match and len(columns) > 2 * _SCREENING_STEP
    return sorted(columns)[::_SCREENING_STEP] if pays else []


def dated_examples(table: Table, rows: Iterable[Mapping[str, object]]) -> list[dict[str, object]]:
    """Example rows, with dates in place of their seconds."""
    dates = {column for column, kind in table.schema.items() if kind == "date"}
    return [
        {k: date_label(v) if k in dates and isinstance(v, float) else v for k, v in row.items()}
        for row in rows
    ]
