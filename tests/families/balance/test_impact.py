"""Imbalance blocks when it costs. The true errors here are known by construction."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import fitgate
from fitgate.inputs.preparation import open_inputs
from fitgate.suite.registry import find_check
from fitgate.verdict.measurement import Rows
from support import columns_with, finding, homes, judge


def parcels(old_error=1.0):
    """Half are old. The estimate is off by exactly 1, or by `old_error` for an old one."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pin": range(4000), "age": rng.uniform(0, 100, 4000)})
    rows["sqft"] = rng.uniform(50, 300, 4000)
    error = np.where(rows.age > 50, old_error, 1) * rng.choice([-1, 1], 4000)
    return rows.assign(estimate=rows.sqft, price=rows.sqft + error)


def sold(rows, old_chance=0.1):
    chance = np.where(rows.age > 50, old_chance, 0.6)
    sales = rows[np.random.default_rng(1).random(len(rows)) < chance]
    tables = {"train": sales[::2], "test": sales[1::2], "population": rows.drop(columns="price")}
    return tables | {"id": "pin", "target": "price", "prediction": "estimate"}


def balance(data, *checks):
    report = fitgate.run(
        fitgate.Data(**data), extends="regression", checks=list(checks), only="balance.*"
    )
    return report, {each.name: each for each in report.results}


def offending_rows(key, **data):
    inputs = open_inputs(fitgate.Data(**data).setup).inputs
    (rows,) = (each for each in find_check(key)().measure(inputs) if isinstance(each, Rows))
    return rows.fetch()


@pytest.mark.parametrize(("key", "value"), [("drift.categories", "new"), ("missing.shift", None)])
def test_rows_with_what_train_lacks_are_offered(key, value):
    test = homes(100, 1)
    test.loc[[3, 7], "town"] = value
    rows = offending_rows(key, train=homes(), test=test, id="pin")
    assert list(rows.pin) == list(test.pin[[3, 7]])


def test_the_reweighted_error_is_near_the_populations():
    result = judge("balance.impact", **sold(parcels(old_error=3)))
    found = finding(result, statistic="error_rise")
    assert found.status == "fail"
    assert found.evidence["test"] == pytest.approx(9 / 7, rel=0.05)
    assert found.evidence["reweighted"] == pytest.approx(2, rel=0.1)
    assert list(found.evidence["features"]) == ["age"]
    assert "never recorded" in result.notes[0]


def test_sales_without_features_are_weighted_through_the_population():
    data = sold(parcels(old_error=3))
    data |= {name: data[name][["pin", "price", "estimate"]] for name in ("train", "test")}
    found = finding(judge("balance.impact", **data), statistic="error_rise")
    assert (found.status, found.evidence["reweighted"]) == ("fail", pytest.approx(2, rel=0.1))


def test_a_harmless_imbalance_warns_once_with_its_cost():
    report, results = balance(sold(parcels()))
    assert (report.verdict, results["balance.smd"].status) == ("pass", "warn")
    (cause,) = report.causes
    assert cause.columns[0] == "age"
    assert "the same as on test" in cause.cost


@pytest.mark.parametrize("entry", ["balance.smd", {"balance.smd": {"severity": "fail"}}])
def test_a_listed_check_fails_on_its_own_limits(entry):
    assert columns_with(balance(sold(parcels()), entry)[1]["balance.smd"], "fail") == {"age"}


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"max": 1.12}, "fail"),
        ({"max": 1.3}, "pass"),
        ({"max": 1.12, "severity": "warn"}, "pass"),
    ],
)
def test_a_written_limit_must_hold_on_the_population(limit, status):
    # MAE is 1.06 on test and 1.2 on the population.
    entry = {"model.metric": {"metric": "mae", **limit}}
    assert balance(sold(parcels(old_error=1.4)), entry)[1]["balance.impact"].status == status


def test_rows_that_test_lacks_too_fail_though_weights_see_nothing():
    rows = parcels(old_error=3)
    data = sold(rows, old_chance=0)
    result = judge("balance.impact", **data)
    assert finding(result, statistic="error_rise").value == pytest.approx(0)
    uncovered = finding(result, statistic="uncovered")
    assert (uncovered.status, uncovered.value) == ("fail", pytest.approx(0.5, abs=0.04))

    listed = rows.pin.isin(offending_rows("balance.impact", **data).pin)
    assert (listed == (rows.age > 50)).mean() > 0.95


def test_a_fair_sample_keeps_its_score():
    result = judge("balance.impact", **sold(parcels(old_error=3), old_chance=0.6))
    found = finding(result, statistic="error_rise")
    assert (result.status, found.value) == ("pass", pytest.approx(0, abs=0.02))
    assert not found.evidence["features"]


def test_a_classifier_is_judged_by_its_brier_score():
    rows = parcels()
    chance = np.where(rows.age > 50, 0.5, np.where(rows.sqft > 175, 0.98, 0.02))
    late = (np.random.default_rng(2).random(len(rows)) < chance).astype(int)
    data = sold(rows.assign(price=late, estimate=chance))
    data["probability"] = data.pop("prediction")
    found = finding(judge("balance.impact", **data), statistic="error_rise")
    assert found.status == "fail"
    assert found.evidence["reweighted"] == pytest.approx((0.25 + 0.0196) / 2, rel=0.15)


@pytest.mark.parametrize(("stored", "status"), [(False, "warn"), (True, "fail")])
def test_values_that_rose_with_who_sells_block_only_if_they_could_be_chased(stored, status):
    rows = parcels()
    data = sold(rows.assign(before=rows.sqft * np.where(rows.age > 50, 1, 0.8)))
    if not stored:
        train = data["train"]
        data |= {"prediction": None, "model": LinearRegression().fit(train[["sqft"]], train.price)}
    assert balance(data | {"prior": "before"})[1]["balance.change"].status == status


