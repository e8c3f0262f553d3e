"""Running a query, with each way that it can fail put as a cause and a remedy."""

from collections import Counter

from sqlalchemy import URL, Connection, Engine, exc, make_url

from fitgate.common.secrets import scrubbed
from fitgate.errors import InputError
from fitgate.tables.files import Expected
from fitgate.tables.files.inference import TextReader
from fitgate.tables.files.options import respelt
from fitgate.tables.files.source import Column
from fitgate.tables.sources.sql import values
from fitgate.tables.sources.sql.databases import DATABASES, Database
from fitgate.tables.spec import TableSpec

BATCH_ROWS = 10_000

_IN_THE_EXTRA = ("duckdb", "postgres", "postgresql", "postgresql+psycopg")


def run_query(query: str, spec: TableSpec, expected: Expected) -> dict[str, Column]:
    url = _parsed(spec.database_url)
    database = DATABASES.get(url.get_backend_name(), Database())
    engine = _engine(database, url, spec)
    try:
        connection = engine.connect()
    except exc.SQLAlchemyError as error:
        raise InputError(
            f"cannot connect to {spec.source}: {_cause(error, spec)}. Check that the database is "
            "running and can be reached, and the user and password in its URL."
        ) from None
    try:
        with connection:
            return _columns(database, connection, query, spec, expected)
    except (exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise InputError(
            f"the query failed on {spec.source}: {_cause(error, spec)}. Correct `sql`, which "
            "should be one query that only reads."
        ) from None


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    # The end of a password with a bare @ would otherwise be looked up as a host.
    if url is None or "@" in f"{url.host}{url.host and url.database}":
        raise InputError(
            "the database's URL should look like `postgresql://HOST/DATABASE` or "
            "`sqlite:///roll.db`. In a password, write @ as %40 and / as %2F."
        )
    return url


def _engine(database: Database, url: URL, spec: TableSpec) -> Engine:
    try:
        return database.engine(url, spec.database_file)
    except (ImportError, exc.NoSuchModuleError) as error:
        remedy = (
            "Install fitgate with its `sql` extra"
            if url.drivername in _IN_THE_EXTRA
            else "Check its spelling, and install the database's SQLAlchemy driver"
        )
        raise InputError(
            f"no driver for '{url.drivername}' is installed ({error}). {remedy}."
        ) from None


def _columns(
    database: Database, connection: Connection, query: str, spec: TableSpec, expected: Expected
) -> dict[str, Column]:
    if (table := database.arrow(connection, query)) is not None:
        headers = _usable(table.column_names)
        return dict(zip(headers, map(values.in_utc, table.columns), strict=True))
    with database.answer(connection, query, BATCH_ROWS) as (names, hints, batches):
        headers = _usable(names)
        reader = TextReader(spec, expected, lambda at: f"row {at + 1} of the query")
        builders = [
            values.ColumnBuilder(name, hint, reader)
            for name, hint in zip(respelt(headers, expected), hints, strict=True)
        ]
        for batch in batches:
            for builder, cells in zip(builders, batch, strict=True):
                builder.add(cells)
    columns = [each.finish(database.keeps_dates_as_text) for each in builders]
    return dict(zip(headers, columns, strict=True))


def _usable(headers: list[str]) -> list[str]:
    if not headers:
        raise InputError("the query returns no columns. Correct `sql`.")
    if repeated := [name for name, count in Counter(headers).items() if count > 1]:
        raise InputError(f"the query returns '{repeated[0]}' twice. Rename one with `as`.")
    return headers


def _cause(error: Exception, spec: TableSpec) -> str:
    """The driver's own words, without the lines that quote the query."""
    said = scrubbed(str(getattr(error, "orig", None) or error), spec.database_url)
    before_quote = said.partition("\nLINE ")[0]
    return " ".join(before_quote.split())[:500].rstrip(".?")
