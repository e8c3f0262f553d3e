"""A suite, from a file or from Python, checked in full before any data is read."""

import contextlib
import difflib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fitgate.check import ALL_PRESETS, MODEL_PRESETS
from fitgate.common.names import matching
from fitgate.common.options import Label, Location, SuiteText, path_of
from fitgate.common.strict_yaml import read_yaml
from fitgate.common.user_code import user_code
from fitgate.common.validation import PlacedDict, located, overlaid, validated
from fitgate.errors import FitgateError, SuiteError, suggest
from fitgate.inputs.setup import Data, Setup, Task
from fitgate.suite.entries import Draft, Entry, apply_items, preset_drafts
from fitgate.suite.registry import all_checks
from fitgate.suite.table_paths import table_paths

MAX_EXTENDS = 16
_TRAINING = "leakage.training"

_PRESET_TASKS = {
    "regression": "regression",
    "avm": "regression",
    "classification": "classification",
}


class SuiteFile(Setup):
    """A fitgate suite."""

    name: Label | None = None
    """Shown at the top of reports."""
    extends: Location | None = None
    """A preset (audit, regression, classification or avm), or the path of another suite."""
    checks: Any = None
    """The checks to add, change or remove."""


@dataclass(frozen=True)
class Suite:
    name: str | None
    preset: str | None
    setup: Setup
    entries: list[Entry]
    sources: tuple[Path, ...] = ()
    """The suite file and those that it extends."""
    only: tuple[str, ...] = ()
    """The patterns that chose `entries`, if they left any check out."""
    left_out: int = 0
    history_entries: Sequence[Entry] = ()
    """Checks that join `entries` when the run has a history."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Further facts about the run, for its record."""

    @property
    def files(self) -> list[Path]:
        """Its suite files, tables and models, and the files that its checks name."""
        specs = [self.setup.model, self.setup.baseline]
        paths = [path_of(each.path) for each in specs if each and isinstance(each.path, str | Path)]
        paths += [file for table in self.setup.data.values() for file in table.files]
        paths += [path_of(each) for each in [self.setup.baseline_predictions] if each]
        options = [value for entry in self.entries for _, value in entry.check]
        named = [path_of(each) for each in options if isinstance(each, SuiteText)]
        return [*self.sources, *paths, *filter(os.path.isfile, named)]

    @property
    def column_names(self) -> set[str]:
        """Columns that checks name, for matching a file's headers."""
        names: set[str] = set()
        for entry in self.entries:
            # A rule file that does not load is its own check's error, and hides no other result.
            with contextlib.suppress(FitgateError), user_code(entry.name):
                names |= entry.check.column_names()
        return names


Reader = Callable[[Path], tuple[Any, list[str]] | None]
"""Like `read_yaml`, for another version of a file. It gives None if there is none."""


@dataclass
class _Layers:
    """What a chain of suites adds up to."""

    read: Reader | None = None
    settings: PlacedDict = field(default_factory=PlacedDict)
    drafts: list[Draft] = field(default_factory=list)
    preset: str | None = None
    sources: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def add_file(self, path: Path, chain: tuple[Path, ...] = ()) -> None:
        if path.resolve() in chain:
            circle = " -> ".join(each.name for each in (*chain, path))
            raise SuiteError([f"{path}: `extends` goes in a circle: {circle}. Remove one link."])
        if len(chain) > MAX_EXTENDS:
            raise SuiteError([f"{path}: `extends` is over the limit of {MAX_EXTENDS} levels."])
        document, problems = (self.read or read_yaml)(path) or (None, [])
        self.problems += problems
        self.sources.append(path)
        if not isinstance(document, PlacedDict):
            raise SuiteError(
                [f"{path}:1: a suite is a mapping with `data` and `checks` or `extends`."]
            )
        if isinstance(parent := document.get("extends"), str):
            self.extend(parent, document.places["extends"], (*chain, path.resolve()))
        if document.get("training"):
            self.add_checks([_TRAINING], document.places["training"])
        self.add_checks(document.get("checks"), document.places.get("checks", str(path)))
        for key in ("data", "columns"):
            if isinstance(document.get(key), dict) and isinstance(self.settings.get(key), dict):
                document[key] = overlaid(self.settings[key], document[key])
        self.settings = overlaid(self.settings, document)

    def extend(self, parent: str | Path, place: str, chain: tuple[Path, ...] = ()) -> None:
        if parent in ALL_PRESETS:
            self.preset, self.drafts = str(parent), preset_drafts(str(parent))
        elif (self.read or Path.is_file)(path_of(parent)):
            self.add_file(path_of(parent), chain)
        else:
            problem = f"'{parent}' is neither a preset nor a file. {suggest(parent, ALL_PRESETS)}"
            self.problems.append(located(place, problem))

    def add_checks(self, items: Any, place: str) -> None:
        if items is not None:
            self.drafts = apply_items(self.drafts, items, place, self.problems)

    def finish(self, setup: Setup | None, name: str | None, place: str) -> Suite:
        entries = []
        for draft in self.drafts:
            try:
                with user_code(located(draft.place, draft.name)):
                    entries.append(draft.entry())
                self.problems += _unknown_tables(draft, setup) if setup else []
            except FitgateError as error:
                self.problems += getattr(error, "problems", [str(error)])
        if setup and self.preset in MODEL_PRESETS:
            self.problems += _misnamed_tables(setup, self.drafts, self.settings.get("data"))
        for_history = [entry for entry in entries if entry.key == "gate.reuse"]
        entries = [entry for entry in entries if entry.key != "gate.reuse"]
        if not entries and not self.problems:
            problem = "the suite has no checks. List some under `checks`, or add `extends: audit`."
            self.problems.append(located(place, problem))
        if self.problems or setup is None:
            raise SuiteError(sorted(self.problems, key=_line_order))
        checks = [entry.check for entry in entries]
        entries = [replace(entry, check=entry.check.beside(checks)) for entry in entries]
        task = (
            setup.task or _PRESET_TASKS.get(self.preset or "") or _task_of_metrics(entries, setup)
        )
        setup = setup.model_copy(update={"task": task})
        # Last, since the script may write the very files that the others read.
        entries.sort(key=lambda entry: entry.key == _TRAINING)
        sources = tuple(self.sources)
        return Suite(name, self.preset, setup, entries, sources, history_entries=for_history)


