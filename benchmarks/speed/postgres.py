"""The county in a PostgreSQL server of the benchmark's own, on loopback.

python -m benchmarks.speed.postgres FOLDER loads it into the database at $COUNTY_URL.
"""

import functools
import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TABLES = ("train", "test", "population")
URL_VARIABLE = "COUNTY_URL"
FOR_LOADING = "-c wal_level=minimal -c max_wal_senders=0 -c autovacuum=off"

_TYPES = {"double": "float8", "date32[day]": "date"}


def initdb() -> Path | str | None:
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1] if found else shutil.which("initdb")


def _program(name: str) -> Path:
    if not (found := initdb()):
        raise SystemExit("This part needs PostgreSQL's server programs, and initdb is not found.")
    return Path(found).resolve().with_name(name)


@contextmanager
def server(password: str, settings: str) -> Iterator[str]:
    """The URL of a new, empty server, whose files are deleted afterwards."""
    with tempfile.TemporaryDirectory() as name:
        folder, account = Path(name), {}
        (folder / "password").write_text(password)
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for each in (folder, folder / "password"):
                os.chown(each, nobody.pw_uid, nobody.pw_gid)
        run = functools.partial(
            subprocess.run, check=True, cwd=folder, stdout=subprocess.DEVNULL, **account
        )
        login = ["-U", "gate", "-A", "scram-sha-256", "--pwfile=password"]
        run([_program("initdb"), "-D", "data", *login, "-E", "UTF8", "--no-locale", "--no-sync"])
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        control = [_program("pg_ctl"), "-D", "data", "-w"]
        run([*control, "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F {settings}", "start"])
        try:
            yield f"postgresql://gate:{password}@127.0.0.1:{port}/postgres"
        finally:
            run([*control, "-m", "immediate", "stop"])


def queries_alone(url: str) -> list[str | Path]:
    """A command in which PostgreSQL's own client receives every row, and drops it."""
    copies = (f"--command=copy (select * from {name}) to stdout (format csv)" for name in TABLES)
    return [_program("psql"), "--no-psqlrc", "--quiet", f"--output={os.devnull}", *copies, url]


def write_suite(stored: Path) -> Path:
    text = stored.read_text()
    for name in TABLES:
        query = f"{{sql: select * from {name}, url_env: {URL_VARIABLE}}}"
        text = text.replace(f"{name}.parquet", query)
    (suite := stored.with_name("postgres.yaml")).write_text(text)
    return suite


def load(folder: Path, url: str) -> None:
    import psycopg
    import pyarrow as pa
    from pyarrow import csv, parquet

    with psycopg.connect(url) as connection:
        for name in TABLES:
            file = parquet.ParquetFile(folder / f"{name}.parquet")
            columns = (f"{f.name} {_TYPES.get(str(f.type), 'text')}" for f in file.schema_arrow)
            connection.execute(f"create table {name} ({', '.join(columns)})")
            with connection.cursor().copy(f"copy {name} from stdin (format csv, freeze)") as copy:
                for batch in file.iter_batches(2000):
                    text = pa.BufferOutputStream()
                    csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
                    copy.write(text.getvalue().to_pybytes())


if __name__ == "__main__":
    load(Path(sys.argv[1]), os.environ[URL_VARIABLE])
