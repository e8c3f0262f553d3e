import re
from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fitgate.analysis.row_keys import readable
from fitgate.analysis.time_features import time_features
from fitgate.check import ALL_PRESETS, Compares, LimitedByColumn, Output, Range, Sized, in_presets
from fitgate.common.kinds import LABELS
from fitgate.common.names import matching
from fitgate.common.options import Label, Names, Number, Options
from fitgate.errors import NotGiven
from fitgate.inputs import Inputs
from fitgate.stats.single_feature import ranks
from fitgate.tables import Table, Tolerance
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Excuse, Measurement, above

_ROUNDING = 0.01
_ROWS = 2000
_FEWEST_ROWS = 20
_FOLLOWS = 0.7
_OTHER_UNIT = 1.5
_TIME_WORDS = frozenset(
    {"age", "tenure", "since", "elapsed", "sale", "sold", "time", "date", "season", "quarter"}
    | {
        unit + ending
        for unit in ("year", "yr", "month", "mo", "week", "day")
        for ending in ("", "s")
    }
)
_FIXED_IN_TIME = frozenset({"built", "blt", "birth", "born"})


class Closeness(Options):
    """Two numbers are the same if they differ by at most either of these."""

    absolute: Number = Field(default=0, ge=0)
    """In the column's own unit; seconds for dates."""
    relative: Number = Field(default=0, ge=0)
    """As a share of the larger number."""


class DataChanges(Compares, LimitedByColumn, Sized):
    """Finds features whose values differ between two tables for the same entity.

    A home may have 1,800 square feet in the sales and 2,100 in the population because it was
    extended, so a feature warns when it differs in over 5% of the linked rows. It fails at over
    half, which points to another unit or coding. Nulls, and entities that the reference repeats,
    are not compared. Features derived from the time column are left out unless `columns` names
    them. Every linked row is read, without weights.
    """

    key = "data.changes"
    cause = "The same {rows} have different values of {columns} in two tables"
    cause_kind = "break"
    remedy = (
        "Build the column the same way in both tables. If it differs by design, add it to "
        "`exclude` or give it one of the `tolerances`."
    )
    presets = in_presets(*ALL_PRESETS)

    reference: str = "population"
    """The table with one row for each entity."""
    current: Names = ("train", "test")
    """The table to compare with it, or several, by name or glob."""
    max: Number | None = 0.5
    """The highest share of linked rows that may differ."""
    warn: Range | None = Range(max=0.05)
    """The share from which a column warns."""
    tolerance: Closeness | None = None
    """For every column. By default 1% of the standard deviation of a number, for rounding."""
    tolerances: dict[Label, Closeness] = {}
    """For some columns, by name or glob, such as `{sqft: {absolute: 10}}`."""
    excuses: tuple[Literal["ageing"], ...] = ("ageing",)
    """With `ageing`, a feature that moves with time, such as an age, only warns, unless `columns`
    names it."""

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        reference, key = inputs.table(self.reference), inputs.role("entity")

        def changes(table: Table, column: str) -> object:
            return table.changes(reference, key, {column: self._tolerance(table, column)})

        for table in map(inputs.table, matching(inputs.tables, self.current)):
            for column in self.chosen(inputs, table):
                if table is not reference and not self._left_out(inputs, column, reference, table):
                    yield column, partial(changes, table)

    def compare(self, inputs: Inputs, reference: Table, current: Table) -> Iterator[Output]:
        key, named = inputs.role("entity", current), self.columns or ()
        if key not in reference.schema:
            raise NotGiven(f"needs the entity '{key}' in {reference.name} to link rows")
        tolerances = {}
        for column in sorted(set(self.chosen(inputs, current)) - {key}):
            if reason := self._left_out(inputs, column, reference, current):
                outcome = Measurement.errored if column in named else Measurement.skipped
                yield outcome("changed_share", reason, table=current.name, column=column)
            else:
                tolerances[column] = self._tolerance(current, column)
        for column, found in current.changes(reference, key, tolerances).items():
            if found.compared < max(1, self.min_rows):
                reason = (
                    f"too few rows have a value here and in {reference.name} ({found.compared})"
                )
                yield Measurement.skipped(
                    "changed_share", reason, table=current.name, column=column
                )
                continue
            share, limits = found.changed / found.compared, self.limits_for(column)
            # An excuse costs a pass over the reference, so it is sought only where it can matter.
            excusable = above(share, limits.max) and column not in named
            yield Measurement(
                "changed_share",
                share,
                limits,
                table=current.name,
                column=column,
                n=found.compared,
                excuse=ageing(inputs, reference, current, column) if excusable else None,
                unit="share",
                label=f"share of rows with another value in {reference.name}",
                detail=f"{found.changed:,} of {found.compared:,} linked rows",
            )

    def _left_out(self, inputs: Inputs, column: str, *tables: Table) -> str | None:
        if not readable(column, *tables):
            return "it is absent from one table, unreadable, or of another type there"
        if column not in (self.columns or ()) and column in time_features(inputs):
            return "it is derived from the time, so it differs by design"
        return None

    def _tolerance(self, table: Table, column: str) -> Tolerance:
        patterns = [each for each in (column, *self.tolerances) if each in self.tolerances]
        given = [self.tolerances[each] for each in patterns if matching([column], [each])]
        if close := next(iter(given), self.tolerance):
            return Tolerance(close.absolute, close.relative)
        if table.kind(column) != "number":
            return Tolerance(relative=0)
        # A share of the spread and not of the value, or two years or latitudes would be the same.
        spread = table.moments(column).variance ** 0.5
        return Tolerance(absolute=_ROUNDING * spread if spread > 0 else 0)


