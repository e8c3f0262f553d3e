"""The outcomes as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from benchmarks.scorecard.cases import Outcome
from benchmarks.scorecard.faults import FAULTS
from benchmarks.scorecard.tables import TABLES


def summary(outcomes: Sequence[Outcome]) -> str:
    sound = [each for each in outcomes if each.case.kind == "sound"]
    planted = [each for each in outcomes if each.case.kind != "sound"]
    parts = [_sound(sound) if sound else (), _faults(planted) if planted else (), _wrong(outcomes)]
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _header(*names: str) -> Iterator[str]:
    yield _row(names)
    yield "|---" * len(names) + "|"


def _sound(outcomes: Sequence[Outcome]) -> Iterator[str]:
    yield from _header("Table", "Sound cases", "Blocked", "Checks that warn (median)")
    groups = {name: [each for each in outcomes if each.case.table == name] for name in TABLES}
    for name, group in (groups | {"**all**": list(outcomes)}).items():
        if group:
            blocked = sum(each.result == "blocked" for each in group)
            warnings = median(len(each.warnings) for each in group)
            yield _row([name, len(group), blocked, f"{warnings:g}"])
    if moved := sum(each.preset != TABLES[each.case.table].preset for each in outcomes):
        yield f"\nValuations that break the IAAO standard, judged under `regression`: {moved}."


def _faults(outcomes: Sequence[Outcome]) -> Iterator[str]:
    yield from _header("Fault", "Gross: failed", "Mild: failed", "Mild: warned", "Mild: missed")
    groups = {name: [each for each in outcomes if each.case.name == name] for name in FAULTS}
    for name, group in (groups | {"**all**": list(outcomes)}).items():
        if group:
            gross = Counter(each.result for each in group if each.case.kind == "gross")
            mild = Counter(each.result for each in group if each.case.kind == "mild")
            found = f"{gross['failed']} of {gross.total()}"
            yield _row([name, found, mild["failed"], mild["warned"], mild["missed"]])


def is_wrong(outcome: Outcome) -> bool:
    """A sound case that was blocked, or a gross fault that was not failed."""
    return outcome.case.kind != "mild" and outcome.result not in ("passed", "failed")


def _wrong(outcomes: Sequence[Outcome]) -> Iterator[str]:
    for outcome in filter(is_wrong, outcomes):
        yield f"- {outcome.result}: {' '.join(map(str, outcome.case))}"
        yield from (f"  - {reason}" for reason in outcome.reasons or ["the gate passes it"])
