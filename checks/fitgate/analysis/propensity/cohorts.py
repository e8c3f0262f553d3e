"""The two groups of rows whose difference says whether a sample stands for its population."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fitgate.analysis.time_features import differs_by_time
from fitgate.common.kinds import LABELS
from fitgate.common.parallel import thread_map
from fitgate.errors import FitgateError, NotGiven
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.phrasing import number

SAMPLE = ("train", "test")
# Rows that fail to link are seldom a random few, and would be counted as unsold.
LEAST_LINKED = 0.9
FEWEST_UNSOLD = 30
TIME = "is the time column, or derived from it, so it is expected to differ"
FIXED = "has one value in the whole population, as when every row is valued at one date"


@dataclass(frozen=True)
class Cohorts:
    sample: Table
    population: Table
    sold: Table
    """The population's rows that are in the sample if they are linked, else the sample."""
    others: Table
    """The unsold rows, or the whole population."""
    note: str
    linked_share: float | None = None
    """The share of the sample's rows found in the population, if both have the entity."""

    @property
    def linked(self) -> bool:
        return self.sold is not self.sample

    @property
    def apart(self) -> bool:
        """Whether `others` leaves out the sold rows."""
        return self.others is not self.population

    @property
    def dilution(self) -> float:
        """The factor by which a gap to the unsold narrows when measured to the whole population.

        Weighted rows are held against the whole, so undoing it keeps before and after on one scale.
        """
        return self.others.rows / self.population.rows

    @property
    def names(self) -> tuple[str, str]:
        return ("sold", "unsold") if self.apart else ("sample", "population")


def cohorts(
    inputs: Inputs,
    sample: Sequence[str] = SAMPLE,
    population: str = "population",
    *,
    weighted: bool = True,
) -> Cohorts:
    """Sold against unsold where the entity links the tables, else sample against population.

    Sampling weights describe the sample's own rows and aim at the whole population, so a sample
    that has them is not linked, unless `weighted` is false.
    """
    if population in sample:
        raise NotGiven(f"needs a `sample` other than '{population}', which is the population")
    whole, drawn = inputs.table(population), inputs.sample(tuple(sample))
    by_weight = weighted and drawn.weight is not None
    found = inputs.remember(
        ("cohorts", drawn, whole, by_weight), lambda: _divide(inputs, drawn, whole, by_weight)
    )
    if not drawn.weight and any(inputs.tables[n].weight for n in sample if n in inputs.tables):
        unused = f"'{inputs.roles.weight}' is not applied, as only part of the sample has it."
        return replace(found, note=f"{found.note} {unused}")
    return found


def _divide(inputs: Inputs, sample: Table, population: Table, by_weight: bool) -> Cohorts:
    def unlinked(reason: str, share: float | None = None) -> Cohorts:
        note = (
            f"The sample ({sample.rows:,} rows) is compared with the whole population "
            f"({population.rows:,} rows), since {reason}."
        )
        return Cohorts(sample, population, sample, population, note, share)

    key = inputs.roles.link
    if by_weight:
        return unlinked(f"it is weighted by '{sample.weight}'")
    if not key:
        return unlinked("no `entity` under `columns` links them")
    if key not in sample.schema or key not in population.schema:
        return unlinked(f"'{key}' is not in both")
    share = sample.overlap(population, [key], nulls_match=False).matched / sample.rows
    if share < LEAST_LINKED:
        return unlinked(f"'{key}' links only {number(share, 'share')} of its rows", share)
    sold, unsold = population.link(sample, key)
    link = f"'{key}' links {number(share, 'share')} of the sample's rows"
    if unsold.rows < FEWEST_UNSOLD:
        note = (
            f"The population's {sold.rows:,} sold rows are compared with all {population.rows:,}, "
            f"since only {unsold.rows} are unsold; {link}."
        )
        return Cohorts(sample, population, sold, population, note, share)
    note = (
        f"The population's {sold.rows:,} sold rows are compared with its {unsold.rows:,} unsold "
        f"rows; {link}."
    )
    return Cohorts(sample, population, sold, unsold, note, share)


def only_says_who_sold(inputs: Inputs, sides: Cohorts) -> bool:
    """Whether the sample is linked to the population, which alone has the features."""
    shared = set(inputs.features_of(sides.sample)) & sides.population.schema.keys()
    return sides.linked and shared <= set(inputs.roles.segments)


def differing_by_design(
    inputs: Inputs, sample: Table, population: Table, columns: Sequence[str]
) -> dict[str, str]:
    """Those of the columns that balance and weighting leave out, each with the reason."""
    timed = [each for each in columns if differs_by_time(inputs, each, sample, population)]

    def reason(column: str) -> str | None:
        if column in timed:
            return TIME
        if column in inputs.roles.segments:
            return None
        fixed = only_value(population, column)
        return FIXED if fixed is not None and fixed != only_value(sample, column) else None

    reasons = zip(columns, thread_map(reason, columns), strict=True)
    return {column: why for column, why in reasons if why}


def only_value(table: Table, column: str) -> object:
    """The value of a constant column; None for any other."""
    try:
        if table.kind(column) in LABELS:
            values = table.counts(column).values
            return values[0] if len(values) == 1 else None
        moments = table.moments(column)
    except FitgateError:
        return None  # the check that measures the column reports why it cannot
    return moments.minimum if moments.minimum == moments.maximum else None
