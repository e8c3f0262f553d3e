"""Many columns as one long one, so that one small aggregation serves them all."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fitgate.common.kinds import LABELS
from fitgate.tables.summaries import Grouping

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable

# With more at once, the code that Spark generates grows too long for the JVM to compile.
_COLUMNS_PER_SCAN = 24


def alike(table: "SparkTable", column: str) -> tuple[str, ...]:
    """The columns that are scanned with this one. Often only one kind, or ids, are asked for."""

    def family(name: str) -> tuple[str, bool]:
        kind = table.kind(name)
        return "label" if kind in LABELS else kind, name in table.reading.identities

    def members() -> tuple[str, ...]:
        names = [n for n in table.schema if n not in table.unreadable and family(n) == wanted]
        return tuple(sorted(names, key=lambda name: str(table.types[name])))  # to share more code

    wanted = family(column)
    return table.once(("alike", wanted), members)


def carried_by(table: "SparkTable", by: Grouping | None) -> dict[str, str]:
    """What each cell carries: its group `g` and any weight `w`."""
    weight = {"w": table.value(table.weight)} if table.weight else {}
    return {"g": table.group_code(by), **weight}


def summarised(
    frame: DataFrame,
    values: Sequence[str],
    summarise: Callable[[DataFrame], DataFrame],
    **carried: str,
) -> DataFrame:
    """`summarise` gets a row per cell, with its value `v`, and groups by its column's position `k`.

    Scans differ in no constant, so that they share the code that Spark generates and compiles.
    """
    named = [f"{value} AS {name}" for name, value in carried.items()]
    step = math.ceil(len(values) / math.ceil(len(values) / _COLUMNS_PER_SCAN))
    scans = []
    for start in range(0, len(values), step):
        part = ", ".join(values[start : start + step])
        wide = frame.selectExpr(*named, f"array({part}) AS row")
        long = wide.selectExpr(*carried, "posexplode_outer(row) AS (k, v)")
        position = f"sequence({start}, {start + step})[k] AS k"
        scans.append(summarise(long.selectExpr(*carried, position, "v")))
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
