"""One column in two sets of rows, as a measurement and as a picture."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.privacy import LabelWriter, hides_numbers
from fitgate.common.kinds import LABELS, Kind, date_label, label_of
from fitgate.errors import Undefined, Unjudgeable
from fitgate.stats import distances
from fitgate.stats.distances import quantiles
from fitgate.tables import Counts
from fitgate.tables.local.reductions import number_counts
from fitgate.tables.summaries import are_short
from fitgate.verdict import phrasing
from fitgate.verdict.measurement import Limits, Measurement
from fitgate.verdict.records import Exhibit

Statistic = Literal["distance", "psi", "jensen_shannon", "wasserstein"]
Picture = Callable[[], Iterator[Exhibit]]

EXHIBITS = 12
FEW_LEVELS = 20
_BARS = 20
_FURTHEST = 1e300  # so that the width of a picture is finite
_LABELS = {
    "ks": "KS distance",
    "total_variation": "total variation distance",
    "psi": "PSI",
    "jensen_shannon": "Jensen-Shannon distance",
    "wasserstein": "Wasserstein distance in standard deviations",
}


def counts_of(values: NDArray[Any], weights: NDArray[np.float64] | None = None) -> Counts:
    """The counts of numbers in memory, where NaN is null."""
    return number_counts(values.astype(float), weights)  # a copy, as it is sorted in place


def outside(values: Any, limits: Limits) -> Any:
    """Which values cross a limit, or a warning limit."""
    floors = [each for each in (limits.min, limits.warn_min) if each is not None]
    ceilings = [each for each in (limits.max, limits.warn_max) if each is not None]
    return (values < max(floors, default=-np.inf)) | (values > min(ceilings, default=np.inf))


def require_shared_levels(counts: Counts) -> None:
    """Refuse ids and free text, in which any two samples differ wholly."""
    if np.count_nonzero(counts.counts == 1) > 0.9 * counts.n:
        raise Unjudgeable("nearly every row has a level of its own, as in an id or free text")


def compare_counts(
    reference: Counts,
    current: Counts,
    kind: Kind,
    limits: Limits,
    *,
    statistic: Statistic = "distance",
    against: str = "the reference",
    allow_for_levels: bool = True,
    write: LabelWriter = label_of,
    **about: Any,
) -> Measurement:
    """KS distance for numbers and dates, total variation for levels, to be judged beyond chance.

    Over many levels, samples of the same thing lie well apart. `allow_for_levels` raises the limits
    by that much. `about` goes to the measurement.
    """
    if not (reference.effective_n and current.effective_n):
        raise Unjudgeable("it has no values to compare on one side")
    chance = 0.0
    if kind in LABELS:
        require_shared_levels(max(reference, current, key=lambda counts: counts.n))
        levels, cells = distances.by_level(reference, current)
        name, found = _between_levels(cells, statistic)
        detail, evidence = _largest_change(levels, cells, against, write)
        if allow_for_levels and name == "total_variation" and len(levels) > FEW_LEVELS:
            chance = evidence["chance"] = distances.chance_variation(cells)
    else:
        name, found = _between_numbers(reference, current, statistic)
        detail, evidence = _medians(reference, current, kind, against)
        if hides_numbers(write):
            detail, evidence = f"hidden values, against {against}", {}
    detail += f"; {current.n:,} and {reference.n:,} rows"
    if chance:
        detail += f"; the limit includes {chance:.2g} for noise over {evidence['levels']:,} levels"
    if error := reference.rank_error + current.rank_error:
        detail += f"; ranks are within {error:.2g} of exact"
        evidence["rank_error"] = error
    evidence |= {"reference": against, "reference_n": reference.n, **about.pop("evidence", {})}
    hard, soft = (None if each is None else each + chance for each in (limits.max, limits.warn_max))
    return Measurement(
        name,
        found.value,
        replace(limits, max=hard, warn_max=soft),
        n=current.n,
        p_value=found.p_value,
        evidence=evidence,
        **{"rule": "chance", "label": _LABELS[name], "detail": detail, **about},
    )


def _between_levels(cells: distances.Cells, statistic: Statistic) -> tuple[str, distances.Distance]:
    found = distances.total_variation(cells)
    if statistic in ("distance", "wasserstein"):  # with no order among levels, the two are equal
        return "total_variation", found
    if statistic == "psi":
        value = distances.population_stability(distances.pooled(cells))
    else:
        value = distances.jensen_shannon(cells)
    return statistic, replace(found, value=value)


def _between_numbers(
    reference: Counts, current: Counts, statistic: Statistic
) -> tuple[str, distances.Distance]:
    found = distances.kolmogorov_smirnov(reference, current)
    if statistic == "distance":
        return "ks", found
    if statistic == "wasserstein":
        value = _scaled_wasserstein(reference, current)
    elif statistic == "psi":
        value = distances.population_stability(distances.by_decile(reference, current))
    else:
        value = distances.jensen_shannon(distances.by_shared_bins(reference, current))
    return statistic, replace(found, value=value)


def _scaled_wasserstein(reference: Counts, current: Counts) -> float:
    if any(np.isinf(each.values[[0, -1]]).any() for each in (reference, current)):
        raise Undefined(
            "infinite values have no Wasserstein distance. Fix them, or use `statistic: distance`."
        )
    moved = distances.wasserstein(reference, current)
    spread = _deviation(reference) or _deviation(current)
    return moved / spread if spread else (math.inf if moved else 0.0)


def _deviation(counts: Counts) -> float:
    values = np.asarray(counts.values, dtype=float)
    return math.sqrt(np.square(values - values @ counts.shares) @ counts.shares)


def _largest_change(
    levels: list[Any], cells: distances.Cells, against: str, write: LabelWriter
) -> tuple[str, dict[str, Any]]:
    at = int(np.argmax(np.abs(cells.second - cells.first).round(12)))
    level, before, now = write(levels[at]), cells.first[at], cells.second[at]
    shown = [phrasing.number(share, "share") for share in (now, before)]
    evidence = {"levels": len(levels), "level": level, "share": now, "reference_share": before}
    return f"'{level}' is {shown[0]}, against {shown[1]} in {against}", evidence


def _medians(
    reference: Counts, current: Counts, kind: Kind, against: str
) -> tuple[str, dict[str, Any]]:
    now, before = (
        float(quantiles(each.values, each.weights, 0.5)) for each in (current, reference)
    )
    detail = f"median {spelt(now, kind)}, against {spelt(before, kind)} in {against}"
    return detail, {"median": now, "reference_median": before}


def spelt(value: float, kind: Kind) -> str:
    """A value of a number or date column, for a message."""
    if kind == "date" and math.isfinite(value):
        return date_label(value)
    return label_of(value) if value.is_integer() and abs(value) < 1e4 else phrasing.number(value)


def furthest(measurements: Iterable[object], count: int = EXHIBITS) -> list[str]:
    """The columns most worth a picture: those with the greatest whole-table distances."""
    scored = [
        (each.evidence.get("chance", 0.0) - each.value, each.column)
        for each in measurements
        if isinstance(each, Measurement) and each.column and not each.segment
        if each.value is not None and each.statistic in _LABELS
    ]
    return list(dict.fromkeys(column for _, column in sorted(scored)))[:count]


def distribution_exhibit(
    column: str,
    kind: Kind,
    sides: Mapping[str, Counts],
    write: LabelWriter,
    table: str | None = None,
) -> Iterator[Exhibit]:
    """Each named side's shares of the same levels or bins. Private numbers have no picture."""
    if kind not in LABELS and hides_numbers(write):
        return
    sides = {name: counts for name, counts in sides.items() if counts.effective_n}
    few = all(len(counts.values) <= _BARS / 2 for counts in sides.values())
    rows = _level_rows(sides, kind, write) if kind in LABELS or few else _bin_rows(sides)
    title = f"{column}: {' and '.join(sides)}"
    yield Exhibit(kind="distribution", title=title, table=table, column=column, rows=rows)


