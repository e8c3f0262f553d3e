"""`fitgate run`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fitgate.cli.console import console, progress_bar


class EngineName(StrEnum):
    local = "local"
    spark = "spark"


def run(
    suite: Annotated[Path, typer.Argument(help="The suite file.")] = Path("gate.yaml"),
    json: Annotated[Path | None, typer.Option(help="Write the result file here.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Run only the checks that match, such as 'drift.*'.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Make warnings fail.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every finding.")] = False,
    engine: Annotated[EngineName, typer.Option(help="Where tables are read.")] = EngineName.local,
) -> None:
    """Judge a suite."""
    from fitgate import runner
    from fitgate.reports.terminal import print_report

    with progress_bar() as progress:
        report = runner.run(
            suite, only=only or (), strict=strict, engine=engine.value, progress=progress
        )
    if json:
        json.write_text(report.to_json())
    print_report(report, console(), verbose)
    raise typer.Exit(report.exit_code)
