"""Checks that share the cores give the same results, and keep users' code on the calling thread."""

import threading
import time
from collections import Counter

import pytest
from threadpoolctl import threadpool_info

import fitgate
from fitgate import runner
from fitgate.common import parallel
from fitgate.common.parallel import offered, thread_map
from fitgate.families.missing.rate import MissingRate
from fitgate.families.schema.range import SchemaRange
from fitgate.inputs import Inputs
from fitgate.stats.trimming import Trim
from fitgate.suite import scheduling
from fitgate.suite.loading import suite_for
from fitgate.tables import summaries
from fitgate.tables.files.parquet import Parquet
from fitgate.tables.local import column_cache, reductions
from scenes import TASKS, scene, suite_parts
from support import homes
from test_properties import assert_same


@pytest.fixture(autouse=True)
def every_table_is_long(monkeypatch):
    monkeypatch.setattr(column_cache, "LONG_ROWS", 0)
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


def test_work_on_the_second_thread_takes_one_of_the_cores():
    started, finished = threading.Event(), threading.Event()

    def threads():
        return set(thread_map(lambda _: threading.current_thread(), range(4)))

    with offered(lambda _: started.set() or finished.wait(), [0]):
        started.wait()
        beside_it = threads()
        finished.set()
    assert beside_it == {threading.current_thread()}
    assert threading.current_thread() not in threads()


def test_the_second_thread_shares_its_work_once_the_first_only_waits():
    started = threading.Event()

    def step(at):
        started.set()
        while at == 0 and parallel._free_cores() < 2:
            time.sleep(0.001)
        return at, threading.current_thread()

    with offered(lambda _: thread_map(step, range(4), heavy=True), [0]) as (collect,):
        started.wait()
        order, threads = zip(*collect(), strict=True)
    assert order == (0, 1, 2, 3)
    assert threads[0] not in {*threads[1:], threading.current_thread()}
    assert not parallel._BUSY


def test_short_tables_share_out_only_heavy_work(stored, monkeypatch):
    columns = threads_of(monkeypatch, SchemaRange, "_column")
    resamples = threads_of(monkeypatch, Trim, "again")
    monkeypatch.setattr(column_cache, "LONG_ROWS", 10**9)
    fitgate.run(stored, checks=["schema.range", "ratio.study"])
    assert columns == {threading.current_thread()}
    assert resamples - columns
    assert threading.current_thread() not in thread_map(lambda _: threading.current_thread(), "ab")


def test_a_subclass_of_a_built_in_check_stays_on_the_calling_thread(monkeypatch):
    class Own(MissingRate):
        pass

    threads = threads_of(monkeypatch, Own, "measure")
    fitgate.run(fitgate.Data(test=homes()), checks=["data.split", "data.constant", Own()])
    assert threads == {threading.current_thread()}
    suite = suite_for(fitgate.Data(test=homes()), None, ["data.constant", Own()])
    moved = scheduling.movable(suite.entries, runner.open_inputs(suite.setup).inputs)
    assert [entry.key for entry in moved] == ["data.constant"]


@pytest.fixture
def stored(here):
    """The regression scene in Parquet, with its predictions stored."""
    tables, models = scene("regression")
    for name, frame in tables.items():
        frame.assign(estimate=models["model"].predict(frame)).to_parquet(f"{name}.parquet")
    roles = {"target": "price", "entity": "pin", "time": "sold_on", "segments": ["town"]}
    files = {name: f"{name}.parquet" for name in tables}
    return fitgate.Data(**files, **roles, prior="prior", prediction="estimate")


def test_reading_ahead_spares_readings_and_changes_no_result(stored, monkeypatch):
    monkeypatch.setenv("FITGATE_THREADS", "1")
    monkeypatch.setattr(column_cache, "HELD_BYTES_IF_LONG", 0)
    read, original = Counter(), Parquet.column

    def counted(source, name):
        read[source.rows, name] += 1
        return original(source, name)

    def run():
        read.clear()
        asking = [
            "schema.range",
            "data.changes",
            "balance.smd",
            "balance.distribution",
            "balance.classifier",
            "balance.impact",
        ]
        return fitgate.run(stored, extends="avm", only=asking).results, read[1500, "age"]

    monkeypatch.setattr(Parquet, "column", counted)
    results, readings = run()
    monkeypatch.setattr(scheduling, "asking_ahead", lambda *_: [])
    assert "error" not in {each.status for each in results}
    assert run() == (results, 7)
    assert readings == 2  # ages differ, so balance.smd goes back for an exact p-value


@pytest.mark.parametrize(
    "check", [{"drift.features": {"current": "population"}}, {"balance.distribution": {}}]
)
def test_long_counts_give_the_same_pictures_from_one_reading(stored, monkeypatch, check):
    (usual,) = fitgate.run(stored, checks=[check]).results
    monkeypatch.setattr(summaries, "REMEMBERED_VALUES", 0)
    sorted_columns, original = [], reductions.number_counts
    monkeypatch.setattr(
        reductions,
        "number_counts",
        lambda *a: sorted_columns.append(a[0].tobytes()) or original(*a),
    )
    assert fitgate.run(stored, checks=[check]).results == [usual]
    assert "sqft" in {each.column for each in usual.exhibits}
    sorted_columns.clear()
    fitgate.run(stored, checks=[{k: v | {"columns": ["sqft"]} for k, v in check.items()}])
    assert len(set(sorted_columns)) == len(sorted_columns) >= 2


def test_a_run_on_stored_predictions_is_that_of_short_tables(stored, monkeypatch):
    before = threadpool_info()
    results = fitgate.run(stored, extends="avm").to_dict()["results"]
    assert threadpool_info()[: len(before)] == before
    monkeypatch.setattr(column_cache, "LONG_ROWS", 10**9)
    assert_same(results, fitgate.run(stored, extends="avm").to_dict()["results"])


def test_the_whole_roll_is_read_first_and_reported_in_its_place(stored, monkeypatch):
    monkeypatch.setenv("FITGATE_THREADS", "1")
    checks, steps = ["schema.range", "roll.change"], []
    report = fitgate.run(stored, checks=checks, progress=lambda name, *_: steps.append(name))
    assert steps[1:] == checks[::-1]
    assert [each.name for each in report.results] == checks


def test_reading_ahead_leaves_errors_to_the_checks(stored):
    checks = ["schema.range", {"data.changes": {"columns": ["absent"]}}, "balance.smd"]
    results = fitgate.run(stored, checks=checks).results
    assert [each.status == "error" for each in results] == [False, True, False]
    assert "has no column 'absent'" in results[1].message


def test_two_entries_for_one_check_share_no_answer(stored):
    checks = [
        {"data.constant": {"name": "strict", "max": 0.1, "table": "train"}},
        {"data.constant": {"name": "lax", "max": 1, "table": "train"}},
    ]
    assert [each.status for each in fitgate.run(stored, checks=checks).results] == ["warn", "pass"]
