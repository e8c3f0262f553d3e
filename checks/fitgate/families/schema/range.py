import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Literal

import numpy as np
from pydantic import Field

from fitgate.analysis.comparisons import CHANCE_RULES, GROUPS_WARN, Contrast
from fitgate.analysis.distributions import counts_of, distribution_exhibit
from fitgate.analysis.examples import counted_rows, offending_values, quoted, shown
from fitgate.analysis.periods import stretches
from fitgate.analysis.privacy import is_private
from fitgate.analysis.row_keys import readable
from fitgate.check import (
    MODEL_PRESETS,
    Compares,
    LimitedByColumn,
    Output,
    Sized,
    Tested,
    in_presets,
)
from fitgate.common.kinds import Kind
from fitgate.common.names import matching
from fitgate.common.options import Count, Number
from fitgate.common.parallel import thread_map
from fitgate.errors import NotGiven, Unjudgeable
from fitgate.inputs import Inputs
from fitgate.stats.distances import higher_share_p, quantiles
from fitgate.stats.oddities import finite, is_surely_a_code, may_end_in_codes, sentinels
from fitgate.tables import Counts, Moments, Table
from fitgate.tables.base import Question
from fitgate.verdict.defaults import Default
from fitgate.verdict.measurement import Excuse, Limits, Measurement
from fitgate.verdict.phrasing import number

_NEAR = 0.1  # the margin for every rule but the main one
_SUSPECT = 0.05  # with more than this share outside, a new unit is sought
_AGREEMENT = 1.5  # of the quartiles' factors with one another
_OUTERMOST = 0.005
_TOGETHER = 1 / 3  # of a stretch of time
_TREND_ROWS = 10_000
_PERIODS = 10
_LEAP = 0.4  # of the whole movement, from one period to the next
_NONE = counts_of(np.empty(0))
_CONSTANT = Excuse("constant", "a model learns nothing from a feature that was constant")
_TREND = Excuse("trend", "it moved there step by step, as over time")


