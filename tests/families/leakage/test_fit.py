import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import AdaBoostRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import fitgate
from fitgate.models.model import Model
from support import columns_with, finding, homes, judge

X = ["sqft", "age", "lot"]
ALL = homes(500)[[*X, "price"]]
TRAIN, TEST = ALL[:400], ALL[400:]


def judged(model, rows=TRAIN, **more):
    model.fit(rows[X].copy(), rows.price)
    return judge("leakage.fit", train=TRAIN, test=TEST, model=model, target="price", **more)


class Meddler(TransformerMixin, BaseEstimator):
    """Changes its input and itself."""

    def fit(self, X, y=None):
        self.low_, self.feature_names_in_, self._calls = X.min(), X.columns.to_numpy(), 0
        return self

    def transform(self, X):
        self._calls += 1
        X["lot"] = X["lot"] - self.low_["lot"]
        return X


def test_the_evidence_gives_the_learned_value_and_both_rivals():
    found = finding(judged(make_pipeline(SimpleImputer(), Ridge()), ALL), column="simpleimputer")
    column = found.evidence["quantity"].removeprefix("statistics_[").removesuffix("]")
    assert found.evidence["conclusion"] == "saw_test"
    assert found.evidence["learned"] == pytest.approx(ALL[column].mean())
    assert found.evidence["train_and_test"] == pytest.approx(ALL[column].mean())
    assert found.evidence["train"] == pytest.approx(TRAIN[column].mean())


def test_neither_the_model_nor_the_frames_change():
    model = make_pipeline(Meddler(), StandardScaler(copy=False), Ridge(copy_X=False))
    model.fit(TRAIN[X].copy(), TRAIN.price)
    train, saved = TRAIN.copy(), pickle.dumps(model)
    result = judge("leakage.fit", train=train, test=TEST, model=model, target="price")
    assert result.counts == {"pass": 3}, result.message
    assert pickle.dumps(model) == saved
    pd.testing.assert_frame_equal(train, TRAIN)


@pytest.mark.parametrize(
    "model", [LGBMRegressor(n_estimators=9, n_jobs=1, verbose=-1), RandomForestRegressor(9)]
)
def test_no_ensemble_is_trained_again(model, monkeypatch):
    model.fit(TRAIN[X], TRAIN.price)
    monkeypatch.setattr(type(model), "fit", lambda *_: pytest.fail("it was trained again"))
    result = judge("leakage.fit", train=TRAIN, test=TEST, model=model, target="price")
    assert finding(result).evidence["conclusion"] == "train"


def test_a_large_population_is_named_by_its_count_and_never_read(monkeypatch):
    read, inputs = [], Model.inputs
    monkeypatch.setattr(Model, "inputs", lambda m, t: read.append(t.name) or inputs(m, t))
    population = homes(100_001, seed=1)
    model = make_pipeline(SimpleImputer(), StandardScaler(), Ridge())
    result = judged(model, population, population=population)
    assert "the population 100,001" in finding(result, column="standardscaler").message
    assert "population" not in read


def test_it_does_not_pass_when_no_step_could_be_examined():
    result = judged(make_pipeline(Normalizer(), AdaBoostRegressor(n_estimators=2)))
    assert result.status == "error"
    assert "AdaBoostRegressor was not examined" in result.message


def test_an_empty_test_table_is_an_error():
    model = Ridge().fit(TRAIN[X], TRAIN.price)
    assert judge("leakage.fit", train=TRAIN, test=TEST[:0], model=model).status == "error"


def standardised(over, ddof=0):
    return ALL.assign(lot=(ALL.lot - over.lot.mean()) / over.lot.std(ddof=ddof))


@pytest.mark.parametrize("ddof", [0, 1])
@pytest.mark.parametrize("weight", [None, "sqft"])
def test_a_feature_standardised_before_the_split_fails_without_a_model(ddof, weight):
    rows = standardised(ALL, ddof).round(4).astype(np.float32)
    result = judge("leakage.fit", train=rows[:400], test=rows[400:], target="price", weight=weight)
    assert columns_with(result, "fail") == {"lot"}


def test_honest_tables_without_a_model_skip_in_a_preset_and_are_an_error_if_listed():
    rows = standardised(TRAIN).assign(noise=np.random.default_rng(0).normal(size=500))
    data = fitgate.Data(train=rows[:400], test=rows[400:], target="price")
    assert fitgate.run(data, extends="regression", only="leakage.fit").results[0].status == "skip"
    assert fitgate.run(data, checks=["leakage.fit"]).results[0].status == "error"
