from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from fitgate.analysis import distributions
from fitgate.analysis.distributions import Picture
from fitgate.analysis.privacy import label_writer
from fitgate.analysis.propensity.cohorts import Cohorts
from fitgate.analysis.propensity.features import require_comparable
from fitgate.check import LimitedByColumn, Output
from fitgate.common.options import Flag, Number
from fitgate.families.balance import _wording as wording
from fitgate.families.balance._sides import REMEDY, WARNS_IN_PRESETS, Weighable
from fitgate.inputs import Inputs
from fitgate.tables import Counts
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Measurement, Note

_Compared = tuple[Measurement, Picture]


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
        pictures: dict[str, Picture] = {}

        def distance(column: str) -> Iterator[Measurement]:
            measured, pictures[column] = unweighted(column)
            if weighted:
                counts = {
                    "weighted": weighted.counts(column),
                    "population": sides.population.counts(column),
                }
                after, pictures[column] = self._compare(inputs, sides, column, counts)
                value = min(1.0, (after.value or 0.0) / sides.dilution)
                measured = wording.after_weighting(replace(after, value=value), measured.value)
            yield wording.beside_importance(measured, importance)

        found = list(self.each_column("distribution", columns, distance))
        yield from found
        for column in distributions.furthest(found):
            yield from pictures[column]()

    def _unweighted(self, inputs: Inputs, sides: Cohorts) -> Callable[[str], _Compared]:
        def measure(column: str) -> _Compared:
            require_comparable(column, sides.sold, sides.others)
            counts = sides.sold.counts(column), sides.others.counts(column)
            wording.require_values(column, sides, self.min_rows, counts)
            return self._compare(inputs, sides, column, dict(zip(sides.names, counts, strict=True)))

        return inputs.by_column((type(self), repr(self.model_dump())), measure)

    def _compare(
        self, inputs: Inputs, sides: Cohorts, column: str, counts: Mapping[str, Counts]
    ) -> _Compared:
        (_, ours), (name, theirs) = counts.items()
        kind, write = sides.population.kind(column), label_writer(inputs, column, self)
        measured = distributions.compare_counts(
            theirs,
            ours,
            kind,
            self.limits_for(column),
            against=f"the {name}",
            allow_for_levels=self.allow_for_levels,
            write=write,
            column=column,
        )
        return measured, distributions.picture_for_later(column, kind, counts, write)
