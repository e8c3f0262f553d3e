"""The pytest plugin. It loads in every pytest run, so it imports nothing until it finds a suite."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pytest

_SUITE_NAMES = ("gate.yaml", "gate.yml")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("fitgate").addoption
    add("--fitgate-strict", action="store_true", help="Make a suite's warnings fail.")
    add("--fitgate-base", metavar="GIT_REF", help="Fail a suite that is weaker than at this ref.")
    add("--fitgate-allow-loosening", action="store_true", help="Only warn of a weaker suite.")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not f".{file_path.name.lower()}".endswith(tuple(f".{name}" for name in _SUITE_NAMES)):
        return None
    from fitgate.testing.collection import SuiteFile, is_suite

    if not (parent.session.isinitpath(file_path) or is_suite(file_path)):
        return None
    return SuiteFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Any:
    """Keeps `gate.changes` out of reach of `-k`, `-m` and `--deselect`."""
    guards = list(filter(_is_guard, items))
    items[:] = [each for each in items if not _is_guard(each)]
    outcome = yield
    items[:0] = guards
    return outcome


def pytest_collection_finish(session: pytest.Session) -> None:
    """A suite that was renamed or deleted is not collected, and must not pass for that reason."""
    has_base = session.config.getoption("fitgate_base") is not None
    if has_base and not session.testsfailed and not any(map(_is_guard, session.items)):
        raise pytest.UsageError(
            "--fitgate-base was given, but no suite was collected. Name the suite's file, which "
            "must be gate.yaml or end in .gate.yaml."
        )


def _is_guard(item: pytest.Item) -> bool:
    return item.nodeid.endswith("::gate.changes")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
    """A test's report carries its check's result, so that the summary also works under xdist."""
    report = yield
    if call.when == "call" and (result := getattr(item, "fitgate_result", None)):
        report.fitgate_result = result.model_dump_json(exclude={"exhibits"})
    return report


def pytest_terminal_summary(terminalreporter: Any) -> None:
    stats, suites = terminalreporter.stats, defaultdict(list)
    ran = (each for outcome in ("passed", "failed", "skipped") for each in stats.get(outcome, ()))
    for report in sorted(ran, key=lambda each: getattr(each, "start", 0)):
        if hasattr(report, "fitgate_result"):
            suites[report.fspath].append(report)
    for path, reports in suites.items():
        from fitgate.testing.collection import closing_lines

        for line in closing_lines(path, reports):
            terminalreporter.write_line(line)


@pytest.fixture
def watch_fits(
    request: pytest.FixtureRequest,
) -> Iterator[Callable[..., AbstractContextManager[Any]]]:
    """`with watch_fits(data):` fails if a test row reaches a fit. Data defaults to gate.yaml."""
    from fitgate.testing import watch

    entered, beside_the_test = [], request.path.with_name("gate.yaml")

    @contextmanager
    def watching(data: Any = beside_the_test) -> Iterator[Any]:
        __tracebackhide__ = True
        entered.append(data)
        with watch.watch_fits(data) as record:
            yield record

    yield watching
    if not entered:
        pytest.fail(
            "nothing was watched: put the training code inside `with watch_fits(data):`",
            pytrace=False,
        )
