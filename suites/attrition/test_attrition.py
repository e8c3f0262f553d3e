"""The main rules of gate.yaml, as assertions. Run prepare.py first."""

from pathlib import Path

import pytest

import fitgate
from fitgate.testing import assert_metric, assert_no_leakage, assert_passes

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def data():
    return fitgate.Data(
        train=HERE / "data/train.parquet",
        test=HERE / "data/test.parquet",
        model=HERE / "models/logistic.skops",
        target="Attrition",
        positive="Yes",
        id="employee",
    )


@pytest.mark.parametrize(
    ("metric", "floor"),
    [("roc_auc", 0.75), ("balanced_accuracy", 0.7), ("recall", 0.65), ("precision", 0.3)],
)
def test_it_finds_those_who_leave(data, metric, floor):
    assert_metric(data, metric, min=floor)


def test_it_holds_across_folds(data):
    limits = {"metric": "roc_auc", "scheme": "stratified", "min": 0.75, "max_spread": 0.1}
    assert_passes(data, {"model.cross_validation": limits})


def test_only_train_was_resampled_or_fitted_on(data):
    assert_no_leakage(data)
