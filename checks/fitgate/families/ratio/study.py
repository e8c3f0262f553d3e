import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from fitgate.analysis import parcels
from fitgate.analysis.metrics import ScoresModel
from fitgate.check import Output, Range, Tested, in_presets
from fitgate.common.options import Number
from fitgate.common.parallel import thread_map
from fitgate.errors import InputError
from fitgate.families.ratio import _summary as published
from fitgate.families.ratio._options import RANGES, StudyOptions
from fitgate.families.ratio._preparation import Market, PreparesSales
from fitgate.families.ratio._ranges import COD_RANGES, mixed_cod_range
from fitgate.families.ratio._sales import SalesTable, too_few, too_uneven
from fitgate.families.ratio._screen import sales_log
from fitgate.families.ratio._standard import UNCONFIRMED, Review, Standard, is_outside, p_outside
from fitgate.families.ratio._summary import Group
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats
from fitgate.stats.ratio_inference import level_test, median_interval, study
from fitgate.stats.ratios import STATISTICS, Sales
from fitgate.tables import Table
from fitgate.verdict.measurement import Limits, Measurement, Note, Rows
from fitgate.verdict.phrasing import number, plural, statistic

_TYPE = "property_type"


class RatioStudy(ScoresModel, PreparesSales, StudyOptions, Tested):
    """Checks ratios of estimate to sale price against the IAAO standard, overall and by segment.

    A COD of 17 with a 90% interval of 16 to 18 fails for homes, whose limit is 15. With an interval
    of 14 to 20 it warns, since the sales do not confirm it. The median ratio, COD and VEI must be
    in range, and one of PRD and PRB. The other of the two, MKI and a COD under its `min` only warn.
    Each finding names its trim, and gives the untrimmed figure.

    A segment must also be within 5% of the overall median ratio. One outside a range fails if that
    is statistically significant, and otherwise warns. One with under `min_rows` sales before
    trimming gets no full study, but its median is still tested.
    """

    key = "ratio.study"
    cause = "The estimates miss the assessment standard on {statistics}"
    remedy = (
        "A median ratio out of range calls for a correction of level or time trend; a high COD for "
        "better features or cleaner sales; a negative VEI or PRB, or a high PRD, means that cheap "
        "homes are valued too high against expensive ones, which `ratio.curve` shows by price."
    )
    presets = in_presets("avm")
    max_findings = 1_000_000  # a published study leaves out no segment

    max_time_effect: Number | None = Field(default=0.02, gt=0)
    """Without `time_adjust`, it warns if adjusting would move the median ratio by more."""

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        prepared = self.prepared(inputs, table)
        sales, trim = prepared.sales, self.chosen_trim
        self.require_rows(len(sales.whole))
        if cause := too_uneven(sales.whole):
            raise InputError(f"{cause}. Cap the largest, or leave `weight` out.")
        groups, cod_ends = self._groups(inputs, sales)

        def reviewed(group: Group) -> Review | None:
            if group.sales is None or len(group.sales) < self.min_rows or too_uneven(group.sales):
                return None
            found = study(group.sales, trim, self.resamples, inputs.seed)
            return Review(found, self._standard(group, cod_ends, sales.whole))

        def reported(group: Group) -> tuple[list[Measurement], dict[str, Any]]:
            review = overall if group is groups[0] else reviewed(group)
            gap = self._level_gap(group, sales.whole)
            measured = [*self._statistics(group, review), *filter(None, [gap])]
            level_is_met = gap is None or gap.rule != "chance_or_warn"  # as its interval decides
            row = published.summary_row(group, review, gap.value if gap else None, level_is_met)
            return [replace(m, table=table.name, segment=group.segment) for m in measured], row

        # The whole table's resamples have the cores to themselves, and then the groups share them.
        overall = reviewed(groups[0])
        reports = thread_map(reported, groups, heavy=True)
        for measured, _ in reports:
            yield from measured
        yield published.summary(table.name, [row for _, row in reports], trim)
        if overall and overall.equity:
            yield published.value_groups(table.name, overall.equity, trim)
        if prepared.market:
            yield from self._trend(inputs, prepared.market)
        yield Note(self._method(sales.whole.is_weighted))
        yield from prepared.account
        if len(outliers := np.delete(sales.rows, trim.kept(sales.whole))):
            log = partial(sales_log, inputs, table, outliers)
            yield Rows(table.name, f"a ratio trimmed by {trim}", log, always=True)

    def _groups(self, inputs: Inputs, sales: SalesTable) -> tuple[list[Group], Floats]:
        """With a group for each of several property types, and each sale's range of COD."""
        groupings = self.groupings(inputs, sales.table, inputs.roles.segments)
        whole, *segments = published.groups_of(inputs, sales, groupings)
        ends = np.empty((len(sales.whole), 2))
        if isinstance(self.property_type, str):
            ends[:] = COD_RANGES[self.property_type]
            return [whole, *segments], ends
        types = []
        for name, members in self.property_type.of(sales).items():
            ends[members] = COD_RANGES[name]
            types.append(published.group_of(sales, {_TYPE: name}, members, None))
        return [whole, *types, *segments], ends

    def _standard(self, group: Group, cod_ends: Floats, whole: Sales) -> Standard:
        ranges: dict[str, Range] = {
            name: getattr(self, name) for name in RANGES if getattr(self, name)
        }
        if self.cod is None:
            ranges["cod"] = mixed_cod_range(cod_ends[group.members], whole.weights[group.members])
        both = self.vertical_equity == "both"
        return Standard(ranges, both, self.interval, self.confidence, self.chosen_trim)

    def _statistics(self, group: Group, review: Review | None) -> Iterator[Measurement]:
        if review is None:
            uneven = group.sales and too_uneven(group.sales)
            reason = uneven or too_few(group.size, self.min_rows)
            yield Measurement.skipped("sales", reason, n=group.size)
            if group.sales and group.size >= (self.small_segment_rows or math.inf):
                yield self._small_median(group.sales)
            return
        # A property type is a study of its own, and not one of many segments.
        is_type = not isinstance(self.property_type, str) and _TYPE in (group.segment or ())
        tested = self.beyond_chance if group.segment and not is_type else ()
        for name in STATISTICS:
            if math.isnan(review.study.value(name)):
                needed = group.segment is None and review.standard.limits(name)
                outcome = Measurement.errored if needed else Measurement.skipped
                cause = f"{statistic(name)} is undefined, as the sales kept all have one price"
                yield outcome(name, cause, n=len(review.study.kept))
            else:
                yield review.measured(name, name in tested)
        yield review.vei("vei" in tested)

    def _small_median(self, sales: Sales) -> Measurement:
        limits = Limits(self.median_ratio.min, self.median_ratio.max)
        return Measurement(
            "median_ratio",
            sales.statistic("median_ratio"),
            limits,
            n=len(sales),
            p_value=p_outside(limits, partial(level_test, sales)),
            rule="chance",
            label="median ratio",
            detail=f"only {plural(len(sales), 'sale')}, no trim",
        )

    def _level_gap(self, group: Group, whole: Sales) -> Measurement | None:
        """A few dozen sales seldom show that a median is past a limit, but can show a wide gap."""
        sales, fewest = group.sales, min(self.min_rows, self.small_segment_rows or math.inf)
        if not group.segment or not sales or len(sales) < fewest:
            return None
        own, overall = sales.statistic("median_ratio"), whole.statistic("median_ratio")
        low, high = (end / overall - 1 for end in median_interval(sales, None, self.confidence))
        widest = self.max_level_gap
        limits = Limits(-widest, widest) if widest else Limits()
        by_interval = self.standard == "iaao"
        confirmed = by_interval and is_outside((low, high), limits)
        return Measurement(
            "level_gap",
            own / overall - 1,
            limits,
            n=len(sales),
            low=low,
            high=high,
            p_value=level_test(sales, overall, own > overall),
            rule="chance_or_warn" if confirmed else "chance",
            excuse=UNCONFIRMED if by_interval and not confirmed else None,
            unit="share",
            label="gap from the overall median ratio",
            detail=f"{number(own)} on {plural(len(sales), 'sale')} and {number(overall)} overall, "
            "no trim",
            evidence={"confidence": self.confidence},
        )

    def _trend(self, inputs: Inputs, market: Market) -> Iterator[Output]:
        about: dict[str, Any] = {
            "table": market.sales.table.name,
            "n": len(market.years),
            "unit": "share",
        }
        before, after = (
            each.whole.statistic("median_ratio") for each in (market.sales, market.adjusted)
        )
        rate, widest = market.trend.annual_rate, None if self.time_adjust else self.max_time_effect
        ends = {"first": np.nanmin(market.years), "last": np.nanmax(market.years)}
        dates = {end: parcels.day_of(round(at * parcels.YEAR)) for end, at in ends.items()}
        yield Measurement(
            "time_trend", rate, label="yearly change in prices", evidence=dates, **about
        )
        yield Measurement(
            "time_effect",
            after / before - 1,
            Limits(warn_min=-widest, warn_max=widest) if widest else Limits(),
            p_value=None if self.time_adjust else market.p_value,
            rule="point" if self.time_adjust else "chance",
            statement=f"prices moved {number(rate, 'share')} a year against the estimates, so the "
            f"median ratio is {number(after)} at the prices of {market.date} and {number(before)} "
            f"unadjusted (no trim){'' if self.time_adjust else '; nothing adjusts for it'}",
            cause="Prices moved during the study, and nothing adjusts for it",
            remedy="Give the `valuation_date` of the values, which turns on `time_adjust`.",
            evidence={"unadjusted": before, "adjusted": after, "date": market.date},
            **about,
        )
        if self.time_adjust:
            yield market.exhibit(inputs.role("time"))

    def _method(self, weighted: bool) -> str:
        trim = self.chosen_trim
        trimmed = {
            "quantile": f"Each group is trimmed of {trim}.",
            "iqr": f"Each group is trimmed of ratios over {trim.fence:g} interquartile ranges "
            "(IQR) beyond its quartiles.",
            "none": "No sales are trimmed.",
        }[trim.method]
        whose = {"iaao": "the IAAO standard", "ccao": "the Cook County Assessor's rule"}
        return (
            f"Defaults follow {whose[self.standard]}. {trimmed} Intervals are at "
            f"{100 * self.confidence:g}%: the median's from ranks, PRB's from its regression, and "
            f"the others from {self.resamples:,} resamples."
            f"{' Sales are weighted.' if weighted else ''}"
        )
