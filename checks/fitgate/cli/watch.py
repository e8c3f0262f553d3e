"""`fitgate watch`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fitgate.cli._console import console
from fitgate.cli._outputs import (
    HtmlFile,
    JsonFile,
    JunitFile,
    MarkdownFile,
    Outputs,
    SinceFile,
    Verbose,
)
from fitgate.errors import FitgateError

if TYPE_CHECKING:
    from fitgate.inputs import Inputs
    from fitgate.inputs.setup import Training
    from fitgate.verdict.records import Report


def watch(
    script: Annotated[str, typer.Argument(help="A script, a notebook or a module's name.")],
    args: Annotated[list[str] | None, typer.Argument(help="Its arguments, after `--`.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="Write its tables, its model and a suite to this folder.")
    ] = None,
    json: JsonFile = None,
    junit: JunitFile = None,
    markdown: MarkdownFile = None,
    html: HtmlFile = None,
    since: SinceFile = None,
    strict: Annotated[bool, typer.Option("--strict", help="Make warnings fail.")] = False,
    verbose: Verbose = False,
) -> None:
    """Find the line at which training code leaks. This runs it, about four times."""
    from fitgate.verdict.records import Report

    outputs = Outputs(json, junit, markdown, html)
    try:
        earlier = Report.read(since) if since else None
    finally:
        outputs.claim(keep=[Path(script)])

    from fitgate.families.leakage.training import investigation_of
    from fitgate.inputs.setup import Training
    from fitgate.reports.terminal import print_report
    from fitgate.watch import saving

    if save:
        saving.refuse_to_overwrite(save)
    training = Training(script=script, args=tuple(args or ()))
    report, inputs = watched(training, strict, keep_model=bool(save))
    print_report(report, console(), verbose, earlier=earlier)
    outputs.write(report, earlier)
    if save and report.verdict != "error":
        saving.save(investigation_of(inputs), save)
        saved = f"\nSaved its tables and model. Next: fitgate run {save / 'gate.yaml'}"
        console().print(saved, soft_wrap=True)
    raise typer.Exit(report.exit_code)


def watched(
    training: "Training", strict: bool = False, keep_model: bool = False
) -> "tuple[Report, Inputs]":
    """Judge a suite that has the script and nothing else."""
    from fitgate import runner
    from fitgate.families.leakage.training import LeakageTraining, investigation_of
    from fitgate.inputs import Inputs
    from fitgate.inputs.preparation import OpenedInputs
    from fitgate.inputs.setup import Setup
    from fitgate.suite.entries import Entry
    from fitgate.suite.loading import Suite
    from fitgate.verdict.phrasing import printable

    setup = Setup.model_construct(data={}, training=training)
    inputs = Inputs(setup, {}, {})
    with contextlib.suppress(FitgateError):  # the check will report it
        investigation_of(inputs, lambda doing: typer.echo(printable(doing), err=True), keep_model)
    entry = Entry(LeakageTraining.key, LeakageTraining.key, LeakageTraining(), listed=True)
    suite = Suite(Path(training.script).name, None, setup, [entry])
    return runner.run_suite(suite, strict=strict, opened=OpenedInputs(inputs, {})), inputs
