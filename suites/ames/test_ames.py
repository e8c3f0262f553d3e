"""The main rules of gate.yaml, as assertions. Run prepare.py first."""

from pathlib import Path

import pytest

import fitgate
from fitgate.testing import (
    assert_metric,
    assert_missingness,
    assert_no_drift,
    assert_no_leakage,
    assert_passes,
)

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def data():
    return fitgate.Data(
        train=HERE / "data/train.parquet",
        test=HERE / "data/test.parquet",
        model=HERE / "models/boosted.skops",
        baseline={"path": HERE / "models/linear.skops", "inverse": "exp"},
        target="price",
        id="pid",
        time="sale_date",
        segments=["neighborhood"],
        split="time",
    )


def test_errors_are_small(data):
    assert_metric(data, "rmse", max=30_000)
    assert_metric(data, "mdape", max=10)


def test_it_beats_the_baseline(data):
    assert_passes(data, {"compare.metric": {"require": "better"}})


def test_it_meets_the_assessment_standard(data):
    assert_passes(data, "ratio.study")


def test_it_has_not_seen_the_future(data):
    assert_no_leakage(data)


def test_later_sales_resemble_earlier_ones(data):
    assert_no_drift(data)
    assert_missingness(data)


def test_columns_follow_their_rules(data):
    assert_passes(data, {"schema.expectations": {"suite": str(HERE / "ames_sales.json")}})
