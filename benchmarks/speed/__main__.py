"""Runs the benchmark, prints each figure beside its target, and exits 1 if one is missed."""

import argparse
import os
import secrets
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import postgres as database
from benchmarks.speed import processes
from benchmarks.speed.processes import fitgate, peer, timed


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    at_least: float = 0
    at_most: float = float("inf")

    @property
    def met(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        bound = f"at least {self.at_least:g}" if self.at_least else f"at most {self.at_most:g}"
        return f"{self.what}: {self.value:.2f} ({bound}: {'met' if self.met else 'MISSED'})"


Lines = Iterator[str | Target]


def _make(module: str, *arguments: str | Path, **variables: str) -> None:
    """Data is made in a process of its own, as a child's peak memory starts from its parent's."""
    command = [sys.executable, "-m", f"benchmarks.speed.{module}", *arguments]
    subprocess.run(command, check=True, env=os.environ | variables)


def county(work: Path, scale: int = 1, part: str = "model.yaml") -> Path:
    folder = work / f"x{scale}"
    if not (folder / part).exists():
        _make("county", folder, f"--scale={scale}", *(["--model"] if part == "model.skops" else []))
    return folder


def drift(work: Path) -> Lines:
    ours, loop = timed(fitgate(county(work) / "drift.yaml"), peer("scipy_loop", county(work)))
    yield f"drift.features {ours}; scipy loop {loop}"
    yield Target("times as fast as the loop", loop.seconds / ours.seconds, at_least=5)
    yield Target("GB", ours.gigabytes, at_most=0.6)


def rivals(work: Path) -> Lines:
    for name in ("deepchecks", "evidently"):
        ours, theirs = timed(fitgate(county(work) / "drift.yaml"), peer(name, county(work)))
        yield f"{name} {theirs}: {theirs.seconds / ours.seconds:.1f} times drift.features"


def ratio(work: Path) -> Lines:
    ours, theirs = timed(fitgate(county(work) / "ratio.yaml"), peer("assesspy", county(work)))
    yield f"ratio.study {ours}; assesspy {theirs}"
    yield Target("times as fast", theirs.seconds / ours.seconds, at_least=45)


def preset(work: Path) -> Lines:
    looping = peer("scipy_loop", county(work))
    # After a pause the loop is slower, as a virtual machine has to get its memory back.
    ours, _, loop = timed(fitgate(county(work) / "stored.yaml"), looping, looping)
    yield f"avm from stored predictions {ours}; scipy loop {loop}"
    yield Target("times the scipy loop", ours.seconds / loop.seconds, at_most=1)
    yield Target("GB", ours.gigabytes, at_most=1.2)


def model(work: Path) -> Lines:
    folder = county(work, part="model.skops")
    ours, stored, alone = timed(
        fitgate(folder / "model.yaml"),
        fitgate(folder / "stored.yaml"),
        peer("predict_once", folder),
    )
    printed = (map(float, output.split()) for output in alone.outputs)
    sales, parcels = map(statistics.median, zip(*printed, strict=True))
    yield f"avm with a 500-tree pipeline {ours}; from stored predictions {stored}"
    yield f"predicting train and test {sales:.1f} s; predicting the population {parcels:.1f} s"
    ratio = ours.seconds / (stored.seconds + sales)
    yield Target("times the preset plus predicting train and test", ratio, at_most=1.25)
    ratio = (ours.seconds - parcels) / (stored.seconds + sales)
    yield f"    the same, less predicting the population: {ratio:.2f}"
    yield Target("GB", ours.gigabytes, at_most=1.8)


def _ten_times_the_columns(work: Path, suite: str, fewest: int, nulls_every: int) -> Lines:
    runs = []
    for columns in (fewest, 10 * fewest):
        folder = work / f"wide{columns}-{nulls_every}"
        if not (folder / f"{suite}.yaml").exists():
            _make("wide", folder, str(columns), str(nulls_every))
        runs.append(fitgate(folder / f"{suite}.yaml"))
    few, many = timed(*runs)
    yield f"{suite} on {fewest:,} columns {few}; on {10 * fewest:,} columns {many}"
    yield Target("times the time", many.seconds / few.seconds, at_most=12)


def wide(work: Path) -> Lines:
    for suite in ("audit", "regression", "classification", "avm", "data.constant"):
        yield from _ten_times_the_columns(work, suite, 200, nulls_every=4)


def nulls(work: Path) -> Lines:
    yield from _ten_times_the_columns(work, "missing.informative", 100, nulls_every=1)


def postgres(work: Path) -> Lines:
    stored = county(work) / "stored.yaml"
    with database.server(secrets.token_hex(), database.FOR_LOADING) as url:
        variables = {database.URL_VARIABLE: url}
        _make("postgres", stored.parent, **variables)
        ours, queries, from_parquet = timed(
            fitgate(database.write_suite(stored), **variables),
            processes.process(database.queries_alone(url)),
            fitgate(stored),
        )
    yield f"avm from PostgreSQL {ours}; from Parquet {from_parquet}"
    yield f"its queries in psql {queries.seconds:.1f} s"
    beyond_queries = (ours.seconds - queries.seconds) / from_parquet.seconds
    yield Target("times the run from Parquet, less the queries", beyond_queries, at_most=2)


def scale(work: Path) -> Lines:
    for suite in ("drift.yaml", "stored.yaml"):
        small, large = timed(fitgate(county(work) / suite), fitgate(county(work, 10) / suite))
        yield f"{suite} at ten times the rows {large}"
        yield Target("times the time", large.seconds / small.seconds, at_most=12)


def small(work: Path) -> Lines:
    folder = work / "ames"
    if not folder.exists():
        subprocess.run(
            [sys.executable, "-m", "fitgate", "demo", folder], check=True, capture_output=True
        )
    (folder / "twelve.yaml").write_text(Path(__file__).with_name("twelve.yaml").read_text())
    ours, imports = timed(fitgate(folder / "twelve.yaml"), peer("imports", folder))
    yield f"twelve checks on Ames {ours}; importing their libraries {imports}"
    yield Target("times the imports", ours.seconds / imports.seconds, at_most=1.5)


def spark(work: Path) -> Lines:
    timing = processes.on_spark(county(work) / "stored.yaml", "local[2]")
    yield f"avm from stored predictions on Spark in local mode: {timing}"
    yield Target("minutes", timing.seconds / 60, at_most=3)


def spark_scale(work: Path) -> Lines:
    timing = processes.on_spark(county(work, 10) / "stored.yaml", "local[2]")
    yield f"avm from stored predictions on Spark in local mode, at ten times the rows: {timing}"
    yield Target("GB in the driver", timing.gigabytes, at_most=1.5)


def cluster(work: Path) -> Lines:
    timing = processes.on_spark(county(work) / "stored.yaml", "local-cluster[2,1,2048]")
    yield f"avm from stored predictions on two executor processes: {timing}"


PARTS = {part.__name__: part for part in (drift, ratio, preset, model, wide, nulls, postgres)}
ON_REQUEST = {part.__name__: part for part in (rivals, scale, small, spark, spark_scale, cluster)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS | ON_REQUEST, default=list(PARTS))
    parser.add_argument(
        "--work", type=Path, default=Path("benchmarks/work"), help="for the data that it makes"
    )
    options = parser.parse_args()
    processes.keep_bytecode(options.work / "bytecode")
    missed = False
    for name in options.only:
        for line in (PARTS | ON_REQUEST)[name](options.work):
            print(f"    {line}" if isinstance(line, Target) else line, flush=True)
            missed |= isinstance(line, Target) and not line.met
    sys.exit(missed)


main()
