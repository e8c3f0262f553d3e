"""Listing the cases, and judging one."""

import re
import time
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

import fitgate
from benchmarks.scorecard.development import TABLES
from benchmarks.scorecard.faults import FAULTS
from benchmarks.scorecard.faults.fault import Fault, Planted, Plot
from benchmarks.scorecard.held_out import HELD_OUT
from benchmarks.scorecard.learners import LEARNERS
from benchmarks.scorecard.sound import VARIANTS, has_skill, meets_iaao, variants_for
from benchmarks.scorecard.study import draw

KINDS = ("sound", "gross", "mild")
EVERY_TABLE = TABLES | HELD_OUT


class Case(NamedTuple):
    kind: str
    name: str
    """Of a sound variant, or of a fault."""
    table: str
    learner: str
    split: str
    seed: int

    @property
    def own_seed(self) -> int:
        """Differs for every case, so that no two sound cases share a sample."""
        return zlib.crc32(" ".join(map(str, self)).encode()) >> 1


@dataclass(frozen=True)
class Outcome:
    case: Case
    result: str
    """Sound: passed or blocked. A fault: failed, warned or missed, by the checks that should."""
    preset: str
    reasons: list[str]
    """What blocked a sound case or found a fault; for a gross one not failed, what else blocks."""
    warnings: list[str]
    """The checks that warned of a sound case."""
    seconds: float = 0.0
    warning_causes: int | None = None
    first_cause: str | None = None
    named_first: bool | None = None
    """Whether the first cause's title names the planted place; None for a fault that has none."""
    cause_status: str | None = None
    """Of the worst cause that has the fault's own finding among its evidence."""
    harm: float | None = None
    """For a fault of sampling, the population's true error over test's."""
    impact: str | None = None
    """The status of `balance.impact`."""
    skilled: bool = True
    """False for a sound case whose model does no better on test than a constant."""


def sound_cases(name: str, seed: int) -> Iterator[Case]:
    table = EVERY_TABLE[name]
    for split in ("random", "time") if table.time else ("random",):
        for variant in variants_for(table, split):
            for learner in LEARNERS:
                yield Case("sound", variant, name, learner, split, seed)


def fault_cases(kind: str, name: str, seed: int, faults: Sequence[str]) -> Iterator[Case]:
    """The learners take turns, so that three seeds in a row try each fault on all of them."""
    for at, (fault, definition) in enumerate(FAULTS.items()):
        if fault in faults and kind in definition.kinds and definition.suits(EVERY_TABLE[name]):
            learner = LEARNERS[(at + seed + list(EVERY_TABLE).index(name)) % len(LEARNERS)]
            yield Case(kind, fault, name, learner, "random", seed)


def judge(case: Case) -> Outcome:
    started = time.process_time()
    outcome, report = (_sound if case.kind == "sound" else _faulty)(case)
    causes = report.causes
    return replace(
        outcome,
        warning_causes=sum(each.status == "warn" for each in causes),
        first_cause=causes[0].title if causes else None,
        impact=next(
            (each.status for each in report.results if each.name == "balance.impact"), None
        ),
        seconds=round(time.process_time() - started, 2),
    )


def _blockers(report: fitgate.Report) -> list[str]:
    blocking = [each.message for each in report.results if each.status in ("fail", "error")]
    return report.problems or blocking


def _sound(case: Case) -> tuple[Outcome, fitgate.Report]:
    table = EVERY_TABLE[case.table]
    with warnings.catch_warnings(action="ignore"):
        study = VARIANTS[case.name](draw(table, case.learner, case.own_seed, case.split))
    preset = "regression" if table.preset == "avm" and not meets_iaao(study) else table.preset
    report = fitgate.run(study.data(), extends=preset)
    warned = [each.name for each in report.results if each.status == "warn"]
    result = "passed" if report.verdict == "pass" else "blocked"
    skilled = report.verdict == "error" or bool(has_skill(study))
    return Outcome(case, result, preset, _blockers(report), warned, skilled=skilled), report


def _faulty(case: Case) -> tuple[Outcome, fitgate.Report]:
    table, fault, gross = EVERY_TABLE[case.table], FAULTS[case.name], case.kind == "gross"
    plot = Plot(table, case.learner, case.seed, gross, np.random.default_rng(case.own_seed))
    with warnings.catch_warnings(action="ignore"):
        planted = fault.plant(plot)
        harm = round(planted.study.harm(), 3) if "balance.*" in fault.checks else None
    preset = fault.preset or table.preset
    report = fitgate.run(planted.study.data(), extends=preset)
    claims, causes = _claims(report, fault, planted), report.causes
    found: dict[str, dict[str, str]] = {"fail": {}, "warn": {}}
    for (name, _), finding in claims.items():
        found[finding.status].setdefault(name, f"{name} {finding.message}")
    result = "failed" if found["fail"] else "warned" if found["warn"] else "missed"
    reasons = list(found["fail"].values()) or (
        _blockers(report) if gross else list(found["warn"].values())
    )
    holding = (each.status for each in causes if not claims.keys().isdisjoint(each.findings))
    outcome = Outcome(
        case,
        result,
        preset,
        reasons,
        [],
        named_first=_names(causes[0].title if causes else "", planted.place),
        cause_status=next(holding, None),
        harm=harm,
    )
    return outcome, report


def _claims(
    report: fitgate.Report, fault: Fault, planted: Planted
) -> dict[tuple[str, int], fitgate.Finding]:
    """What the fault's own checks found in the right place, by check name and position."""
    return {
        (result.name, at): finding
        for result in report.results
        if any(fnmatchcase(result.check, pattern) for pattern in fault.checks)
        for at, finding in enumerate(result.findings)
        if finding.status in ("fail", "warn") and planted.is_named_by(finding)
    }


def _names(title: str, place: str | None) -> bool | None:
    if place is None:
        return None
    return re.search(rf"(?<![\w.]){re.escape(place)}(?![\w.])", title) is not None
