"""What the balance checks share: the two sides, and the features and segments to compare."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from fitgate.analysis.propensity.cohorts import (
    FIXED,
    SAMPLE,
    TIME,
    Cohorts,
    cohorts,
    differing_by_design,
    only_says_who_sold,
    only_value,
)
from fitgate.analysis.propensity.weights import Reweighted, Summarised, weighting
from fitgate.analysis.time_features import differs_by_time
from fitgate.check import MODEL_PRESETS, OnColumns, Output, Segmented, Sized, Tested, in_presets
from fitgate.common.options import Count, Names
from fitgate.errors import InputError, NotGiven
from fitgate.inputs import Inputs
from fitgate.tables import Grouping
from fitgate.verdict.measurement import Limits, Measurement, Note

REMEDY = (
    "Find why these rows are sampled more or less often. Then add rows, train with the weights "
    "from `fitgate weights`, or waive an imbalance that is known and accepted."
)
# An imbalance is a fact about the world. It blocks through its cost, which `balance.impact` judges.
WARNS_IN_PRESETS = in_presets(*MODEL_PRESETS, unless_listed={"severity": "warn"})


@dataclass(frozen=True)
class Segments:
    """The groups of one grouping that have enough rows on both sides."""

    by: Grouping
    labels: list[str]


class OfSample(Tested, Sized):
    """A check of the sample against the population."""

    sample: Names = SAMPLE
    """The tables that together are the sample."""
    population: str = "population"
    """The table that the model will be applied to."""

    def sides(self, inputs: Inputs, *, weighted: bool = True) -> Cohorts:
        for name in self.sample if self.sample != SAMPLE else ():
            inputs.table(name)
        sides = cohorts(inputs, self.sample, self.population, weighted=weighted)
        self.require_rows(sides.sample.rows, sides.population.rows)
        return sides


class OfFeatures(OfSample, OnColumns):
    max_constants: Count | None = 0
    """Warn if more features have one value in the whole sample and another in the population."""

    def features(self, inputs: Inputs, sides: Cohorts) -> tuple[list[str], list[Measurement]]:
        """The columns to compare, and a finding for each that differs by design."""
        described = sides.population if only_says_who_sold(inputs, sides) else sides.sample
        default = inputs.features_of(described)
        default = [each for each in default if each != inputs.roles.target]
        columns = self.chosen(inputs, sides.sample, sides.population, default=default)
        unnamed = [each for each in columns if each not in (self.columns or ())]
        if sides.linked:  # both sides are the population's rows, and agree on what it fixes
            tables = sides.sample, sides.population
            aside = {each: TIME for each in unnamed if differs_by_time(inputs, each, *tables)}
        else:
            aside = differing_by_design(inputs, sides.sample, sides.population, unnamed)
        fixed = [c for c in aside if aside[c] == FIXED and only_value(sides.sample, c) is not None]
        findings = [
            Measurement(
                "constants",
                len(fixed),
                Limits(warn_max=self.max_constants),
                column=column,
                unit="count",
                statement="has one value in the sample and another in the population",
            )
            if column in fixed
            else Measurement.skipped(self.key.rpartition(".")[2], reason, column=column)
            for column, reason in aside.items()
        ]
        return [each for each in columns if each not in aside], findings


class Weighable(OfFeatures):
    weights: Literal["ipw"] | None = None
    """`ipw` judges the sample after inverse propensity weighting, and shows the value before."""

    def reweighted(self, inputs: Inputs, sides: Cohorts) -> tuple[Summarised, Note]:
        weighted = weighting(inputs, sides.sold, sides.population)
        return Reweighted(sides.sold, weighted.weights), Note(weighted.note)


def groupings_of(
    check: Segmented, inputs: Inputs, sides: Cohorts, statistic: str
) -> tuple[list[Grouping], list[Output]]:
    """The groupings that both sides have, and a finding for each that they do not."""
    default = inputs.roles.segments
    groupings: list[Grouping] = []
    findings: list[Output] = []

    def add(name: str) -> list[Output]:
        for table in (sides.others, sides.sold):
            if name in default and name not in table.schema:
                lacking = NotGiven if check.by is None else InputError
                raise lacking(f"cannot be compared by segment, as '{table.name}' lacks it")
            by = inputs.grouping(name, table)
        groupings.append(by)
        return []

    for name in default if check.by is None else check.by:
        findings += check.guarded(statistic, partial(add, name), column=name)
    return groupings, findings


def large_enough(
    check: Segmented,
    statistic: str,
    by: Grouping,
    sizes: tuple[Mapping[str, int], Mapping[str, int]],
    names: tuple[str, str],
) -> tuple[Segments, list[Measurement]]:
    """The segments to judge, and one skip for each of the rest."""
    labels, skips = [], []
    for label in sorted({*sizes[0], *sizes[1]}):
        ours, theirs = (side.get(label, 0) for side in sizes)
        if min(ours, theirs) >= max(2, check.min_rows):
            labels.append(label)
        else:
            reason = (
                f"too few rows to judge ({ours:,} {names[0]}, {theirs:,} {names[1]}; min_rows is "
                f"{check.min_rows})"
            )
            skips.append(Measurement.skipped(statistic, reason, segment=by.segment(label), n=ours))
    return Segments(by, labels), skips
