"""Listing the cases, and judging one."""

import time
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import fitgate
from benchmarks.scorecard.faults import FAULTS
from benchmarks.scorecard.faults.fault import Plot
from benchmarks.scorecard.learners import LEARNERS
from benchmarks.scorecard.sound import VARIANTS, meets_iaao, variants_for
from benchmarks.scorecard.study import draw
from benchmarks.scorecard.tables import TABLES

KINDS = ("sound", "gross", "mild")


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
    seconds: float


def sound_cases(name: str, seed: int) -> Iterator[Case]:
    table = TABLES[name]
    for split in ("random", "time") if table.time else ("random",):
        for variant in variants_for(table, split):
            for learner in LEARNERS:
                yield Case("sound", variant, name, learner, split, seed)


def fault_cases(kind: str, name: str, seed: int, faults: Sequence[str]) -> Iterator[Case]:
    """The learners take turns, so that three seeds in a row try each fault on all of them."""
    for at, (fault, definition) in enumerate(FAULTS.items()):
        if fault in faults and definition.suits(TABLES[name]):
            learner = LEARNERS[(at + seed + list(TABLES).index(name)) % len(LEARNERS)]
            yield Case(kind, fault, name, learner, "random", seed)


def judge(case: Case) -> Outcome:
    started = time.process_time()
    result, preset, reasons, warned = (_sound if case.kind == "sound" else _faulty)(case)
    return Outcome(case, result, preset, reasons, warned, round(time.process_time() - started, 2))


def _blockers(report: fitgate.Report) -> list[str]:
    blocking = [each.message for each in report.results if each.status in ("fail", "error")]
    return report.problems or blocking


def _sound(case: Case) -> tuple[str, str, list[str], list[str]]:
    table = TABLES[case.table]
    with warnings.catch_warnings(action="ignore"):
        study = VARIANTS[case.name](draw(table, case.learner, case.own_seed, case.split))
    preset = "regression" if table.preset == "avm" and not meets_iaao(study) else table.preset
    report = fitgate.run(study.data(), extends=preset)
    warned = [each.name for each in report.results if each.status == "warn"]
    return "passed" if report.verdict == "pass" else "blocked", preset, _blockers(report), warned


def _faulty(case: Case) -> tuple[str, str, list[str], list[str]]:
    table, fault, gross = TABLES[case.table], FAULTS[case.name], case.kind == "gross"
    plot = Plot(table, case.learner, case.seed, gross, np.random.default_rng(case.own_seed))
    with warnings.catch_warnings(action="ignore"):
        planted = fault.plant(plot)
    data = planted.study.data()
    # No check's result depends on another's, so those that cannot claim the fault need not run.
    report = fitgate.run(data, extends=table.preset, only=fault.checks)
    found: dict[str, dict[str, str]] = {"fail": {}, "warn": {}}
    for result in report.results:
        for finding in result.findings:
            if finding.status in found and planted.is_named_by(finding):
                found[finding.status].setdefault(result.name, f"{result.name} {finding.message}")
    if found["fail"]:
        return "failed", table.preset, list(found["fail"].values()), []
    reasons = list(found["warn"].values())
    if gross:
        reasons = _blockers(fitgate.run(data, extends=table.preset))
    return "warned" if found["warn"] else "missed", table.preset, reasons, []
