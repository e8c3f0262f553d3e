from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from fitgate.analysis.examples import quoted
from fitgate.analysis.pairs import MOST_COLUMNS, require_few_columns
from fitgate.analysis.privacy import HIDDEN, LabelWriter, label_writer
from fitgate.analysis.propensity.features import row_weights
from fitgate.analysis.row_keys import readable
from fitgate.check import MODEL_PRESETS, OnColumns, OnTables, Output, Tested, in_presets
from fitgate.common.kinds import LABELS, date_label
from fitgate.common.options import Count, Number
from fitgate.errors import Unjudgeable
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Mask
from fitgate.stats.distances import different_share_p
from fitgate.stats.null_patterns import Crossing, Link
from fitgate.tables import Moments, Table
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Limits, Measurement, Note, Severity
from fitgate.verdict.phrasing import number

_CUTS = [0.05, 0.25, 0.5, 0.75, 0.95]
_COMMONEST_LEVELS = 12


@dataclass(frozen=True)
class _Condition:
    column: str
    words: str
    holds: Mask


class MissingInformative(OnTables, OnColumns, Tested):
    """Finds values that are not missing at random: nulls that go with the target or a feature.

    For example, `income` is null far more often where the loan defaulted. Each column's nulls are
    compared with the other columns' nulls, common levels and quantiles. The check warns when the
    strongest correlation (phi) is over 0.15, and significant after allowing for all that were
    tried. That work grows with the square of the number of columns, so a table with nulls and more
    than `most_columns` is skipped, and the result says so.

    When the sample is linked to a population, it also compares the share of nulls in sold and
    unsold rows. The model presets only report these figures, since nulls often have a plain reason,
    as when a home with no basement has no basement area.
    """

    key = "missing.informative"
    cause = "Values of {columns} are not missing at random"
    remedy = (
        "Do not drop these rows or fill them with an average: keep the nulls, or add a column that "
        "marks them. If they follow the target, check that they are known before it."
    )
    presets = in_presets("audit", table="*") + in_presets(
        *MODEL_PRESETS, table="train", unless_listed={"max": None, "max_sold_gap": None}
    )

    severity: Severity = "warn"
    max: Number | None = Field(default=0.15, ge=0, le=1)
    """The highest correlation between being null and a condition on another column."""
    max_sold_gap: Number | None = Field(default=0.05, ge=0, le=1)
    """The most by which the share of nulls may differ between sold and unsold: 5 points."""
    sample_rows: Count = Field(default=10_000, ge=100)
    """The size of the seeded sample in which links between columns are sought."""
    most_columns: Count | None = MOST_COLUMNS
    """The most columns among which links are sought. Null allows any number."""

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        population = inputs.table("population")
        nulls = partial(_nulls_by_sale, inputs, population)
        yield from ((column, nulls) for column in self.chosen(inputs, population))

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        yield from self.guarded("informative", lambda: OnTables.measure(self, inputs))
        population, key = inputs.tables.get("population"), inputs.roles.link
        if population and key in population.schema and inputs.tables.keys() & {"train", "test"}:
            yield from self.guarded("with_sold", lambda: self._by_sale(inputs, population))

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        sample, columns = table.sample(self.sample_rows), self.chosen(inputs, table)
        target = inputs.roles.target
        wanted = {*columns, *inputs.features_of(table), *filter(None, [target])}
        usable = [c for c in sorted(wanted) if readable(c, table)]
        gappy = [c for c in columns if readable(c, table) and _has_pattern(sample, c)]
        patterns = {column: at for at, column in enumerate(gappy)}
        compared = usable if patterns else []
        require_few_columns(len(compared), self.most_columns)
        conditions = [
            each
            for column in compared
            for each in _conditions(sample, column, label_writer(inputs, column, self))
        ]
        nulls = sample.fetch(gappy).isna().to_numpy(bool)
        holds = np.array([each.holds for each in conditions], bool).reshape(-1, sample.rows)
        crossing = Crossing(nulls, holds.T, row_weights(sample))
        places = {column: at for at, column in enumerate(compared)}
        owners = np.array([places[each.column] for each in conditions])
        on_target = owners == places.get(target or "", -1)

        def links(column: str) -> Iterator[Measurement]:
            if column not in patterns:
                yield _without_pattern(table, column, Limits(max=self.max))
                return
            others = owners != places[column]
            for statistic, among in (("with_target", on_target), ("with_feature", ~on_target)):
                if link := crossing.strongest(patterns[column], others & among):
                    yield self._linked(table, column, statistic, link, conditions)

        if patterns and sample.rows < table.rows:
            yield Note(f"Read a seeded sample of {sample.rows:,} of {table.name}'s rows.")
        yield from self.each_column("informative", columns, links, table=table.name)

    def _linked(
        self, table: Table, column: str, statistic: str, link: Link, among: Sequence[_Condition]
    ) -> Measurement:
        condition = among[link.condition]
        inside, outside = link.inside, link.outside
        return Measurement(
            statistic,
            link.phi,
            Limits(max=self.max),
            table=table.name,
            column=column,
            n=round(link.rows_in + link.rows_out),
            p_value=link.p_value,
            comparisons=link.tried,
            rule="chance",
            label=f"correlation of its nulls with {condition.column}",
            detail=(
                f"null in {number(inside, 'share')} of the {link.rows_in:,.0f} rows where "
                f"{condition.column} is {condition.words}, and in {number(outside, 'share')} of "
                "the rest"
            ),
            evidence={"other": condition.column, "inside": inside, "outside": outside},
        )

    def _by_sale(self, inputs: Inputs, population: Table) -> Iterator[Output]:
        sample, (sold, unsold) = inputs.sample(), _sold_and_unsold(inputs, population)
        if not (sold.rows and unsold.rows):
            raise Unjudgeable("the population does not hold both sold and unsold rows")

        def gap(column: str) -> Iterator[Measurement]:
            ours, theirs = _nulls_by_sale(inputs, population, column)
            inside, outside = ours.null_share, theirs.null_share
            yield Measurement(
                "with_sold",
                inside - outside,
                Limits(self.max_sold_gap and -self.max_sold_gap, self.max_sold_gap),
                table=population.name,
                column=column,
                n=sold.rows,
                p_value=different_share_p(
                    inside, ours.effective_rows, outside, theirs.effective_rows
                ),
                rule="chance",
                unit="points",
                label="share of nulls, sold minus unsold,",
                detail=f"{number(inside, 'share')} of sold, {number(outside, 'share')} of unsold",
            )

        columns = [each for each in self.chosen(inputs, population, sample) if each in sold.schema]
        yield from self.each_column("with_sold", columns, gap, table=population.name)


