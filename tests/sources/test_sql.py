import datetime as dt
import sys
from decimal import Decimal

import pytest

from fitgate.errors import SuiteError
from fitgate.tables.sources.sql import copying, querying
from support import cli, homes, write

each_database = pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgresql"])


@pytest.fixture
def query(database, opened, monkeypatch):
    """Makes the table `t`, and reads it two rows at a time."""
    monkeypatch.setattr(querying, "BATCH_ROWS", 2)

    def read(kind, columns, rows, sql="select * from t", **roles):
        made = database(kind)
        made.run("drop table if exists t", f"create table t ({columns})")
        made.run(f"insert into t values {', '.join(f'({row})' for row in rows)}")
        return opened({"sql": sql, "url": made.url}, **roles)

    return read


@each_database
def test_types_do_not_depend_on_the_first_rows(query, kind):
    columns = "n bigint, price numeric(12, 2), day date, pool boolean, town text, unused text"
    nulls = ", ".join(["null"] * 6)
    rows = [nulls, nulls, "1, 100, '2024-01-31', true, '007', null", nulls]
    table = query(kind, columns, [*rows, "9007199254740993, 0.10, '2024-02-01', false, '7', null"])
    assert table.columns["n"] == [None, None, 1, None, 2**53 + 1]
    assert [float(each) for each in table.columns["price"][2::2]] == [100, 0.1]
    assert table.columns["day"][2::2] == [dt.date(2024, 1, 31), dt.date(2024, 2, 1)]
    assert list(map(repr, table.columns["pool"][2::2])) == ["True", "False"]
    assert table.columns["town"][2::2] == ["007", "7"]
    assert table.schema["unused"] == "category"


@pytest.mark.parametrize("kind", ["duckdb", "postgresql"])
def test_long_ids_uuids_and_instants_are_exact(query, kind, monkeypatch):
    monkeypatch.setenv("PYARROW_IGNORE_TIMEZONE", "1")  # as importing pandera does
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    row = f"12345678901234567890123, '{key}', '2024-01-01 00:30:00+01'"
    table = query(kind, "pin numeric(30, 0), deed uuid, sold timestamptz", [row] * 3, id="pin")
    assert table.columns["pin"][0] == Decimal("12345678901234567890123")
    assert table.columns["deed"][0] == key
    assert table.columns["sold"][0].isoformat() == "2023-12-31T23:30:00+00:00"


def test_postgresql_types_that_python_does_not_show(query):
    rows = ["0.1, 'ab', 'NaN', '{\"a\": 1}'", "0.5, 'abcd', 1.5, '{\"a\": [2]}'", "1, '', 2, '3'"]
    table = query("postgresql", "r real, code char(4), n numeric, j jsonb", rows)
    assert table.columns["r"][0] == 0.10000000149011612
    assert table.columns["code"] == ["ab", "abcd", ""]
    assert str(table.columns["n"]) == "[nan, 1.5, 2.0]"
    assert None not in table.columns["j"]


