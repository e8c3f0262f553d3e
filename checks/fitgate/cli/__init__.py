"""The command line. Commands import their work late, so that `--help` stays quick."""

import atexit
import gc
import os
import sys

import typer

from fitgate.cli._outputs import WritesReports
from fitgate.cli.catalogue import checks, schema
from fitgate.cli.compare import compare
from fitgate.cli.demo import demo
from fitgate.cli.history import history
from fitgate.cli.init import init
from fitgate.cli.report import report
from fitgate.cli.run import run
from fitgate.cli.watch import watch
from fitgate.cli.weights import weights

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h

app = typer.Typer(
    help="Pass or fail a candidate model. Exit codes: 0 pass, 1 fail, 2 could not be judged.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=WritesReports)(run)
app.command(cls=WritesReports)(watch)
app.command()(demo)
app.command()(init)
app.command(cls=WritesReports)(compare)
app.command(cls=WritesReports)(report)
app.command(cls=WritesReports)(history)
app.command()(weights)
app.command()(checks)
app.command()(schema)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"fitgate {version('fitgate')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def _tune_memory() -> None:
    # Importing the libraries makes many objects and little garbage, and the exit needs no sweep.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            # By default a column's memory goes back to the system, which clears it for the next.
            mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
            mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
            # By default each thread gets a heap of its own, and what it frees serves no other.
            mallopt(_M_ARENA_MAX, (len(os.sched_getaffinity(0)) + 1) // 2)


def main() -> None:
    from fitgate.errors import describe

    _tune_memory()
    # By default a thread waits 5 ms for its turn after each call into NumPy or Arrow.
    sys.setswitchinterval(0.0005)
    # By default OpenBLAS's idle threads spin for a tenth of a second, on cores that have work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        app()
    except Exception as error:
        from fitgate.verdict.phrasing import printable

        # Python's own exit code for a crash is 1, which would read as a rejected model.
        for line in getattr(error, "problems", [describe(error)]):
            typer.echo(f"fitgate: error: {printable(line)}", err=True)
        raise SystemExit(2) from None