def rare_events(risky_chance):
    """Half of the rows have a risk of 1% and half of 10%, which the model knows."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pin": range(8000), "debt": rng.uniform(0, 1, 8000)})
    rows["risk"] = np.where(rows.debt > 0.5, 0.1, 0.01)
    rows["bad"] = (rng.random(8000) < rows.risk).astype(int)
    sample = rows[rng.random(8000) < np.where(rows.debt > 0.5, risky_chance, 0.3)]
    tables = {"train": sample[150:], "test": sample[:150], "population": rows.drop(columns="bad")}
    return tables | {"id": "pin", "target": "bad", "probability": "risk"}


def test_a_test_with_few_events_is_judged_by_the_probabilities():
    data = rare_events(0.04)
    found = finding(judge("balance.impact", **data), statistic="expected_error_rise")
    there, here = ((data[t].risk * (1 - data[t].risk)).mean() for t in ("population", "test"))
    assert (found.status, found.value) == ("fail", pytest.approx(there / here - 1))
    assert judge("balance.impact", **rare_events(0.25)).status == "pass"


def test_errors_that_grow_with_the_prediction_are_read_at_the_populations_mean():
    rows = parcels().assign(estimate=lambda rows: rows.age + 10)
    rows["price"] = rows.estimate * np.where(rows.pin % 3, 1.1, 0.9)
    data = sold(rows)
    found = finding(judge("balance.impact", **data), statistic="expected_error_rise")
    assert found.value == pytest.approx(rows.estimate.mean() / data["test"].estimate.mean() - 1)
    assert found.status == "fail"


@pytest.mark.parametrize(("unsampled", "status"), [("sure", "warn"), ("doubtful", "fail")])
def test_a_preset_warns_of_a_gap_that_a_classifier_grows_surer_towards(unsampled, status):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pin": range(9000), "age": rng.uniform(0, 100, 9000)})
    rows["chance"] = 0.5 * np.exp(-rows.age / 25)
    rows["late"] = (rng.random(len(rows)) < rows.chance).astype(int)
    sample = rows[:6000].query("age < 50" if unsampled == "sure" else "age > 50")
    data = fitgate.Data(
        train=sample[1000:],
        test=sample[:1000],
        population=rows[6000:].drop(columns="late"),
        id="pin",
        target="late",
        probability="chance",
    )
    for checks, expected in (([], status), (["balance.impact"], "fail")):
        report = fitgate.run(data, extends="classification", checks=checks, only="balance.impact")
        assert finding(report.results[0], statistic="uncovered").status == expected


def test_a_rise_that_test_understates_is_made_up_by_the_reference_models():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pin": range(9000), "size": rng.exponential(1, 9000)})
    rows["price"] = 10 + rows["size"] ** 2 + rng.normal(0, 0.5 + rows["size"] / 4)
    sample = rows[:6000][rng.random(6000) < np.exp(-(rows["size"][:6000] ** 2) / 4)]
    train, test, population = sample[1000:], sample[:1000], rows[6000:]
    model = LinearRegression().fit(train[["size"]], train.price)
    here, there = ((model.predict(x[["size"]]) - x.price).abs().mean() for x in (test, population))
    data = {"train": train, "test": test, "population": population.drop(columns="price")}
    result = judge("balance.impact", **data, model=model, target="price", id="pin")
    assert there / here > 1.5
    assert finding(result, statistic="error_rise").status != "fail"
    assert finding(result, statistic="possible_error_rise").status == "fail"


def without_old_homes(factor, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"pin": range(8000), "age": rng.integers(0, 100, 8000)})
    rows["sqft"] = rng.lognormal(7.4, 0.3, 8000)
    rows["price"] = 100 * rows.sqft + rng.normal(0, 15_000, 8000)
    rows["estimate"] = 100 * rows.sqft * np.where(rows.age >= 80, factor, 1)
    rows["height"] = np.where(rows.pin % 100, rng.normal(size=8000), np.finfo(float).min)
    sample = rows[(rng.random(8000) < 0.4) & (rows.age < 80)]
    tables = {"train": sample[800:], "test": sample[:800], "population": rows.drop(columns="price")}
    data = fitgate.Data(**tables, id="pin", target="price", prediction="estimate")
    return fitgate.run(data, extends="regression", only="balance.impact").results[0].status


def test_a_gap_is_mostly_excused_if_the_candidate_is_sound_there_and_never_otherwise():
    assert [without_old_homes(1, seed) for seed in range(6)].count("warn") >= 4
    assert {without_old_homes(0.4, seed) for seed in range(6)} == {"fail"}


def test_drift_across_a_time_split_is_not_taken_for_imbalance():
    # Low readings are usual in early rows. In late ones they are rare, and mark a faulty meter.
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pin": range(8000), "day": rng.random(8000)})
    faulty = (rows.day > 0.75) & (rng.random(8000) < 0.1)
    rows["reading"] = rng.normal(np.where((rows.day > 0.75) & ~faulty, 14, 10))
    rows["estimate"] = rows.reading
    rows["price"] = rows.estimate + rng.normal(4 * faulty)
    sample = rows[:5000]
    tables = {"train": sample[sample.day <= 0.75], "test": sample[sample.day > 0.75]}
    tables["population"] = rows.drop(columns="price")
    roles = {"id": "pin", "target": "price", "prediction": "estimate", "time": "day"}
    assert judge("balance.impact", **tables, **roles, split="time").status == "pass"
