"""What every report says first, whatever its format."""

from collections import Counter, defaultdict

from fitgate.verdict import phrasing
from fitgate.verdict.causes import Cause
from fitgate.verdict.records import Finding, Report, Result

_PAST = {
    "fail": "failed",
    "error": "could not be judged",
    "warn": "warned",
    "pass": "passed",
    "info": "without a limit",
    "skip": "skipped",
}
_KEY_RATIOS = ("median_ratio", "cod", "prd", "prb")


def label(outcome: Result | Finding) -> str:
    """The status to show. A figure with no limit has no verdict, so it is `info` and not `pass`."""
    return "info" if outcome.status == "pass" and not outcome.judged else outcome.status


def tally(report: Report) -> str:
    """For example `2 failed, 1 warned, 30 passed`."""
    counts = Counter(map(label, report.results))
    return ", ".join(f"{counts[each]} {past}" for each, past in _PAST.items() if counts[each])


def worst_first(report: Report) -> list[Result]:
    return sorted(report.results, key=lambda result: list(_PAST).index(label(result)))


def blocking(report: Report) -> list[Result]:
    """The checks that failed, and then those that could not be judged."""
    return [each for each in worst_first(report) if each.status in ("fail", "error")]


def evidence(report: Report, cause: Cause) -> list[tuple[Result, Finding]]:
    """The findings that show a cause, the most telling first."""
    results = {each.name: each for each in report.results}
    return [(results[name], results[name].findings[at]) for name, at in cause.findings]


def evidence_lines(report: Report, cause: Cause, most: int) -> list[str]:
    """The first findings as plain text, and then a line that counts the rest."""
    found = evidence(report, cause)
    lines = [
        f"{'' if finding.status == cause.status else f'[{finding.status}] '}"
        f"{result.name} {finding.message}"
        for result, finding in found[:most]
    ]
    if rest := found[most:]:
        names = list(dict.fromkeys(result.name for result, _ in rest))
        others = f" and {len(names) - 4} other checks" if len(names) > 5 else ""
        lines.append(
            f"and {len(rest):,} more from {', '.join(names[: 4 if others else 5])}{others}"
        )
    return lines


def cause_lines(report: Report, cause: Cause, most: int) -> list[str]:
    """What stands under a cause's title in plain text: its cost, evidence and remedy."""
    cost = [f"Cost: {cause.cost}."] if cause.cost else []
    remedy = [f"What to do: {cause.remedy}"] if cause.remedy else []
    return [*cost, *evidence_lines(report, cause, most), *remedy]


def unjudged(report: Report) -> list[tuple[list[str], str]]:
    """Each reason for an error once, after the names of the checks that it stopped."""
    stopped = defaultdict(list)
    for result in report.results:
        reasons = [each.message for each in result.findings if each.status == "error"]
        if result.status == "error" and not reasons:
            reasons = [outcome(result)]
        for reason in dict.fromkeys(reasons):
            stopped[reason].append(result.name)
    return [(names, reason) for reason, names in stopped.items()]


def key_figures(report: Report) -> list[Finding]:
    """The figures that say how good the model is."""
    figures: dict[str, Finding] = {}
    for check in ("model.metric", "ratio.study"):
        results = (each for each in worst_first(report) if each.check == check)
        for finding in (each for result in results for each in result.findings):
            wanted = check == "model.metric" or finding.statistic in _KEY_RATIOS
            if wanted and finding.value is not None and not finding.segment:
                figures.setdefault(finding.statistic, finding)
    return list(figures.values())[:8]


def key_figures_line(report: Report) -> str:
    return "; ".join(
        f"{phrasing.statistic(each.statistic)} {phrasing.number(each.value, each.unit)}"
        for each in key_figures(report)
    )


def troubles(result: Result) -> list[Finding]:
    """The findings that did not pass, the worst first."""
    found = [each for each in result.findings if each.status in ("fail", "error", "warn")]
    return sorted(found, key=Finding.urgency)


def trouble_count(result: Result) -> int:
    """How many did not pass, even past the cap on stored findings."""
    return sum(result.counts.get(each, 0) for each in ("fail", "error", "warn"))


def remedies(result: Result) -> list[str]:
    """What to do about the findings of the result's own status. An error's message says it."""
    found = [each for each in troubles(result) if each.status == result.status]
    fallback = "" if result.status == "error" else result.remedy
    advice = (each.remedy or fallback for each in found if not _is_waived(each))
    return list(dict.fromkeys(filter(None, advice)))[:3]


def _is_waived(finding: Finding) -> bool:
    return finding.waiver is not None and finding.waiver.state == "applied"


def outcome(result: Result) -> str:
    """The result's message without the check's name."""
    return result.message.removeprefix(f"{result.name} ")


def explain(result: Result, most: int = 10) -> list[str]:
    """A result in lines of plain text: its findings, the worst first, and what to do."""
    found = troubles(result)[:most]
    lines = [f"{result.name} {each.message}" for each in found] or [result.message]
    if found and (more := trouble_count(result) - len(found)) > 0:
        lines.append(f"and {more:,} more")
    return lines + [f"What to do: {remedy}" for remedy in remedies(result)]
