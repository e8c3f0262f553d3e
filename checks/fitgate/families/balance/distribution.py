from collections.abc import Callable, Iterator
from dataclasses import replace

from fitgate.analysis import distributions
from fitgate.analysis.privacy import label_writer
from fitgate.analysis.propensity.cohorts import Cohorts
from fitgate.analysis.propensity.features import require_comparable
from fitgate.analysis.propensity.weights import Summarised
from fitgate.check import LimitedByColumn, Output
from fitgate.common.options import Flag, Number
from fitgate.families.balance import _wording as wording
from fitgate.families.balance._sides import REMEDY, WARNS_IN_PRESETS, Weighable
from fitgate.inputs import Inputs
from fitgate.tables import Counts
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Measurement, Note


class BalanceDistribution(Weighable, LimitedByColumn):
    """Finds features that are distributed differently in sold and unsold rows.

    For example, the smallest and largest homes seldom sell, which a mean would hide. The check
    fails when the KS distance (numbers) or total variation distance (categories) is over 0.1 and
    statistically significant.
    """

    key = "balance.distribution"
    cause = "The sample differs from the population in {columns}"
    remedy = REMEDY
    presets = WARNS_IN_PRESETS
    limits_are_shares = True

    max: Number | None = 0.1
    """The largest distance allowed."""
    allow_for_levels: Flag = True
    """With over 20 levels, add to the limit the total variation that sampling noise gives."""

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        sides = self.sides(inputs)
        unweighted = self._unweighted(inputs, sides)
        yield from ((column, unweighted) for column in self.features(inputs, sides)[0])

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        sides = self.sides(inputs)
        columns, aside = self.features(inputs, sides)
        yield Note(sides.note)
        yield from aside
        weighted = None
        if self.weights:
            weighted, note = self.reweighted(inputs, sides)
            yield note
        importance, unweighted = wording.importance(inputs), self._unweighted(inputs, sides)

        def distance(column: str) -> Iterator[Measurement]:
            measured = unweighted(column)
            if weighted:
                counts = weighted.counts(column), sides.population.counts(column)
                after = self._compare(inputs, sides, column, counts, "population")
                value = min(1.0, (after.value or 0.0) / sides.dilution)
                measured = wording.after_weighting(replace(after, value=value), measured.value)
            yield wording.beside_importance(measured, importance)

        found = list(self.each_column("distribution", columns, distance))
        yield from found
        shown: dict[str, Summarised] = dict(
            zip(sides.names, (sides.sold, sides.others), strict=True)
        )
        if weighted:
            shown = {"weighted": weighted, "population": sides.population}
        for column in distributions.furthest(found):
            counts = {name: table.counts(column) for name, table in shown.items()}
            kind, write = sides.others.kind(column), label_writer(inputs, column, self)
            yield from distributions.distribution_exhibit(column, kind, counts, write)

    def _unweighted(self, inputs: Inputs, sides: Cohorts) -> Callable[[str], Measurement]:
        def measure(column: str) -> Measurement:
            require_comparable(column, sides.sold, sides.others)
            counts = sides.sold.counts(column), sides.others.counts(column)
            wording.require_values(column, sides, self.min_rows, counts)
            return self._compare(inputs, sides, column, counts, sides.names[1])

        return inputs.by_column((type(self), repr(self.model_dump())), measure)

    def _compare(
        self, inputs: Inputs, sides: Cohorts, column: str, counts: tuple[Counts, Counts], name: str
    ) -> Measurement:
        ours, theirs = counts
        return distributions.compare_counts(
            theirs,
            ours,
            sides.population.kind(column),
            self.limits_for(column),
            against=f"the {name}",
            allow_for_levels=self.allow_for_levels,
            write=label_writer(inputs, column, self),
            column=column,
        )
