"""A query's rows, from any database that SQLAlchemy has a driver for."""

from functools import partial

from fitgate.common.secrets import scrubbed
from fitgate.errors import InputError
from fitgate.tables.files import Expected, Source
from fitgate.tables.files.formats import refuse_foreign_options
from fitgate.tables.files.frames import content_hash
from fitgate.tables.files.source import Loaded
from fitgate.tables.files.typed import Typed
from fitgate.tables.sources.sql.statements import is_one_query
from fitgate.tables.spec import TableSpec


def handles(spec: TableSpec) -> bool:
    return spec.sql is not None


def read(spec: TableSpec, expected: Expected) -> Source:
    query = str(spec.sql).strip().rstrip(";")
    refuse_foreign_options(spec, "query")
    if not is_one_query(query):
        raise InputError("`sql` should be one query that reads, such as `select * from parcels`.")
    if not spec.database_url:
        lacking = f"the environment variable {spec.url_env}" if spec.url_env else "`url`"
        raise InputError(f"{lacking} is not set. Set it to the database's URL.")
    try:
        from fitgate.tables.sources.sql.querying import run_query
    except ModuleNotFoundError as error:
        raise InputError(
            f"`sql` needs {error.name}, which is not installed. Install fitgate with its `sql` "
            "extra."
        ) from None
    columns = run_query(query, spec, expected)
    rows = len(next(iter(columns.values())).values)
    note = f"Ran the query: {' '.join(scrubbed(query).split())}"
    loaded = Loaded("sql", columns, rows, partial(content_hash, columns), [note])
    return Typed(loaded, spec, expected)
