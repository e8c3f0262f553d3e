"""Timing whole processes, and the environments that the peers run in."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import peers

_ENOUGH_SECONDS = 20


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def keep_bytecode(folder: Path) -> None:
    """Compiles fitgate and its libraries, as pip does for the peers. Some installers do not."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder.resolve())
    subprocess.run([sys.executable, peers.__file__, "compile_all", folder], check=True)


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


def timed(command: list[str | Path], **variables: str) -> Timing:
    """The median time of five runs, or fewer if they are long, and the highest peak memory."""
    runs: list[Timing] = []
    while len(runs) < 5 and sum(run.seconds for run in runs) < _ENOUGH_SECONDS:
        runs.append(_once(command, **variables))
    seconds = statistics.median(run.seconds for run in runs)
    return Timing(seconds, max(run.gigabytes for run in runs), runs[-1].output)


def fitgate(suite: Path, **variables: str) -> Timing:
    return timed(_run(suite, ".json"), **variables)


def on_spark(suite: Path, master: str) -> Timing:
    """The memory is the Python driver's. The JVM is another process, with a fixed heap."""
    return _once([*_run(suite, ".spark.json"), "--engine", "spark"], MASTER=master)


def _run(suite: Path, suffix: str) -> list[str | Path]:
    return [sys.executable, "-m", "fitgate", "run", suite, "--json", suite.with_suffix(suffix)]


def peer(name: str, folder: Path) -> Timing:
    if name not in peers.REQUIREMENTS:
        return timed([sys.executable, peers.__file__, name, folder])
    python = _environment(folder.parent / "environments" / name, peers.REQUIREMENTS[name])
    return timed([python, peers.__file__, name, folder], PYTHONPYCACHEPREFIX="")


def _environment(folder: Path, requirements: list[str]) -> Path:
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [python, "-m", "pip", "install", "-q", *requirements]
        subprocess.run(install, check=True, env=os.environ | {"PYTHONPYCACHEPREFIX": ""})
        ready.touch()
    return python
