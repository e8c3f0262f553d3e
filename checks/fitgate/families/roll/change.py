from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

from fitgate.analysis import maps, parcels
from fitgate.check import Limited, Output, Segmented, Tested, in_presets
from fitgate.common.options import Label, Number
from fitgate.families.roll import _support as support
from fitgate.families.roll._movers import Movers, borne_out, find_movers
from fitgate.families.roll._roll import Evidence, Roll, read_evidence, read_roll
from fitgate.families.roll._support import Support
from fitgate.inputs import Inputs
from fitgate.stats.ratio_inference import binomial_tail
from fitgate.tables import Grouping
from fitgate.verdict.measurement import Limits, Measurement, Note, Rows
from fitgate.verdict.phrasing import number, plural, subject
from fitgate.verdict.records import Exhibit

_USUAL_MOVERS = 0.001
_MOSTLY = 0.6
_SWING = 1.75  # short of 2, so that a doubled value counts whatever its own change was
_EXAMPLES = 10
_MISPLACED = "The values on the roll seem to belong to other parcels"
_JOIN = "Join the new values to the parcels by number, and not by position."
_JUMPED = "Too many homes jumped or collapsed in value"
_REVIEW = (
    "Review the parcels that `--rows` lists. If they are newly built, name the column of years as "
    "`year_built`."
)


