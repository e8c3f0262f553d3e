"""A run loads only what its checks use, and takes the cores that it is allowed."""

import subprocess
import sys

import pytest

from fitgate import Check
from fitgate.common import parallel
from fitgate.suite.registry import documented_checks
from support import homes, write

SLOW_TO_LOAD = {"pandas", "sklearn", "scipy.stats", "scipy.spatial", "joblib", "jinja2", "lightgbm"}
SUITE = """
data: {train: train.parquet, test: test.parquet}
columns: {target: price, prediction: estimate, segments: [town]}
checks: [%s]
"""


@pytest.mark.parametrize("check", ["drift.features", "ratio.study", "missing.shift"])
def test_a_run_on_parquet_loads_no_library_or_check_that_it_does_not_use(here, check):
    sales = homes().assign(estimate=lambda rows: rows.price * 1.01)
    sales[:300].to_parquet("train.parquet")
    sales[300:].to_parquet("test.parquet")
    write("gate.yaml", SUITE % check)
    script = (
        "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "runpy.run_module('fitgate', run_name='__main__')"
    )
    command = [sys.executable, "-c", script, "run", "--json", "result.json"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout
    loaded = set(ran.stderr.split())
    assert not loaded & SLOW_TO_LOAD
    judging = (key for key in documented_checks() if not key.startswith("gate."))
    assert [key for key in judging if f"fitgate.families.{key}" in loaded] == [check]


def test_every_built_in_check_is_in_the_module_that_its_key_names():
    def below(kind):
        return {each for child in kind.__subclasses__() for each in (child, *below(child))}

    found = set(documented_checks().values())
    own = (each for each in below(Check) if each.__module__.startswith("fitgate.families."))
    assert {each for each in own if "key" in vars(each)} == found


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_share_of_cpu_time_limits_the_cores(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert parallel._quota_cores(tmp_path) == cores
