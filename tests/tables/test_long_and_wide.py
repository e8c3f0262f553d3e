"""The shortcuts that long and wide tables take, against numpy and pandas."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitgate.errors import Unjudgeable
from fitgate.families.balance._differences import whole_moments
from fitgate.tables import Grouping, Overlap, Repeats
from fitgate.tables.local import hashing, reductions
from fitgate.tables.local import table as local_table

WIDE = [f"c{at:02}" for at in range(20)]


@pytest.mark.parametrize("empty", [slice(0, 10), slice(10, 19), slice(20, 35), slice(0, 0)])
def test_moments_in_blocks_are_those_of_the_whole(tables, monkeypatch, empty):
    monkeypatch.setattr(reductions, "_BLOCK_ROWS", 10)
    values = 1e9 + np.arange(35.0) ** 2
    values[empty], values[33] = np.nan, np.inf
    table = tables({"x": values, "tenth": np.where(np.isnan(values), np.nan, 0.1)})
    found, finite = table.moments("x"), values[np.isfinite(values)]
    assert (found.nulls, found.infinite, found.n) == (np.isnan(values).sum(), 1, len(finite))
    assert (found.minimum, found.maximum) == (finite.min(), finite.max())
    assert (found.mean, found.variance) == approx((finite.mean(), finite.var(ddof=1)), rel=1e-9)
    assert found.null_share == approx(np.isnan(values).mean())
    assert (table.moments("tenth").mean, table.moments("tenth").variance) == (0.1, 0)


@pytest.mark.parametrize("weighted", [False, True])
def test_moments_of_the_whole_are_right_once_those_of_its_groups_are_known(tables, weighted):
    values, weights = 1e9 + np.arange(35.0) ** 2, 1.0 + weighted * (np.arange(35) % 3)
    values[:10], values[33] = np.nan, np.inf
    towns = ["empty"] * 10 + ["lone"] + [None] * 4 + ["a", "b"] * 10
    table = tables({"x": values, "town": towns, "w": weights}, weight="w" if weighted else None)
    by, known = Grouping("town"), np.isfinite(values)
    table.moments_by("x", by)
    for found in (table.moments("x"), whole_moments(table, "x", [by])):
        assert (found.rows, found.nulls, found.infinite) == (35, 10, 1)
        assert found.null_share == approx(np.average(np.isnan(values), weights=weights))
        assert found.mean - 1e9 == approx(np.average(values[known] - 1e9, weights=weights[known]))
        assert found.variance == approx(np.cov(values[known], aweights=weights[known]))
        assert (found.minimum, found.maximum) == (values[10], values[34])


@pytest.mark.parametrize(("settings", "share"), [({}, 0.5), ({"weight": "w"}, 0.6)])
def test_nulls_among_labels_are_the_same_once_they_are_counted(tables, settings, share):
    table = tables({"town": ["a", None, "b", None], "w": [1, 2, 3, 4]}, **settings)
    assert table.counts("town").n == 2
    found = table.moments("town")
    assert (found.rows, found.nulls, found.n, found.null_share) == (4, 2, 2, approx(share))


def test_nulls_are_found_among_labels_too_many_to_count(tables, monkeypatch):
    monkeypatch.setattr(local_table, "MAX_LEVELS", 2)
    table = tables({"note": ["a", None, "b", "c"]}, in_memory=[0])
    with pytest.raises(Unjudgeable, match="3 levels"):
        table.counts("note")
    assert table.moments("note").nulls == 1


def test_counting_leaves_a_column_in_its_order(tables):
    table = tables({"x": [3.0, 1.0, 2.0], "y": [30.0, 10.0, 20.0]})
    table.numbers("x")[:] = 0
    assert table.counts("x").values.tolist() == [1, 2, 3]
    frame = table.fetch(["x", "y"])
    assert (10 * frame.x).tolist() == frame.y.tolist()


def wide_rows(seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(30, len(WIDE))), columns=WIDE)


@pytest.mark.parametrize("differing", WIDE[:3])
def test_wide_rows_match_only_if_every_column_does(tables, differing):
    first, fresh = wide_rows(0), wide_rows(1)
    first.loc[:3, WIDE[::8]] = np.nan
    near, copied = first[:5].assign(**{differing: 7.0}), first[2:6]
    alone, other, nearly, mixed = tables(
        first, fresh, pd.concat([first, near]), pd.concat([fresh, near, copied, copied])
    )
    assert other.repeats(WIDE) == Repeats(30, 0, 0)
    assert nearly.repeats(WIDE) == Repeats(35, 0, 0)
    assert mixed.repeats(WIDE) == Repeats(43, 8, 4)
    assert other.overlap(alone, WIDE) == Overlap(30, 0)
    assert mixed.overlap(alone, WIDE) == Overlap(43, 8)


def test_ids_match_across_blocks(tables, monkeypatch):
    monkeypatch.setattr(hashing, "_BLOCK_ROWS", 4)
    ids = [None, *("p" * at for at in range(1, 20))]
    sales, parcels = tables({"pin": ["q", *ids[::-3]]}, {"pin": ids}, entity="pin")
    assert parcels.repeats(["pin"]).extra == 0
    assert sales.overlap(parcels, ["pin"], nulls_match=False) == Overlap(8, 7)
