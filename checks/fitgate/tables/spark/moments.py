"""Moments of many columns, in one pass, and a second for those where rounding would show."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame

from fitgate.common.kinds import LABELS
from fitgate.stats.kish import effective_size_of_sums
from fitgate.tables.spark import sql
from fitgate.tables.spark.cells import aggregate, carried_by, summarised
from fitgate.tables.spark.transfer import to_spark
from fitgate.tables.summaries import Grouping, Moments, pooled

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable

Sums = dict[str, Any]
Cell = tuple[int, int]
"""A column's position and a group's code."""

# Squares may be this many times the spread that is taken from them, which costs two digits.
_MOST_CANCELLATION = 100


def measure(
    table: "SparkTable", columns: Sequence[str], by: Grouping | None
) -> dict[str, dict[int, Moments]]:
    """By column and group code."""
    sums = _sums(table, columns, by)
    again = sorted({name for name, groups in sums.items() if any(map(_cancels, groups.values()))})
    if again:
        centres = {
            (at, code): _mean(each) if each["weight"] else 0.0
            for at, name in enumerate(again)
            for code, each in sums[name].items()
        }
        sums |= _sums(table, again, by, centres)
    return {
        name: {code: _moments(each, _is_numeric(table, name)) for code, each in groups.items()}
        for name, groups in sums.items()
    }


def without_groups(found: Mapping[str, dict[int, Moments]]) -> dict[str, dict[int, Moments]]:
    """What `measure` would give for the whole of a table that has no weights."""
    return {name: {0: pooled(each[g] for g in sorted(each))} for name, each in found.items()}


def _is_numeric(table: "SparkTable", column: str) -> bool:
    return table.schema[column] not in (*LABELS, "other")


def _sums(
    table: "SparkTable",
    columns: Sequence[str],
    by: Grouping | None,
    centres: Mapping[Cell, float] | None = None,
) -> dict[str, dict[int, Sums]]:
    values = [
        table.value(name) if _is_numeric(table, name) else f"if({table.is_null(name)}, null, 0D)"
        for name in columns
    ]
    totals = _totals(bool(table.weight), "x - c" if centres else "x")
    given = None
    if centres:
        k, g = zip(*centres, strict=True)
        given = to_spark(table.spark, pa.table({"k": k, "g": g, "c": list(centres.values())}))

    def summarise(cells: DataFrame) -> DataFrame:
        if given is not None:
            cells = cells.join(given.hint("broadcast"), ["k", "g"])
        cells = cells.selectExpr("*", f"if({sql.is_finite('v')}, v, null) AS x")
        return aggregate(cells, ["k", "g"], **totals)

    found = summarised(table.data, values, summarise, **carried_by(table, by))
    sums: dict[str, dict[int, Sums]] = {name: {} for name in columns}
    for row in found.toArrow().to_pylist():
        if not table.weight:
            row |= dict.fromkeys(("all_weight", "all_squares"), row["rows"])
            row |= dict.fromkeys(("weight", "squares"), row["n"])
            row["null_weight"] = row["rows"] - row["known"]
        row["centre"] = centres[row["k"], row["g"]] if centres else 0.0
        sums[columns[row["k"]]][row["g"]] = row
    return sums


def _totals(weighted: bool, deviation: str) -> dict[str, str]:
    w = "w * " if weighted else ""
    totals = {"rows": "count(1)", "known": "count(v)", "n": "count(x)"}
    totals |= {"low": "min(x)", "high": "max(x)", "first": f"sum({w}({deviation}))"}
    totals["second"] = f"sum({w}({deviation}) * ({deviation}))"
    if weighted:
        totals |= {"all_weight": "sum(w)", "all_squares": "sum(w * w)"}
        totals |= {"weight": "sum(if(isnull(x), 0, w))", "squares": "sum(if(isnull(x), 0, w * w))"}
        totals["null_weight"] = "sum(if(isnull(v), w, 0))"
    return totals


def _mean(sums: Sums) -> float:
    return sums["centre"] + sums["first"] / sums["weight"]


def _spread(sums: Sums) -> float:
    """The weighted sum of squares about the mean."""
    if math.isinf(sums["second"]):
        return math.inf
    return max(0.0, sums["second"] - sums["first"] * (sums["first"] / sums["weight"]))


def _cancels(sums: Sums) -> bool:
    varies = sums["weight"] and sums["low"] != sums["high"]
    return bool(varies) and not sums["second"] < _MOST_CANCELLATION * _spread(sums)


def _moments(sums: Sums, numeric: bool) -> Moments:
    size = effective_size_of_sums(sums["weight"], sums["squares"])
    mean = variance = low = high = math.nan
    if numeric and size:
        low, high = sums["low"], sums["high"]
        mean = low if low == high else _mean(sums)
        if size > 1:
            variance = 0.0 if low == high else _spread(sums) / sums["weight"] * size / (size - 1)
    return Moments(
        rows=sums["rows"],
        nulls=sums["rows"] - sums["known"],
        infinite=sums["known"] - sums["n"],
        null_share=sums["null_weight"] / sums["all_weight"] if sums["all_weight"] else math.nan,
        effective_rows=effective_size_of_sums(sums["all_weight"], sums["all_squares"]),
        effective_n=size,
        mean=mean,
        variance=variance,
        minimum=low,
        maximum=high,
    )
