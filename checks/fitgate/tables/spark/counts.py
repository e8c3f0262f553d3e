"""Value counts of many columns at once, with a cap on what reaches the driver."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import DataFrame

from fitgate.common.kinds import LABELS
from fitgate.stats.kish import effective_size_of_sums
from fitgate.tables.spark import limits, merging
from fitgate.tables.spark.cells import aggregate, carried_by, runs, summarised, tallies
from fitgate.tables.spark.pilot import Pilot
from fitgate.tables.summaries import Counts, Grouping
from fitgate.verdict.phrasing import plural

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable

# A sample's estimate of the distinct values may be this many times too high.
_MARGIN = 1.5


def measure(
    table: "SparkTable", columns: Sequence[str], by: Grouping | None
) -> dict[str, dict[int, Counts]]:
    """Columns that are `alike`, by column and group code.

    Groups with only nulls are absent, and so are label columns with too many levels.
    """
    labels = table.schema[columns[0]] in LABELS
    limit = limits.LEVELS if labels else limits.EXACT_NUMBERS
    if table.rows <= limit:
        return dict(_exact(table, columns, by, limit))
    # Only numbers need edges in each group, which is worth a draw of its own.
    pilot = Pilot(table, columns, None if labels else by)
    hopeful = [name for name in columns if pilot.fewest_distinct(name) <= _MARGIN * limit]
    found = dict(_exact(table, hopeful, by, limit)) if hopeful else {}
    if not labels and (rest := [name for name in columns if name not in found]):
        found |= merging.measure(table, rest, by, pilot)
        if error := max(each.rank_error for name in rest for each in found[name].values()):
            within = f" by {by.period or by.column}" if by else ""
            table.notes.append(
                f"Neighbouring values were merged in counting {plural(len(rest), 'column')} of "
                f"'{table.name}'{within}, so a share of rows may be off by up to {error:.2g}."
            )
            table.notes.sort()  # whichever check came first
    return found


def _exact(
    table: "SparkTable", columns: Sequence[str], by: Grouping | None, limit: int
) -> Iterator[tuple[str, dict[int, Counts]]]:
    def count(cells: DataFrame) -> DataFrame:
        # Spark's hash map spreads doubles badly.
        cells = cells.selectExpr("*", "xxhash64(k, v) AS h")
        return aggregate(cells, ["h", "k", "g", "v"], **tallies(bool(table.weight))).drop("h")

    # Nulls are counted too, so that only a column past the limit can come back with no rows.
    values = [table.value(name) for name in columns]
    counted = summarised(table.data, values, count, **carried_by(table, by))
    found = (counted if table.rows <= limit else _within(counted, limit)).toArrow()
    for at, column in runs(found, "k"):
        groups = runs(column.drop_null(), "g", then="v")
        yield columns[at], {code: _counts(rows) for code, rows in groups}


def _within(counted: DataFrame, limit: int) -> DataFrame:
    sized = counted.selectExpr("*", "count(v) OVER (PARTITION BY k) AS size")
    return sized.where(f"size <= {limit}").drop("size")


def _counts(rows: pa.Table) -> Counts:
    values, counts = rows["v"].to_numpy(), rows["n"].to_numpy()
    if "weight" not in rows.column_names:
        return Counts(values, counts, counts, float(counts.sum()))
    weights = rows["weight"].to_numpy()
    size = effective_size_of_sums(float(weights.sum()), float(rows["squares"].to_numpy().sum()))
    return Counts(values, counts, weights, size)
