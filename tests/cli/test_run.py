import json
import os
import re
import signal
import socket
import subprocess
import sys

import joblib
import pytest

from support import cli, homes, write

SUITE = "data: {test: homes.csv}\ncolumns: {target: price}\nchecks: [missing.rate: {max: 0}]\n"
OUTPUTS = ["--json", "r.json", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html"]
HEAVY = {"numpy", "pandas", "pyarrow", "scipy", "sklearn", "lightgbm", "pandera", "matplotlib"}


@pytest.fixture(autouse=True)
def suite(here):
    homes().to_csv("homes.csv", index=False)
    write("gate.yaml", SUITE)


def test_exit_codes_and_failures_first():
    assert cli("run").code == 0
    homes().assign(lot=None).to_csv("homes.csv", index=False)
    write("gate.yaml", SUITE.replace("checks: [", "checks: [data.duplicates, "))
    ran = cli("run", "gate.yaml")
    assert ran.code == 1
    assert ran.text.startswith("fitgate: FAIL (1 failed, 1 passed)\n\nFAIL  Many values of lot")
    assert (
        "test.lot: 100.0% is above the limit of 0.0% (600 of 600 rows)\n      What to do: "
        in ran.text
    )


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        (SUITE.replace("homes", "absent"), "absent.csv does not exist", "relative to the suite"),
        (
            SUITE.replace("target", "taget"),
            "gate.yaml:2: unknown key 'taget'",
            "Did you mean 'target'",
        ),
        (SUITE.replace("price", "prise"), "'prise', which is in no table", "Did you mean 'price'"),
        (SUITE.replace("homes", "empty"), "no rows", "Check the step that wrote it"),
        (SUITE + "model: m.joblib", "is a pickle", "trust_pickle: true"),
    ],
)
def test_bad_input_exits_2_with_cause_and_remedy(here, text, cause, remedy):
    write("empty.csv", "price,sqft\n")
    joblib.dump({}, "m.joblib")
    write("gate.yaml", text)
    ran = cli("run", *OUTPUTS)
    assert ran.code == 2
    assert cause in ran.text
    assert remedy in ran.text
    assert "Traceback" not in ran.text
    assert json.loads((here / "r.json").read_text())["verdict"] == "error"


def test_a_missing_suite_replaces_an_earlier_pass(here):
    cli("run", *OUTPUTS)
    assert cli("run", "absent.yaml", *OUTPUTS).code == 2
    assert all("cannot read absent.yaml" in (here / name).read_text() for name in OUTPUTS[1::2])


