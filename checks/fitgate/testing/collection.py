"""A suite file as pytest sees it: one test per check, sharing inputs that are opened once."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from fitgate.common.memo import Memo
from fitgate.errors import SuiteError
from fitgate.inputs.preparation import OpenedInputs, open_inputs
from fitgate.runner import run_check
from fitgate.suite import loading
from fitgate.suite.coverage import scope_of, why_unjudged
from fitgate.suite.entries import Entry
from fitgate.suite.review import Review
from fitgate.testing.assertions import GateWarning, causes_in, text_of
from fitgate.verdict.phrasing import printable
from fitgate.verdict.records import Input, Report, Result


def is_suite(path: Path) -> bool:
    try:
        return loading.is_suite(path, path.read_bytes())
    except OSError:
        return False


class SuiteFile(pytest.File):
    def collect(self) -> Iterator["CheckItem"]:
        option = self.config.getoption
        review = Review(option("fitgate_base"), bool(option("fitgate_allow_loosening")))
        try:
            self.suite = review.applied(loading.load_suite(self.path))
        except SuiteError as error:
            raise self.CollectError(_lines(error)) from None
        self._memo = Memo()
        self.ran: list[Result] = []
        for entry in self.suite.entries:
            yield CheckItem.from_parent(self, name=printable(entry.name), entry=entry)

    def teardown(self) -> None:
        self._memo = Memo()

    def _opened(self) -> OpenedInputs:
        suite = self.suite
        return self._memo.get("inputs", lambda: open_inputs(suite.setup, named=suite.column_names))

    def scope(self) -> list[str]:
        """What narrowed the run so far. Checks that pytest deselected count as left out."""
        entries = [
            item.entry
            for item in self.session.items
            if isinstance(item, CheckItem) and item.parent is self
        ]
        left_out = len(self.suite.entries) - len(entries)
        # Until its own test has run, nothing is known of the fit.
        pending = any(entry.key == "leakage.fit" for entry in entries)
        only = tuple(entry.name for entry in entries) if left_out or pending else ()
        suite = replace(self.suite, entries=entries, only=only, left_out=left_out)
        return scope_of(suite, self._memo.get("records", self._filtered_tables), self.ran)

    def _filtered_tables(self) -> list[Input]:
        filtered = [name for name, spec in self.suite.setup.data.items() if spec.where]
        return [self._opened().tables[name].record() for name in filtered]

    def result(self, entry: Entry) -> Result:
        strict = bool(self.config.getoption("fitgate_strict"))
        return self._memo.get(
            ("result", entry.name), lambda: run_check(entry, self._opened().inputs, strict)
        )


class CheckItem(pytest.Item):
    def __init__(self, *, entry: Entry, **node: Any) -> None:
        super().__init__(**node)
        self.entry = entry
        self.fitgate_result: Result | None = None

    def runtest(self) -> None:
        assert isinstance(self.parent, SuiteFile)
        self.fitgate_result = result = self.parent.result(self.entry)
        self.parent.ran.append(result)
        self.user_properties += [("fitgate_scope", printable(s)) for s in self.parent.scope()]
        if result.status in ("fail", "error"):
            opening = "could not be judged: " if result.status == "error" else ""
            raise _Blocked(opening + text_of(result))
        # The last check answers for the suite, in case every check judged something else.
        answers = not result.judged or self.entry is self.parent.suite.entries[-1]
        if answers and (cause := why_unjudged(self.parent.suite, self.parent.result)):
            raise _Blocked(printable(cause))
        if not result.judged:
            pytest.skip(printable(result.message))
        if result.status == "warn":
            self.warn(GateWarning(text_of(result)))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, SuiteError):
            return _lines(excinfo.value)
        if isinstance(excinfo.value, _Blocked):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def closing_lines(path: str, tests: list[Any]) -> list[str]:
    """What narrowed a suite, and its causes, from the reports of its tests."""
    properties = (each for test in tests for each in test.user_properties)
    scope = "; ".join(dict.fromkeys(value for name, value in properties if name == "fitgate_scope"))
    results = [Result.model_validate_json(test.fitgate_result) for test in tests]
    causes = causes_in(Report(verdict="error", results=results))
    return [f"fitgate {path}: {scope}".rstrip(), *causes] if scope or causes else []


class _Blocked(Exception):
    pass


def _lines(error: SuiteError) -> str:
    return "\n".join(printable(problem) for problem in error.problems)
