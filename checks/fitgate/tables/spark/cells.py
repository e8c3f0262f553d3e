"""Many columns as one long one, so that one small aggregation serves them all."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fitgate.tables.summaries import Grouping

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable

# With more at once, the code that Spark generates grows too long for the JVM to compile.
_COLUMNS_PER_SCAN = 16


def cells(table: "SparkTable", values: Sequence[str], by: Grouping | None) -> DataFrame:
    """A row per row and value: its position `k`, the value `v`, group `g` and any weight `w`."""
    weight = {"w": table.value(table.weight)} if table.weight else {}
    return lengthened(table.data, values, g=table.group_code(by), **weight)


def lengthened(frame: DataFrame, values: Sequence[str], **carried: str) -> DataFrame:
    named = [f"{value} AS {name}" for name, value in carried.items()]
    scans = []
    for start in range(0, len(values), _COLUMNS_PER_SCAN):
        part = ", ".join(values[start : start + _COLUMNS_PER_SCAN])
        wide = frame.selectExpr(*named, f"array({part}) AS row")
        long = wide.selectExpr(*carried, "posexplode_outer(row) AS (k, v)")
        scans.append(long.selectExpr(*carried, f"k + {start} AS k", "v"))
    return reduce(lambda first, second: first.union(second), scans)


def aggregate(frame: DataFrame, keys: Sequence[str], **totals: str) -> DataFrame:
    return frame.groupBy(*keys).agg(*(F.expr(f"{how} AS {name}") for name, how in totals.items()))


def tallies(weighted: bool) -> dict[str, str]:
    return {"n": "count(1)"} | ({"weight": "sum(w)", "squares": "sum(w * w)"} if weighted else {})


def runs(rows: pa.Table, key: str, then: str = "") -> Iterator[tuple[int, pa.Table]]:
    """Collected rows, split by a key and sorted within it."""
    rows = rows.sort_by([(name, "ascending") for name in (key, then) if name])
    keys, starts, sizes = np.unique(rows[key].to_numpy(), return_index=True, return_counts=True)
    for each, start, size in zip(keys.tolist(), starts, sizes, strict=True):
        yield each, rows.slice(start, size)
