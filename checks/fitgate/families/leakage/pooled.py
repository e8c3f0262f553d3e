from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from fitgate.analysis.examples import shown
from fitgate.analysis.provenance.pooled import (
    Fill,
    Tally,
    fill_in,
    group_statistic,
    stretched_by_test,
    target_forms,
)
from fitgate.analysis.row_keys import MOST_CLASSES, readable
from fitgate.check import MODEL_PRESETS, Compares, OnColumns, Output, in_presets
from fitgate.common.names import matching
from fitgate.common.options import Count
from fitgate.common.parallel import thread_map
from fitgate.errors import NotGiven
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Excuse, Limits, Measurement

Found = Iterator[tuple[str | None, str, Excuse | None]]
"""Each feature, what it shows, and why that may be innocent."""

_FEWEST_SIGNS = 2
_FEW_VALUES = 10


@dataclass(frozen=True)
class _Clues:
    """All that is kept of a column's tally, which can be as long as the column."""

    fill: Fill | None
    stretched: bool
    signs_of_scaling: int
    may_be_grouped: bool
    least: float
    mean: float
    most: float


def _clue_reader(inputs: Inputs, train: Table, test: Table) -> Callable[[str], _Clues | None]:
    return inputs.by_column(("pooled", train, test), partial(_clues, train, test))


def _clues(train: Table, test: Table, column: str) -> _Clues | None:
    if not train.moments(column).n or not (tally := Tally.of(train, test, column)):
        return None
    values = tally.values
    may_be_grouped = 1 < len(values) <= 0.9 * tally.pooled.sum() and bool(
        len(values) > _FEW_VALUES or np.any(values % 1) or values[0] > 99
    )
    return _Clues(
        fill_in(tally), *stretched_by_test(tally), may_be_grouped, values[0], tally.mean, values[-1]
    )


class LeakagePooled(Compares, OnColumns):
    """Finds features that were filled, encoded or scaled over train plus test, before the split.

    It reads the tables alone, and fails three things. Nulls were filled with the mean or median of
    all the rows. A feature is the mean or median target of a group, over all the rows. Features
    run from exactly 0 to 1, but only with test's rows. In each case train alone must give another
    figure. Every row is read, without weights.
    """

    key = "leakage.pooled"
    remedy = (
        "Split first. Work the statistic out on train alone, apply it to both tables, and train "
        "again."
    )
    presets = in_presets(*MODEL_PRESETS)

    max_filled: Count | None = 0
    """How many features may be filled with the pooled mean or median."""
    max_encoded: Count | None = 0
    """How many features may be a group's target over train plus test."""
    max_scaled: Count | None = 0
    """How many features may be min-max scaled over train plus test."""
    excuses: tuple[Literal["may_be_shares"], ...] = ("may_be_shares",)
    """With `may_be_shares`, scaling only warns if just two ends of ranges point to it."""

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        reference = inputs.table(self.reference)
        for current in map(inputs.table, matching(inputs.tables, self.current)):
            read = _clue_reader(inputs, reference, current)
            yield from ((column, read) for column in self._numbers(inputs, reference, current))

    def _numbers(self, inputs: Inputs, reference: Table, current: Table) -> list[str]:
        return [
            each
            for each in self.chosen(inputs, reference)
            if readable(each, reference, current)
            and reference.kind(each) == "number"
            and each != inputs.roles.target
        ]

    def compare(self, inputs: Inputs, reference: Table, current: Table) -> Iterator[Output]:
        columns = self._numbers(inputs, reference, current)
        counted = thread_map(_clue_reader(inputs, reference, current), columns)
        clues = {column: each for column, each in zip(columns, counted, strict=True) if each}
        if not clues:
            raise NotGiven("needs a numeric feature in both tables, whose values can be counted")
        both = f"{reference.name} plus {current.name}"
        for statistic, limit, verb, found in (
            ("filled", self.max_filled, "fill", self._filled(inputs, reference, clues)),
            ("encoded", self.max_encoded, "encode", _encoded(inputs, reference, current, clues)),
            ("scaled", self.max_scaled, "scale", _scaled(clues)),
        ):
            features = list(found)
            for column, what, excuse in features or [(None, f"no feature is {statistic}", None)]:
                yield Measurement(
                    statistic,
                    len(features),
                    Limits(max=limit),
                    table=current.name,
                    column=column,
                    unit="count",
                    excuse=excuse,
                    statement=f"{what} over {both}"
                    + (f", and not over {reference.name} alone" if column else ""),
                    cause=f"Test rows were used to {verb} {{columns}}",
                )

    def _filled(self, inputs: Inputs, train: Table, clues: Mapping[str, _Clues]) -> Found:
        fills = {column: each.fill for column, each in clues.items() if each.fill}
        # One median of several can fit by luck, if train lost rows after it was filled.
        mostly_pooled = sum(each.pooled for each in fills.values()) > len(fills) / 2
        for column, fill in fills.items():
            if fill.pooled and (mostly_pooled or fill.kind == "mean"):
                value = shown(inputs, train, column, float(fill.value), self)
                yield column, f"{fill.rows:,} rows hold {value}, the {fill.kind} of the rest", None


def _scaled(clues: Mapping[str, _Clues]) -> Found:
    stretched = [column for column, each in clues.items() if each.stretched]
    signs = sum(each.signs_of_scaling for each in clues.values())
    unsure = Excuse("may_be_shares", "a share could do so by chance")
    for column in stretched if signs >= _FEWEST_SIGNS else ():
        yield column, "runs from exactly 0 to 1", unsure if signs == _FEWEST_SIGNS else None


def _encoded(inputs: Inputs, train: Table, test: Table, clues: Mapping[str, _Clues]) -> Found:
    name = inputs.roles.target
    grouped = {column: each for column, each in clues.items() if each.may_be_grouped}
    if not (grouped and name and readable(name, train, test) and train.counts(name).n):
        return
    classes = inputs.classes[:MOST_CLASSES] if inputs.task == "classification" else None
    target = np.concatenate([inputs.target(train), inputs.target(test)])
    in_train = np.arange(len(target)) < train.rows
    for what, form in target_forms(target, classes):
        if not len(known := form[np.isfinite(form)]):
            continue
        centre, spread, least, most = known.mean(), known.std(), known.min(), known.max()
        for column, seen in list(grouped.items()):
            # These figures are at hand, and spare nearly every column the grouping.
            inside = least - spread <= seen.least and seen.most <= most + spread
            if not inside or abs(seen.mean - centre) > spread / 2:
                continue
            values = np.concatenate([each.numbers(column) for each in (train, test)])
            if found := group_statistic(values, form, in_train):
                del grouped[column]
                yield column, f"in {found.groups:,} groups it is the {found.kind} of {what}", None