class SchemaRange(Compares, LimitedByColumn, Sized, Tested):
    """Finds values far outside the reference's range, as from a new unit or a code like -999.

    If ages run from 0 to 100 in train, a feature fails when significantly over 5% of its values are
    above 110: outside the range by more than a tenth of its width. A feature that was never
    negative may not become so, and for one that was always positive the lower margin is taken on
    the log scale. Otherwise one huge lot would make the margin wide enough to hide -999.

    Prices outgrow their range over time, so under `split: time` a tenth of the width only warns,
    and it takes a whole width to fail. Even that only warns if the values grew there step by step.
    Features derived from time are left out under that split and in the population.

    A code such as -999 or 9999 that the reference never has fails in any number of rows.

    Areas in square metres can fit inside a range of square feet. So in the population, and wherever
    over 5% of values are outside, a feature also fails when its quartiles all moved by one factor.
    Under `split: time` so does a feature or the target if that holds of a run of outlying values.
    """

    key = "schema.range"
    cause = "Values of {columns} in {table} are far outside the usual range"
    cause_kind = "break"
    remedy = (
        "Restore the unit, and write missing values as nulls. If the values are real, the model is "
        "extrapolating: train on rows that cover them. For a part of the date, give `time`."
    )
    presets = in_presets(*MODEL_PRESETS, current=["test", "population"])
    limits_are_shares = True
    defaults = (
        Default(
            {"split": "time"},
            margin=1.0,
            max_outgrown=0.05,
            excuses=("constant", "trend", "may_be_real"),
        ),
        GROUPS_WARN,
    )

    max: Number | None = 0.05
    """The greatest share of values that may lie outside."""
    margin: Number = Field(default=0.1, ge=0)
    """How far beyond the range a value may lie, as a share of the range's width."""
    max_outgrown: Number | None = Field(default=None, ge=0, le=1)
    """The share of values over a tenth of the width outside the range, above which it warns."""
    max_new_codes: Count | None = 0
    """How many rows may hold a new code such as -999."""
    max_rescaling: Number | None = Field(default=3, ge=2)
    """The greatest factor, up or down, by which all the quartiles may move together."""
    excuses: tuple[Literal["constant", "trend", "may_be_real"], ...] = ("may_be_real",)
    """What only warns: a feature that is `constant` in the reference, one that follows a `trend`
    over time, and a new code that `may_be_real`, such as -1."""
    if_chance: Literal["pass", "warn"] = "pass"
    """The status of a difference that is over its limit but could be chance."""

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        reference = inputs.table(self.reference)
        for current in map(inputs.table, matching(inputs.tables, self.current)):
            contrast = Contrast(inputs, reference, current)
            yield from product(self._columns(contrast), [self._judge(contrast)])

    def compare(self, inputs: Inputs, reference: Table, current: Table) -> Iterator[Output]:
        self.require_rows(reference.rows, current.rows)
        contrast = Contrast(inputs, reference, current)
        if not (columns := self._columns(contrast)):
            raise NotGiven("has no number or date among the features")
        yield from chain.from_iterable(thread_map(self._judge(contrast), columns))
        target = inputs.roles.target
        is_amount = all(each.schema.get(target or "") == "number" for each in (reference, current))
        if target and is_amount and self.columns is None and not matching([target], self.exclude):
            yield from self._partly_rescaled(contrast, target)

    def _columns(self, contrast: Contrast) -> list[str]:
        chosen = self.chosen(contrast.inputs, contrast.reference, contrast.current)
        return [c for c in chosen if c in (self.columns or ()) or not contrast.holds_labels(c)]

    def _judge(self, contrast: Contrast) -> Callable[[str], list[Output]]:
        def judge(column: str) -> list[Output]:
            work, table = partial(self._column, contrast), contrast.current.name
            return list(self.each_column("out_of_range", [column], work, table=table))

        key = (type(self), repr(self.model_dump()), contrast.reference, contrast.current)
        return contrast.inputs.by_column(key, judge)

    def _column(self, contrast: Contrast, column: str) -> Iterator[Output]:
        if column not in (self.columns or ()) and (reason := contrast.why_left_out(column)):
            if readable(column, contrast.reference, contrast.current):
                is_number = contrast.kind(column) == "number"
                yield from self._new_codes(contrast, column) if is_number else ()
            yield Measurement.skipped(
                "out_of_range", reason, table=contrast.current.name, column=column
            )
            return
        if (kind := contrast.kind(column)) not in ("number", "date"):
            raise Unjudgeable("it is not a number or a date, so it has no range")
        yield self._outside(contrast, column, self.margin, self.limits_for(column))
        yield _rows_outside(contrast, column, "out_of_range", self.margin)
        near = self._outside(contrast, column, _NEAR, Limits(warn_max=self.max_outgrown))
        if near.evidence["rows"] and self.max_outgrown is not None:
            yield replace(near, statistic="outgrown", label="share of values somewhat out of range")
            yield _rows_outside(contrast, column, "outgrown", _NEAR)
        if kind == "number" and near.evidence["rows"]:
            yield from self._new_codes(contrast, column)
        if kind == "number" and (contrast.has_population or (near.value or 0) > _SUSPECT):
            yield from self._rescaled(contrast, column) or self._partly_rescaled(contrast, column)

    def _outside(
        self, contrast: Contrast, column: str, margin: float, limits: Limits
    ) -> Measurement:
        reference, current = contrast.reference, contrast.current
        before, now = reference.moments(column), current.moments(column)
        if not (before.effective_n and (now.effective_n or now.infinite)):
            raise Unjudgeable("it has no values to compare on one side")
        low, high = _bounds(before, contrast.kind(column), margin)
        outside, share = _beyond(current, column, low, high)
        usual = _beyond(reference, column, low, high)[1]  # only infinite values can be
        rows, values = outside.n, now.rows - now.nulls
        commonest = float(outside.values[outside.counts.argmax()]) if rows else math.nan
        write = partial(shown, contrast.inputs, reference, column, check=self)
        ends = [write(end) for end in (before.minimum, before.maximum)]
        detail = f"{rows:,} of {values:,} values; {reference.name} runs from {ends[0]} to {ends[1]}"
        if rows:
            detail += f", and the commonest outside is {write(commonest)}"
            if error := outside.rank_error * rows / values:
                detail += f"; the share is within {2 * error:.2g} of exact"
        if rows and usual:
            detail += f"; less the {number(usual, 'share')} that are infinite in {reference.name}"
        evidence = {"allowed": [low, high], "rows": rows, "commonest": commonest}
        return Measurement(
            "out_of_range",
            max(0.0, share - usual),
            limits,
            table=current.name,
            column=column,
            n=values,
            p_value=higher_share_p(
                share,
                contrast.draws(current, now.effective_n + now.infinite),
                usual,
                contrast.draws(reference, before.effective_n + before.infinite),
            ),
            rule=CHANCE_RULES[self.if_chance],
            excuse=_CONSTANT if low == high else _trend(contrast, column) if rows else None,
            unit="share",
            label="share of values out of range",
            detail=detail,
            evidence={"rows": rows} if is_private(contrast.inputs, column, self) else evidence,
        )

    def _new_codes(self, contrast: Contrast, column: str) -> Iterator[Output]:
        low, high = _bounds(contrast.reference.moments(column), "number", _NEAR)
        outside = _beyond(contrast.current, column, low, high)[0]
        if not may_end_in_codes(finite(outside.values, outside.counts)[0]):
            return
        counts = contrast.current.counts(column)
        values, sizes = finite(counts.values, counts.counts)
        if coded := [at for at in sentinels(values, sizes) if not low <= values[at] <= high]:
            codes = " or ".join(quoted(values[at]) for at in coded)
            sure = any(map(is_surely_a_code, values[coded]))
            yield counted_rows(
                "new_code",
                int(sizes[coded].sum()),
                counts.n,
                f"with {codes}, which {contrast.reference.name} never has",
                Limits(max=self.max_new_codes),
                table=contrast.current.name,
                column=column,
                remedy="If that stands for a missing value, write it as a null.",
                cause="A code for missing values has appeared in {columns} in {table}",
                cause_kind=None if sure else "flaw",
                excuse=None if sure else Excuse("may_be_real", "it may be a real value"),
            )
            pick = partial(np.isin, test_elements=values[coded])
            reason = f"has a code for a missing value in {column}"
            yield offending_values(
                contrast.inputs, contrast.current, "new_code", reason, column, pick
            )

    def _rescaled(self, contrast: Contrast, column: str) -> list[Output]:
        reference, current = contrast.reference, contrast.current
        usual, mean = reference.moments(column).mean, current.moments(column).mean
        # Means are at hand, and spare nearly every column the counting.
        if reference.moments(column).minimum < 0 or usual / 2 < mean < usual * 2:
            return []
        return list(self._new_unit(contrast, column, current.counts(column)))

    def _partly_rescaled(self, contrast: Contrast, column: str) -> Iterator[Output]:
        """A unit that changed from some date on leaves the other values as they were."""
        reference, current = contrast.reference, contrast.current
        if contrast.inputs.split != "time" or not reference.moments(column).minimum >= 0:
            return
        usual = _positive(reference.counts(column))
        if not usual.effective_n:
            return
        # One sale for a dollar must not stretch the range.
        low, high = quantiles(usual.values, usual.weights, [_OUTERMOST, 1 - _OUTERMOST])

        def strays(table: Table) -> Counts:
            found = _positive(table.counts(column))
            values = np.asarray(found.values, dtype=float)
            return found.part((values < low * (1 - _NEAR)) | (values > high * (1 + _NEAR)))

        if strays(current).n > _SUSPECT * current.rows:
            parts = stretches(contrast.inputs, current)
            # A new kind of row is spread over time.
            if any(strays(each).n > _TOGETHER * each.rows for each in parts):
                yield from self._new_unit(contrast, column, strays(current))

    def _new_unit(self, contrast: Contrast, column: str, values: Counts) -> Iterator[Output]:
        """Amounts whose quartiles all moved by one factor. Zeros are the same in any unit."""
        reference, current = contrast.reference, contrast.current
        before, now = _positive(reference.counts(column)), _positive(values)
        if min(before.n, now.n) < max(1, self.min_rows) or not before.effective_n * now.effective_n:
            return
        old, new = (
            quantiles(each.values, each.weights, [0.25, 0.5, 0.75]) for each in (before, now)
        )
        write = partial(shown, contrast.inputs, reference, column, check=self)
        factors, limit = new / old, self.max_rescaling
        if factors.max() > _AGREEMENT * factors.min():
            return
        # Of a cut between the medians, this side holds more of the current values.
        cut, side = np.sqrt(old[1] * new[1]), np.greater if factors[1] > 1 else np.less
        share, expected = (
            float(each.shares[side(each.values, cut)].sum()) for each in (now, before)
        )
        draws = contrast.draws(current, now.effective_n)
        usual_draws = contrast.draws(reference, before.effective_n)
        yield Measurement(
            "rescaled",
            float(factors[1]),
            Limits(1 / limit, limit) if limit else Limits(),
            table=current.name,
            column=column,
            n=now.n,
            p_value=higher_share_p(share, draws, expected, usual_draws),
            rule=CHANCE_RULES[self.if_chance],
            excuse=_trend(contrast, column),
            label=f"ratio of its median to {reference.name}'s",
            detail=f"{write(new[1])} against {write(old[1])}, and the quartiles moved alike"
            + f" in {now.n:,} values" * (values.n < current.counts(column).n),
            cause="The unit of {columns} seems to have changed in {table}",
            remedy=f"Convert it to the unit that {reference.name} uses, where the table is built.",
        )
        sides = {reference.name: before, current.name: now}
        if not is_private(contrast.inputs, column, self):
            yield from distribution_exhibit(column, "number", sides, quoted, current.name)


