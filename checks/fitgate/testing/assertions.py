"""Each assertion fails on `fail` and on `error`, warns on `warn`, and returns the report.

Keyword arguments are the options of the check that it runs.
"""

import inspect
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fitgate.inputs.setup import Data
from fitgate.reports.summary import blocking, cause_lines, explain, unjudged
from fitgate.runner import run, run_suite
from fitgate.suite.coverage import UNVERIFIED
from fitgate.suite.loading import suite_for
from fitgate.verdict.phrasing import printable
from fitgate.verdict.records import Report, Result

__tracebackhide__ = True  # a failure shows the finding and the test, not fitgate's stack


class GateWarning(UserWarning):
    """A finding that is outside its limits but does not block."""


def assert_passes(
    suite: Data | Report | str | Path,
    *checks: Any,
    extends: str | Path | None = None,
    only: str | Sequence[str] = (),
    strict: bool = False,
    base: str | None = None,
) -> Report:
    """A suite file, a report, or data under a preset and `checks` written as in a suite file."""
    if not isinstance(suite, Report):
        suite = run(suite, extends=extends, checks=checks, only=only, strict=strict, base=base)
    return _require_pass(suite)


def assert_metric(data: Data, metric: str, **options: Any) -> Report:
    """`model.metric`: give `min`, `max` or both."""
    return _require(data, "model.metric", {"metric": metric, **options})


def assert_balanced(data: Data, **options: Any) -> Report:
    """`balance.smd`: the sample stands for the population."""
    return _require(data, "balance.smd", options)


def assert_no_drift(data: Data, **options: Any) -> Report:
    """`drift.features`: by default test is distributed as train is."""
    return _require(data, "drift.features", options)


def assert_missingness(data: Data, **options: Any) -> Report:
    """`missing.rate` if given `max` or `min`; otherwise `missing.shift` between the tables."""
    limited = options.keys() & {"min", "max", "per_column"}
    compares = options.keys() & {"reference", "current"}
    return _require(data, "missing.rate" if limited and not compares else "missing.shift", options)


def assert_fit_only_on_train(data: Data, **options: Any) -> Report:
    """`leakage.fit`: no fitted step has seen rows outside train."""
    return _require(data, "leakage.fit", options)


def assert_no_leakage(data: Data) -> Report:
    """Every leakage check that the data allows. Train and test rows are always compared."""
    listed = ["leakage.rows", *(["leakage.fit"] if data.setup.model else [])]
    # The presets agree on leakage, so any of them gives the checks.
    suite = suite_for(data, "regression", listed)
    leakage = [entry for entry in suite.entries if entry.key.startswith("leakage.")]
    return _require_pass(run_suite(replace(suite, preset=None, setup=data.setup, entries=leakage)))


def _require(data: Data, key: str, options: dict[str, Any]) -> Report:
    return _require_pass(run(data, checks=[{key: options}]))


def _require_pass(report: Report) -> Report:
    for result in report.results:
        if result.status == "warn":
            warnings.warn(text_of(result), GateWarning, stacklevel=_depth_of_caller())
    if report.verdict == "pass" and any(each.startswith(UNVERIFIED) for each in report.scope):
        passed = printable(f"passed ({'; '.join(report.scope)})")
        warnings.warn(passed, GateWarning, stacklevel=_depth_of_caller())
    if report.verdict != "pass":
        lines = [printable(problem) for problem in report.problems]
        failed = blocking(report) if report.inputs else []
        if len(failed) > 1:
            lines += [*causes_in(report), ""]
        lines += map(text_of, failed)
        raise AssertionError("\n".join(lines + [f"Note: {printable(s)}" for s in report.scope]))
    return report


def _depth_of_caller() -> int:
    frames = inspect.stack(context=0)[1:]
    return next(depth for depth, each in enumerate(frames, 1) if each.filename != __file__)


def causes_in(report: Report) -> list[str]:
    lines = []
    for cause in report.causes:
        lines.append(f"{cause.status.upper()}  {cause.title}")
        lines += [f"      {each}" for each in cause_lines(report, cause, 1)]
    lines += [f"ERROR {', '.join(names)}: {reason}" for names, reason in unjudged(report)]
    return list(map(printable, lines))


def text_of(result: Result) -> str:
    return "\n".join(printable(line) for line in explain(result))
