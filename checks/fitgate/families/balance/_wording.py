"""The remarks that balance findings share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from fitgate.analysis.distributions import spelt
from fitgate.analysis.propensity.cohorts import Cohorts
from fitgate.common.kinds import LABELS, Kind
from fitgate.errors import FitgateError, Unjudgeable
from fitgate.inputs import Inputs
from fitgate.models.importance import importance_shares
from fitgate.stats.oddities import finite
from fitgate.tables import Counts, Moments
from fitgate.verdict.measurement import Limits, Measurement
from fitgate.verdict.phrasing import number


def poor_link(inputs: Inputs, sides: Cohorts, least: float | None) -> Iterator[Measurement]:
    """A warning when the entity was meant to link the tables and mostly does not.

    An `id` that matches nothing may simply number other rows, so the note is enough for it.
    """
    if sides.linked or sides.linked_share is None:
        return
    if inputs.roles.entity or sides.linked_share > 0:
        yield Measurement(
            "linked",
            sides.linked_share,
            Limits(warn_min=least),
            column=inputs.roles.link,
            n=sides.sample.rows,
            unit="share",
            label="share of the sample's rows found in the population",
            detail="so the sample is compared with the whole population",
            remedy="Make the ids match in both tables: check leading zeros, dashes and spaces.",
            cause="The sample and the population do not match on {column}",
            cause_kind="flaw",
        )


def require_values(
    column: str, sides: Cohorts, min_rows: int, summaries: Iterable[Counts | Moments]
) -> None:
    """Judged by whichever summaries of the two sides the check needs anyway."""
    for table, name, found in zip((sides.sold, sides.others), sides.names, summaries, strict=True):
        is_label, known = table.kind(column) in LABELS, found.n
        if isinstance(found, Counts) and not is_label:
            known = int(finite(found.values, found.counts)[1].sum())
        if known < max(2, min_rows):
            raise Unjudgeable(
                f"has too few {'values' if is_label else 'finite values'} to judge ({known:,} in "
                f"{table.rows:,} {name} rows; min_rows is {min_rows})"
            )


def two_means(means: tuple[float, float], names: tuple[str, str], kind: Kind) -> str:
    def shown(mean: float) -> str:
        if kind == "date":
            return spelt(mean - mean % 86_400, kind)  # the day alone
        if kind not in LABELS and 1000 <= abs(mean) < 10_000:
            return f"{mean:.1f}"  # it may be a year, which takes no comma
        return number(mean, "share" if kind in LABELS else "number")

    return f"{names[0]} {shown(means[0])}, {names[1]} {shown(means[1])}"


def who_is_sampled(column: str, level: str | None, kind: Kind, difference: float) -> str:
    """An imbalance as the title of a cause, such as "Newer homes sell more often"."""
    more = difference > 0
    if level is not None:
        often = "more often" if more else "less often"
        return "{Rows} whose {column} is {level} {are sampled} " + often
    if re.search("built|yr_?blt", column, re.IGNORECASE):
        return ("Newer" if more else "Older") + " {rows} {are sampled} more often"
    up, down = ("later", "earlier") if kind == "date" else ("higher", "lower")
    return "{Rows} with " + (up if more else down) + " {column} {are sampled} more often"


def importance(inputs: Inputs) -> Mapping[str, float]:
    """Each feature's share of the model's importance; none without a model that can give it."""
    try:
        return importance_shares(inputs)
    except FitgateError:
        return {}  # a model that cannot predict is for the model checks to report


def beside_importance(measured: Measurement, shares: Mapping[str, float]) -> Measurement:
    if (share := shares.get(measured.column or "")) is None:
        return measured
    detail = f"{measured.detail}; {number(share, 'share')} of the model's importance"
    return replace(measured, detail=detail, evidence={**measured.evidence, "importance": share})


def after_weighting(measured: Measurement, before: float | None) -> Measurement:
    detail = f"{number(before)} before weighting; {measured.detail}"
    return replace(measured, detail=detail, evidence={**measured.evidence, "before": before})