def picture_for_later(
    column: str,
    kind: Kind,
    sides: Mapping[str, Counts],
    write: LabelWriter,
    table: str | None = None,
) -> Picture:
    """Long counts are drawn at once, which costs far less than keeping or recounting them."""
    draw = partial(distribution_exhibit, column, kind, sides, write, table)
    if are_short(sides.values()):
        return draw
    return partial(iter, list(draw()))


def _level_rows(
    sides: Mapping[str, Counts], kind: Kind, write: LabelWriter
) -> list[dict[str, Any]]:
    shares = {name: distances.shares_of(counts) for name, counts in sides.items()}
    levels = sorted({level for side in shares.values() for level in side})
    by_size = sorted(levels, key=lambda level: -max(side.get(level, 0) for side in shares.values()))
    rows = []
    for name, side in shares.items():
        for level in sorted(by_size[:_BARS]):
            label = spelt(level, kind) if kind == "date" else write(level)
            rows.append({"table": name, "level": label, "share": side.get(level, 0.0)})
        if rest := by_size[_BARS:]:
            share = sum(side.get(level, 0.0) for level in rest)
            rows.append({"table": name, "level": f"({len(rest):,} others)", "share": share})
    return rows


def _bin_rows(sides: Mapping[str, Counts]) -> list[dict[str, Any]]:
    """Equal bins over the middle 98% of every side; the end bins also hold the tails."""
    ends = np.concatenate(
        [quantiles(each.values, each.weights, [0.01, 0.99]) for each in sides.values()]
    )
    if not np.isfinite(ends).all() or ends.min() == ends.max():
        ends = np.concatenate([each.values[np.isfinite(each.values)] for each in sides.values()])
    low, high = np.clip([ends.min(), ends.max()], -_FURTHEST, _FURTHEST).tolist()
    edges = np.linspace(low, high, _BARS + 1)
    if all(np.array_equal(each.values[:100], each.values[:100].round()) for each in sides.values()):
        step = math.ceil((high - low + 1) / _BARS)  # whole steps, or the bars would form a comb
        edges = low + step * np.arange(math.ceil((high - low + 1) / step) + 1, dtype=np.float64)
    rows = []
    for name, counts in sides.items():
        below = distances.shares_below(counts)(np.searchsorted(counts.values, edges[1:-1]))
        shares = np.diff(below, prepend=0, append=1)
        rows += [
            {"table": name, "low": start, "high": end, "share": share}
            for start, end, share in zip(edges[:-1], edges[1:], shares, strict=True)
        ]
    return rows
