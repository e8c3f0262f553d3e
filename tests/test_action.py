"""The GitHub Action's own script, run as a runner would run it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support import ROOT, homes, write

SUITE = "$(touch ran) -x gate.yaml"


@pytest.mark.parametrize(
    ("check", "strict", "code", "verdict"),
    [
        ("missing.rate", "false", 0, "pass"),
        ("missing.rate", "true", 1, "fail"),
        ("missing.rat", "false", 2, "error"),
    ],
)
def test_the_step_gates_summarises_and_leaves_its_reports(here, check, strict, code, verdict):
    homes().assign(empty=None).to_csv("homes.csv", index=False)
    write(SUITE, f"data: {{test: homes.csv}}\nchecks: [{check}]")
    step = next(
        s for s in YAML().load(ROOT / "action.yml")["runs"]["steps"] if s.get("id") == "judge"
    )
    assert "${{" not in step["run"]
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(here),
        "GITHUB_STEP_SUMMARY": "summary.md",
        "GITHUB_OUTPUT": "outputs",
        "SUITE": SUITE,
        "SINCE": "absent.json",
        "STRICT": strict,
    }
    command = ["bash", "-e", "-o", "pipefail", "-c", step["run"]]
    assert subprocess.run(command, env=os.environ | variables, check=False).returncode == code
    outputs = dict(line.split("=") for line in (here / "outputs").read_text().splitlines())
    assert outputs["verdict"] == verdict
    assert f"fitgate: {verdict.upper()}" in (here / "summary.md").read_text()
    assert len(list(Path(outputs["folder"]).iterdir())) == 4
    assert not (here / "ran").exists()