def _sold_and_unsold(inputs: Inputs, population: Table) -> tuple[Table, Table]:
    sample = inputs.sample()
    return population.link(sample, inputs.role("entity", sample))


def _nulls_by_sale(inputs: Inputs, population: Table, column: str) -> list[Moments]:
    """The whole speaks for both parts if it has no nulls."""
    sides, whole = _sold_and_unsold(inputs, population), population.moments(column)
    return [side.moments(column) if whole.nulls else whole for side in sides]


def _has_pattern(sample: Table, column: str) -> bool:
    return 0 < sample.moments(column).nulls < sample.rows


def _without_pattern(table: Table, column: str, limits: Limits) -> Measurement:
    nulls = table.moments(column).nulls
    if nulls == table.rows:
        raise Unjudgeable("null in every row")
    if nulls:
        raise Unjudgeable("it has too few nulls or values in the sample, or holds text or lists")
    return Measurement("informative", 0, limits, table.name, column, statement="no nulls")


def _conditions(sample: Table, column: str, write: LabelWriter) -> Iterator[_Condition]:
    if sample.kind(column) in LABELS:
        codes, levels = sample.labels(column)
        yield _Condition(column, "null", codes < 0)
        for at in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_COMMONEST_LEVELS]:
            yield _Condition(column, quoted(write(levels[at])), codes == at)
        return
    values = sample.numbers(column)
    yield _Condition(column, "null", np.isnan(values))
    if np.isfinite(values).any():
        for cut in np.unique(np.quantile(values[np.isfinite(values)], _CUTS, method="lower")):
            spelt = date_label(cut) if sample.kind(column) == "date" else quoted(cut)
            spelt = HIDDEN if write(cut) == HIDDEN else spelt
            yield _Condition(column, f"at most {spelt}", values <= cut)
