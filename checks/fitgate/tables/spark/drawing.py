"""Seeded draws of rows that depend on the rows' values, and not on their partitions or order."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fitgate.tables.spark import matching
from fitgate.tables.spark.cells import aggregate
from fitgate.tables.spark.transfer import to_spark
from fitgate.tables.summaries import Grouping

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable


def _unique_column(table: "SparkTable") -> str | None:
    present = (column for column in table.reading.identities if column in table.schema)
    return next((column for column in present if not table.repeats([column]).extra), None)


def identity(table: "SparkTable") -> str:
    """A hash that only identical rows share."""
    if column := _unique_column(table):
        return matching.key(table, [column])
    return matching.key(table, [name for name, kind in table.schema.items() if kind != "other"])


def draw(table: "SparkTable", rows: float, by: Grouping | None = None) -> pa.Table:
    """About `rows` rows in the stored columns, shared equally among any groups."""
    stored = list(table.slots.values())
    if table.rows <= rows:
        return table.data.select(*stored).toArrow()
    sizes = table.group_rows(by)
    rates = {"g": list(sizes), "rate": [min(1.0, rows / len(sizes) / n) for n in sizes.values()]}
    keyed = table.data.selectExpr("*", f"{identity(table)} AS key", f"{table.group_code(by)} AS g")
    rated = keyed.join(to_spark(table.spark, pa.table(rates)).hint("broadcast"), "g")
    chance = f"shiftrightunsigned(xxhash64(key, {table.reading.seed}), 11) / {2**53}D"
    if _unique_column(table):
        return rated.where(f"rate + {chance} >= 1").select(*stored).toArrow()
    # Identical rows share a hash. Rounding their due at random takes some, and not all or none.
    twins = aggregate(rated, ["key", "rate"], n="count(1)")
    due = twins.selectExpr("key", f"least(n, floor(n * rate + {chance})) AS copies")
    chosen = keyed.join(due.where("copies > 0").hint("broadcast"), "key")
    numbered = chosen.selectExpr("*", "row_number() OVER (PARTITION BY key ORDER BY g) AS twin")
    found = numbered.where("twin = 1").select(*stored, "copies").toArrow()
    return found.take(np.repeat(np.arange(found.num_rows), found["copies"].to_numpy()))
