from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
from pydantic import Field

from fitgate.analysis.examples import as_written
from fitgate.analysis.metrics import (
    METRICS,
    Scored,
    ScoresModel,
    Weighted,
    estimate,
    groups,
    naive,
    require_scored,
)
from fitgate.analysis.periods import stretch_starts
from fitgate.check import MODEL_PRESETS, Output, Segmented, Tested, in_presets
from fitgate.common.options import Flag, Number
from fitgate.errors import NotGiven, Undefined
from fitgate.inputs import Inputs
from fitgate.stats.ratios import median
from fitgate.tables import Table
from fitgate.verdict.defaults import Default
from fitgate.verdict.measurement import Limits, Measurement


class ModelBeatsNaive(ScoresModel, Weighted, Tested, Segmented):
    """Finds a model that is no better than a naive guess.

    If always predicting the mean gives an RMSE of 100, a regression model must reach 98, or improve
    as much on the MAE of always predicting the median. For a classifier, the whole 95% interval of
    its AUC must be above 0.51, which is 2% of the way from chance to 1. Without probabilities,
    balanced accuracy is used.

    A segment fails where the model is significantly worse than the guess, and warns where that
    could be chance. For regression its MAE must exceed that of the overall median both in the
    segment and in the whole table, since a uniform segment is easy to guess.
    """

    key = "model.beats_naive"
    cause = "The model is no better than a naive guess"
    cause_kind = "fit"
    remedy = (
        "Check that predictions line up with their rows and are in the target's unit, then that "
        "the features carry any signal."
    )
    presets = in_presets(*MODEL_PRESETS)
    defaults = (Default({"split": "time"}, over_time=True),)

    min: Number = Field(default=naive.LEAST_GAIN, ge=0, lt=1)
    """The least improvement on the guess: 0.02 is 2%."""
    over_time: Flag = False
    """Judge each fifth of the table by `time`, the last one halved, as a segment that never warns.
    This finds data that broke partway through test."""

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        rows = self.scored(inputs, table)
        require_scored(self, rows)
        for each in [self._over_chance(rows)] if rows.classes else self._gains(rows):
            yield replace(each, table=table.name)
        guess, ordered = None, rows.ordered
        if not rows.classes:
            middle = median(ordered.actual, ordered.shares)
            guess = middle, ordered.mean(np.abs(ordered.actual - middle))
        segments = [column for column in inputs.roles.segments if column in table.schema]
        for by in segments if self.by is None else self.by:
            for group in groups(inputs, table, by):
                try:
                    found = self._in_segment(rows.within(group).ordered, guess)
                except (NotGiven, Undefined) as cause:
                    found = Measurement.skipped("beats_naive", cause, n=len(group.at))
                yield replace(found, table=table.name, segment=group.segment)
        if self.over_time:
            yield from self._in_stretches(inputs, table, rows, guess)
        yield from self.weight_notes(inputs, table)

    def _in_stretches(
        self, inputs: Inputs, table: Table, rows: Scored, guess: tuple[float, float] | None
    ) -> Iterator[Measurement]:
        starts = stretch_starts(inputs, table)
        if len(starts) < 2:
            return
        time = inputs.role("time")
        times = table.numbers(time)
        for start, end in pairwise([*starts, np.inf]):
            inside = (times >= start) & (times < end)
            with suppress(NotGiven, Undefined):  # too few rows, or only one class
                found = self._in_segment(rows.take(inside).ordered, guess)
                span = np.array([start, times[inside].max()])
                span = table.clock_times(time, span) if table.kind(time) == "date" else span
                ends = (as_written(table, time, each) for each in span.tolist())
                yield replace(
                    found,
                    table=table.name,
                    segment={time: " to ".join(dict.fromkeys(ends))},
                    rule="chance",
                    remedy="Look for what changed then in the target or a feature, such as its "
                    "unit, its coding or a join. If the change is real, train on newer rows.",
                )

    def _gains(self, rows: Scored) -> Iterator[Measurement]:
        """The better gain is judged, and the other only shown."""
        found = [(estimate(gain, rows), gain) for gain in naive.GAINS]
        found.sort(key=lambda pair: -pair[0].value)
        for (each, gain), limits in zip(found, (Limits(min=self.min), Limits()), strict=True):
            yield Measurement(
                gain.name, **each.shown(), limits=limits, unit="share", label=gain.description
            )

    def _over_chance(self, rows: Scored) -> Measurement:
        metric, found, needed = naive.against_chance(rows, self.min)
        return Measurement(
            metric.name,
            **found.shown(),
            limits=Limits(min=needed),
            rule="interval_inside",
            label=metric.label,
        )

    def _in_segment(self, rows: Scored, guess: tuple[float, float] | None) -> Measurement:
        """`guess` is the whole table's median and its MAE there; None for classes."""
        require_scored(self, rows, whole=False)
        if guess is None:
            metric, found, limit = naive.against_chance(rows, 0.0)
            limits, p_value, meaning = Limits(min=limit), found.p_below(limit), "chance"
        else:
            metric, found = METRICS["mae"], estimate(METRICS["mae"], rows)
            limit = max(guess[1], rows.mean(np.abs(rows.actual - guess[0])))
            limits, p_value, meaning = Limits(max=limit), found.p_above(limit), "the median"
        return Measurement(
            metric.name,
            **found.shown(),
            limits=limits,
            p_value=p_value,
            rule="chance_or_warn",
            label=metric.label,
            detail=f"the limit is the score of {meaning}; {rows.n:,} rows",
        )
