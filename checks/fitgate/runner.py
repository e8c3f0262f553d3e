"""Running a suite: every check yields exactly one result, and the results give the verdict."""

import datetime as dt
import platform
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from fitgate.check import Output
from fitgate.common.names import matching, pinned
from fitgate.common.parallel import in_background, offered
from fitgate.common.user_code import user_code
from fitgate.errors import FitgateError, NotGiven, SuiteError, Unjudgeable, describe, suggest
from fitgate.inputs import Inputs
from fitgate.inputs.preparation import OpenedInputs, open_inputs
from fitgate.inputs.setup import Data
from fitgate.suite import scheduling
from fitgate.suite.coverage import (
    ALLOWED,
    scope_of,
    why_unjudged,
    with_allowances,
    with_unmet_requests,
)
from fitgate.suite.entries import Entry
from fitgate.suite.exact_names import check_with_exact_names, waiver_with_exact_names
from fitgate.suite.loading import Suite, load_suite, suite_for
from fitgate.suite.reading_ahead import read_ahead
from fitgate.suite.reference import purpose
from fitgate.suite.review import Review
from fitgate.tables.engines import Engine
from fitgate.verdict.defaults import Situation
from fitgate.verdict.judge import judge
from fitgate.verdict.measurement import Measurement, Note, Rows
from fitgate.verdict.phrasing import plural
from fitgate.verdict.records import (
    Exhibit,
    Finding,
    Report,
    Result,
    Status,
    Verdict,
    strict_json,
    worst,
)

Progress = Callable[[str, int, int], None]
"""Called with what is starting, how many checks are done, and how many there are."""

_LIBRARIES = (
    "fitgate",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "pandera",
)


def run(
    suite: str | Path | Data,
    *,
    extends: str | Path | None = None,
    checks: Sequence[Any] | None = None,
    only: str | Sequence[str] = (),
    strict: bool = False,
    engine: Engine = "local",
    progress: Progress | None = None,
    base: str | None = None,
    allow_loosening: bool = False,
) -> Report:
    """Judge a suite file, or `Data` under a preset and `checks` written as in a suite file.

    An invalid suite or an unreadable input gives a report whose verdict is `error`.
    """
    try:
        if isinstance(suite, Data):
            loaded = suite_for(suite, extends, checks)
        elif extends is None:
            loaded = load_suite(suite, checks)
        else:
            raise SuiteError(["`extends` is for `Data`; a suite file gives its own."])
        loaded = Review(base, allow_loosening).applied(loaded)
        loaded = select(loaded, [only] if isinstance(only, str) else only)
    except SuiteError as error:
        return invalid(error)
    return run_suite(loaded, strict=strict, engine=engine, progress=progress)


def invalid(error: SuiteError) -> Report:
    return Report(verdict="error", problems=error.problems, versions=_versions(), started=_now())


def select(suite: Suite, patterns: Sequence[str]) -> Suite:
    """The suite with only the checks whose key or name matches a pattern; all if there is none."""
    names = {name for entry in suite.entries for name in (entry.key, entry.name)}
    if unmatched := [pattern for pattern in patterns if not matching(names, [pattern])]:
        raise SuiteError(f"no check matches '{each}'. {suggest(each, names)}" for each in unmatched)
    patterns = [pinned(pattern, names) for pattern in patterns]
    wanted = [*patterns, "gate.changes"]
    chosen = [entry for entry in suite.entries if matching([entry.key, entry.name], wanted)]
    if not patterns or len(chosen) == len(suite.entries):
        return suite
    left_out = len(suite.entries) - len(chosen)
    return replace(suite, entries=chosen, only=tuple(patterns), left_out=left_out)