AWKWARD = {
    "text": ["E'\\uFEFFa'", "''", "E'a,\"b\"\\r\\nc'", "E'\\\\.'", "'NA'", "' é '"],
    "float8": ["0.1", "'NaN'", "'-Infinity'", "'Infinity'", "5e-324", "1.7976931348623157e308"],
    "real": ["0.1", "1e-30"],
    "bigint": ["-9223372036854775807", "0"],
    "numeric": ["1", "2", "0.0000001", "'NaN'"],
    "boolean": ["true", "false"],
    "char(3)": ["'a'", "''"],
    "date": ["'0001-01-01'", "'2024-02-29'"],
    "timestamp": ["'2024-01-31 10:30:00.5'"],
    "timestamptz": ["'1800-01-01 00:00:00+00'", "'2024-07-01 00:00:00+05:30'"],
    "interval": ["'1 day 2 hours'"],
    "bytea": ["'\\x00ff'"],
    "integer[]": ["'{1,2}'", "'{}'"],
    "jsonb": ['\'{"a": "é"}\''],
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_postgresql_gives_the_same_by_copy_as_by_the_drivers_rows(query, kind, monkeypatch):
    rows = [*AWKWARD[kind], "null", "null", "null"]
    copied = query("postgresql", f"x {kind}", rows)
    monkeypatch.setattr(copying, "copied", None)
    fetched = query("postgresql", f"x {kind}", rows, "select * from t; -- cannot be nested")
    assert len(copied.columns["x"]) == len(rows)
    assert repr(copied.columns) == repr(fetched.columns)
    assert copied.record.sha256 == fetched.record.sha256


def test_postgresql_failing_after_some_rows_is_an_error(database, problem):
    sql = "select 1 / (30000 - n) as x from generate_series(1, 30000) as n"
    assert "division by zero" in problem({"sql": sql, "url": database("postgresql").url})


def test_postgresql_text_that_would_close_the_copy_is_refused(database, problem):
    sql = "select 1) union (select 2"
    assert "syntax error" in problem({"sql": sql, "url": database("postgresql").url})


def test_sqlite_columns_of_mixed_values_are_read_as_in_a_csv_file(query):
    rows = ["1, '', '2024-01'", "2, '2024-01-31 10:30:00', 'x'", "'', null, ''", "'N/A', '', ''"]
    table = query("sqlite", "area real, sold text, note text", [*rows, "2.5, '', '2024-01-31'"])
    assert table.columns["area"] == [1, 2, None, None, 2.5]
    assert table.columns["sold"] == [None, dt.datetime(2024, 1, 31, 10, 30), None, None, None]
    assert table.schema["note"] == "category"


@each_database
def test_a_query_reaches_the_database_as_written(query, kind):
    sql = "-- towns\nwith a as (select * from t) select * from a where town like 'a:b%' -- end\n;"
    table = query(kind, "town text", ["'a:bc'", "'b'"], sql)
    assert table.columns == {"town": ["a:bc"]}
    assert "like 'a:b%'" in table.notes


@each_database
@pytest.mark.parametrize(
    "sql",
    [
        "delete from kept",
        "with a as (select 1) delete from kept returning *",
        "with a as (delete from kept returning *) select * from a",
        "select 1; commit; delete from kept; commit; select 1",
    ],
)
def test_a_query_cannot_change_the_database(kind, sql, database, problem):
    made = database(kind)
    made.run(kept=homes(3))
    assert "one query that" in problem({"sql": sql, "url": made.url})
    assert made.run("select count(*) from kept") == [(3,)]


@pytest.mark.parametrize(
    "sql",
    [
        "select 1; copy kept to 'kept.csv'; select 1",
        "select 1 -- it's\n; copy kept to 'kept.csv'",
        "with a as (copy kept to 'kept.csv') select 1",
    ],
)
def test_duckdb_cannot_overwrite_a_file(sql, database, problem, here):
    made = database("duckdb")
    made.run(kept=homes(3))
    write("kept.csv", "mine")
    assert "one query that" in problem({"sql": sql, "url": made.url})
    assert (here / "kept.csv").read_text() == "mine"


def test_a_semicolon_in_quotes_or_a_comment_ends_nothing(query):
    sql = """select town as "a;b" /* ; x */ from t where town in ('a;b', $$;'$$); -- all; of it"""
    assert query("duckdb", "town text", ["'a;b'", "'b'"], sql).columns == {"a;b": ["a;b"]}


def test_postgresql_refuses_a_select_that_writes(database, problem):
    made = database("postgresql")
    made.run("create sequence counter")
    assert "read-only" in problem({"sql": "select nextval('counter')", "url": made.url})


@each_database
def test_a_bad_query_exits_2_with_the_databases_reason(kind, database, here, monkeypatch):
    made = database(kind)
    made.run(sales=homes(3))
    monkeypatch.setenv("ROLL", made.url)
    suite = "data: {test: {sql: select prize from sales, url_env: ROLL}}\nchecks: [missing.rate]"
    ended = cli("run", write("gate.yaml", suite))
    assert ended.code == 2
    assert "prize" in ended.text
    assert "Correct `sql`" in " ".join(ended.text.split())


@each_database
def test_a_column_that_comes_twice_is_refused(kind, database, problem):
    (made := database(kind)).run(sales=homes(3))
    assert "'pin' twice" in problem({"sql": "select pin, pin from sales", "url": made.url})


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_database_file_lies_beside_the_suite_and_is_never_made(kind, database, tmp_path):
    suite = f"data: {{test: {{sql: select * from sales, url: '{kind}:///{kind}.db'}}}}"
    path = write(tmp_path / "gate.yaml", suite + "\nchecks: [missing.rate]")
    assert cli("run", path).code == 2
    assert not (tmp_path / f"{kind}.db").exists()
    database(kind).run(sales=homes(3))
    assert cli("run", path).code == 0


def test_a_database_that_is_down(closed_port, problem):
    said = problem({"sql": "select 1", "url": f"postgres://gate@127.0.0.1:{closed_port}/roll"})
    assert "Connection refused" in said
    assert "Check that the database is running" in said


def test_what_is_missing_is_named(problem, monkeypatch, closed_port):
    assert "variable NO_ROLL is not set" in problem({"sql": "select 1", "url_env": "NO_ROLL"})
    assert "no driver for 'nodb'" in problem({"sql": "select 1", "url": "nodb://"})
    monkeypatch.setitem(sys.modules, "psycopg", None)
    url = f"postgresql://127.0.0.1:{closed_port}/roll"
    assert "`sql` extra" in problem({"sql": "select 1", "url": url})
    monkeypatch.delitem(sys.modules, querying.__name__)
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert "`sql` extra" in problem({"sql": "select 1", "url": "sqlite:///roll.db"})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"sql": "select 1"}, "either `url` or `url_env`"),
        ({"sql": "select 1", "url": "sqlite://", "url_env": "A"}, "either `url` or `url_env`"),
        ({"path": "a.csv", "url": "sqlite://"}, "go with `sql`"),
        ({"sql": "select 1", "url_env": "$ROLL"}, "bare name"),
    ],
)
def test_a_query_has_one_database(table, message, opened):
    with pytest.raises(SuiteError, match=message):
        opened(table)
