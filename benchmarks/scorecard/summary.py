"""The outcomes as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from benchmarks.scorecard.cases import EVERY_TABLE, Outcome
from benchmarks.scorecard.faults import FAULTS

HARMLESS = 1.25
"""An imbalance that raises the population's error by a smaller factor may only warn."""


def summary(outcomes: Sequence[Outcome]) -> str:
    sound = [each for each in outcomes if each.case.kind == "sound"]
    planted = [each for each in outcomes if each.case.kind != "sound"]
    parts = [_sound(sound), _faults(planted), _impact(planted), _wrong(outcomes)]
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _header(*names: str) -> Iterator[str]:
    yield _row(names)
    yield "|---" * len(names) + "|"


def _share(answers: Iterable[bool | None]) -> str:
    known = [each for each in answers if each is not None]
    return f"{sum(known)} of {len(known)}" if known else ""


def _median(counts: Iterable[int | None]) -> str:
    known = [each for each in counts if each is not None]
    return f"{median(known):g}" if known else ""


def _sound(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if not outcomes:
        return
    warning = ("Checks that warn (median)", "Causes that warn (median)")
    yield from _header("Table", "Split", "Sound cases", "Blocked", *warning)
    for split in ("random", "time"):
        cases = [each for each in outcomes if each.case.split == split]
        groups = {name: [each for each in cases if each.case.table == name] for name in EVERY_TABLE}
        for name, group in (groups | {"**all**": cases}).items():
            if group:
                blocked = sum(each.result == "blocked" for each in group)
                checks = _median(len(each.warnings) for each in group)
                causes = _median(each.warning_causes for each in group)
                yield _row([name, split, len(group), blocked, checks, causes])
    yield f"\nCauses that warn in the median case: {_median(e.warning_causes for e in outcomes)}."
    if unskilled := [each.result == "blocked" for each in outcomes if not each.skilled]:
        yield f"\nModels no better than a constant that are blocked: {_share(unskilled)}."
    if moved := sum(each.preset != EVERY_TABLE[each.case.table].preset for each in outcomes):
        yield f"\nValuations that break the IAAO standard, judged under `regression`: {moved}."


def _faults(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if not outcomes:
        return
    yield from _header(
        "Fault",
        *("Gross: blocked", "Gross: harmless, and warned", "Gross: first cause names it"),
        *("Mild: failed", "Mild: warned", "Mild: missed"),
    )
    groups = {name: [each for each in outcomes if each.case.name == name] for name in FAULTS}
    for name, group in (groups | {"**all**": list(outcomes)}).items():
        if group:
            gross = [each for each in group if each.case.kind == "gross"]
            mild = Counter(each.result for each in group if each.case.kind == "mild")
            blocked, spared = _share(map(is_blocked, gross)), sum(map(_is_spared, gross))
            named = _share(each.named_first for each in gross)
            yield _row(
                [name, blocked, spared, named, mild["failed"], mild["warned"], mild["missed"]]
            )


def _impact(outcomes: Sequence[Outcome]) -> Iterator[str]:
    known = [(each.harm, each.impact == "fail") for each in outcomes if each.harm and each.impact]
    if not known:
        return
    yield from _header("The population's true error, over test's", "`balance.impact` fails")
    yield _row(["1.5 or more", _share(failed for harm, failed in known if harm >= 1.5)])
    yield _row(["1.1 to 1.5", _share(failed for harm, failed in known if 1.1 <= harm < 1.5)])
    yield _row(["under 1.1", _share(failed for harm, failed in known if harm < 1.1)])


def is_blocked(outcome: Outcome) -> bool:
    """The fault's own finding fails, or is evidence of a cause that does."""
    return outcome.result == "failed" or outcome.cause_status == "fail"


def _is_spared(outcome: Outcome) -> bool:
    harmless = outcome.harm is not None and outcome.harm < HARMLESS
    return harmless and outcome.result == "warned" and not is_blocked(outcome)


def is_wrong(outcome: Outcome) -> bool:
    """A sound case that was blocked, or a gross fault that was not and should have been."""
    if outcome.case.kind == "gross":
        return not (is_blocked(outcome) or _is_spared(outcome))
    return outcome.result == "blocked"


def _wrong(outcomes: Sequence[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        case = " ".join(map(str, outcome.case))
        if is_wrong(outcome):
            yield f"- {outcome.result}: {case}"
            yield from (f"  - {reason}" for reason in outcome.reasons or ["the gate passes it"])
        elif outcome.case.kind == "gross" and outcome.named_first is False:
            yield f"- not named first: {case}\n  - {outcome.first_cause}"
