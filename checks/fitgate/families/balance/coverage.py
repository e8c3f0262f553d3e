from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fitgate.analysis.distributions import outside
from fitgate.analysis.privacy import label_writer
from fitgate.analysis.propensity.cohorts import Cohorts
from fitgate.analysis.propensity.features import require_comparable
from fitgate.check import LimitedByColumn, Output, Segmented
from fitgate.common.kinds import LABELS
from fitgate.common.options import Number
from fitgate.errors import NotGiven, Unjudgeable
from fitgate.families.balance import _wording as wording
from fitgate.families.balance._differences import by_level, levels_of, worth_listing
from fitgate.families.balance._sides import WARNS_IN_PRESETS, OfFeatures, groupings_of
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats, Mask
from fitgate.stats.distances import higher_share_p
from fitgate.tables import Counts, Grouping, Table
from fitgate.verdict.measurement import Measurement, Note
from fitgate.verdict.phrasing import number

# With this many rows expected, none at all happens by chance less than once in 100.
_ENOUGH_TO_EXPECT = 5


class Coverage(OfFeatures, LimitedByColumn, Segmented):
    """Finds segments and levels of the population that the sample leaves out.

    For example, a township holds 10% of homes but 2% of sales, so its coverage is 0.2. The check
    fails when coverage is under 0.5 and the shortfall is statistically significant. A segment with
    no sampled rows, where 5 or more were expected, warns even if that could be chance.
    """

    key = "balance.coverage"
    cause = "Part of the population is scarce in the sample{place}"
    remedy = (
        "Add rows from these groups, merge them with similar ones, or value them another way: "
        "weights cannot stand in for rows that are absent."
    )
    presets = WARNS_IN_PRESETS

    min: Number | None = 0.5
    """The lowest coverage allowed."""

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        sides = self.sides(inputs)
        groupings, findings = groupings_of(self, inputs, sides, "coverage")
        columns = self._labelled(inputs, sides, {by.column for by in groupings})
        if not (columns or groupings or findings):
            raise NotGiven("needs `segments` under `columns`, or a feature with levels")
        yield from (Note(sides.note), *findings)
        for by in groupings:
            both = [_totals(table, by) for table in (sides.sold, sides.population)]
            labels = sorted({str(label) for each in both for label in each.values})
            yield from self._groups(sides, both, labels, by.column, by)
        yield from self.each_column(
            "coverage", columns, lambda column: self._levels(inputs, sides, column)
        )

    def _labelled(self, inputs: Inputs, sides: Cohorts, segments: set[str]) -> list[str]:
        try:
            columns = self.features(inputs, sides)[0]
        except NotGiven:
            return []
        kinds = {**sides.population.schema, **sides.sold.schema}
        named = set(self.columns or ())
        return [c for c in columns if c not in segments and (kinds[c] in LABELS or c in named)]

    def _levels(self, inputs: Inputs, sides: Cohorts, column: str) -> Iterator[Measurement]:
        require_comparable(column, sides.sold, sides.population)
        if sides.sold.kind(column) not in LABELS:
            raise Unjudgeable("has no levels. Group by it with `by`, or make it a category.")
        counted = (table.counts(column) for table in (sides.sold, sides.others))
        wording.require_values(column, sides, self.min_rows, counted)
        both = [table.counts(column) for table in (sides.sold, sides.population)]
        write = label_writer(inputs, column, self)
        for found in self._groups(sides, both, levels_of(both), column, None):
            yield replace(found, level=write(found.level))

    def _groups(
        self,
        sides: Cohorts,
        both: Sequence[Counts],
        labels: Sequence[str],
        column: str,
        by: Grouping | None,
    ) -> Iterator[Measurement]:
        rows, shares, sizes = by_level(both, labels)
        with np.errstate(divide="ignore", invalid="ignore"):
            coverage = shares[0] / shares[1]
        limits, expected = self.limits_for(column), shares[1] * both[0].n
        p_values = _p_values(
            shares, sizes, sides, too_many=outside(coverage, limits) & (coverage > 1)
        )
        chosen, tests = worth_listing(-coverage, p_values, shares[1] > 0, self.alpha)
        unsampled = (rows[0] == 0) & (expected >= _ENOUGH_TO_EXPECT) & (by is not None)
        for at in np.union1d(chosen, np.flatnonzero(unsampled)).tolist():
            yield Measurement(
                "coverage",
                float(coverage[at]),
                limits,
                column=None if by else column,
                level=None if by else labels[at],
                segment=by.segment(labels[at]) if by else None,
                n=int(rows[0, at]),
                p_value=float(p_values[at]),
                comparisons=tests,
                rule="chance_or_warn" if unsampled[at] else "chance",
                detail=(
                    f"{rows[0, at]:,.0f} {sides.names[0]} rows where {expected[at]:,.1f} were "
                    f"expected, as it is {number(shares[1, at], 'share')} of the population"
                ),
                evidence={"expected": expected[at], "population_rows": int(rows[1, at])},
            )


def _p_values(shares: Floats, sizes: Floats, sides: Cohorts, too_many: Mask) -> Floats:
    """Fisher's exact test that a group is rarer in the sample or, where `too_many`, commoner."""
    ours, theirs = (np.column_stack([shares[at], sizes[at]]) for at in (0, 1))
    if sides.apart and not sides.population.weight:
        hits, unsold = shares * sizes, sizes[1] - sizes[0]
        theirs = np.column_stack([(hits[1] - hits[0]) / np.maximum(unsold, 1), unsold])
    pairs = np.where(too_many[:, None], np.hstack([ours, theirs]), np.hstack([theirs, ours]))
    return np.array([higher_share_p(*pair) for pair in pairs.tolist()])


def _totals(table: Table, by: Grouping) -> Counts:
    """The rows and the weight of each group."""
    sizes = table.sizes(by)
    labels, rows = np.array(list(sizes), dtype=object), np.array(list(sizes.values()))
    if not table.weight:
        return Counts(labels, rows, rows, float(table.rows))
    # Weights are averaged by themselves here, and Kish's size turns that into their sum.
    groups = table.moments_by(table.weight, by).values()
    weights = np.nan_to_num([each.mean * each.effective_n for each in groups])
    return Counts(labels, rows, weights, table.moments(table.weight).effective_n)