def _line_order(problem: str) -> tuple[str, int]:
    file, _, line = problem.partition(": ")[0].rpartition(":")
    return (file, int(line)) if line.isdecimal() else ("", 0)


def _unknown_tables(draft: Draft, setup: Setup) -> Iterator[str]:
    """Tables that the user names but does not give. A preset's are merely skipped."""
    places: Mapping[str, str] = getattr(draft.options, "places", {})
    for option in ("table", "reference", "current"):
        given = draft.options.get(option)
        named = [given] if isinstance(given, str) else list(given or ())
        inherited = any(use.options.get(option) is given for use in draft.kind.presets)
        # From Python, one absent table is its check's error; one of several would be skipped.
        for name in named if option in places or (len(named) > 1 and not inherited) else ():
            if not matching(setup.data, [str(name)]):
                yield located(
                    places.get(option, ""),
                    f"{draft.key} names the table '{name}', which is not under `data`. "
                    + suggest(name, setup.data),
                )


def _misnamed_tables(setup: Setup, drafts: Sequence[Draft], written: Any) -> Iterator[str]:
    """A preset would skip all that needs `test`, and pass, if the table were called `testing`."""
    absent = {"train", "test", "population"} - setup.data.keys()
    named = [each for draft in drafts if draft.listed for each in _names_in(draft.options)]
    for name in sorted(setup.data.keys() - {"train", "test", "population", *named}):
        if meant := difflib.get_close_matches(name.lower(), absent, n=1, cutoff=0.7):
            yield located(
                getattr(written, "places", {}).get(name, ""),
                f"no check uses the table '{name}'. Did you mean '{meant[0]}'?",
            )


def _names_in(options: Mapping[str, Any]) -> Iterator[str]:
    for value in options.values():
        yield from map(str, value if isinstance(value, list | tuple) else [value])


def _task_of_metrics(entries: Sequence[Entry], setup: Setup) -> Task | None:
    """Stored whole numbers may be quantities or classes; the metrics that are asked for tell."""
    if setup.model or setup.columns.probability or setup.columns.positive:
        return None
    listed: list[Any] = [entry.check for entry in entries]
    checks = [check for check in listed if hasattr(check, "chosen_metric")]
    needs = {check.chosen_metric().needs for check in checks if check.metric} - {None}
    if needs == {"values"}:
        return "regression"
    return "classification" if needs and "values" not in needs else None


def is_suite(path: Path, content: bytes) -> bool:
    """Whether a file is meant for fitgate, even if it has mistakes. Other tools use its name."""
    checks, presets = "|".join(map(re.escape, all_checks())), "|".join(ALL_PRESETS)
    text = content.decode(errors="replace").replace("\0", "")
    if re.search(rf"[-\[,]\s*({checks})\b|\bextends:\s*({presets})\b", text):
        return True
    try:
        document = read_yaml(path, content)[0] if re.search("data|extends", text) else None
    except SuiteError:
        return False
    keys = set(document) if isinstance(document, dict) else set()
    known = keys & SuiteFile.model_fields.keys()
    return bool(known & {"data", "extends"}) and len(known) > len(keys) / 2


def tables_named_in(path: Path) -> list[Path]:
    """Whatever may be a table's path in a suite that is not valid, as far as it can be read."""
    layers = _Layers()
    with contextlib.suppress(FitgateError):
        layers.add_file(path)
    return table_paths(layers.settings.get("data"))


def load_suite(
    path: str | Path, checks: Sequence[Any] | None = None, read: Reader | None = None
) -> Suite:
    layers = _Layers(read)
    layers.add_file(Path(path))
    layers.add_checks(checks, "")
    described = None
    try:
        described = validated(SuiteFile, layers.settings, f"{path}:1")
    except SuiteError as error:
        layers.problems += error.problems
    return layers.finish(described, described.name if described else None, str(path))


def suite_for(data: Data, extends: str | Path | None, checks: Sequence[Any] | None) -> Suite:
    """Checks from a preset, a suite file or a list, on data given from Python."""
    layers = _Layers()
    if extends is not None:
        layers.extend(extends, "")
    if data.setup.training:
        layers.add_checks([_TRAINING], "")
    layers.add_checks(checks, "")
    return layers.finish(data.setup, None, "")
