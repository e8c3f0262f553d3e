"""Every check gives the local engine's findings on Spark."""

from functools import cache

import pytest
from pytest import approx

from fitgate.inputs.preparation import open_inputs
from fitgate.runner import run_check
from fitgate.suite.loading import suite_for
from fitgate.suite.registry import all_checks
from scenes import scene, suite_parts

SCENES = [("regression", "time"), ("classification", "random")]
# It runs a script and reads no table, so it has no engine.
CHECKS = sorted(all_checks().keys() - {"leakage.training"})


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    @cache
    def open_scene(task, split):
        folder, tables = tmp_path_factory.mktemp(task), scene(task)[0]
        for name, table in tables.items():
            table.to_parquet(folder / f"{name}.parquet", index=False)
        paths = {name: folder / f"{name}.parquet" for name in tables}
        suite = suite_for(*suite_parts(task, paths, split))
        engines = ("local", "spark")
        return suite, [open_inputs(suite.setup, e, suite.column_names).inputs for e in engines]

    return open_scene


def leaves(value, path=()):
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, each in items for at, leaf in leaves(each, (*path, key)).items()}


@pytest.mark.parametrize("key", CHECKS)
def test_the_result_is_the_local_engines(key, opened):
    measured = 0
    for suite, engines in (opened(*each) for each in SCENES):
        for entry in (each for each in suite.entries if each.key == key):
            local, on_spark = (run_check(entry, inputs) for inputs in engines)
            assert leaves(on_spark.model_dump()) == {
                at: approx(leaf, rel=1e-7, abs=1e-12, nan_ok=True)
                if isinstance(leaf, float)
                else leaf
                for at, leaf in leaves(local.model_dump()).items()
            }
            measured += sum(finding.value is not None for finding in local.findings)
    assert measured