def test_a_killed_run_leaves_no_earlier_pass_and_no_partial_file(here):
    cli("run", *OUTPUTS)
    write(
        "killer.py",
        """
        import os, signal, fitgate

        class Kill(fitgate.Check):
            def measure(self, inputs):
                os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    write("gate.yaml", SUITE.replace("}]", "}, 'killer:Kill']"))
    ran = subprocess.run([sys.executable, "-B", "-m", "fitgate", "run", *OUTPUTS], check=False)
    assert ran.returncode == -signal.SIGKILL
    assert {path.name for path in here.iterdir()} == {"gate.yaml", "homes.csv", "killer.py"}


def test_a_reader_that_leaves_early_costs_neither_the_report_nor_the_verdict(here):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-B", "-m", "fitgate", "run", "--json", "r.json"]
    code = subprocess.run(command, stdout=writing, check=False).returncode
    os.close(writing)
    assert (code, json.loads((here / "r.json").read_text())["verdict"]) == (0, "pass")


def test_a_write_that_fails_leaves_nothing(here, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full_disk)
    ran = cli("run", "--json", "r.json")
    assert (ran.code, len(list(here.iterdir()))) == (2, 2)
    assert "No space left" in ran.text


@pytest.mark.parametrize("target", ["homes.csv", "gate.yaml"])
@pytest.mark.parametrize("text", [SUITE, SUITE + "bad: key"])
def test_a_report_never_replaces_an_input(here, target, text):
    write("gate.yaml", text)
    before = (here / target).read_bytes()
    assert cli("run", "--json", target).code == 2
    assert (here / target).read_bytes() == before


@pytest.mark.parametrize(
    "command", [["run"], ["report", "r.json"], ["compare", "gate.yaml", "age"]]
)
@pytest.mark.parametrize(
    "text",
    [
        "replicas: 3\n",
        '{"format": 1, "verdict": "pass"}\n{"format": 1, "verdict": "fail"}\n',
        '<?xml version="1.0"?>\n<testsuites name="pytest tests"/>',
        "## Why fitgate\n",
    ],
)
def test_an_output_replaces_no_file_but_a_report(here, command, text):
    cli("run", "--json", "r.json")
    ran = cli(*command, "--json", write("mine", text))
    assert (ran.code, (here / "mine").read_text()) == (2, text)
    assert "left alone" in ran.text


def test_empty_files_and_earlier_reports_are_replaced(here):
    for name in OUTPUTS[1::2]:
        write(name, "")
    assert [cli("run", *OUTPUTS).code for _ in range(2)] == [0, 0]


def test_no_report_is_written_into_a_folder_that_is_a_table(here):
    (here / "parts").mkdir()
    homes().to_parquet("parts/0.parquet")
    write("gate.yaml", SUITE.replace("homes.csv", "parts"))
    assert cli("run", "--json", "parts/r.json").code == 2
    assert not (here / "parts" / "r.json").exists()


def test_a_misspelt_flag_leaves_no_earlier_pass_but_help_does(here):
    cli("run", *OUTPUTS)
    assert cli("run", *OUTPUTS, "--help").code == 0
    assert all((here / name).exists() for name in OUTPUTS[1::2])
    assert cli("run", "--strcit", "--html=r.html", *OUTPUTS[:6], "--since", "r.json").code == 2
    assert [path.name for path in here.glob("r.*")] == ["r.json"]  # an input of that command


def test_the_same_inputs_give_the_same_bytes_and_a_stored_result_draws_the_same(here):
    write("gate.yaml", "data: {test: homes.csv}\nextends: audit")
    cli("run", "--json", "first.json")
    shown = cli("run", *OUTPUTS).text
    timeless = [
        re.sub(r'"(started|seconds)": .*', "", (here / n).read_text())
        for n in ("first.json", "r.json")
    ]
    assert timeless[0] == timeless[1]
    (here / "homes.csv").unlink()
    again = cli("report", "r.json", *(each.replace("r.", "again.") for each in OUTPUTS))
    assert (again.code, again.text) == (0, shown)
    for suffix in ("json", "xml", "md", "html"):
        assert (here / f"again.{suffix}").read_bytes() == (here / f"r.{suffix}").read_bytes()


def test_what_changed_since_an_earlier_result_in_the_same_file(here):
    cli("run", "--json", "r.json")
    homes().assign(lot=None).to_csv("homes.csv", index=False)
    text = cli("run", "--since", "r.json", *OUTPUTS).text
    assert "verdict: pass -> fail" in text
    assert "missing.rate test.lot missing_rate: 0.0% (pass) -> 100.0% (fail)" in text
    assert "| verdict | pass | fail |" in (here / "r.md").read_text()
    assert "Since the earlier result" in (here / "r.html").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "verd', "cannot read"),
        ("[]", "not a fitgate result"),
        ('{"format": 2}', "Upgrade"),
        ('{"format": 1}', "damaged at verdict"),
    ],
)
def test_a_bad_result_file(text, cause):
    ran = cli("report", write("r.json", text))
    assert ran.code == 2
    assert cause in ran.text


def test_no_connection_is_opened(demo, monkeypatch):
    attempts = []
    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, lambda *given: attempts.append(given))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given, **_: attempts.append(given))
    assert cli("run", demo[0] / "gate.yaml", *OUTPUTS).code == 0
    assert attempts == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["fitgate", "--help"],
        ["fitgate", "run", "--help"],
        ["pytest", "-p", "no:hypothesispytest", "--co"],
    ],
)
def test_help_and_the_plugin_import_no_numerical_library(here, arguments):
    (here / "gate.yaml").unlink()
    script = (
        "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
    )
    command = [sys.executable, "-c", script, *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    imported = {name.split(".")[0] for name in log.split()}
    assert "fitgate" in imported
    assert not imported & HEAVY