def run_suite(
    suite: Suite,
    *,
    strict: bool = False,
    engine: Engine = "local",
    progress: Progress | None = None,
    opened: OpenedInputs | None = None,
    rows: list[tuple[str, Rows]] | None = None,
    afterwards: Callable[[Inputs], None] | None = None,
) -> Report:
    """`rows` is filled with the offending rows that checks offer.

    `afterwards` is further work on the opened inputs. Its error is a problem of the run.
    """
    started, clock = _now(), time.perf_counter()
    announce = progress or (lambda *_: None)
    results: list[Result] = []
    problems: list[str]
    announce("reading the inputs", 0, len(suite.entries))
    try:
        opened = opened or open_inputs(suite.setup, engine, suite.column_names)
        hashed = cache(in_background(opened.records))
        if scheduling.may_write_tables(suite.entries):
            hashed()
        results = _run_checks(suite.entries, opened.inputs, strict, rows, announce)
        records, problems = opened.with_latest_notes(hashed()), []
        try:
            if afterwards:
                afterwards(opened.inputs)
            records += opened.inputs.saved_records()
        except FitgateError as error:
            problems.append(str(error))
    except Exception as error:
        records, problems = [], getattr(error, "problems", [describe(error)])
        situation = Situation(suite.setup.task, suite.setup.split, tuple(suite.setup.data))
        for entry in suite.entries[len(results) :]:
            results.append(_result(entry, "error", problems[0], options=_options(entry, situation)))
    by_name = {result.name: result for result in results}
    if cause := why_unjudged(suite, lambda entry: by_name[entry.name]):
        problems.append(cause)
    return Report(
        verdict=_verdict(results, problems),
        name=suite.name,
        problems=problems,
        scope=scope_of(suite, records, results) if records else [],
        results=results,
        inputs=records,
        settings={
            "preset": suite.preset,
            "split": suite.setup.split,
            "columns": suite.setup.columns.model_dump(exclude_defaults=True),
            "strict": strict,
            "engine": engine,
        }
        | ({"only": suite.only} if suite.only else {})
        | dict(suite.settings),
        versions=_versions(),
        seed=suite.setup.seed,
        started=started,
        seconds=round(time.perf_counter() - clock, 2),
    )


def _run_checks(
    entries: Sequence[Entry],
    inputs: Inputs,
    strict: bool,
    rows: list[tuple[str, Rows]] | None,
    announce: Progress,
) -> list[Result]:
    """Results and rows are in the suite's order, whichever thread got to a check first."""
    results: dict[str, Result] = {}
    offenders: dict[str, list[tuple[str, Rows]]] = {entry.name: [] for entry in entries}

    def work(entry: Entry) -> Result:
        return run_check(entry, inputs, strict, None if rows is None else offenders[entry.name])

    def finish(entry: Entry, collect: Callable[[], Result] | None = None) -> None:
        announce(entry.name, len(results), len(entries))
        results[entry.name] = collect() if collect else work(entry)

    moved = scheduling.movable(entries, inputs)
    moving = {entry.name for entry in moved}
    staying = [entry for entry in entries if entry.name not in moving]
    with scheduling.without_futile_threads(inputs):
        for entry in scheduling.going_first(staying, inputs):
            finish(entry)
        read_ahead(scheduling.asking_ahead(entries, inputs), inputs)
        with offered(work, moved) as collectors:
            for entry in (each for each in staying if each.name not in results):
                finish(entry)
            # Having done its own, this thread takes back the others from the far end.
            for entry, collect in zip(moved[::-1], collectors[::-1], strict=True):
                finish(entry, collect)
    if rows is not None:
        rows += [each for found in offenders.values() for each in found]
    return [results[entry.name] for entry in entries]


def _verdict(results: Sequence[Result], problems: Sequence[str]) -> Verdict:
    status = "error" if problems else worst(result.status for result in results)
    return status if status in ("fail", "error") else "pass"


