"""Counts of numbers that have too many distinct values, with a true bound on the error.

Values seen in a seeded sample become edges. Every row is then counted, either on an edge or in the
gap between two. A gap's rows are put half on its least value and half on its greatest, so no
cumulative share is off by more than half of the fullest gap. Outliers and codes such as -999 lie in
the tails, so edges are densest there, and a whole column is exact beyond the sample's range.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame

from fitgate.stats.kish import effective_size_of_sums
from fitgate.tables.spark.cells import aggregate, carried_by, runs, summarised, tallies
from fitgate.tables.spark.pilot import Pilot
from fitgate.tables.spark.transfer import to_spark
from fitgate.tables.summaries import Counts, Grouping

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable

# Edges for one column, shared among its groups, and the range that a group's share is kept in.
_EDGES, _FEWEST, _MOST = 2**13, 2**3, 2**9


def measure(
    table: "SparkTable", columns: Sequence[str], by: Grouping | None, pilot: Pilot
) -> dict[str, dict[int, Counts]]:
    codes = list(table.group_rows(by))
    steps = int(np.log2(np.clip(_EDGES / len(codes), _FEWEST, _MOST)))
    edges = []
    for at, name in enumerate(columns):
        seen = pilot.seen(name)
        edges += [{"cell": code ^ at, "edges": _edges(seen.get(code), 2**steps)} for code in codes]
    given = to_spark(table.spark, pa.Table.from_pylist(edges)).hint("broadcast")
    totals = tallies(bool(table.weight)) | {"low": "min(v)", "high": "max(v)"}

    def count(cells: DataFrame) -> DataFrame:
        # One whole number is the key that Spark looks up fastest.
        cells = cells.where("isnotnull(v)").selectExpr("*", "g ^ k AS cell").join(given, "cell")
        binned = _binned(cells, steps, exact_tails=by is None)
        return aggregate(binned, ["bin", "k", "g", "tail"], **totals)

    values = [table.value(name) for name in columns]
    found = summarised(table.data, values, count, **carried_by(table, by)).toArrow()
    return {
        columns[at]: {code: _counts(bins) for code, bins in runs(column, "g", then="low")}
        for at, column in runs(found, "k")
    }


def _edges(seen: Counts | None, size: int) -> NDArray[np.float64]:
    """`size` ascending edges. The two infinities are edges, so no gap mixes them with numbers."""
    values = np.empty(0) if seen is None else seen.values.astype(float)
    if seen is not None and len(values) > size - 2:
        tail = np.arange(size // 16)
        middle = np.linspace(len(tail) + 1, seen.n - len(tail), size - 2 - 2 * len(tail))
        ranks = np.concatenate([1 + tail, middle, seen.n - tail[::-1]])
        values = values[np.searchsorted(np.cumsum(seen.counts), ranks)]
    return np.concatenate([[-np.inf], values, np.full(size - 1 - len(values), np.inf)])


def _binned(long: DataFrame, steps: int, exact_tails: bool) -> DataFrame:
    """A binary search, spelt out a step at a time, for the first edge that is not below `v`."""
    kept = long.columns
    long = long.selectExpr(*kept, "0 AS at")
    for step in (2**power for power in reversed(range(steps))):
        long = long.selectExpr(*kept, f"if(edges[at + {step - 1}] < v, at + {step}, at) AS at")
    outside = "at <= 1 OR edges[at] = double('inf')" if exact_tails else "false"
    bins = ["xxhash64(cell, 2 * at + int(edges[at] = v)) AS bin", f"if({outside}, v, 0D) AS tail"]
    return long.selectExpr(*kept, *bins)


def _counts(bins: pa.Table) -> Counts:
    low, high, n = (bins[name].to_numpy() for name in ("low", "high", "n"))
    weighted, merged = "weight" in bins.column_names, low < high
    weight = bins["weight"].to_numpy() if weighted else n
    lower = np.where(merged, n // 2, 0)
    lower_weight = np.where(merged, weight / 2, 0) if weighted else lower
    used = np.column_stack([merged, np.ones_like(merged)])
    total = float(weight.sum())
    return Counts(
        values=np.column_stack([low, high])[used],
        counts=np.column_stack([lower, n - lower])[used],
        weights=np.column_stack([lower_weight, weight - lower_weight])[used],
        effective_n=effective_size_of_sums(total, bins["squares"].to_numpy().sum())
        if weighted
        else total,
        rank_error=float((weight - lower_weight)[merged].max(initial=0) / total) if total else 0.0,
    )
