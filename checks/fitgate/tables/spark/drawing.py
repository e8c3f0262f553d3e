"""Seeded draws of rows that depend on the rows' values, and not on their partitions or order."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from fitgate.tables.spark import matching, sql
from fitgate.tables.spark.cells import aggregate
from fitgate.tables.spark.transfer import to_spark
from fitgate.tables.summaries import Grouping

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable


def unique_column(table: "SparkTable") -> str | None:
    def is_unique(column: str) -> bool:
        # Some rows of a table repeat nothing that the whole does not, so they need no count.
        return any(not each.repeats([column]).extra for each in (table.whole, table))

    present = (column for column in table.reading.identities if column in table.schema)
    return next(filter(is_unique, present), None)


def identity(table: "SparkTable") -> str:
    """A hash that only identical rows share."""
    if column := unique_column(table):
        return matching.key(table, [column])
    return matching.key(table, [name for name, kind in table.schema.items() if kind != "other"])


def with_margin(rows: int) -> float:
    """What to aim at in order to get at least `rows`: six standard deviations more."""
    return rows + 6 * math.sqrt(rows)


def _chance(table: "SparkTable", key: str) -> str:
    return f"shiftrightunsigned(xxhash64({key}, {table.reading.seed}), 11) / {2**53}D"


def chosen(table: "SparkTable", rows: float) -> DataFrame:
    """About `rows` rows of a table that has a unique column."""
    rate = sql.literal(min(1.0, rows / table.rows))
    return table.data.where(f"{rate} + {_chance(table, identity(table))} >= 1")


def draw(
    table: "SparkTable", rows: float, by: Grouping | None = None, columns: Sequence[str] = ()
) -> pa.Table:
    """About `rows` rows, shared equally among any groups, in some or all of the stored columns."""
    stored = [table.slots[name] for name in columns or table.slots]
    if table.rows <= rows:
        return table.data.selectExpr(*stored).toArrow()
    if not by and unique_column(table):
        return chosen(table, rows).selectExpr(*stored).toArrow()
    sizes = table.group_rows(by)
    rates = {"g": list(sizes), "rate": [min(1.0, rows / len(sizes) / n) for n in sizes.values()]}
    keyed = table.data.selectExpr("*", f"{identity(table)} AS key", f"{table.group_code(by)} AS g")
    rated = keyed.join(to_spark(table.spark, pa.table(rates)).hint("broadcast"), "g")
    chance = _chance(table, "key")
    if unique_column(table):
        return rated.where(f"rate + {chance} >= 1").selectExpr(*stored).toArrow()
    # Identical rows share a hash. Rounding their due at random takes some, and not all or none.
    twins = aggregate(rated, ["key", "rate"], n="count(1)")
    due = twins.selectExpr("key", f"least(n, floor(n * rate + {chance})) AS copies")
    taken = keyed.join(due.where("copies > 0").hint("broadcast"), "key")
    numbered = taken.selectExpr("*", "row_number() OVER (PARTITION BY key ORDER BY g) AS twin")
    found = numbered.where("twin = 1").selectExpr(*stored, "copies").toArrow()
    return found.take(np.repeat(np.arange(found.num_rows), found["copies"].to_numpy()))
