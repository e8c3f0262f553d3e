import pandas as pd
import pytest

from support import finding, homes, judge


def test_a_shared_id_fails_whatever_its_storage():
    train, test = pd.DataFrame({"n": [1, 2, 3, None]}), pd.DataFrame({"n": ["3", "4", None]})
    found = finding(judge("leakage.ids", train=train, test=test, id="n"))
    assert (found.status, found.value, found.evidence["examples"]) == ("fail", 1, [{"n": "3"}])


@pytest.mark.parametrize(("split", "status"), [("random", "pass"), ("group", "fail")])
def test_a_shared_entity_fails_only_a_group_split(split, status):
    rows = homes().assign(home=lambda rows: rows.index % 500)
    result = judge(
        "leakage.ids", train=rows[:500], test=rows[500:], id="pin", entity="home", split=split
    )
    found = finding(result, column="home")
    assert (result.status, found.value) == (status, 100)


def test_ids_that_are_all_null_do_not_pass():
    rows = homes().assign(pin=None)
    assert judge("leakage.ids", train=rows[:500], test=rows[500:], id="pin").status == "error"


def by_time(train, test):
    frames = {"train": pd.DataFrame({"at": train}), "test": pd.DataFrame({"at": test})}
    return judge("leakage.time", **frames, time="at", split="time")


def dates(*written):
    return pd.to_datetime(list(written), format="ISO8601")


@pytest.mark.parametrize(
    ("train", "test", "early"),
    [
        ([2019, 2020], [2020, 2021], 0),
        ([2019, 2021], [2019, 2020, 2020, 2022], 3),
        (dates("2020-01-01", "2021-03-01 15:00"), dates("2021-03-01", "2021-04-01"), 0),
        (dates("2020-01-01", "2021-03-01"), dates("2021-02-28 23:00", "2021-04-01"), 1),
        (dates("2021-03-01 08:00", "2021-03-01 15:00"), dates("2021-03-01 09:00"), 1),
    ],
)
def test_rows_before_trains_last_are_counted(train, test, early):
    found = finding(by_time(train, test))
    assert (found.value, found.status) == (early, "fail" if early else "pass")
    assert bool(found.evidence["examples"]) == bool(early)


def test_the_same_instant_in_two_zones_is_a_shared_boundary():
    train = dates("2021-03-01 12:00").tz_localize("UTC")
    assert by_time(train, train.tz_convert("America/Chicago")).status == "pass"


def test_rows_with_no_time_warn_and_a_table_of_them_is_an_error():
    assert by_time([2019, 2020], [2021, None]).status == "warn"
    assert by_time([2019, 2020], [None, None]).status == "error"


def test_a_time_split_with_no_time_column_is_an_error():
    result = judge("leakage.time", train=homes(), test=homes(99, 1), split="time")
    assert result.status == "error"
    assert "Name the `time`" in result.message
