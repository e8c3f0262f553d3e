import numpy as np
import pandas as pd
import pytest

import fitgate
from fitgate.analysis.time_features import time_features
from fitgate.inputs.preparation import open_inputs
from support import homes, judge


def found(frame, time="sold_on", spoil=lambda test: test):
    ordered = frame.sort_values(time)
    cut = len(frame) * 4 // 5
    train, test = ordered[:cut], spoil(ordered[cut:].copy())
    data = fitgate.Data(train=train, test=test, target="price", id="pin", time=time, split="time")
    return time_features(open_inputs(data.setup).inputs) - {time}


@pytest.mark.parametrize("rows", [200, 1000, 20_000])
@pytest.mark.parametrize("with_hours", [False, True])
def test_calendar_parts_are_found_by_their_values(rows, with_hours):
    frame, rng = homes(rows), np.random.default_rng(0)
    if with_hours:
        frame["sold_on"] += pd.to_timedelta(rng.integers(0, 86400, rows), "s")
    when = frame["sold_on"].dt
    parts = [
        when.year,
        when.month,
        when.quarter,
        when.day_of_week,
        when.day,
        when.day_of_year,
        when.day_name(),
        when.strftime("%b"),
        when.day_of_week > 4,
        when.isocalendar().week.astype(int),
        np.sin(when.day_of_year * 2 * np.pi / 365),
        (frame["sold_on"] - pd.Timestamp("1997-01-01")).dt.total_seconds(),
        frame["sold_on"] - pd.to_timedelta(rng.integers(0, 90, rows), "D"),
    ]
    derived = {f"x{at}": part for at, part in enumerate(parts)}
    others = {"pool": rng.random(rows) < 0.01, "built": when.year - frame["age"], "one": 1}
    assert found(frame.assign(**derived, **others)) == set(derived)


def test_a_year_that_is_constant_in_train_is_found():
    frame = homes(1000).assign(sold_on=pd.date_range("2023-03-01", periods=1000, freq="9h"))
    assert found(frame.assign(y=frame["sold_on"].dt.year)) == {"y"}


def test_a_fault_in_test_does_not_pass_for_time():
    frame = homes(1000).assign(one=1.0, rare=np.arange(1000) % 300 == 0)
    assert not found(frame, spoil=lambda test: test.assign(sqft=test.sqft / 10, one=2, rare=-999))


def test_copied_rows_do_not_make_everything_follow_time():
    frame = homes(500).assign(sold_on=pd.date_range("2000-01-01", periods=500, freq="7D"))
    assert not found(pd.concat([frame, frame]))


def test_with_only_a_year_for_time_a_month_is_known_by_its_name():
    frame = homes(1000)
    when = frame.pop("sold_on").dt
    frame = frame.assign(year=when.year, MoSold=when.month, month_income=frame.lot)
    assert found(frame, "year") == {"MoSold"}


def test_a_further_table_speaks_for_features_that_train_and_test_lack():
    sales = homes(1000).assign(day=lambda rows: rows.sold_on.dt.day_of_year)
    outputs = sales[["sold_on", "price"]]
    data = fitgate.Data(
        train=outputs[:800],
        test=outputs[800:],
        tables={"sales": sales},
        time="sold_on",
        features=["sqft", "day"],
    )
    assert time_features(open_inputs(data.setup).inputs) == {"sold_on", "day"}


def shifts(start, rows=2000):
    rng = np.random.default_rng(start)
    when = pd.Timestamp("2020") + pd.to_timedelta(start * 24 + rng.integers(0, 17_000, rows), "h")
    return pd.DataFrame({"when": when, "hour": when.hour, "year": when.year, "x": rng.random(rows)})


@pytest.mark.parametrize(
    ("change", "failed"),
    [
        ({}, set()),
        ({"hour": 9}, set()),
        ({"hour": lambda rows: rows.hour * 60}, {"hour"}),
        ({"year": lambda rows: rows.year.mask(rows.x < 0.1, -999)}, {"year"}),
    ],
)
def test_an_hour_comes_round_and_so_is_judged_but_a_year_only_for_codes(change, failed):
    population = shifts(2000).drop(columns="when").assign(**change)
    data = {"train": shifts(0), "population": population, "time": "when"}
    result = judge("schema.range", {"current": "population"}, **data)
    assert {each.column for each in result.findings if each.status == "fail"} == failed
