"""Whole columns on the driver, in the order of the rows' hashes, which no shuffle can change."""

import hashlib
import math
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from fitgate.errors import InputError
from fitgate.tables.files import Source
from fitgate.tables.spark import drawing, limits
from fitgate.tables.spark.session import failures

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable

Number = TypeVar("Number", bound=np.generic)

_BUCKET_BITS = 16
_ONE_AT_A_TIME = 6


def refuse_past_limit(table: "SparkTable", rows: int, columns: Sequence[str]) -> None:
    if rows * len(columns) > limits.FETCHED_VALUES:
        named = ", ".join(columns[:3]) + (f" and {len(columns) - 3} more" if columns[3:] else "")
        raise InputError(
            f"this needs {rows:,} rows of {named} from table '{table.name}' on the driver, and the "
            f"limit is {limits.FETCHED_VALUES:,} values. Narrow the table with `where`, or give "
            "this check a smaller one."
        )


def _release_unused_memory() -> None:
    """Allocators keep what small arrays have freed, which is of no use to a long one."""
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()


class Fetcher:
    """Keeps the columns that it fetched last, as far as the limit allows."""

    def __init__(self, table: "SparkTable") -> None:
        self._table = table
        self._held: dict[str, pa.ChunkedArray] = {}
        self._order: bytes | None = None
        self._lock = threading.Lock()

    def columns(self, names: Sequence[str]) -> pa.Table:
        refuse_past_limit(self._table, self._table.rows, names)
        with self._lock:
            found = {name: self._held.pop(name) for name in names if name in self._held}
            if lacking := [name for name in names if name not in found]:
                found |= zip(lacking, self.whole(self._stored(lacking)).columns, strict=False)
            self._held |= found
            while sum(each.nbytes for each in self._held.values()) > limits.HELD_BYTES:
                del self._held[next(iter(self._held))]
        return pa.table({name: found[name] for name in names})

    def whole(self, values: Sequence[str]) -> pa.Table:
        """SQL expressions for every row."""
        found = self._keyed(values).toArrow().sort_by("key")
        self._require_same_order(hashlib.sha256(found["key"].to_numpy()).digest())
        return found

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        refuse_past_limit(self._table, self._table.rows, names[:1])
        return self._pieces(self._stored(names), limits.BATCH_VALUES / len(names))

    def array(self, column: str, value: str, dtype: type[Number]) -> NDArray[Number]:
        """A number worked out from `column`, in little more memory than the answer takes."""
        refuse_past_limit(self._table, self._table.rows, [column])
        _release_unused_memory()
        found, start = np.empty(self._table.rows, dtype), 0
        for piece in self._pieces([f"{value} AS value"], limits.PIECE_ROWS):
            part = found[start : start + piece.num_rows]
            if len(part) < piece.num_rows:
                raise self._unsteady()
            part[:], start = piece["value"].to_numpy(), start + len(part)
        if start < len(found):
            raise self._unsteady()
        _release_unused_memory()
        return found

    def rows_at(self, names: Sequence[str], rows: NDArray[np.intp]) -> pa.Table:
        refuse_past_limit(self._table, len(rows), names)
        wanted, places = np.unique(rows, return_inverse=True)
        parts, start = [], 0
        for piece in self._pieces(self._stored(names), limits.PIECE_ROWS):
            here = wanted[(start <= wanted) & (wanted < start + piece.num_rows)]
            parts.append(piece.take(here - start))
            start += piece.num_rows
        return pa.concat_tables(parts).take(places)

    def _pieces(self, values: Sequence[str], rows: float) -> Iterator[pa.Table]:
        """Ranges of the hash, in order. The cluster sorts the rows once and keeps them on disk."""
        count = math.ceil(self._table.rows / rows)
        bucket = f"(shiftright(key, {64 - _BUCKET_BITS}) + {2 ** (_BUCKET_BITS - 1)})"
        numbered = self._keyed(values).selectExpr(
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

    def _stored(self, names: Sequence[str]) -> list[str]:
        return [self._table.slots[name] for name in names]

    def _keyed(self, values: Sequence[str]) -> DataFrame:
        return self._table.data.selectExpr(*values, f"{drawing.identity(self._table)} AS key")

    def _require_same_order(self, order: bytes) -> None:
        self._order = self._order or order
        if order != self._order:
            raise self._unsteady()

    def _unsteady(self) -> InputError:
        return InputError(
            f"table '{self._table.name}' gave different rows when Spark read it again. Write "
            "it out or checkpoint it, so that it holds still while it is judged."
        )


class OnDemand(Source):
    """A large sample's columns. Most checks that take one read only a few."""

    def __init__(self, table: "SparkTable") -> None:
        self.format, self.rows, self.schema = "spark", table.rows, pa.schema(table.types)
        self._table, self._fetcher = table, Fetcher(table)
        self._held: dict[str, pa.ChunkedArray] = {}
        self._lock = threading.Lock()

    def column(self, name: str) -> pa.ChunkedArray:
        with self._lock, failures(f"table '{self._table.name}'"):
            if name not in self._held:
                rest = [each for each in self.schema.names if each not in self._held]
                names = [name] if len(self._held) < _ONE_AT_A_TIME else rest
                found = self._fetcher.whole([self._table.slots[each] for each in names])
                self._held |= zip(names, found.columns, strict=False)
            return self._held[name]

    def sha256(self) -> None:
        return None
