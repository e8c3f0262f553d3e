"""`fitgate run`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fitgate.cli._console import console, progress_bar
from fitgate.cli._outputs import (
    HtmlFile,
    JsonFile,
    JunitFile,
    MarkdownFile,
    Outputs,
    RowsFile,
    SinceFile,
    Verbose,
)
from fitgate.cli.history import read_history
from fitgate.errors import SuiteError
from fitgate.reports.writing import refuse_inputs


class EngineName(StrEnum):
    local = "local"
    spark = "spark"


Only = Annotated[
    list[str] | None, typer.Option(help="Run only the checks that match, such as 'drift.*'.")
]
Base = Annotated[
    str | None,
    typer.Option(metavar="GIT_REF", help="Fail if the suite is weaker than at this ref."),
]
AllowLoosening = Annotated[
    bool, typer.Option("--allow-loosening", help="Only warn of edits that weaken the gate.")
]
AllowChange = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="Only warn of the loosening with this id.")
]
Predictions = Annotated[
    Path | None, typer.Option(help="Save the test predictions by id, in this Parquet file.")
]
Baseline = Annotated[
    Path | None, typer.Option(help="Saved predictions to beat, if the suite has no baseline.")
]
HistoryFolder = Annotated[
    Path | None, typer.Option(help="Keep the result in this folder, and show what changed.")
]


def run(
    suite: Annotated[Path, typer.Argument(help="The suite file.")] = Path("gate.yaml"),
    json: JsonFile = None,
    junit: JunitFile = None,
    markdown: MarkdownFile = None,
    html: HtmlFile = None,
    rows: RowsFile = None,
    since: SinceFile = None,
    only: Only = None,
    strict: Annotated[bool, typer.Option("--strict", help="Make warnings fail.")] = False,
    verbose: Verbose = False,
    engine: Annotated[EngineName, typer.Option(help="Where tables are read.")] = EngineName.local,
    base: Base = None,
    allow_loosening: AllowLoosening = False,
    allow_change: AllowChange = None,
    predictions: Predictions = None,
    baseline: Baseline = None,
    history: HistoryFolder = None,
    # For the action, which asks for predictions before it knows whether the suite has any.
    optional_predictions: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Judge a suite."""
    from fitgate.suite.table_paths import hash_tables_early
    from fitgate.verdict.records import Report

    outputs = Outputs(json, junit, markdown, html, rows)
    try:
        earlier = Report.read(since) if since else None
    finally:
        outputs.claim(keep=filter(None, [suite, history, baseline, predictions]))
    hash_tables_early(suite)

    from fitgate import runner
    from fitgate.cli._predictions import PredictionsFile
    from fitgate.reports.terminal import print_report
    from fitgate.suite.loading import load_suite, tables_named_in
    from fitgate.suite.review import Review

    kept = read_history(history) if history else None
    saving = PredictionsFile(predictions, not optional_predictions) if predictions else None
    if saving:
        saving.refuse_others()

    def protect(files: list[Path]) -> None:
        outputs.refuse_inputs(files)
        refuse_inputs(filter(None, [predictions, history]), [*files, *filter(None, [baseline])])

    review = Review(
        base, allow_loosening, tuple(allow_change or ()), kept.reports if kept else None, baseline
    )
    try:
        loaded = review.applied(load_suite(suite))
        protect(loaded.files)
        loaded = runner.select(loaded, only or ())
    except SuiteError as error:
        protect(tables_named_in(suite))
        report = runner.invalid(error)
    else:
        if predictions:  # so that a run which ends early leaves none of another model's behind
            predictions.resolve().unlink(missing_ok=True)
        with progress_bar() as progress:
            report = runner.run_suite(
                loaded,
                strict=strict,
                engine=engine.value,
                progress=progress,
                rows=outputs.offenders,
                afterwards=saving.write if saving else None,
            )
    earlier = earlier or (kept.before(report) if kept else None)
    print_report(report, console(), verbose, earlier=earlier)
    if kept and report.inputs:
        kept.add(report)
    outputs.write(report, earlier)
    raise typer.Exit(report.exit_code)
