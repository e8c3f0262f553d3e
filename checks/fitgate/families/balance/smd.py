from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from pydantic import Field

from fitgate.analysis.distributions import outside
from fitgate.analysis.privacy import label_writer
from fitgate.analysis.propensity.cohorts import LEAST_LINKED, Cohorts
from fitgate.analysis.propensity.features import require_comparable
from fitgate.analysis.propensity.weights import Summarised
from fitgate.check import LimitedByColumn, Output, Segmented
from fitgate.common.kinds import LABELS
from fitgate.common.names import matching
from fitgate.common.options import Number
from fitgate.errors import Unjudgeable
from fitgate.families.balance import _wording as wording
from fitgate.families.balance._differences import Differences, whole_moments, worth_listing
from fitgate.families.balance._sides import (
    REMEDY,
    WARNS_IN_PRESETS,
    Segments,
    Weighable,
    groupings_of,
    large_enough,
)
from fitgate.inputs import Inputs
from fitgate.tables import Counts, Grouping, Moments, Table
from fitgate.tables.base import Question
from fitgate.verdict.defaults import Situation
from fitgate.verdict.measurement import Limits, Measurement, Note


@dataclass(frozen=True)
class _Run:
    inputs: Inputs
    sides: Cohorts
    groupings: list[Grouping]
    segments: list[Segments]
    weighted: Summarised | None
    importance: Mapping[str, float]


class StandardisedMeanDifference(Weighable, LimitedByColumn, Segmented):
    """Finds features whose mean, or share of a level, differs between sold and unsold rows.

    For example, sold homes are on average 12 years newer than the rest. The standardised mean
    difference (SMD) is (mean sold - mean unsold) / sqrt((var sold + var unsold) / 2), leaving out
    nulls and infinities. It fails outside 0.1 either way, or 0.25 within a segment, when a
    permutation test finds it significant.
    """

    key = "balance.smd"
    cause = "The sample differs from the population in {columns}"
    remedy = REMEDY
    presets = WARNS_IN_PRESETS
    symmetric = True

    max: Number | None = 0.1
    """The largest difference allowed over the whole table, either way."""
    segment_max: Number | None = Field(default=0.25, ge=0)
    """The same within a segment. By default it equals `max` when that is looser, or is under 0.1
    with `by`. A looser limit under `per_column` holds within segments too."""
    min_linked: Number | None = Field(default=LEAST_LINKED, ge=0, le=LEAST_LINKED)
    """Warn if `entity` finds a smaller share of the sample's rows in the population."""

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        follows_max = self.max is None or self.max > 0.25 or (self.by and self.max < 0.1)
        return {"segment_max": self.max} if follows_max else {}

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        sides = self.sides(inputs)
        groupings, _ = groupings_of(self, inputs, sides, "smd")
        for column, table in product(self.features(inputs, sides)[0], (sides.sold, sides.others)):
            labelled = table.schema.get(column) in LABELS
            yield column, partial(_whole, table, groupings=groupings)
            for by in groupings:
                yield column, partial(table.counts_by if labelled else table.moments_by, by=by)

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        sides = self.sides(inputs)
        columns, aside = self.features(inputs, sides)
        yield Note(sides.note)
        yield from (*wording.poor_link(inputs, sides, self.min_linked), *aside)
        groupings, findings = groupings_of(self, inputs, sides, "smd")
        segments = []
        for by in groupings:
            sizes = sides.sold.sizes(by), sides.others.sizes(by)
            judged, skips = large_enough(self, "smd", by, sizes, sides.names)
            segments += [judged] if judged.labels else []
            findings += skips
        weighted = None
        if self.weights:
            weighted, note = self.reweighted(inputs, sides)
            yield note
        run = _Run(inputs, sides, groupings, segments, weighted, wording.importance(inputs))
        yield from self.each_column("smd", columns, lambda column: self._column(run, column))
        yield from findings

    def _column(self, run: _Run, column: str) -> Iterator[Measurement]:
        require_comparable(column, run.sides.sold, run.sides.others)
        wholes = (
            _whole(each, column, run.groupings) for each in (run.sides.sold, run.sides.others)
        )
        wording.require_values(column, run.sides, self.min_rows, wholes)
        limits = self.limits_for(column)
        overall = Differences(run.sides, column, None, run.weighted, run.groupings)
        if np.isnan(overall.smd).all():
            raise Unjudgeable("has no variance that can be computed")
        yield from self._listed(run, overall, limits)
        for segments in run.segments:
            if segments.by.column != column:
                found = Differences(run.sides, column, segments, run.weighted)
                yield from self._listed(run, found, self._within_segment(column))

    def _within_segment(self, column: str) -> Limits:
        own = self.limits_for(column).max if matching([column], self.per_column) else 0
        if own is None or self.segment_max is None:
            return Limits()
        widest = max(own, self.segment_max)
        return Limits(-widest, widest)

    def _listed(self, run: _Run, found: Differences, limits: Limits) -> Iterator[Measurement]:
        tested = (found.fewest_rows >= max(2, self.min_rows)) & ~np.isnan(found.smd)
        if found.levels and found.segments:
            tested &= found.sold.group.mean + found.others.group.mean > 0
        screened = found.rough_p.copy()
        if found.levels:
            doubtful = np.flatnonzero(tested & (screened * tested.sum() < 1))
            screened[doubtful] = found.careful_p(doubtful)
        chosen, tests = worth_listing(np.abs(found.smd), screened, tested, self.alpha)
        # Refining a number's p-value sorts its column, which a large table spares where it passes.
        cheap = bool(found.levels) or run.sides.population.rows <= 100_000
        refined = chosen[cheap | (outside(found.smd, limits) | (found.rough_p > 0.2))[chosen]]
        p_values = found.ceiling_p()
        p_values[refined] = found.careful_p(refined)
        # The interval is a normal approximation, which fails for rare levels and outliers.
        contradicted = (found.margin < np.abs(found.smd)) != (p_values < 0.05)
        found.margin[refined[contradicted[refined]]] = np.nan
        for at in chosen.tolist():
            yield self._measurement(run, found, at, limits, p_values[at], tests)

    def _measurement(
        self, run: _Run, found: Differences, at: int, limits: Limits, p_value: float, tests: int
    ) -> Measurement:
        level, segment = found.place(at)
        value, margin, rows = float(found.smd[at]), float(found.margin[at]), found.sold.rows[at]
        means = float(found.sold.group.mean[at]), float(found.others.group.mean[at])
        names = ("weighted", "population") if run.weighted else run.sides.names
        kind = run.sides.others.kind(found.column)
        evidence = {f"mean_{name}": mean for name, mean in zip(names, means, strict=True)}
        measured = Measurement(
            "smd",
            value,
            limits,
            column=found.column,
            level=None if level is None else label_writer(run.inputs, found.column, self)(level),
            segment=segment,
            n=int(rows),
            low=None if np.isnan(margin) else value - margin,
            high=None if np.isnan(margin) else value + margin,
            p_value=float(p_value),
            comparisons=tests,
            rule="chance",
            label="SMD",
            cause=wording.who_is_sampled(found.column, level, kind, value),
            detail=f"{wording.two_means(means, names, kind)}; {rows:,} {run.sides.names[0]} rows",
            evidence=evidence | {"effective_n": found.sold.group.size[at]},
        )
        if run.weighted:
            measured = wording.after_weighting(measured, float(found.before[at]))
        return wording.beside_importance(measured, run.importance)


def _whole(table: Table, column: str, groupings: list[Grouping]) -> Counts | Moments:
    if table.kind(column) in LABELS:
        return table.counts(column)
    return whole_moments(table, column, groupings)
