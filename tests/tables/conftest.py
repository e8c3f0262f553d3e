"""These tests run on the local engine, or on Spark when FITGATE_TEST_ENGINE=spark."""

import os

import pyarrow as pa
import pytest
from pyarrow import parquet

import fitgate
from fitgate.inputs.preparation import open_inputs


@pytest.fixture(scope="session")
def engine():
    return os.environ.get("FITGATE_TEST_ENGINE", "local")


@pytest.fixture(autouse=True)
def _small_tables_stay_on_spark(engine, monkeypatch):
    if engine == "spark":
        from fitgate.tables.spark import limits

        monkeypatch.setattr(limits, "LOCAL_ROWS", 0)


@pytest.fixture(scope="session")
def tables(engine, tmp_path_factory):
    """Opens columns as Parquet files, as a suite would: `tables(a, b, weight="w")`.

    Tables whose positions are in `in_memory` are given as frames, which stay local on any engine.
    """

    def open_them(*contents, in_memory=(), **settings):
        folder, given = tmp_path_factory.mktemp("tables"), {}
        for at, columns in enumerate(contents):
            path = folder / f"t{at}.parquet"
            parquet.write_table(pa.table(columns), path)
            given[f"t{at}"] = pa.table(columns).to_pandas() if at in in_memory else path
        setup = fitgate.Data(tables=given, **settings).setup
        opened = list(open_inputs(setup, engine).inputs.tables.values())
        return opened if len(opened) > 1 else opened[0]

    return open_them
