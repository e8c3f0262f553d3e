"""Matching rows in the cluster, by 64-bit hashes of their values.

Among 100 million rows, the chance that any two different ones collide is about 3 in 10,000.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fitgate.common.kinds import LABELS
from fitgate.tables.base import dated_examples, screening
from fitgate.tables.spark import limits, sql
from fitgate.tables.spark.cells import aggregate
from fitgate.tables.summaries import EXAMPLES, Changes, Overlap, Repeats, Tolerance

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable


def key(table: "SparkTable", columns: Sequence[str], nulls_match: bool = True) -> str:
    """Each row's hash; null for a row that is not to be compared."""
    values = [table.as_written(name) for name in sorted(columns)]
    hashed = sql.row_hash(values)
    return hashed if nulls_match else f"if({sql.all_known(values)}, {hashed}, null)"


def _keyed(table: "SparkTable", columns: Sequence[str], nulls_match: bool = True) -> DataFrame:
    return table.data.selectExpr("*", f"{key(table, columns, nulls_match)} AS key")


def _keys_of(table: "SparkTable", columns: Sequence[str]) -> DataFrame:
    keys = _keyed(table, columns).select("key")
    return keys.hint("broadcast") if table.rows <= limits.BROADCAST_KEYS else keys


def divide(
    table: "SparkTable", other: "SparkTable", columns: Sequence[str], nulls_match: bool
) -> tuple[DataFrame, DataFrame]:
    """The rows that agree with some row of `other`, and the rest."""
    own, theirs = _keyed(table, columns, nulls_match), _keys_of(other, columns)
    return own.join(theirs, "key", "semi").drop("key"), own.join(theirs, "key", "anti").drop("key")


def repeats(
    table: "SparkTable", columns: Sequence[str], nulls_match: bool, show: Sequence[str]
) -> Repeats:
    def keys() -> DataFrame:
        return aggregate(_keyed(table, columns, nulls_match), ["key"], n="count(1)")

    if (few := screening(columns, nulls_match, table)) and not table.repeats(few).extra:
        return Repeats(table.rows, 0, 0)
    totals = "sum(if(isnull(key), 0, n))", "sum(if(isnull(key) OR n = 1, 0, n))", "count(key)"
    ((rows, involved, distinct),) = table.once(
        ("twins", frozenset(columns), nulls_match), lambda: keys().selectExpr(*totals).collect()
    )
    examples = []
    if involved:
        repeated = keys().where("n > 1").select("key")
        twins = _keyed(table, columns, nulls_match).join(repeated, "key", "semi")
        examples = _examples(table, twins, show)
    return Repeats(rows or 0, involved or 0, (rows or 0) - distinct, examples)


def overlap(
    table: "SparkTable",
    other: "SparkTable",
    columns: Sequence[str],
    nulls_match: bool,
    show: Sequence[str],
) -> Overlap:
    few = screening(columns, nulls_match, table, other)
    if few and not table.overlap(other, few).matched:
        return Overlap(table.rows, 0)
    found, _ = divide(table, other, columns, nulls_match)
    matched, rows = found.count(), table.rows
    if not nulls_match:
        rows = table.data.where(sql.all_known([table.as_written(n) for n in columns])).count()
    return Overlap(rows, matched, _examples(table, found, show) if matched else [])


def _examples(
    table: "SparkTable", chosen: DataFrame, show: Sequence[str]
) -> list[dict[str, object]]:
    if not show:
        return []
    shown = chosen.selectExpr(*(f"{table.as_written(n)} AS s{at}" for at, n in enumerate(show)))
    first = shown.distinct().orderBy(*map(F.asc_nulls_last, shown.columns)).limit(EXAMPLES)
    return dated_examples(table, (dict(zip(show, row, strict=True)) for row in first.collect()))


def changes(
    table: "SparkTable", other: "SparkTable", column: str, tolerances: Mapping[str, Tolerance]
) -> dict[str, Changes]:
    """Each side's values travel as one array, so that one short expression compares them all."""

    def side(of: "SparkTable", beside: "SparkTable", name: str) -> DataFrame:
        linked = of.data
        if beside.rows < min(of.rows, limits.BROADCAST_KEYS):
            # This keeps most of a population out of the shuffle.
            linked, _ = divide(of, beside, [column], nulls_match=False)
        values = ", ".join(_as_number(of, beside, each) for each in tolerances)
        keyed = linked.selectExpr("*", f"{key(of, [column], nulls_match=False)} AS key")
        # Shuffling first keeps the long expression out of the scan, which then runs faster.
        return keyed.repartition("key").selectExpr("key", f"array({values}) AS {name}")

    if not tolerances:
        return {}
    theirs = side(other, table, "theirs").selectExpr("*", "count(1) OVER (PARTITION BY key) AS n")
    pairs = side(table, other, "ours").join(theirs.where("n = 1").hint("merge"), "key")
    allowed = [
        Tolerance(0, 0) if {table.schema[name], other.schema[name]} & {*LABELS} else each
        for name, each in tolerances.items()
    ]
    absolute = ", ".join(sql.literal(each.absolute) for each in allowed)
    relative = ", ".join(sql.literal(each.relative) for each in allowed)
    long = pairs.selectExpr("theirs", "posexplode_outer(ours) AS (k, a)")
    long = long.selectExpr("k", "a", "theirs[k] AS b")
    room = f"greatest(array({absolute})[k], array({relative})[k] * greatest(abs(a), abs(b)))"
    same = f"a = b OR ({sql.is_finite('a - b')} AND abs(a - b) <= {room})"
    long = long.selectExpr("k", f"NOT ({same}) AS differs")
    found = aggregate(long, ["k"], compared="count(differs)", changed="count_if(differs)")
    by_position = {at: Changes(compared, changed) for at, compared, changed in found.collect()}
    return {name: by_position.get(at, Changes(0, 0)) for at, name in enumerate(tolerances)}


def _as_number(table: "SparkTable", beside: "SparkTable", column: str) -> str:
    """A label becomes 53 bits of its hash. It never equals a number."""
    value, is_label = table.value(column), table.schema[column] in LABELS
    if is_label != (beside.schema[column] in LABELS):
        return f"if(isnull({value}), null, {int(is_label)}D)"
    if is_label:
        return f"if(isnull({value}), null, double(shiftright(xxhash64({value}), 11)))"
    return value
