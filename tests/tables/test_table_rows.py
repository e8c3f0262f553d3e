"""Filtering, matching, stacking, sampling and fetching, against hand values."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from fitgate.tables import Changes, Grouping, Overlap, Repeats, RowTest, Tolerance
from support import homes

NAN, INF = float("nan"), float("inf")
QUOTED = "o'k\\ ${x}"


@pytest.fixture(scope="module")
def table(tables):
    return tables(
        {
            "n": [1, 2, 3, 4, 5, 6, 7],
            "a": [1.0, 1.0, None, NAN, 1.0, 0.0, -0.0],
            "b": [None, None, 1.0, 1.0, 2.0, 3.0, 3.0],
            "town": ["x", "x", None, QUOTED, "X", "y", "y"],
            "day": [dt.date(2024, 1, day) for day in (9, 9, 3, 4, 5, 6, 7)],
        }
    )


@pytest.fixture(scope="module", params=[(), (0,), (1,)], ids=["files", "sales_frame", "roll_frame"])
def pair(tables, request):
    sales = {
        "pin": [1, 2, 2, 3, 4, 9, None],
        "sqft": [100, 205, 200, 300, 400, 900, None],
        "town": ["a", "b", "B", "c", None, "z", None],
        "price": [1.0] * 7,
    }
    roll = {
        "pin": ["1", "2", "3", "3", "4", "09", None, "5"],
        "sqft": [100.0, 200.0, 300.0, 301.0, INF, 900.0, NAN, 500.0],
        "town": ["a", "b", "c", "c", "d", "z", None, "e"],
        "price": ["?"] * 8,
    }
    return tables(sales, roll, in_memory=request.param, id="pin")


@pytest.mark.parametrize(
    ("tests", "kept"),
    [
        ([RowTest("town", one_of=("x", None))], [1, 2, 3]),
        ([RowTest("town", one_of=(QUOTED,))], [4]),
        ([RowTest("town", none_of=("x", "y"))], [3, 4, 5]),
        ([RowTest("a", none_of=(None, 0.0))], [1, 2, 5]),
        ([RowTest("a", min=1.0)], [1, 2, 5]),
        ([RowTest("n", above=2.0, below=6.0), RowTest("b", max=1.0)], [3, 4]),
    ],
)
def test_where(table, tests, kept):
    assert sorted(table.where(tests).fetch(["n"]).n) == kept


def test_repeats_treat_nan_as_null_and_keep_columns_apart(table):
    assert table.repeats(["a", "b"]) == Repeats(rows=7, involved=6, extra=3)
    assert table.repeats(["a", "b"], nulls_match=False) == Repeats(rows=3, involved=2, extra=1)
    assert table.repeats(["n"], show=["n"]) == Repeats(rows=7, involved=0, extra=0)


def test_examples_are_distinct_and_in_order_with_nulls_last(table):
    assert table.repeats(["a", "b"], show=["town", "day"]).examples == [
        {"town": QUOTED, "day": "2024-01-04"},
        {"town": "x", "day": "2024-01-09"},
        {"town": "y", "day": "2024-01-06"},
        {"town": "y", "day": "2024-01-07"},
        {"town": None, "day": "2024-01-03"},
    ]


def test_overlap_goes_by_value_and_not_by_storage(pair):
    sales, roll = pair
    shown = [{"pin": "1"}, {"pin": "2"}, {"pin": "3"}, {"pin": "4"}]
    assert sales.overlap(roll, ["pin"], nulls_match=False, show=["pin"]) == Overlap(6, 5, shown)
    assert sales.overlap(roll, ["sqft", "town"]) == Overlap(rows=7, matched=4)
    assert roll.overlap(sales, ["town", "sqft"], nulls_match=False) == Overlap(rows=7, matched=3)


def test_link_leaves_null_keys_unsold(pair):
    sales, roll = pair
    sold, unsold = roll.link(sales, "pin")
    assert (sold.name, sold.rows, unsold.name, unsold.rows) == ("sold", 5, "unsold", 3)
    assert unsold.moments("sqft").mean == 700
    assert [part.rows for part in sales.link(roll, "pin")] == [5, 2]


def test_changes_skip_repeated_keys_and_nulls(pair):
    sales, roll = pair
    assert sales.changes(roll, "pin", {"sqft": Tolerance(), "town": Tolerance()}) == {
        "sqft": Changes(compared=4, changed=2),
        "town": Changes(compared=3, changed=1),
    }
    assert sales.changes(roll, "pin", {"sqft": Tolerance(5, 0.5)}) == {"sqft": Changes(4, 1)}


def test_stack_keeps_the_columns_of_one_kind(pair):
    both = pair[0].stack([pair[1]], "both")
    assert (both.name, both.rows, set(both.schema)) == ("both", 15, {"pin", "sqft", "town"})
    assert both.sizes(Grouping("pin"))["2"] == 3
    assert (both.moments("sqft").nulls, both.moments("sqft").infinite) == (2, 1)


def test_stack_joins_dates_and_times(tables):
    days, times = tables({"at": [dt.date(1970, 1, 2)]}, {"at": [dt.datetime(1970, 1, 1, 0, 1)]})
    assert days.stack([times], "both").counts("at").values.tolist() == [60, 86400]


def test_a_sample_follows_the_seed_and_not_the_storage_order(tables):
    frame = homes(500)
    first, shuffled = tables(frame, frame.sample(frac=1, random_state=1).reset_index(drop=True))
    drawn = first.sample(50).fetch(["pin"]).pin.tolist()
    assert len(set(drawn)) == 50
    assert drawn == shuffled.sample(50).fetch(["pin"]).pin.tolist()
    assert drawn == tables(frame, in_memory=[0]).sample(50).fetch(["pin"]).pin.tolist()
    assert drawn != tables(frame, seed=1).sample(50).fetch(["pin"]).pin.tolist()
    assert first.sample(10_000).rows == 500


def test_a_sample_takes_its_share_of_identical_rows(tables):
    drawn = tables({"x": np.repeat([0, 1], [90_000, 30_000])}).sample(4000)
    assert drawn.rows == 4000
    assert drawn.moments("x").mean == pytest.approx(0.25, abs=0.03)


def test_fetch_gives_floats_and_sorted_categories(table):
    found = table.fetch(["n", "town", "day"]).sort_values("n")
    assert found.n.dtype == found.day.dtype == np.float64
    assert list(found.town.cat.categories) == ["X", QUOTED, "x", "y"]
    assert found.day.iloc[0] == 1704758400
    stored = table.fetch(["n", "day"], stored=True)
    assert (stored.n.dtype, stored.day.min()) == (np.int64, pd.Timestamp("2024-01-03"))


@pytest.mark.parametrize("rows", [300, 60_000])
def test_fetch_groups_and_batches_share_one_order(tables, rows):
    n = np.arange(rows)
    whole, keys = tables({"n": n, "twice": 2 * n, "digit": n % 10}, {"n": n[::50]})
    table = whole.link(keys, "n")[1]
    first = table.fetch(["n"]).n.to_numpy()
    assert sorted(first) == n[n % 50 != 0].tolist()
    assert (table.fetch(["twice"]).twice == 2 * first).all()
    assert (table.groups(Grouping("digit")).astype(int) == first % 10).all()
    assert (pd.concat(table.batches(["twice", "digit"])).twice == 2 * first).all()


@pytest.mark.parametrize(
    "keys", [["b", None, "é", "B", "10", "9"], ["b", None, "b", "b", "a", "b"]]
)
def test_codes_and_picked_rows_agree_with_fetch(tables, keys):
    table = tables({"key": keys, "n": range(6)})
    fetched = [keys[int(n)] for n in table.fetch(["n"]).n]
    in_order = sorted(set(keys) - {None})
    assert table.codes("key").tolist() == [in_order.index(k) if k else -1 for k in fetched]
    assert table.moments("key").nulls == 1
    rows = np.array([fetched.index(keys[4]), fetched.index(keys[0])])
    assert table.fetch_at(["key"], rows).key.tolist() == [keys[4], keys[0]]
