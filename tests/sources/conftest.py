"""Servers that the tests start for themselves on loopback, and each way of storing a table."""

import functools
import http.server
import os
import socket
import sys
import threading
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy

import fitgate
from fitgate.inputs.preparation import open_inputs
from support import ROOT

sys.path.insert(0, str(ROOT))

from benchmarks.speed.postgres import initdb, server

LOOPBACK = "127.0.0.1"
PASSWORD = "made-up-Pw-7q"


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """No real credentials are found, and no instance metadata is asked for."""
    for name in [each for each in os.environ if each.startswith(("AWS_", "PG"))]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "no_proxy": LOOPBACK,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def closed_port():
    """Held without listening, so that it refuses connections and nothing else can take it."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def postgres():
    """The URL of a new PostgreSQL server."""
    if not initdb():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PostgreSQL is missing")
    with server(PASSWORD, "-c timezone=America/Chicago") as url:
        yield url


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(LOOPBACK, port=0, verbose=False)
    server.start()
    yield f"http://{LOOPBACK}:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """Puts a file or a folder in a new bucket, and returns its address."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    client = boto3.Session().client("s3", endpoint_url=s3_endpoint, region_name="us-east-1")
    client.create_bucket(Bucket=(bucket := uuid.uuid4().hex))

    def put(path):
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            key = file.relative_to(path.parent).as_posix()
            client.put_object(Bucket=bucket, Key=key, Body=file.read_bytes())
        return f"s3://{bucket}/{path.name}"

    return put


class _Files(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        outputfile.write(source.read()[: -10 if "cut" in self.path else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    """The address of `tmp_path`. A file with `cut` in its name loses its end on the way."""
    handler = functools.partial(_Files, directory=tmp_path)
    with http.server.ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://{LOOPBACK}:{server.server_port}"
        server.shutdown()


@pytest.fixture
def database(request, tmp_path):
    """Opens `sqlite`, `duckdb` or `postgresql`: its `.url`, and `.run` for SQL or frames."""

    def connect(kind):
        is_server = kind == "postgresql"
        url = (
            request.getfixturevalue("postgres") if is_server else f"{kind}:///{tmp_path}/{kind}.db"
        )
        engine = sqlalchemy.create_engine(
            url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sqlalchemy.NullPool
        )

        def run(*statements, **frames):
            with engine.begin() as connection:
                for name, frame in frames.items():
                    connection.exec_driver_sql(f"drop table if exists {name}")
                    if kind == "duckdb":
                        connection.connection.from_df(frame.copy()).create(name)
                    else:
                        frame.to_sql(name, connection, index=False)
                results = [connection.exec_driver_sql(each) for each in statements]
                return results[-1].all() if results and results[-1].returns_rows else None

        return SimpleNamespace(url=url, run=run)

    return connect


@pytest.fixture
def stored(request, tmp_path, database):
    """Saves a frame in one of the sources, and returns the table as a suite would give it."""

    def store(frame, way, name="rows"):
        if way in ("sqlite", "duckdb", "postgresql"):
            (opened := database(way)).run(**{name: frame})
            return {"sql": f"select * from {name}", "url": opened.url}
        place, _, format = way.rpartition(" ")
        path = tmp_path / f"{name}.{format}"
        if format == "folder":
            path.mkdir()
            frame[::2].to_parquet(path / "0.parquet", index=False)
            frame[1::2].to_parquet(path / "1.parquet", index=False)
        else:
            getattr(frame, f"to_{format}")(path, index=False)
        if place == "web":
            return {"path": f"{request.getfixturevalue('web')}/{path.name}?signature=abc"}
        return {"path": request.getfixturevalue("s3")(path) if place == "s3" else path}

    return store


@pytest.fixture
def opened():
    """A table's `.columns` as lists, with its `.schema`, `.record` and `.notes`."""

    def open_table(table, **roles):
        found = open_inputs(fitgate.Data(test=table, **roles).setup).tables["test"]
        names = found.table.schema
        return SimpleNamespace(
            columns={name: found.table.stored(name).to_pylist() for name in names},
            schema=found.table.schema,
            record=found.record(),
            notes=" ".join(found.stored.notes),
        )

    return open_table


@pytest.fixture
def problem():
    """Why a table cannot be opened."""

    def refused(table, **roles):
        report = fitgate.run(fitgate.Data(test=table, **roles), checks=["missing.rate"])
        assert report.exit_code == 2
        return "\n".join(report.problems)

    return refused
