"""What differs between databases: how each is made read-only, and what it says of its types."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlalchemy import URL, Connection, CursorResult, Engine, NullPool, create_engine

from fitgate.errors import InputError
from fitgate.tables.sources.sql import copying
from fitgate.tables.sources.sql.statements import is_terminated
from fitgate.tables.sources.sql.values import PADDED_TEXT, Cells

CONNECT_SECONDS = 20

Hints = list[pa.DataType | None]
Answer = tuple[list[str], Hints, Iterator[list[Cells]]]
"""A query's column names, their hints, and the columns of each batch of its rows."""


class Database:
    """Any database. Nothing is ever committed."""

    keeps_dates_as_text = False

    def engine(self, url: URL, file: Path | None) -> Engine:
        return create_engine(url, poolclass=NullPool)

    def execute(self, connection: Connection, query: str) -> CursorResult[Any]:
        # With no parameters, a driver leaves `%` and `:name` in the query alone.
        options = {"stream_results": True, "no_parameters": True}
        return connection.exec_driver_sql(query, execution_options=options)

    @contextmanager
    def answer(self, connection: Connection, query: str, rows: int) -> Iterator[Answer]:
        with self.execute(connection, query) as result:
            if not result.returns_rows:
                yield [], [], iter(())
                return
            batches = (list[Cells](zip(*each, strict=True)) for each in result.partitions(rows))
            yield list(result.keys()), self.hints(connection, query, result), batches

    def arrow(self, connection: Connection, query: str) -> pa.Table | None:
        """All the rows, if the driver can give them as Arrow."""
        return None

    def hints(self, connection: Connection, query: str, result: CursorResult[Any]) -> Hints:
        """For each column, the type that its Python values would not show."""
        return [None] * len(result.keys())


class _Transactional(Database):
    def execute(self, connection: Connection, query: str) -> CursorResult[Any]:
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        return super().execute(connection, query)


class _PostgreSQL(_Transactional):
    _TYPES: dict[object, pa.DataType] = {
        16: pa.bool_(),
        25: pa.string(),
        700: pa.float32(),
        1042: PADDED_TEXT,
        1043: pa.string(),
        1082: pa.date32(),
        1114: pa.timestamp("us"),
        1184: pa.timestamp("us", "UTC"),
    }
    """By the number of each type in `pg_type`."""

    def engine(self, url: URL, file: Path | None) -> Engine:
        driver = url.drivername.partition("+")[2] or "psycopg"
        if driver.startswith("psycopg"):
            url = url.set(query={"connect_timeout": str(CONNECT_SECONDS), **url.query})
        return super().engine(url.set(drivername=f"postgresql+{driver}"), file)

    @contextmanager
    def answer(self, connection: Connection, query: str, rows: int) -> Iterator[Answer]:
        driver: Any = connection.connection.driver_connection
        # Redshift, which cannot copy to a client, gives its version as 8.
        can_copy = connection.dialect.driver == "psycopg" and driver.info.server_version >= 100_000
        if not can_copy or is_terminated(query):
            with super().answer(connection, query, rows) as answer:
                yield answer
            return
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        # Parallel workers would send the rows in another order each time, and so change the hash.
        connection.exec_driver_sql(
            "SELECT set_config(name, '0', true) FROM pg_settings "
            "WHERE name = 'max_parallel_workers_per_gather'"
        )
        names, types = copying.described(driver, query)
        with closing(copying.copied(driver, query, types, rows)) as batches:
            yield names, [self._TYPES.get(each) for each in types], batches

    def hints(self, connection: Connection, query: str, result: CursorResult[Any]) -> Hints:
        return [self._TYPES.get(column[1]) for column in result.cursor.description or ()]


class _SQLite(Database):
    keeps_dates_as_text = True
    _TYPES = {"BOOL": pa.bool_(), "TEXT": pa.string(), "CHAR": pa.string(), "DATE": pa.date32()}

    def engine(self, url: URL, file: Path | None) -> Engine:
        if file is None:
            raise InputError("the URL names no file. Write it as `sqlite:///roll.db`.")
        read_only = f"{_existing(file).resolve().as_uri()}?mode=ro"
        return create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(read_only, uri=True), poolclass=NullPool
        )

    def hints(self, connection: Connection, query: str, result: CursorResult[Any]) -> Hints:
        """The driver reports no declared types, but a view of the query has them."""
        self.execute(connection, f"CREATE TEMP VIEW fitgate_query AS {query}")
        columns = self.execute(connection, "PRAGMA temp.table_info(fitgate_query)")
        return [
            next((hint for word, hint in self._TYPES.items() if word in each.type.upper()), None)
            for each in columns
        ]


class _DuckDB(Database):
    def engine(self, url: URL, file: Path | None) -> Engine:
        if file is None:
            return super().engine(url, file)
        url = url.set(database=str(_existing(file)))
        return create_engine(url, connect_args={"read_only": True}, poolclass=NullPool)

    def arrow(self, connection: Connection, query: str) -> pa.Table:
        rows = connection.connection.sql(query)
        return pa.table({}) if rows is None else rows.to_arrow_table().rename_columns(rows.columns)


def _existing(file: Path) -> Path:
    if not file.is_file():
        raise InputError(
            f"{file} does not exist. After three slashes comes a path relative to the suite file, "
            "and after four an absolute one."
        )
    return file


DATABASES: dict[str, Database] = {
    "duckdb": _DuckDB(),
    "mariadb": _Transactional(),
    "mysql": _Transactional(),
    "oracle": _Transactional(),
    "postgres": _PostgreSQL(),
    "postgresql": _PostgreSQL(),
    "sqlite": _SQLite(),
}
