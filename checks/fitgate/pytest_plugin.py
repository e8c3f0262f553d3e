"""The pytest plugin. It loads in every pytest run, so it imports nothing until it finds a suite."""

from pathlib import Path

import pytest

_SUITE_NAMES = ("gate.yaml", "gate.yml")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("fitgate").addoption(
        "--fitgate-strict", action="store_true", help="Make a suite's warnings fail."
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not f".{file_path.name.lower()}".endswith(tuple(f".{name}" for name in _SUITE_NAMES)):
        return None
    from fitgate.testing.collection import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)
