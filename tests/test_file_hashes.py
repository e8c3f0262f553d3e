"""Hashing may begin before a run needs it, and still describes the file that the run reads."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fitgate.common import file_hashes
from fitgate.common.file_hashes import begin_hashing, file_hash
from support import cli, homes, write

SUITE = "data: {test: %s}\nchecks: [missing.rate]\n"


@pytest.fixture
def readings(monkeypatch):
    """The files that have been read for their hashes. What is begun is finished at once."""
    names, read = [], file_hashes._read_through
    monkeypatch.setattr(file_hashes, "_read_through", lambda p: names.append(p.name) or read(p))
    monkeypatch.setattr(file_hashes, "in_background", lambda work: work())
    return names


@pytest.mark.parametrize("name", ["homes.csv", "homes.parquet"])
def test_a_run_hashes_its_table_once(here, readings, name):
    Path("gates").mkdir()
    homes().to_csv("homes.csv", index=False)
    homes().to_parquet("homes.parquet")
    write("gates/gate.yaml", SUITE % f"../{name}")
    assert cli("run", "gates/gate.yaml", "--json", "result.json").code == 0
    [record] = json.loads(Path("result.json").read_text())["inputs"]
    assert record["sha256"] == hashlib.sha256(Path(name).read_bytes()).hexdigest()
    assert readings == [name]


def test_a_file_that_changes_meanwhile_is_hashed_again(tmp_path, readings):
    path = tmp_path / "table"
    path.write_text("abd")
    os.utime(path, (0, 0))
    begin_hashing([path])
    assert readings == ["table"]
    path.write_text("abc")
    assert file_hash(path).startswith("ba7816bf8f01cfea")  # the example in FIPS 180-2


def test_only_regular_files_are_begun(tmp_path, readings):
    begin_hashing([tmp_path, tmp_path / "absent", Path(os.devnull)])
    assert readings == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_suite_from_a_pipe_is_not_used_up(here):
    homes().to_csv("homes.csv", index=False)
    command = [sys.executable, "-m", "fitgate", "run", "/dev/stdin"]
    suite = SUITE % Path("homes.csv").resolve()
    ran = subprocess.run(command, input=suite, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout


REWRITING = {
    "script": "training: {script: train.py}\nchecks: [missing.rate]",
    "check": "checks: [rewriting:Rewrite]",
}


@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("by", REWRITING)
def test_the_hash_is_of_the_table_that_was_judged(here, monkeypatch, threads, by):
    monkeypatch.setenv("FITGATE_THREADS", threads)
    for name, rows in (("train.csv", homes()[:400]), ("test.csv", homes()[400:])):
        rows.to_csv(name, index=False)
    judged = hashlib.sha256(Path("test.csv").read_bytes()).hexdigest()
    rewrite = f"open({str(Path('test.csv').resolve())!r}, 'w').close()"
    write("train.py", rewrite)
    write(
        "rewriting.py",
        "import fitgate\n"
        "class Rewrite(fitgate.Check):\n"
        "    def measure(self, inputs):\n"
        f"        yield fitgate.Measurement('done', {rewrite} or 1)\n",
    )
    write("gate.yaml", "data: {train: train.csv, test: test.csv}\n" + REWRITING[by])
    subprocess.run([sys.executable, "-m", "fitgate", "run", "--json", "result.json"], check=False)
    records = json.loads(Path("result.json").read_text())["inputs"]
    assert Path("test.csv").read_text() == ""
    assert [each["sha256"] for each in records if each["name"] == "test"] == [judged]
