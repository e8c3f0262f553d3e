"""Writes docs/checks.md from the checks' and metrics' own declarations."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from fitgate.check import Check
from fitgate.metrics import METRICS
from fitgate.registry import all_checks
from fitgate.suite import reference

PAGE = Path(__file__).with_name("checks.md")
_SHARED_BY = 5


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in lines
    )


def _shared_meanings() -> dict[str, str]:
    uses = Counter(
        (o.name, o.meaning) for kind in all_checks().values() for o in reference.options(kind)
    )
    return dict(
        sorted(option for option, count in reversed(uses.most_common()) if count >= _SHARED_BY)
    )


def _entry(key: str, kind: type[Check], shared: dict[str, str]) -> Iterator[str]:
    yield f"### {key}"
    yield from reference.paragraphs(kind)
    yield f"What to do: {kind.remedy}"
    presets = "; ".join(f"`{each}`" for each in reference.presets(kind))
    yield f"Presets: {presets or 'none; list it to run it'}."
    options = list(reference.options(kind))
    if own := [each for each in options if shared.get(each.name) != each.meaning]:
        yield _table(
            ["Option", "Default", "Meaning"],
            ([f"`{o.name}`", f"`{o.default}`", o.meaning] for o in own),
        )
    common = (
        f"`{each.name}`"
        if each.default in ("null", "[]", "{}")
        else f"`{each.name}: {each.default}`"
        for each in options
        if each not in own
    )
    yield f"Shared options: {', '.join(common)}."


def _blocks() -> Iterator[str]:
    checks, shared = all_checks(), _shared_meanings()
    yield "# Checks and metrics"
    yield "Generated from the code by `python docs/generate.py`. `fitgate checks NAME` says the same."
    rows = (
        [f"[`{key}`](#{key.replace('.', '')})", reference.purpose(kind)]
        for key, kind in checks.items()
    )
    yield _table(["Check", "Purpose"], rows)
    yield "## Shared options"
    yield _table(
        ["Option", "Meaning"], ([f"`{name}`", meaning] for name, meaning in shared.items())
    )
    yield "## Checks"
    for key, kind in checks.items():
        yield from _entry(key, kind, shared)
    yield "## Metrics"
    yield _table(
        ["Metric", "Meaning", "Better", "Needs", "Options"],
        (
            [
                f"`{each.name}`",
                each.description,
                f"near {each.ideal:g}" if each.direction == "ideal" else each.direction or "",
                each.needs,
                ", ".join(f"`{option}`" for option in sorted(each.options)),
            ]
            for each in METRICS.values()
        ),
    )


def page() -> str:
    return "\n\n".join(_blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