def run_check(
    entry: Entry, inputs: Inputs, strict: bool = False, rows: list[tuple[str, Rows]] | None = None
) -> Result:
    """Resolve the check's defaults, measure, and judge."""
    try:
        with user_code("stopped"):
            check = check_with_exact_names(
                entry.check.resolved(inputs.situation), inputs.all_columns
            )
            entry = replace(entry, check=check)
            result = _judged(entry, inputs, strict, rows)
            return result.model_copy(update={"options": _options(entry, inputs.situation)})
    except FitgateError as error:
        return _result(entry, "error", str(error))


def _options(entry: Entry, situation: Situation) -> dict[str, Any]:
    with user_code(entry.name):
        return dict(strict_json(entry.check.resolved(situation).recorded(situation)))


def _judged(
    entry: Entry, inputs: Inputs, strict: bool, rows: list[tuple[str, Rows]] | None
) -> Result:
    check, outputs = entry.check, []
    try:
        with user_code("stopped"):
            for output in check.measure(inputs):
                if not isinstance(output, Output):
                    raise TypeError(f"`measure` must yield Measurement objects, not {output!r:.60}")
                outputs.append(output)
    except FitgateError as error:
        lacking = isinstance(error, NotGiven | Unjudgeable)
        if not any(isinstance(each, Measurement) for each in outputs):
            return _unmeasured(entry, "skip" if lacking else "error", str(error))
        outcome = Measurement.skipped if lacking else Measurement.errored
        outputs.append(outcome(entry.key.rpartition(".")[2], error))
    if rows is not None:
        rows += [(entry.name, each) for each in outputs if isinstance(each, Rows)]
    measured = [each for each in outputs if isinstance(each, Measurement)]
    if entry.listed:
        measured = with_unmet_requests(entry, inputs, measured)
    waivers = [waiver_with_exact_names(each, inputs.all_columns, measured) for each in check.waive]
    policy = replace(check.policy(strict), waivers=waivers, approved=(ALLOWED.name,))
    findings, counts = judge(with_allowances(entry, measured), policy)
    status = worst(counts)
    if status == "skip":
        reason = findings[0].message if findings else "there was nothing to measure"
        return _unmeasured(entry, "skip", reason, findings=findings, counts=counts)
    return _result(
        entry,
        status,
        _headline(findings, counts, status),
        findings=findings,
        counts=counts,
        notes=list(dict.fromkeys(str(each) for each in outputs if isinstance(each, Note))),
        exhibits=[each for each in outputs if isinstance(each, Exhibit)],
    )


def _headline(findings: list[Finding], counts: dict[Status, int], status: Status) -> str:
    if status == "pass":
        return _passing_headline([each for each in findings if each.status == "pass"], counts)
    first = min((each for each in findings if each.status == status), key=Finding.urgency)
    return first.message + (f" (and {counts[status] - 1:,} more)" if counts[status] > 1 else "")


def _passing_headline(passed: list[Finding], counts: dict[Status, int]) -> str:
    """The figure itself where there is just one for the whole table, and a count of the rest."""
    judged = [each for each in passed if each.judged]
    whole = [each for each in judged or passed if not each.segment]
    if not judged:
        return f"{(whole or passed)[0].message}; no limit is set"
    parts = [whole[0].message] if len(whole) == 1 else []
    if len(judged) > len(parts):
        parts.append(f"{plural(counts['pass'] - len(passed) + len(judged), 'finding')} passed")
    return "; ".join(parts + ([f"{counts['skip']:,} skipped"] if "skip" in counts else []))


def _unmeasured(entry: Entry, status: Status, cause: str, **parts: Any) -> Result:
    return _result(entry, "error" if entry.listed else status, cause, **parts)


def _result(entry: Entry, status: Status, message: str, **parts: Any) -> Result:
    check = entry.check
    return Result(
        check=entry.key,
        name=entry.name,
        status=status,
        message=f"{entry.name} {message}",
        meaning=purpose(type(check)),
        remedy=check.remedy,
        **parts,
    )


def _now() -> str:
    return dt.datetime.now(dt.UTC).isoformat(timespec="seconds")


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in _LIBRARIES}
