"""What happens past the limits on what reaches the driver."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

import fitgate
from fitgate.errors import InputError, Unjudgeable
from fitgate.tables import Grouping, Overlap

ROWS = 12_000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    spiky = np.where(rng.random(ROWS) < 0.4, 0, rng.lognormal(0, 4, ROWS))
    spiky[:5] = [np.inf, -np.inf, np.nan, -999, 1e30]
    return pd.DataFrame(
        {
            "pin": [f"{at:07}" for at in range(ROWS)],
            "n": np.arange(ROWS),
            "spiky": spiky,
            "few": rng.integers(0, 50, ROWS),
            "town": rng.choice(["big", "small", "tiny"], ROWS, p=[0.9, 0.095, 0.005]),
            "w": rng.uniform(0.5, 2, ROWS),
        }
    )


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "rows.parquet"
    frame.to_parquet(path)
    return path


@pytest.fixture(autouse=True)
def _low_limits(limit):
    limit(EXACT_NUMBERS=1000, LEVELS=1000, SAMPLED_ROWS=2000, BATCH_VALUES=10_000)


def worst_rank_error(counts, values, weights):
    exact = weights.groupby(values).sum()
    merged = np.append(0, np.cumsum(counts.shares))
    at = np.searchsorted(counts.values, exact.index, side="right")
    return np.abs(merged[at] - exact.cumsum() / exact.sum()).max()


def test_merged_counts_stay_within_their_bound(opened, frame, path):
    table = opened(path)
    counts = table.counts("spiky")
    error = worst_rank_error(counts, frame.spiky, pd.Series(1, frame.index))
    assert 0 < error <= counts.rank_error + 1e-12 < 0.005
    assert counts.n == ROWS - 1
    assert np.isin(counts.values, frame.spiky).all() and (np.diff(counts.values) > 0).all()
    assert counts.counts[counts.values == 0] == (frame.spiky == 0).sum()
    extremes = np.isin(counts.values, [-np.inf, -999, 1e30, np.inf])
    assert counts.counts[extremes].tolist() == [1, 1, 1, 1]
    assert "merged in counting 3 columns" in table.notes[0]
    assert table.counts("few").rank_error == 0
    assert table.counts("few").counts.tolist() == np.bincount(frame.few).tolist()
    with pytest.raises(Unjudgeable, match=r"test\.pin has over 1,000 levels"):
        table.counts("pin")
    assert table.counts("town").n == ROWS


def test_the_bound_holds_by_group_and_under_weights(opened, frame, path):
    found = opened(path, weight="w").counts_by("spiky", Grouping("town"))
    for town, rows in frame.groupby("town"):
        counts = found[town]
        assert worst_rank_error(counts, rows.spiky, rows.w) <= counts.rank_error + 1e-12 < 0.02
        assert counts.weights.sum() == approx(rows.dropna().w.sum())
    assert found["tiny"].rank_error == 0


def test_partitions_change_neither_samples_nor_the_order_of_rows(opened, spark, path):
    first, second = (
        opened(each, id="pin") for each in (path, spark.read.parquet(str(path)).repartition(3))
    )
    drawn = first.sample(1000).fetch(["n"]).n
    assert drawn.is_unique and len(drawn) == 1000
    assert drawn.mean() == approx(ROWS / 2, rel=0.06)
    assert drawn.equals(second.sample(1000).fetch(["n"]).n)
    batches = list(second.batches(["n", "few", "pin"]))
    assert len(batches) == 4
    assert pd.concat(batches).n.tolist() == first.fetch(["n"]).n.tolist()


def test_columns_that_come_in_pieces_match_those_that_come_whole(opened, frame, path, limit):
    table, by, at = opened(path, id="pin"), Grouping("town"), np.array([11_999, 3, 3, 6000])
    rows = frame.iloc[table.numbers("n").astype(int)]
    limit(PIECE_ROWS=5000)
    np.testing.assert_array_equal(table.numbers("spiky"), rows.spiky)
    for column in ("town", "spiky"):
        np.testing.assert_array_equal(table.codes(column), rows[column].factorize(sort=True)[0])
    assert table.groups(by).tolist() == rows.town.tolist()
    assert table.fetch_at(["pin"], at).pin.tolist() == rows.pin.iloc[at].tolist()


def test_a_large_sample_holds_whole_rows(opened, frame, path):
    table = opened(path, id="pin")
    large = table.sample(5000).fetch(list(frame), stored=True)
    assert large.n.is_unique and len(large) == 5000
    pd.testing.assert_frame_equal(large, frame.iloc[large.n].reset_index(drop=True))


def test_a_sample_keeps_in_memory_only_the_column_that_is_read(opened, spark):
    rows = spark.range(ROWS).selectExpr("id", *(f"id / {at + 1} AS x{at}" for at in range(40)))
    table, before = opened(rows, id="id"), pa.total_allocated_bytes()
    sample = table.sample(2000)
    for _ in range(3):
        columns = [sample.numbers(f"x{at}") for at in range(40)]
    np.testing.assert_array_equal(columns[3], columns[0] / 4)
    held = sample.stored("x0")
    assert pa.total_allocated_bytes() - before < 5 * held.nbytes


def test_a_column_just_within_the_limit_is_counted_though_most_values_are_single(
    opened, limit, spark
):
    limit(LEVELS=10_000)
    rows = spark.range(ROWS).selectExpr("id", "string(id % 10000) AS street")
    assert len(opened(rows, id="id").counts("street").values) == 10_000


def test_moments_that_follow_from_other_answers_take_no_query(opened, frame, path, monkeypatch):
    from fitgate.tables.spark import moments

    table = opened(path, id="pin")
    table.counts("town"), table.moments_by("few", Grouping("town"))
    monkeypatch.delattr(moments, "measure")
    assert table.moments("town").n == ROWS
    assert table.moments("n").variance == approx(frame.n.var())


def test_the_commonest_of_merged_values_comes_with_its_bound(path):
    checks = [{"data.constant": {"table": "test", "columns": ["w", "few"]}}]
    (result,) = fitgate.run(fitgate.Data(test=path), checks=checks, engine="spark").results
    assert {each.column for each in result.findings if "of exact" in each.message} == {"w"}


def test_too_large_a_fetch_is_refused(opened, path, limit):
    limit(FETCHED_VALUES=20_000)
    with pytest.raises(InputError, match=r"12,000 rows of n, few .* limit is 20,000 values"):
        opened(path).fetch(["n", "few"])


def test_a_frame_in_memory_meets_a_table_too_large_to_fetch(opened, frame, path, limit):
    limit(FETCHED_VALUES=1000, BROADCAST_KEYS=0)
    sales = opened(pd.DataFrame({"pin": ["0000007", "0000007", "7", None]}))
    assert sales.overlap(opened(path), ["pin"]) == Overlap(rows=4, matched=2)


def test_periods_and_early_rows_stay_exact_when_times_are_merged(frame, tmp_path):
    seconds = np.random.default_rng(1).integers(0, 6 * 365 * 86400, ROWS)
    rows = frame[["pin", "town"]].assign(
        at=pd.Timestamp("2018-01-01") + pd.to_timedelta(seconds, "s")
    )
    rows[rows["at"] < "2022-06-01"].to_parquet(tmp_path / "train.parquet")
    rows[rows["at"] > "2022-05-10"].to_parquet(tmp_path / "test.parquet")
    tables = {name: tmp_path / f"{name}.parquet" for name in ("train", "test")}
    data = fitgate.Data(**tables, time="at", segments=["town"], split="time")
    checks = [{"data.volume": {"table": "train"}}, "leakage.time"]
    local, on_spark = (fitgate.run(data, checks=checks, engine=each) for each in ("local", "spark"))
    assert [each.status for each in on_spark.results] == ["pass", "fail"]
    assert on_spark.results == local.results
