"""Moments, counts and groups, against hand, numpy and pandas values."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from fitgate.errors import InputError, Unjudgeable
from fitgate.tables import Grouping, RowTest
from support import homes

NAN, INF = float("nan"), float("inf")
ODD_NAMES = ["a.b", "lot area", "tick`s", "it's; --", "${x}", "größe"]


def as_dict(counts):
    return dict(zip(counts.values.tolist(), counts.counts.tolist(), strict=True))


@pytest.fixture(scope="module")
def small(tables):
    stamps = ["2023-12-31 23:59:59", "2024-01-01", "2024-03-10 02:30", "1969-12-31 23:00", None]
    stamps = pd.to_datetime(stamps, format="ISO8601")
    return tables(
        {
            "x": [1.0, 2.0, INF, NAN, None],
            "zeros": [0.0, -0.0, 0.0, -0.0, 0.0],
            "tenth": [0.1] * 5,
            "huge": [1e9 - 1, 1e9, 1e9 + 1, None, None],
            "byte": pa.array([250, 251, 252, 253, 254], pa.uint8()),
            "flag": [True, False, True, True, None],
            "money": [Decimal("0.10"), Decimal("2.00"), Decimal("2.00"), None, None],
            "nothing": pa.array([None] * 5, pa.float64()),
            "word": ["b", "None", "", "b", None],
            "coded": pa.array(["é", "z", "Z", "(missing)", None]).dictionary_encode(),
            "code": [2.0, 10.0, 2.5, 1e-5, 12345678.5],
            "day": [dt.date(1970, 1, 2)] * 2 + [dt.date(1969, 12, 31), dt.date(9999, 12, 31), None],
            "stamp": stamps.as_unit("us"),
            "nanos": stamps.as_unit("ns"),
            "zoned": stamps.as_unit("us").tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "lists": [[1], [], None, [2], [3]],
            **{name: [1, 2, 3, 4, 5 + at] for at, name in enumerate(ODD_NAMES)},
        },
        types={"code": "category"},
    )


def test_kinds_do_not_follow_storage(small):
    kinds = {"byte": "number", "flag": "number", "money": "number", "coded": "category"}
    kinds |= {"code": "category", "day": "date", "nanos": "date", "zoned": "date", "lists": "other"}
    assert {name: small.kind(name) for name in kinds} == kinds
    assert small.rows == 5


def test_nan_is_null_and_infinity_is_counted_apart(small):
    found = small.moments("x")
    assert (found.rows, found.nulls, found.infinite, found.n) == (5, 2, 1, 2)
    assert (found.mean, found.variance, found.minimum, found.maximum) == (1.5, 0.5, 1, 2)
    assert (found.null_share, found.effective_rows, found.effective_n) == (0.4, 5, 2)
    assert as_dict(small.counts("x")) == {1: 1, 2: 1, INF: 1}


def test_moments_keep_their_precision(small):
    assert small.moments("huge").variance == approx(1, rel=1e-12)
    assert (small.moments("tenth").mean, small.moments("tenth").variance) == (0.1, 0)
    assert (small.moments("byte").mean, small.moments("flag").mean) == (252, 0.75)


def test_labels_and_lists_have_nulls_but_no_mean(small):
    for column in ("word", "lists"):
        assert small.moments(column).nulls == 1
        assert np.isnan(small.moments(column).mean)
    with pytest.raises(Unjudgeable, match="lists"):
        small.counts("lists")


def test_a_column_of_nulls(small):
    assert (small.moments("nothing").null_share, small.counts("nothing").n) == (1, 0)
    assert np.isnan(small.moments("nothing").mean)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("zeros", {0: 5}),
        ("money", {0.1: 1, 2: 2}),
        ("word", {"": 1, "None": 1, "b": 2}),
        ("coded", {"(missing)": 1, "Z": 1, "z": 1, "é": 1}),
        ("code", {"10": 1, "12345678.5": 1, "1e-05": 1, "2": 1, "2.5": 1}),
        ("day", {-86400: 1, 86400: 2, 253402214400: 1}),
        *[
            (name, {-3600: 1, 1704067199: 1, 1704067200: 1, 1710037800: 1})
            for name in ("stamp", "nanos", "zoned")
        ],
    ],
)
def test_counts_are_exact_and_ascending(small, column, expected):
    assert list(as_dict(small.counts(column)).items()) == list(expected.items())
    assert small.counts(column).rank_error == 0


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        (Grouping("word"), {"": 1, "None": 1, "b": 2, "(missing)": 1}),
        (Grouping("coded"), {"(missing)": 2, "Z": 1, "z": 1, "é": 1}),
        (Grouping("flag"), {"false": 1, "true": 3, "(missing)": 1}),
        (Grouping("x"), {"1": 1, "2": 1, "inf": 1, "(missing)": 2}),
        (Grouping("money"), {"0.1": 1, "2": 2, "(missing)": 2}),
        (Grouping("day"), {"1969-12-31": 1, "1970-01-02": 2, "9999-12-31": 1, "(missing)": 1}),
        (Grouping("zoned", "year"), {"1970": 1, "2024": 3, "(missing)": 1}),
        (Grouping("stamp", "quarter"), {"1969-Q4": 1, "2023-Q4": 1, "2024-Q1": 2, "(missing)": 1}),
        (Grouping("day", "month"), {"1969-12": 1, "1970-01": 2, "9999-12": 1, "(missing)": 1}),
    ],
    ids=str,
)
def test_groups_are_labelled_and_ordered(small, by, expected):
    assert list(small.sizes(by).items()) == list(expected.items())
    assert list(small.groups(by).value_counts().items()) == list(expected.items())


def test_odd_column_names_are_only_names(small):
    assert [small.moments(name).maximum for name in ODD_NAMES] == [5, 6, 7, 8, 9, 10]
    assert list(small.fetch(ODD_NAMES).columns) == ODD_NAMES


def test_an_unknown_column_is_named_with_the_nearest(small):
    for ask in (small.moments, small.counts, lambda name: small.fetch([name])):
        with pytest.raises(InputError, match=r"no column 'wird'\. Did you mean 'word'"):
            ask("wird")


def test_a_group_with_only_nulls_is_still_listed(small):
    found = small.counts_by("huge", Grouping("word"))
    assert {name: each.n for name, each in found.items()} == {
        "": 1,
        "None": 1,
        "b": 1,
        "(missing)": 0,
    }


def test_a_table_with_no_rows_left(small):
    empty = small.where([RowTest("x", max=-1.0)])
    assert (empty.rows, empty.moments("x").rows, empty.counts("word").n) == (0, 0, 0)
    assert np.isnan(empty.moments("x").null_share)
    assert empty.sizes(Grouping("word")) == empty.moments_by("x", Grouping("word")) == {}
    assert (len(empty.fetch(["x", "word"])), empty.sample(5).rows) == (0, 0)


@pytest.mark.parametrize("weighted", [False, True])
def test_summaries_by_group_agree_with_pandas(tables, weighted):
    frame = homes(900)
    frame["w"] = np.random.default_rng(1).uniform(0.1, 5, len(frame)) if weighted else 1.0
    frame["far"] = frame.lot / 1e4 + frame.town.map({"north": 0, "south": 1e7, "east": -1e5})
    frame.loc[::7, ["lot", "age"]] = np.nan
    table = tables(frame, **({"weight": "w"} if weighted else {}))
    by = Grouping("town")
    assert list(table.moments_by("lot", by)) == ["east", "north", "south"]
    for town, rows in frame.groupby("town"):
        for column in ("lot", "far"):
            found, known = table.moments_by(column, by)[town], rows.dropna(subset=column)
            assert found.mean == approx(np.average(known[column], weights=known.w), rel=1e-12)
            assert found.variance == approx(np.cov(known[column], aweights=known.w), rel=1e-10)
            assert found.null_share == approx(1 - known.w.sum() / rows.w.sum())
            assert found.effective_n == approx(known.w.sum() ** 2 / (known.w**2).sum())
            assert found.effective_rows == approx(rows.w.sum() ** 2 / (rows.w**2).sum())
        ages, known = table.counts_by("age", by)[town], rows.dropna(subset="age")
        assert as_dict(ages) == known.age.value_counts().to_dict()
        assert ages.weights == approx(known.groupby("age").w.sum().to_numpy())
        assert ages.effective_n == approx(known.w.sum() ** 2 / (known.w**2).sum())


def test_weights_by_hand(tables):
    table = tables({"x": [0, 1], "level": ["a", "b"], "w": [9, 1]}, weight="w")
    assert table.moments("x").mean == approx(0.1)
    assert table.counts("level").shares == approx([0.9, 0.1])


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, None], "1 of the weights"), ([-1, INF], "2 of the weights"), ([0, 0], "is zero")],
)
def test_bad_weights_are_refused(tables, weights, cause):
    table = tables({"x": [0, 1], "w": weights}, weight="w")
    for ask in (table.moments, table.counts):
        with pytest.raises(InputError, match=cause):
            ask("x")


def test_single_precision_anywhere_rounds_everywhere(tables):
    single, double = tables({"x": pa.array([0.1], pa.float32())}, {"x": [0.1]})
    assert as_dict(double.counts("x")) == {float(np.float32(0.1)): 1}
    assert double.overlap(single, ["x"]).matched == 1
    assert single.where([RowTest("x", one_of=(0.1,), max=0.1)]).rows == 1


def test_too_many_segments_are_refused(tables):
    table = tables({"x": np.arange(10_001)})
    with pytest.raises(InputError, match="10,001 segments"):
        table.moments_by("x", Grouping("x"))


@pytest.mark.parametrize(("settings", "share"), [({}, 4 / 6), ({"weight": "w"}, 13 / 18)])
def test_numbers_outside_two_bounds_are_counted_with_their_share(tables, settings, share):
    table = tables({"x": [-5, 0, 1, 7, 7, INF, None], "w": [1, 2, 3, 4, 2, 6, 9]}, **settings)
    outside, found = table.counts_outside("x", 0, 1)
    assert (as_dict(outside), found) == ({-5: 1, 7: 2, INF: 1}, approx(share))
    inside, none = table.counts_outside("x", -INF, INF)
    assert (inside.n, none) == (0, 0)


def test_labels_come_sorted_and_without_those_that_no_row_has(small):
    codes, labels = small.where([RowTest("byte", min=252)]).labels("word")
    assert (sorted(codes.tolist()), labels) == ([-1, 0, 1], ["", "b"])
