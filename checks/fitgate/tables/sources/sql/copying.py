"""PostgreSQL's rows by `COPY`, which Arrow parses with no Python object for each cell."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv

from fitgate.common.parallel import in_background
from fitgate.tables.sources.sql.values import Cells, exact_numbers

_NUMERIC = 1700
_PARSED = {
    16: pa.bool_(),
    **dict.fromkeys((20, 21, 23), pa.int64()),
    **dict.fromkeys((700, 701), pa.float64()),
    **dict.fromkeys((25, 1042, 1043), pa.string()),
}
"""By the number of each type in `pg_type`. The driver's own loaders read any other."""


def described(driver: Any, query: str) -> tuple[list[str], list[int]]:
    """The names and types of its columns. Declaring a cursor also proves it to be one query."""
    with driver.cursor("fitgate_query") as cursor:
        columns = cursor.execute(query).description or ()
        return [each.name for each in columns], [each.type_code for each in columns]


def copied(
    driver: Any, query: str, types: Sequence[int], rows: int
) -> Generator[list[Cells], None, None]:
    """The columns of each batch of rows. One is parsed while the server sends the next."""
    statement = f"COPY (\n{query}\n) TO STDOUT (FORMAT csv, ENCODING 'UTF8')"
    parsed: Callable[[], pa.Table] | None = None
    with driver.cursor() as cursor, cursor.copy(statement) as copy:
        lines = iter(copy)
        while (batch := list(islice(lines, rows))) or parsed:
            table = parsed() if parsed else None
            parsed = in_background(partial(_parse, batch, types)) if batch else None
            if table is not None:
                yield [_cells(driver, *each) for each in zip(table.columns, types, strict=True)]


def _parse(lines: Sequence[bytes], types: Sequence[int]) -> pa.Table:
    columns = {str(at): _PARSED.get(each, pa.string()) for at, each in enumerate(types)}
    text = b"".join([",".join(columns).encode() + b"\n", *lines])
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=columns,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t"],
            false_values=["f"],
        ),
    )


def _cells(driver: Any, column: pa.ChunkedArray, type_number: int) -> Cells:
    from psycopg.adapt import Transformer
    from psycopg.pq import Format

    values = column.combine_chunks()
    if values.null_count == len(values):
        return pa.nulls(len(values))
    if type_number in _PARSED:
        return values
    if type_number == _NUMERIC:
        return exact_numbers(values)
    load = Transformer(driver).get_loader(type_number, Format.TEXT).load
    spelt, encoding = values.dictionary_encode(null_encoding="encode"), driver.info.encoding
    distinct = spelt.dictionary.to_pylist()
    loaded = [None if each is None else load(each.encode(encoding)) for each in distinct]
    return [loaded[at] for at in spelt.indices.to_numpy().tolist()]
