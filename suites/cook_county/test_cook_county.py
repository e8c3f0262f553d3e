"""The main rules of gate.yaml, as assertions. Run prepare.py first, or give the real files."""

from pathlib import Path

import pytest

import fitgate
from fitgate.testing import (
    assert_balanced,
    assert_metric,
    assert_missingness,
    assert_no_drift,
    assert_passes,
)

DATA = Path(__file__).parent / "data"
ONE_CARD = {"ind_pin_is_multicard": False}
ROLES = {
    "target": "meta_sale_price",
    "id": "meta_sale_document_num",
    "entity": "meta_pin",
    "time": "meta_sale_date",
    "segments": ["meta_township_code", "meta_class"],
    "split": "time",
}


@pytest.fixture(scope="module")
def outputs():
    """Prices and stored predictions."""
    return fitgate.Data(
        train=DATA / "model_train_card.parquet",
        test=DATA / "model_test_card.parquet",
        prediction="pred_card_initial_fmv",
        baseline="pred_card_initial_fmv_lin",
        **ROLES,
    )


@pytest.fixture(scope="module")
def inputs():
    """The features of the sales, and of every home to be valued."""
    return fitgate.Data(
        train={
            "path": DATA / "training_data.parquet",
            "where": ONE_CARD | {"sv_is_outlier": False},
        },
        population={"path": DATA / "assessment_data.parquet", "where": ONE_CARD},
        features=["meta_township_code", "char_*", "loc_*", "time_*"],
        **ROLES,
    )


def test_errors_are_small(outputs):
    assert_metric(outputs, "mdape", max=15)


def test_it_meets_the_assessment_standard(outputs):
    assert_passes(outputs, "ratio.study", "ratio.chasing")


def test_it_beats_the_linear_baseline(outputs):
    assert_passes(outputs, {"compare.metric": {"require": "better"}})


def test_it_is_tested_on_other_and_later_sales(outputs):
    assert_passes(outputs, "leakage.ids", "leakage.time")


def test_sold_homes_stand_for_the_rest(inputs):
    assert_balanced(inputs)
    assert_missingness(inputs, current="population")


def test_sales_are_alike_from_year_to_year(inputs):
    assert_no_drift(inputs, table="train", by="year")
