from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, Literal

from pydantic import Field

from fitgate.analysis.comparisons import Contrast, Pair, timeline
from fitgate.analysis.distributions import Picture, compare_counts, furthest
from fitgate.analysis.privacy import label_writer
from fitgate.check import MODEL_PRESETS, LimitedByColumn, Output, in_presets
from fitgate.common.names import matching
from fitgate.common.options import Number
from fitgate.errors import Unjudgeable
from fitgate.families.drift._base import DistributionDrift
from fitgate.families.drift._real_change import explained
from fitgate.inputs import Inputs
from fitgate.tables import Counts
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Limits, Measurement

_Measured = tuple[list[Measurement], Picture | None]

_MANY_ZEROS = 0.25
_BY_YEAR: dict[str, Any] = {
    "name": "drift.features[year]",
    "by": "year",
    "current": [],
    "severity": "warn",
    "sample_rows": 50_000,
}


class DriftFeatures(DistributionDrift, LimitedByColumn):
    """Finds features whose distribution differs between two tables, or from period to period.

    For example, `sqft` is in square feet in train and in square metres in test. A feature fails
    when its KS distance (numbers and dates) or total variation distance (categories) is over 0.1
    and statistically significant. Under `split: time` some drift is normal, so it warns over 0.1
    and fails over 0.5.

    Features derived from the time column are skipped where they are expected to differ, unless
    `columns` names them. Nulls are judged by `missing.shift`.
    """

    key = "drift.features"
    cause = "Values of {columns} have shifted in {table}"
    remedy = (
        "Look for a change of unit, coding or source in this column. If the change is real, train "
        "on rows like the newer ones. If the split is by time, give `split: time` and `time`."
    )
    presets = (
        in_presets(*MODEL_PRESETS, unless_listed={"excuses": ["real_change"]})
        + in_presets("audit", **_BY_YEAR)
        # A model has learned from all of train's years, so only a jump is something to act on.
        + in_presets(*MODEL_PRESETS, **_BY_YEAR, unless_listed={"max": 0.3, "warn": None})
    )
    moves_with_classes = True

    max_nonzero: Number | None = Field(default=0.75, ge=0, le=1)
    """The largest KS distance among the nonzero values of a feature that is a quarter or more
    zeros. A change of unit leaves zeros alone, so they would hide it."""
    excuses: tuple[Literal["real_change"], ...] = ()
    """Under `split: time`, `real_change` turns a failure into a warning, unless the feature seems
    to have a new unit, or its move raises the error by a quarter and is either sudden or halves the
    model's lead over a naive guess."""

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        if self.periods(inputs) and self.sample_rows and self.table is None:
            drawn = timeline(inputs).sample(self.sample_rows)
            yield from product(self.chosen(inputs, drawn), [drawn.moments])
        reference = inputs.table(self.reference)
        for current in map(inputs.table, matching(inputs.tables, self.current)):
            measured = self._measurer(Contrast(inputs, reference, current))
            yield from product(self.chosen(inputs, reference, current), [measured])

    def contrast(self, inputs: Inputs, contrast: Contrast) -> Iterator[Output]:
        measured = self._measurer(contrast)

        def distances(column: str) -> Iterator[Output]:
            yield from (explained(contrast, column, each) for each in measured(column)[0])

        columns = self.chosen(inputs, contrast.reference, contrast.current)
        table = contrast.current.name
        outputs = list(self.each_column(self.statistic, columns, distances, table=table))
        yield from outputs
        for column in furthest(outputs):
            if picture := measured(column)[1]:
                yield from picture()

    def _measurer(self, contrast: Contrast) -> Callable[[str], _Measured]:
        def measure(column: str) -> _Measured:
            if column not in (self.columns or ()) and (reason := contrast.why_left_out(column)):
                raise Unjudgeable(reason)
            kind, pairs = contrast.kind(column), list(contrast.counts(column))
            found = [*self.distances(contrast, pairs, kind, self.limits_for(column), column=column)]
            if contrast.by:
                return found, None
            if kind == "number":
                found += self._nonzero(contrast, column, pairs[0])
            return found, self.picture(contrast, column, kind, pairs[0])

        rows = contrast.reference, contrast.current, contrast.by
        return contrast.inputs.by_column((type(self), repr(self.model_dump()), *rows), measure)

    def _nonzero(
        self, contrast: Contrast, column: str, pair: Pair[Counts]
    ) -> Iterator[Measurement]:
        if not (_has_many_zeros(pair.reference) and _has_many_zeros(pair.current)):
            return
        before, now = (each.part(each.values != 0) for each in (pair.reference, pair.current))
        if min(before.n, now.n) < max(1, self.min_rows) or not before.effective_n * now.effective_n:
            return
        found = compare_counts(
            before,
            now,
            "number",
            Limits(max=self.max_nonzero),
            against=pair.against,
            table=contrast.current.name,
            column=column,
            write=label_writer(contrast.inputs, column, self),
            rule=self.rule,
            label="KS distance among values other than 0",
        )
        yield replace(found, statistic="ks_nonzero")


def _has_many_zeros(counts: Counts) -> bool:
    zeros = counts.counts[counts.values == 0].sum()
    return bool(zeros and zeros >= _MANY_ZEROS * counts.n)
