"""The base of checks that hold rows against other rows: two tables, or period against period."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Generic, Literal, TypeVar

from fitgate.analysis.examples import naming_columns
from fitgate.analysis.periods import (
    PERIODS,
    period_grouping,
    periods_of,
    require_two_periods,
    rows_in,
)
from fitgate.analysis.rebalancing import in_mix_of, is_rebalanced
from fitgate.analysis.time_features import differs_by_time, time_features
from fitgate.check import Compares, Output, Segmented, Tested, each_table
from fitgate.common.kinds import LABELS, Kind
from fitgate.common.options import Count, Names
from fitgate.errors import InputError, Unjudgeable
from fitgate.inputs import Inputs
from fitgate.tables import Counts, Grouping, Moments, RowTest, Table
from fitgate.verdict.defaults import Default
from fitgate.verdict.measurement import Measurement, Note, Rows, Rule

Summary = TypeVar("Summary")

# A few groups can prove little, so what they leave unproven is still shown.
GROUPS_WARN = Default({"split": "group"}, if_chance="warn")
CHANCE_RULES: dict[str, Rule] = {"pass": "chance", "warn": "chance_or_warn"}
_SUGGESTIVE = 0.01


@dataclass(frozen=True)
class Pair(Generic[Summary]):
    reference: Summary
    current: Summary
    against: str
    """What a message calls the reference."""
    segment: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Contrast:
    """Two tables, whole or group by group; or one table, each period against the one before."""

    inputs: Inputs
    reference: Table
    current: Table
    by: Grouping | None = None
    steps: Sequence[tuple[str, str]] = ()
    """The labels of the groups to compare: the reference's, then the current one's."""

    @property
    def periodic(self) -> bool:
        return self.reference is self.current

    @property
    def has_population(self) -> bool:
        return "population" in (self.reference.name, self.current.name)

    def pairs(
        self,
        whole: Callable[[Table], Summary],
        grouped: Callable[[Table, Grouping], Mapping[str, Summary]],
    ) -> Iterator[Pair[Summary]]:
        if self.by is None:
            yield Pair(whole(self.reference), whole(self.current), self.reference.name)
            return
        before = grouped(self.reference, self.by)
        now = before if self.periodic else grouped(self.current, self.by)
        for earlier, later in self.steps:
            against = earlier if self.periodic else self.reference.name
            yield Pair(before[earlier], now[later], against, self.by.segment(later))

    def tables(self) -> Iterator[Pair[Table]]:
        labels = {label for step in self.steps for label in step}
        return self.pairs(
            lambda table: table,
            lambda table, by: {label: rows_in(table, by, label) for label in labels},
        )

    def counts(self, column: str) -> Iterator[Pair[Counts]]:
        pairs = self.pairs(lambda t: t.counts(column), lambda t, by: t.counts_by(column, by))
        return map(self.discounted, pairs)

    def moments(self, column: str) -> Iterator[Pair[Moments]]:
        return self.pairs(lambda t: t.moments(column), lambda t, by: t.moments_by(column, by))

    def discounted(self, pair: Pair[Counts]) -> Pair[Counts]:
        before, now = (
            replace(counts, effective_n=self.draws(table, counts.effective_n))
            for table, counts in ((self.reference, pair.reference), (self.current, pair.current))
        )
        return replace(pair, reference=before, current=now)

    def draws(self, table: Table, rows: float) -> float:
        """How many independent draws some rows are. A group split deals entities, not rows."""
        entity = self.inputs.roles.link
        if self.inputs.split != "group" or not entity or entity not in table.schema:
            return rows
        repeats = self.inputs.remember(
            ("repeated entities", table), lambda: table.repeats([entity], nulls_match=False).extra
        )
        return max(min(rows, 1.0), rows * (1 - repeats / table.rows))

    def why_left_out(self, column: str) -> str | None:
        """Why a column is meant to differ between these rows, if it is."""
        inputs = self.inputs
        if inputs.split == "group" and column == inputs.roles.link:
            return "left out, as the split is by this column"
        if self.has_population and not self.periodic:
            expected = differs_by_time(inputs, column, self.reference, self.current)
        else:
            by_time = self.periodic or inputs.split == "time"
            expected = by_time and column in time_features(inputs)
        if expected:
            return "left out, as it is derived from the time column and so is expected to differ"
        if self.by and not self.by.period and column == self.by.column:
            return "left out, as the rows are grouped by it"
        return None

    def require_column(self, column: str) -> None:
        roles = self.inputs.roles
        for table in (self.reference, self.current):
            if column not in table.schema:
                guessed = roles.features is None and "model" not in self.inputs.models
                raise (Unjudgeable if guessed and self.has_population else InputError)(
                    f"it is not in table '{table.name}'. Restore it there, or add it to `ignore`."
                )

    def kind(self, column: str) -> Kind:
        self.require_column(column)
        before, now = self.reference.kind(column), self.current.kind(column)
        if "text" in (before, now):
            raise Unjudgeable("it is free text, which is not compared")
        if before == now or not self.current.counts(column).n:
            return before
        if not self.reference.counts(column).n:
            return now
        raise InputError(
            f"its type is {now} here, but {before} in {self.reference.name}. Fix the column, or "
            "declare its type under `types`."
        )

    def rows_with(self, column: str, values: Sequence[str | None], reason: str, of: str) -> Rows:
        """The current rows that hold one of the values, behind the statistic `of`."""

        def fetch() -> object:
            shown = dict.fromkeys([*naming_columns(self.inputs, self.current), column])
            held = self.current.where([RowTest(column, one_of=tuple(values))])
            return held.fetch(list(shown), stored=True)

        return Rows(self.current.name, reason, fetch, column=column, statistic=of)

    def holds_labels(self, column: str) -> bool:
        return self.reference.schema.get(column) in LABELS


class Contrasts(Compares, Segmented, Tested):
    """A check of tables against a reference, or of each period against the last."""

    moves_with_classes: ClassVar[bool] = False
    """Whether a resampled train table must first be given the current table's mix of classes."""

    by: Names | None = None
    """`year`, `quarter` or `month` also compares each period with the one before, over train and
    test together. A column also compares the tables within each of its groups."""
    table: Names | None = None
    """Compare only the periods of this table. `by` is then `year`, or any column of periods."""
    sample_rows: Count | None = None
    """Compare periods on a seeded sample of this many rows. By default on every row."""
    if_chance: Literal["pass", "warn"] = "pass"
    """The status of a difference that is over its limit but could be chance."""

    @property
    def rule(self) -> Rule:
        return CHANCE_RULES[self.if_chance]

    def rule_for_unseen(self, p_value: float) -> Rule:
        """For values that the reference lacks, which a small table can suggest but not prove."""
        return "chance_or_warn" if p_value < _SUGGESTIVE else self.rule

    @abstractmethod
    def contrast(self, inputs: Inputs, contrast: Contrast) -> Iterable[Output]: ...

    def periods(self, inputs: Inputs) -> Sequence[str]:
        if self.table is not None:
            return self.by or PERIODS[:1]
        return [by for by in self.by or () if by in (*PERIODS, inputs.roles.time)]

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        periods = self.periods(inputs)
        periods_only = self.table is not None or not self.current or len(inputs.tables) == 1
        if not (periods and periods_only) or len(periods) < len(self.by or ()):
            yield from super().measure(inputs)
            if periods and not inputs.roles.time and periods[0] not in timeline(inputs).schema:
                raise InputError(f"needs `time` under `columns` to compare by {periods[0]}")
        for by in periods:
            if self.table is None:
                yield from self._over_time(inputs, timeline(inputs), by)
            else:
                yield from each_table(
                    self,
                    inputs,
                    self.table,
                    lambda t, by=by: self._over_time(inputs, t, by),  # type: ignore[misc]
                )

    def compare(self, inputs: Inputs, reference: Table, current: Table) -> Iterator[Output]:
        self.require_rows(reference.rows, current.rows)
        labelled = inputs.roles.target in current.schema
        usual = current if labelled else inputs.tables.get("test", current)
        if self.moves_with_classes and is_rebalanced(inputs, reference, usual):
            whole, reference = reference, in_mix_of(inputs, reference, usual)
            yield Note(
                f"The classes of {whole.name} were resampled, so {current.name} is compared with "
                f"{reference.rows:,} of its {whole.rows:,} rows, drawn in the mix of {usual.name}."
            )
        yield from self.contrast(inputs, Contrast(inputs, reference, current))
        for name in self.by or ():
            if name not in self.periods(inputs):
                by = inputs.grouping(name, current)
                reference.kind(by.column)
                known, sizes = reference.sizes(by), current.sizes(by)
                sizes = {label: min(rows, known.get(label, 0)) for label, rows in sizes.items()}
                yield from self._too_small(current, by, sizes)
                steps = [(label, label) for label in self._large_enough(sizes)]
                yield from self.contrast(inputs, Contrast(inputs, reference, current, by, steps))

    def _over_time(self, inputs: Inputs, table: Table, name: str) -> Iterator[Output]:
        if self.sample_rows and table.rows > self.sample_rows:
            yield Note(f"Periods use a sample of {self.sample_rows:,} of {table.rows:,} rows.")
            table = table.sample(self.sample_rows)
        by = period_grouping(inputs, table, name)
        sizes = periods_of(table, by)
        require_two_periods(table, name, sizes, self.min_rows)
        steps = list(pairwise(self._large_enough(sizes)))
        yield from self.contrast(inputs, Contrast(inputs, table, table, by, steps))
        yield from self._too_small(table, by, sizes)

    def _large_enough(self, sizes: Mapping[str, int]) -> list[str]:
        return [label for label, rows in sizes.items() if rows >= max(1, self.min_rows)]

    def _too_small(self, table: Table, by: Grouping, sizes: Mapping[str, int]) -> Iterator[Output]:
        for label, rows in sizes.items():
            if rows < max(1, self.min_rows):
                yield Measurement.skipped(
                    self.key.rpartition(".")[2],
                    f"too few rows to judge ({rows}; min_rows is {self.min_rows})",
                    table=table.name,
                    segment=by.segment(label),
                )


def timeline(inputs: Inputs) -> Table:
    """The rows that are followed over time: train and test together, or a suite's only table."""
    if len(inputs.tables) == 1:
        return next(iter(inputs.tables.values()))
    return inputs.sample()
