"""A whole suite gives the same findings on both engines, in a number of jobs that stays small."""

import time
import uuid

import pytest
from pytest import approx

import fitgate
from fitgate.cli._demo.folder import build
from support import homes, shared


def assert_same_on_both_engines(suite, **preset):
    local, on_spark = (fitgate.run(suite, engine=each, **preset) for each in ("local", "spark"))
    assert not local.problems + on_spark.problems
    assert [(r.name, r.status, r.counts) for r in on_spark.results] == [
        (r.name, r.status, r.counts) for r in local.results
    ]
    assert [(i.rows, i.columns, i.sha256) for i in on_spark.inputs] == [
        (i.rows, i.columns, i.sha256) for i in local.inputs
    ]
    ours, theirs = statistics(on_spark), statistics(local)
    assert len(theirs) > 500
    assert ours == approx(theirs, rel=1e-9, abs=1e-12)


def statistics(report):
    return {
        (
            result.name,
            f.statistic,
            f.table,
            f.column,
            f.level,
            str(f.segment),
            f.status,
            part,
        ): value
        for result in report.results
        for f in result.findings
        for part in ("value", "low", "high", "n")
        if (value := getattr(f, part)) is not None
    }


def test_avm_on_ames(tmp_path):
    build(tmp_path)
    assert_same_on_both_engines(tmp_path / "gate.yaml")


def test_avm_on_albemarle(limit):
    limit(LOCAL_ROWS=20_000)  # the sales are summarised on the driver, and the population is not

    def sales(**dates):
        where = {"sale_date": dates, "value_2024": {"above": 0}}
        return {"path": shared("albemarle/sales.csv"), "where": where}

    data = fitgate.Data(
        train=sales(max="2023-12-31"),
        test=sales(min="2024-01-01"),
        population=shared("albemarle/population.parquet"),
        split="time",
        target="sale_price",
        prediction="value_2024",
        prior="value_2022",
        entity="parcel_id",
        time="sale_date",
        segments=["hs_district"],
    )
    assert_same_on_both_engines(data, extends="avm")


def test_the_roll_and_its_maps():
    roll = homes(2000).assign(
        value=lambda rows: rows.price * (0.9 + rows.age / 500),
        prior=lambda rows: rows.price * (0.8 + rows.sqft % 20 / 100),
        lat=lambda rows: 38 + rows.age / 900,
        lon=lambda rows: -78 - rows.lot % 97 / 900,
    )
    roles = {"target": "price", "prediction": "value", "prior": "prior", "entity": "pin"}
    roles |= {"time": "sold_on", "segments": "town", "latitude": "lat", "longitude": "lon"}
    data = fitgate.Data(test=roll[:400], population=roll, **roles)
    checks = ["roll.agreement", "roll.change", "ratio.sales", "ratio.spatial"]
    checks.append({"ratio.study": {"time_adjust": True, "resamples": 100}})
    local, on_spark = (fitgate.run(data, checks=checks, engine=e) for e in ("local", "spark"))
    assert "error" not in {each.status for each in local.results}
    assert statistics(on_spark) == approx(statistics(local), rel=1e-9, abs=1e-12)
    assert on_spark.results[3].exhibits == local.results[3].exhibits


@pytest.fixture
def jobs(spark, tmp_path):
    """Counts the jobs that some checks take, on tables with `extra` more columns."""

    def next_job():
        context, group = spark.sparkContext, str(uuid.uuid4())
        context.setJobGroup(group, "")
        spark.range(1).collect()
        context.setJobGroup("", "")
        while not (found := context.statusTracker().getJobIdsForGroup(group)):
            time.sleep(0.01)
        return found[0]

    def count(checks, extra=0):
        for seed, name in enumerate(["train", "test"]):
            frame = homes(200, seed)
            more = {f"x{at}": frame.lot * (at + 2) for at in range(extra)}
            frame.assign(**more).to_parquet(tmp_path / f"{name}.parquet")
        paths = {name: tmp_path / f"{name}.parquet" for name in ("train", "test")}
        before = next_job()
        report = fitgate.run(fitgate.Data(**paths, id="pin"), checks=checks, engine="spark")
        assert {result.status for result in report.results} <= {"pass", "warn", "fail"}
        return next_job() - before - 1

    return count


def test_jobs_grow_with_tables_and_groupings_and_not_with_checks(jobs):
    few = [{"missing.rate": {"max": 0.1}}, "data.constant"]
    again = [{"missing.rate": {"max": at / 10, "name": f"nulls{at}"}} for at in range(10)]
    base = jobs(few)
    assert jobs([*few, *again, "data.placeholders"], extra=30) == base
    assert jobs([*few, {"missing.rate": {"max": 0.1, "by": "town", "name": "by_town"}}]) > base


def test_past_the_limits_copies_are_still_found_and_merging_is_declared(limit, tmp_path):
    limit(EXACT_NUMBERS=500, LEVELS=500, SAMPLED_ROWS=200)
    train = homes(2000)[["sqft", "lot", "price"]].assign(row=range(2000), address=homes(2000).pin)
    train.to_parquet(tmp_path / "train.parquet")
    copies = train[:1000].assign(row=range(5000, 6000), address=homes(1000, seed=1).pin)
    copies.to_parquet(tmp_path / "test.parquet")
    paths = {name: tmp_path / f"{name}.parquet" for name in ("train", "test")}
    data = fitgate.Data(**paths, target="price")
    report = fitgate.run(data, checks=["leakage.rows"], engine="spark")
    assert report.results[0].status == "fail", report.results[0].message
    assert all("may be off by up to" in each.notes[0] for each in report.inputs)