def ageing(inputs: Inputs, reference: Table, current: Table, column: str) -> Excuse | None:
    """Why a column is expected to differ between linked rows, judging by a sample of them."""
    kind, key, time = current.kind(column), inputs.role("entity"), inputs.roles.time
    by_name = Excuse("ageing", "it seems to be an age or a time, which differ by design")
    if kind in LABELS:
        return by_name if _named_for_time(column) else None
    sample = current.sample(_ROWS)
    linked = inputs.remember(("linked", reference, current), lambda: reference.link(sample, key)[0])
    by_key = linked.fetch([key, column]).astype({key: object}).drop_duplicates(key, keep=False)
    rows = sample.fetch([key, column]).astype({key: object})
    ours = rows[column].to_numpy()
    theirs = by_key.set_index(key)[column].reindex(rows[key]).to_numpy()
    known = np.isfinite(ours) & np.isfinite(theirs)
    ours, theirs = ours[known], theirs[known]
    if len(ours) < _FEWEST_ROWS or _in_another_unit(ours, theirs):
        return None
    timed = time and current.schema.get(time) in ("date", "number")
    if time and timed and _follows(theirs - ours, sample.fetch([time])[time].to_numpy()[known]):
        return Excuse("ageing", "the difference follows the time of the row, as with an age")
    return by_name if kind == "date" or _named_for_time(column) else None


def _follows(values: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    known = ~np.isnan(others)
    values, others = values[known], others[known]
    if len(values) < _FEWEST_ROWS or not (np.ptp(values) and np.ptp(others)):
        return False
    return bool(abs(np.corrcoef(ranks(values), ranks(others))[0, 1]) >= _FOLLOWS)


def _in_another_unit(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> bool:
    """The same order on another scale, as with an age in months."""
    spreads = sorted([ours.std(), theirs.std()])
    return _follows(ours, theirs) and bool(spreads[1] > _OTHER_UNIT * spreads[0])


def _named_for_time(column: str) -> bool:
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", column).lower()))
    return bool(words & _TIME_WORDS) and not words & _FIXED_IN_TIME