def _trend(contrast: Contrast, column: str) -> Excuse | None:
    """Growth carries on from where the reference left off, whereas a break is a leap."""
    time, tables = contrast.inputs.roles.time, (contrast.reference, contrast.current)
    if not time or any(each.schema.get(time) not in ("number", "date") for each in tables):
        return None
    levels: list[float] = []
    for table in tables:
        rows = table.sample(_TREND_ROWS).fetch([time, column])
        rows = rows[np.isfinite(rows).all(axis=1)]
        if rows.empty:
            return None
        periods = np.ceil(rows[time].rank(pct=True) * _PERIODS)
        levels += rows[column].groupby(periods).mean().tolist()
    return _TREND if np.abs(np.diff(levels)).max() < _LEAP * np.ptp(levels) else None


def _rows_outside(contrast: Contrast, column: str, statistic: str, margin: float) -> Output:
    low, high = _bounds(contrast.reference.moments(column), contrast.kind(column), margin)
    return offending_values(
        contrast.inputs,
        contrast.current,
        statistic,
        f"has {column} outside the range of {contrast.reference.name}",
        column,
        lambda values: (values < low) | (values > high),
    )


def _positive(counts: Counts) -> Counts:
    values = np.asarray(counts.values, dtype=float)
    return counts.part(np.isfinite(values) & (values > 0) & (counts.weights > 0))


def _bounds(known: Moments, kind: Kind, margin: float) -> tuple[float, float]:
    least, most = known.minimum, known.maximum
    reach = margin and margin * (most - least)  # the width may be infinite
    if kind == "number" and least >= 0:
        return least * (least / most) ** margin if least else 0.0, most + reach
    return least - reach, most + reach


def _beyond(table: Table, column: str, low: float, high: float) -> tuple[Counts, float]:
    """`counts_outside`, which nearly every column is spared by its moments."""
    moments = table.moments(column)
    if not moments.infinite and low <= moments.minimum and moments.maximum <= high:
        return _NONE, 0.0
    return table.counts_outside(column, low, high)