class RollChange(Limited, Segmented, Tested):
    """Checks that values moved from `prior` as the sales bear out, overall, by area and by parcel.

    If values rose by 60% where the sales indicate 20%, they are 33% too high, and the check fails.
    It also fails if many parcels moved over threefold and are not new construction, if far more
    doubled or halved than the sales bear out, or if the values seem to belong to other parcels.
    `--rows` gives a worklist, with the biggest movers first. Parcels and sales are not weighted.
    """

    key = "roll.change"
    cause = "Values moved further than the sales bear out"
    remedy = (
        "Find what moved these values: a factor applied twice, a change of unit, or a feature that "
        "is built differently for the population."
    )
    presets = in_presets("avm")
    limits_are_shares = True
    symmetric = True

    population: str = "population"
    """The table that holds the roll."""
    sales: str = "test"
    """The table of sales that a change is held against."""
    max: Number | None = 0.15
    """How far the median change may go beyond what the sales bear out, either way."""
    mover_factor: Number = Field(default=3, gt=1)
    """A parcel is a big mover if it rose or fell this many times as much as the roll."""
    max_movers: Number | None = Field(default=0.005, ge=0, le=1)
    """The largest share of parcels that may be big movers, apart from new construction."""
    excuses: tuple[Literal["borne_out"], ...] = ("borne_out",)
    """With `borne_out`, big movers only warn if the priors are stale and sales moved alike."""
    max_swings: Number | None = Field(default=0.05, ge=0, le=1)
    """The largest share of parcels that may rise or fall over 1.75 times as much as the roll,
    beyond the share of sales that did so and came nearer to their prices."""
    max_shifted: Number | None = Field(default=_MOSTLY, ge=0, le=1)
    """The largest share of values that may fit the next parcel's prior better than their own."""
    max_correlation_loss: Number | None = Field(default=0.3, ge=0)
    """How much lower the prior's rank correlation may be with the values than with the prices."""
    year_built: Label | None = None
    """The column of years built. By default the one that is called so, such as `yr_built`."""

    def column_names(self) -> set[str]:
        return super().column_names() | set(filter(None, [self.year_built]))

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        table = inputs.table(self.population)
        inputs.role("prior", table)
        year_built = parcels.year_built_column(table, self.year_built)
        roll = read_roll(inputs, table, year_built)
        self.require_rows(int(roll.standing.sum()), whole=False)
        seems_shifted = False
        if inputs.roles.link in table.schema:
            yield (shifted := self._shifted(inputs, roll))
            seems_shifted = (shifted.value or 0) > _MOSTLY
        movers = find_movers(roll, self.mover_factor)
        evidence: Evidence | None = None

        def against_sales() -> Iterator[Output]:
            nonlocal evidence
            evidence = read_evidence(inputs, inputs.table(self.sales), table, roll, year_built)
            shared = table.schema.keys() & evidence.table.schema.keys()
            usual = [column for column in inputs.roles.segments if column in shared]
            areas = self.groupings(inputs, table, usual)
            yield from self._against_sales(roll, evidence, areas)
            swings = support.swings(roll, evidence, _SWING, areas, self.min_rows)
            yield from self._swings(inputs, swings, movers, seems_shifted)

        yield from self.guarded("excess_change", against_sales, table=table.name)
        yield from self._movers(inputs, movers, evidence, year_built, seems_shifted)
        if unknown := np.count_nonzero(~parcels.is_positive(roll.prior)):
            yield Note(f"Left out: {plural(int(unknown), 'parcel')} with no positive prior value.")
        if maps.has_places(inputs, table):
            places = maps.places_of(inputs, table).take(roll.standing)
            changes = np.expm1(roll.changes(roll.standing))
            yield maps.median_map("Median change in value", table, places, changes, "median_change")

    def _against_sales(
        self, roll: Roll, evidence: Evidence, areas: Sequence[Grouping]
    ) -> Iterator[Output]:
        population = roll.table
        found: list[tuple[dict[str, str] | None, Support]] = [
            (None, support.overall(roll, evidence))
        ]
        for by in areas:
            found += [(by.segment(at), each) for at, each in support.by_area(roll, evidence, by)]
        yield from self._ranking(roll, evidence)
        rows = []
        for segment, each in found:
            about: dict[str, Any] = {
                "table": population.name,
                "segment": segment,
                "n": each.parcels,
            }
            if each.parcels < self.min_rows:
                reason = f"too few parcels to judge ({each.parcels}; min_rows is {self.min_rows})"
                yield Measurement.skipped("excess_change", reason, **about)
                continue
            yield self._excess(each, about)
            rows.append(
                {
                    "area": subject(None, None, None, segment) or "all",
                    "parcels": each.parcels,
                    "change_percent": 100 * np.expm1(each.change),
                    "sales": each.sales,
                    "indicated_percent": 100 * np.expm1(each.indicated),
                }
            )
        title = "Median change in value, and the change that the sales indicate"
        yield Note(f"The sales indicate the change that gives a level of {number(evidence.level)}.")
        yield Exhibit(kind="roll_change", title=title, table=population.name, rows=rows)

    def _excess(self, found: Support, about: dict[str, Any]) -> Measurement:
        change, indicated = np.expm1([found.change, found.indicated])
        sales = "there are no sales"
        if found.sales:
            sales = f"{plural(found.sales, 'sale')} indicate {number(indicated, 'share')}"
        return Measurement(
            "excess_change",
            float(np.expm1(found.excess)),
            self.limits(),
            p_value=found.p_value,
            rule="chance_or_warn",
            unit="share",
            label="change beyond what the sales bear out",
            detail=f"{plural(found.parcels, 'value')} moved by a median "
            f"{number(change, 'share')}, and {sales}",
            evidence={"change": change, "indicated": indicated, "sales": found.sales},
            **about,
        )

    def _ranking(self, roll: Roll, evidence: Evidence) -> Iterator[Measurement]:
        if found := support.ranking(roll, evidence):
            yield Measurement(
                "correlation_loss",
                found.prices - found.values,
                Limits(max=self.max_correlation_loss),
                table=self.population,
                n=int(roll.standing.sum()),
                p_value=found.p_value,
                rule="chance",
                label="loss of correlation with the prior values",
                detail=f"their rank correlation is {number(found.values)} with the new values and "
                f"{number(found.prices)} with the prices",
                cause=_MISPLACED,
                remedy=_JOIN,
                evidence={"values": found.values, "prices": found.prices},
            )

    def _shifted(self, inputs: Inputs, roll: Roll) -> Measurement:
        key = inputs.role("entity")
        share, count, step = support.nearer_to_neighbour(roll, key)
        return Measurement(
            "shifted_share",
            share,
            Limits(max=self.max_shifted),
            table=self.population,
            n=count,
            p_value=binomial_tail(share, count, 0.5),
            comparisons=2,
            rule="chance",
            unit="share",
            label="share of values that seem shifted by a row",
            detail=f"in order of {key}, they fit the prior value of the parcel "
            f"{'before' if step < 0 else 'after'} better than their own",
            cause=_MISPLACED,
            remedy=_JOIN,
        )

    def _swings(
        self, inputs: Inputs, found: support.Swings, movers: Movers, seems_shifted: bool
    ) -> Iterator[Output]:
        times = f"over {_SWING:g} times as much as the roll"
        yield Measurement(
            "swing_share",
            max(0.0, found.share - found.borne_out),
            Limits(max=self.max_swings),
            table=self.population,
            n=int(movers.roll.standing.sum()),
            p_value=found.p_value,
            rule="chance_or_warn",
            unit="share",
            label="share of swings that the sales do not bear out",
            detail=f"{number(found.share, 'share')} of parcels rose or fell {times}, and "
            f"{number(found.borne_out, 'share')} of sales did so towards their prices",
            cause=_MISPLACED if seems_shifted else _JUMPED,
            remedy=_JOIN if seems_shifted else _REVIEW,
            evidence={"parcels": found.share, "sales": found.borne_out},
        )
        if (others := found.parcels & ~movers.unexplained & ~movers.built).any():
            worklist = partial(movers.worklist, inputs, others)
            yield Rows(self.population, f"moved {times}", worklist, statistic="swing_share")

    def _movers(
        self,
        inputs: Inputs,
        found: Movers,
        evidence: Evidence | None,
        year_built: str | None,
        seems_shifted: bool,
    ) -> Iterator[Output]:
        roll = found.roll
        n, count = int(parcels.is_positive(roll.prior).sum()), int(found.unexplained.sum())
        times = f"over {self.mover_factor:g} times as much as the roll"
        biggest = found.worklist(inputs, found.unexplained, _EXAMPLES)
        yield Measurement(
            "mover_share",
            count / n,
            Limits(max=self.max_movers),
            table=self.population,
            n=n,
            p_value=binomial_tail(count / n, n, _USUAL_MOVERS),
            rule="chance_or_warn",
            unit="share",
            excuse=borne_out(roll, evidence, self.mover_factor, count / n) if evidence else None,
            label="share of big movers",
            detail=f"{count:,} of {plural(n, 'parcel')} rose or fell {times}, or lost their value"
            + "; the values seem shifted by a row" * seems_shifted,
            cause=_MISPLACED if seems_shifted else _JUMPED,
            remedy=_JOIN if seems_shifted else _REVIEW,
            evidence={
                "new_construction": found.built.sum(),
                "examples": biggest.to_dict("records"),
            },
        )
        if built := int(found.built.sum()):
            how = f"their {year_built}" if year_built else "rising to an ordinary home's value"
            yield Note(f"{built:,} more rose {times}, and are new construction to judge by {how}.")
        for chosen, reason in (
            (found.unexplained, "moved"),
            (found.built, "newly built, and rose"),
        ):
            if chosen.any():
                worklist = partial(found.worklist, inputs, chosen)
                yield Rows(self.population, f"{reason} {times}", worklist)
