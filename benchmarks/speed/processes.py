"""Timing whole processes, and the environments that the peers run in."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import peers

_ENOUGH_SECONDS = 45


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def _once(command: list[str | Path], **variables: str) -> Timing:
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | peers.NO_TELEMETRY | variables
    ) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{command} did not succeed, so its time means nothing:\n{output}")
    return Timing(
        seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, output
    )


def timed(command: list[str | Path]) -> Timing:
    """The median time of five runs, or fewer if they are long, and the highest peak memory."""
    runs: list[Timing] = []
    while len(runs) < 5 and sum(run.seconds for run in runs) < _ENOUGH_SECONDS:
        runs.append(_once(command))
    seconds = statistics.median(run.seconds for run in runs)
    return Timing(seconds, max(run.gigabytes for run in runs), runs[-1].output)


def fitgate(suite: Path) -> Timing:
    return timed(_run(suite, ".json"))


def on_spark(suite: Path, master: str) -> Timing:
    """The memory is the Python driver's. The JVM is another process, with a fixed heap."""
    return _once([*_run(suite, ".spark.json"), "--engine", "spark"], MASTER=master)


def _run(suite: Path, suffix: str) -> list[str | Path]:
    return [sys.executable, "-m", "fitgate", "run", suite, "--json", suite.with_suffix(suffix)]


def peer(name: str, folder: Path) -> Timing:
    own = folder.parent / "environments" / name
    python = (
        _environment(own, peers.REQUIREMENTS[name])
        if name in peers.REQUIREMENTS
        else sys.executable
    )
    return timed([python, peers.__file__, name, folder])


def _environment(folder: Path, requirements: list[str]) -> Path:
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *requirements], check=True)
        ready.touch()
    return python
