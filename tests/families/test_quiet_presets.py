"""Under a model preset, a warning is something to act on, and one cause warns once."""

import numpy as np
import pandas as pd
import pytest

import fitgate


def run(preset, only, checks=(), **data):
    return fitgate.run(fitgate.Data(**data), extends=preset, checks=list(checks), only=only)


def loans(seed=0, rows=4000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"debt": rng.random(rows), "bank": rng.choice([*"abcde"], rows)})
    frame["chance"] = np.where(frame.debt > 0.7, 0.45, 0.05)
    return frame.assign(bad=(rng.random(rows) < frame.chance).astype(int))


def segments(test, checks=()):
    data = {"test": test, "target": "bad", "probability": "chance"}
    return run("classification", "model.segments", checks, **data).results[0]


def test_errors_that_a_classifier_foresees_are_no_weak_slice():
    assert segments(loans()).status == "pass"
    assert segments(loans(), ["model.segments"]).status == "warn"


def test_errors_that_it_does_not_foresee_are():
    rows = loans()
    rows.loc[rows.bank == "c", "bad"] = 1 - rows.bad
    found = segments(rows)
    assert found.status == "warn"
    assert "bank c" in found.message


@pytest.mark.parametrize(("broken", "status"), [(False, "pass"), (True, "warn")])
def test_counts_may_be_off_in_proportion_to_their_size(broken, status):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"games": rng.integers(0, 100, 4000), "team": rng.choice([*"abcde"], 4000)})
    rows["runs"] = rng.poisson(rows.games**2 / 100).astype(float)
    rows["said"] = rows.games**2 / 100 + np.where(broken & (rows.team == "c"), 30, 0)
    report = run("regression", "model.segments", test=rows, target="runs", prediction="said")
    assert report.results[0].status == status


def test_a_class_that_grew_over_time_explains_the_calibration():
    train, test = loans(0).assign(day=0), loans(1).assign(day=1)
    test.loc[:800, "bad"] = 1
    data = {"train": train, "test": test, "target": "bad", "probability": "chance", "time": "day"}
    report = run("classification", ["model.calibration", "drift.target"], split="time", **data)
    (cause,) = report.causes
    assert cause.checks == ["drift.target", "model.calibration"]


@pytest.mark.parametrize(
    ("gaps", "warned"),
    [
        ("2020-08 2021-08 2022-08", []),
        ("2020-08 2021-08 2022-08 2021-03", ["2021-03"]),
        ("2021-08", ["2021-08"]),
        (
            " ".join(map(str, pd.period_range("2020-06", "2021-09", freq="M"))),
            ["2020-06 to 2021-09"],
        ),
    ],
)
def test_a_gap_that_comes_round_every_year_is_a_season(gaps, warned):
    days = pd.Series(pd.date_range("2020-01-01", "2022-12-31").repeat(4))
    rows = pd.DataFrame({"day": days[~days.dt.strftime("%Y-%m").isin(gaps.split())]})
    (result,) = run(None, (), ["data.volume"], train=rows, time="day").results
    assert [each.segment["month"] for each in result.findings if each.status == "warn"] == warned


@pytest.mark.parametrize(("noise", "status"), [(0.1, "pass"), (0.19, "warn"), (0.4, "fail")])
def test_a_candidate_that_is_surely_worse_warns_before_it_fails(noise, status):
    # RMSE rises by a factor of sqrt(1 + noise**2): 0.5%, 1.8% and 7.7%.
    rng = np.random.default_rng(3)
    old, more = rng.normal(size=(2, 1000))
    more -= old * (old @ more) / (old @ old)
    price = rng.normal(100, 10, 1000)
    rows = pd.DataFrame({"price": price, "old": price + old, "new": price + old + noise * more})
    data = {"test": rows, "target": "price", "prediction": "new", "baseline": "old"}
    assert run("regression", "compare.metric", **data).results[0].status == status


def test_a_slice_that_the_model_is_unsure_of_for_no_reason_is_weak():
    rows = loans().assign(chance=0.03)
    rows["bad"] = (rows.index % 33 == 0).astype(int)
    rows.loc[rows.bank == "c", "chance"] = 0.4 + 0.2 * rows.debt
    assert "bank c" in segments(rows).message
    assert segments(rows).status == "warn"
