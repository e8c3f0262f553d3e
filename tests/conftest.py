import pytest

from support import cli

# These need Chromium and Java. They run when named, as their own tox environments do.
collect_ignore = ["browser", "spark"]


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's folder, and what the command printed. Copy the folder before changing it."""
    folder = tmp_path_factory.mktemp("demo") / "ames"
    return folder, cli("demo", folder)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
