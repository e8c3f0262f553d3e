"""Whole columns on the driver, in the order of the rows' hashes, which no shuffle can change."""

import hashlib
import math
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from fitgate.errors import InputError
from fitgate.tables.spark import drawing, limits

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable

_BUCKET_BITS = 16


def refuse_past_limit(table: "SparkTable", rows: int, columns: Sequence[str]) -> None:
    if rows * len(columns) > limits.FETCHED_VALUES:
        named = ", ".join(columns[:3]) + (f" and {len(columns) - 3} more" if columns[3:] else "")
        raise InputError(
            f"this needs {rows:,} rows of {named} from table '{table.name}' on the driver, and the "
            f"limit is {limits.FETCHED_VALUES:,} values. Narrow the table with `where`, or give "
            "this check a smaller one."
        )


class Fetcher:
    """Keeps the columns that it has fetched, as far as the limit allows."""

    def __init__(self, table: "SparkTable") -> None:
        self._table = table
        self._held: dict[str, pa.ChunkedArray] = {}
        self._order: bytes | None = None
        self._lock = threading.Lock()

    def columns(self, names: Sequence[str]) -> pa.Table:
        refuse_past_limit(self._table, self._table.rows, names)
        with self._lock:
            if lacking := [name for name in names if name not in self._held]:
                if (len(self._held) + len(lacking)) * self._table.rows > limits.FETCHED_VALUES:
                    self._held = {name: self._held[name] for name in names if name in self._held}
                found = self._keyed(lacking).toArrow().sort_by("key")
                self._require_same_order(hashlib.sha256(found["key"].to_numpy()).digest())
                self._held.update(zip(lacking, found.columns, strict=False))
            return pa.table({name: self._held[name] for name in names})

    def pieces(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """Ranges of the hash, in order. The cluster sorts the rows once and keeps them on disk."""
        refuse_past_limit(self._table, self._table.rows, names[:1])
        count = math.ceil(self._table.rows * len(names) / limits.BATCH_VALUES)
        bucket = f"(shiftright(key, {64 - _BUCKET_BITS}) + {2 ** (_BUCKET_BITS - 1)})"
        numbered = self._keyed(names).selectExpr(
            "*", f"shiftright({bucket} * {count}, {_BUCKET_BITS}) AS piece"
        )
        arranged = numbered.repartition(count, "piece").sortWithinPartitions("piece")
        order = hashlib.sha256()
        arranged.persist(StorageLevel.DISK_ONLY)
        try:
            for at in range(count):
                found = arranged.where(f"piece = {at}").drop("piece").toArrow().sort_by("key")
                order.update(found["key"].to_numpy())
                if found.num_rows:
                    yield found
        finally:
            arranged.unpersist()
        self._require_same_order(order.digest())

    def _keyed(self, names: Sequence[str]) -> DataFrame:
        stored = [self._table.slots[name] for name in names]
        return self._table.data.selectExpr(*stored, f"{drawing.identity(self._table)} AS key")

    def _require_same_order(self, order: bytes) -> None:
        self._order = self._order or order
        if order != self._order:
            raise InputError(
                f"table '{self._table.name}' gave different rows when Spark read it again. Write "
                "it out or checkpoint it, so that it holds still while it is judged."
            )
