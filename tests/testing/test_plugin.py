import pytest

import fitgate
from fitgate.reports.summary import label
from fitgate.testing import assert_passes, collection
from support import homes, write

DATA = "data: {test: homes.csv}\n"


@pytest.fixture(autouse=True)
def _homes(pytester):
    homes().assign(lot=None).to_csv("homes.csv", index=False)


def test_one_test_per_check_in_each_suite_file(pytester):
    write("gate.yaml", DATA + "checks: [missing.rate: {max: 0.1}, data.duplicates]")
    write("audit.gate.yaml", DATA + "checks: [missing.rate]")
    write("irrigate.yaml", "not a suite")
    ran = pytester.runpytest()
    ran.assert_outcomes(failed=1, passed=2, warnings=1)
    ran.stdout.fnmatch_lines(
        ["missing.rate test.lot: 100.0% is above the limit of 10.0% *", "What to do: *"]
    )
    ran.stdout.no_fnmatch_line("*runner.py*")
    pytester.runpytest("-k", "duplicates").assert_outcomes(passed=1, deselected=2)
    pytester.runpytest("audit.gate.yaml", "--fitgate-strict").assert_outcomes(failed=1)


def test_pytest_agrees_with_the_command_and_opens_the_inputs_once(pytester, demo, monkeypatch):
    statuses = [label(each) for each in fitgate.run(demo[0] / "flawed.yaml").results]
    write("gate.yaml", f"extends: {demo[0] / 'flawed.yaml'}")
    opened, real = [], collection.open_inputs
    monkeypatch.setattr(
        collection, "open_inputs", lambda *a, **k: opened.append(a) or real(*a, **k)
    )
    pytester.runpytest().assert_outcomes(
        failed=statuses.count("fail"),
        skipped=statuses.count("skip") + statuses.count("info"),
        passed=statuses.count("pass") + statuses.count("warn"),
    )
    assert len(opened) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DATA + "checks: [missing.rat]", "*gate.yaml:2: unknown check*"),
        ("data: {test: absent.csv}\nchecks: [missing.rate]", "*absent.csv does not exist*"),
        (DATA + "checks: [leakage.fit]", "could not be judged: leakage.fit*"),
        (
            DATA
            + "columns: {target: price, prediction: sqft}\nchecks: [model.metric: {metric: mae}]",
            "nothing was judged*",
        ),
        (DATA + "extends: regression", "no model was judged on held-out rows*"),
        ("dta: {test: homes.csv}\nchecks: [missing.rate", "*not valid YAML*"),
    ],
)
def test_what_cannot_be_judged_does_not_pass(pytester, text, cause):
    write("gate.yaml", text)
    ran = pytester.runpytest()
    assert ran.ret != 0
    ran.stdout.fnmatch_lines([cause])


@pytest.mark.parametrize(
    "text", ["name: ci\non: push\njobs: {}", "name: lint\nchecks: [style]", "- a", "{{ template"]
)
def test_another_tools_file_is_left_alone_unless_it_is_named(pytester, text):
    write("gate.yml", text)
    assert pytester.runpytest().ret == pytest.ExitCode.NO_TESTS_COLLECTED
    pytester.runpytest("gate.yml").assert_outcomes(errors=1)


def test_the_summary_says_what_narrowed_a_suite(pytester):
    data = "data: {test: {path: homes.csv, where: {town: north}}}\n"
    write("gate.yaml", data + "checks: [missing.rate, data.duplicates]")
    kept = (homes()["town"] == "north").sum()
    pytester.runpytest("-k", "duplicates").stdout.fnmatch_lines(
        [f"fitgate gate.yaml: partial run of 1 of 2 checks; a filter kept {kept} of 600 test rows"]
    )


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_a_suite_and_an_assertion_give_a_changed_unit_as_one_cause(pytester, workers):
    homes().to_csv("train.csv", index=False)
    homes(seed=1).assign(sqft=lambda rows: rows.sqft / 10.76).to_csv("homes.csv", index=False)
    data = "data: {train: train.csv, test: homes.csv}\ncolumns: {features: [sqft, age]}\n"
    write("gate.yaml", data + "checks: [drift.features, schema.range]")
    ran = pytester.runpytest_subprocess(*workers)
    ran.assert_outcomes(failed=2)
    (cause,) = (line for line in ran.outlines if line.startswith("FAIL  "))
    assert cause == "FAIL  The unit of sqft seems to have changed in test"
    with pytest.raises(AssertionError, match=f"^{cause}"):
        assert_passes("gate.yaml")


def test_a_failed_assertion_shows_the_finding_and_not_the_stack(pytester):
    pytester.makepyfile(
        """
        import fitgate
        from fitgate.testing import assert_missingness

        def test_gaps():
            assert_missingness(fitgate.Data(test="homes.csv"), max=0.1)
        """
    )
    ran = pytester.runpytest()
    ran.stdout.fnmatch_lines(["E *missing.rate test.lot: 100.0% is above the limit of 10.0% *"])
    ran.stdout.no_fnmatch_line("*assertions.py*")


def test_the_watch_fits_fixture(pytester):
    homes(seed=1).to_csv("train.csv", index=False)
    write("gate.yaml", "data: {train: train.csv, test: homes.csv}\nchecks: [missing.rate]")
    training = pytester.makepyfile(
        """
        import pandas as pd, pytest
        from sklearn.preprocessing import StandardScaler

        @pytest.mark.parametrize("name", ["train.csv", "homes.csv"])
        def test_training(watch_fits, name):
            with watch_fits():
                StandardScaler().fit(pd.read_csv(name)[["sqft", "age"]])

        def test_forgets_the_block(watch_fits):
            watch_fits()
        """
    )
    ran = pytester.runpytest(training)
    ran.assert_outcomes(passed=2, failed=1, errors=1)
    ran.stdout.fnmatch_lines(["*nothing was watched*", "*rows of test reached a fit*"])
