"""These tests need Java, so they run only when named: `pytest tests/spark`."""

import pytest

import fitgate
from fitgate.inputs.preparation import open_inputs


@pytest.fixture(scope="session")
def spark():
    from fitgate.tables.spark.session import session

    return session()


@pytest.fixture(scope="session")
def opened():
    def open_table(table, engine="spark", **roles):
        return open_inputs(fitgate.Data(test=table, **roles).setup, engine).inputs.table("test")

    return open_table


@pytest.fixture
def limit(monkeypatch):
    """Lowers limits, so that a small table takes the paths of a large one."""
    from fitgate.tables.spark import limits

    def lower(**values):
        for name, value in values.items():
            monkeypatch.setattr(limits, name, value)

    return lower


@pytest.fixture(autouse=True)
def _small_tables_stay_on_spark(limit):
    limit(LOCAL_ROWS=0)
