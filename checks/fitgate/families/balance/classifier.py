from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from pydantic import Field

from fitgate.analysis.propensity.classifier import MAX_ROWS, Separation, tell_apart
from fitgate.analysis.propensity.cohorts import Cohorts
from fitgate.analysis.propensity.weights import weighting
from fitgate.check import Limited, Output, Range
from fitgate.common.options import Count, Number
from fitgate.families.balance import _wording as wording
from fitgate.families.balance._sides import REMEDY, WARNS_IN_PRESETS, Weighable
from fitgate.inputs import Inputs
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Measurement, Note


class BalanceClassifier(Weighable, Limited):
    """Finds a sample that a classifier can tell from the rest of the population.

    For example, large homes sell as often as small ones, and old as often as new, but large old
    homes hardly ever sell. LightGBM is fitted on half of the sold and unsold rows and scored on the
    other half. A random sample gives an AUC of 0.5. The check warns above 0.6 and fails above 0.65,
    if that is statistically significant, and names the features that gave the sample away.
    """

    key = "balance.classifier"
    cause = "The sample differs from the population"
    remedy = REMEDY
    presets = WARNS_IN_PRESETS
    limits_are_shares = True

    max: Number | None = 0.65
    """The highest AUC allowed."""
    warn: Range | None = Range(max=0.6)
    """Tighter limits that only warn."""
    max_rows: Count = Field(default=MAX_ROWS, ge=30)
    """A side with more rows is sampled."""

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        sides = self.sides(inputs)
        drawn = [table.sample(self.max_rows) for table in (sides.sold, sides.others)]
        yield from product(self.features(inputs, sides)[0], [table.moments for table in drawn])

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        sides = self.sides(inputs)
        columns, aside = self.features(inputs, sides)
        found = tell_apart(inputs, sides.sold, sides.others, columns, self.max_rows)
        measured = self._measurement(found)
        yield from map(Note, filter(None, [sides.note, found.note]))
        if self.weights:
            weighted = weighting(inputs, sides.sold.sample(self.max_rows), sides.population)
            after = tell_apart(
                inputs, sides.sold, sides.population, columns, self.max_rows, weighted.weights
            )
            measured = wording.after_weighting(
                self._measurement(_undiluted(after, sides)), found.auc
            )
            yield Note(weighted.note)
        yield from (measured, *aside)
        for column, reason in found.left_out.items():
            yield Measurement.skipped("auc", reason, column=column)

    def _measurement(self, found: Separation) -> Measurement:
        return found.measurement(self.limits(), n=found.rows[0], rule="chance", label="AUC")


def _undiluted(found: Separation, sides: Cohorts) -> Separation:
    auc, low, high = (
        min(1.0, max(0.0, 0.5 + (each - 0.5) / sides.dilution))
        for each in (found.auc, found.low, found.high)
    )
    return replace(found, auc=auc, low=low, high=high)
