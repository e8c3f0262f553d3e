"""Checks that share the cores give the same results, and keep users' code on the calling thread."""

import threading

import pytest

import fitgate
from fitgate import runner
from fitgate.families.missing.rate import MissingRate
from fitgate.inputs import Inputs
from fitgate.suite import scheduling
from fitgate.suite.loading import suite_for
from scenes import TASKS, scene, suite_parts
from support import homes


@pytest.fixture(autouse=True)
def any_size_is_large(monkeypatch):
    monkeypatch.setattr(scheduling, "FEWEST_CELLS", 0)
    monkeypatch.setenv("FITGATE_THREADS", "2")


def threads_of(monkeypatch, owner, name):
    """The threads from which a function is called, from now on."""
    seen, original = set(), getattr(owner, name)

    def spy(*given, **named):
        seen.add(threading.current_thread())
        return original(*given, **named)

    monkeypatch.setattr(owner, name, spy)
    return seen


def outcome(task, **options):
    rows = []
    report = runner.run_suite(suite_for(*suite_parts(task, scene(task)[0])), rows=rows, **options)
    return report.to_dict()["results"], [(name, each.reason) for name, each in rows]


@pytest.mark.parametrize("task", TASKS)
def test_a_second_thread_changes_no_result_and_no_order(task, monkeypatch):
    threads, steps = threads_of(monkeypatch, runner, "run_check"), []
    results, rows = outcome(task, progress=lambda *step: steps.append(step))
    assert len(threads) == 2
    assert sorted(name for name, *_ in steps[1:]) == sorted(each["name"] for each in results)
    assert [done for _, done, _ in steps[1:]] == list(range(len(results)))
    monkeypatch.setenv("FITGATE_THREADS", "1")
    assert rows
    assert outcome(task) == (results, rows)


@pytest.mark.parametrize("task", TASKS)
def test_checks_that_may_move_ask_for_no_model_and_no_booster(task, monkeypatch):
    import lightgbm

    suite = suite_for(*suite_parts(task, scene(task)[0]))
    inputs = runner.open_inputs(suite.setup).inputs
    moved = scheduling.movable(suite.entries, inputs)
    assert {entry.key for entry in moved} == scheduling._READ_ONLY_TABLES
    asked = [(Inputs, "model"), (Inputs, "predictions"), (type(inputs.model()), "running")]
    calls = [threads_of(monkeypatch, *each) for each in [*asked, (lightgbm, "train")]]
    assert "error" not in {runner.run_check(entry, inputs).status for entry in moved}
    assert not any(calls)


def test_a_subclass_of_a_built_in_check_stays_on_the_calling_thread(monkeypatch):
    class Own(MissingRate):
        pass

    threads = threads_of(monkeypatch, Own, "measure")
    fitgate.run(fitgate.Data(test=homes()), checks=["data.split", "data.constant", Own()])
    assert threads == {threading.current_thread()}
    suite = suite_for(fitgate.Data(test=homes()), None, ["data.constant", Own()])
    moved = scheduling.movable(suite.entries, runner.open_inputs(suite.setup).inputs)
    assert [entry.key for entry in moved] == ["data.constant"]
