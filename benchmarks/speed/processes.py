"""Timing whole processes, and the environments that the peers run in."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import peers

_ENOUGH_SECONDS = 100


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    outputs: list[str]

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


Run = Callable[[], Timing]


def keep_bytecode(folder: Path) -> None:
    """Compiles fitgate and its libraries, as pip does for the peers. Some installers do not."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder.resolve())
    subprocess.run([sys.executable, peers.__file__, "compile_all", folder], check=True)


def process(command: list[str | Path], **variables: str) -> Run:
    environment = os.environ | peers.NO_TELEMETRY | variables

    def run() -> Timing:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
            output = child.stdout.read() if child.stdout else ""
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"{command} did not succeed, so its time means nothing:\n{output}")
        gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        return Timing(seconds, gigabytes, [output])

    return run


def timed(*runs: Run) -> list[Timing]:
    """Each one's median time and highest peak memory, over five rounds or fewer if they are long.

    They take turns, since a shared machine's speed changes from one minute to the next.
    """
    rounds: list[list[Timing]] = []
    start = time.perf_counter()
    while len(rounds) < 5 and time.perf_counter() - start < _ENOUGH_SECONDS:
        rounds.append([run() for run in runs])
    return [
        Timing(
            statistics.median(each.seconds for each in timings),
            max(each.gigabytes for each in timings),
            [output for each in timings for output in each.outputs],
        )
        for timings in zip(*rounds, strict=True)
    ]


def fitgate(suite: Path, **variables: str) -> Run:
    return process(_command(suite, ".json"), **variables)


def on_spark(suite: Path, master: str) -> Timing:
    """The memory is the Python driver's. The JVM is another process, with a fixed heap."""
    return process([*_command(suite, ".spark.json"), "--engine", "spark"], MASTER=master)()


def _command(suite: Path, suffix: str) -> list[str | Path]:
    return [sys.executable, "-m", "fitgate", "run", suite, "--json", suite.with_suffix(suffix)]


def peer(name: str, folder: Path) -> Run:
    if name not in peers.REQUIREMENTS:
        return process([sys.executable, peers.__file__, name, folder])
    python = _environment(folder.parent / "environments" / name, peers.REQUIREMENTS[name])
    return process([python, peers.__file__, name, folder], PYTHONPYCACHEPREFIX="")


def _environment(folder: Path, requirements: list[str]) -> Path:
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [python, "-m", "pip", "install", "-q", *requirements]
        subprocess.run(install, check=True, env=os.environ | {"PYTHONPYCACHEPREFIX": ""})
        ready.touch()
    return python
