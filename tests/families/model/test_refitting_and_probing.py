"""The checks that run only when listed."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fitgate
from support import finding, homes, judge

INPUTS = ["sqft", "age"]


def validated(options, train, model, target="price", **data):
    return judge("model.cross_validation", options, train=train, model=model, target=target, **data)


def linear(train):
    return LinearRegression().fit(train[INPUTS], train.price)


def test_leaving_one_out_agrees_with_scikit_learn():
    train = homes(40)
    scores = cross_val_score(
        linear(train),
        train[INPUTS],
        train.price,
        cv=LeaveOneOut(),
        scoring="neg_mean_absolute_error",
    )
    result = validated({"metric": "mae", "folds": 40, "max_spread": 1}, train, linear(train))
    assert finding(result, statistic="mae").value == pytest.approx(-scores.mean())
    spread = finding(result, statistic="mae_spread", status="fail")
    assert spread.value == pytest.approx(scores.std(ddof=1))


def test_rolling_folds_agree_with_scikit_learn():
    train = homes().assign(day=np.arange(600))
    scores = cross_val_score(linear(train), train[INPUTS], train.price, cv=TimeSeriesSplit(5))
    result = validated({"metric": "r2"}, train[::-1], linear(train), time="day", split="time")
    assert finding(result, statistic="r2").evidence["folds"] == pytest.approx(scores)


def test_grouped_folds_keep_an_entity_on_one_side():
    train = pd.concat([homes(100)] * 5)
    model = KNeighborsRegressor(1).fit(train[["lot"]], train.price)
    options, roles = {"metric": "r2", "min": 0.9}, {"entity": "pin"}
    assert validated(options, train, model, **roles).status == "pass"
    assert validated(options, train, model, split="group", **roles).status == "fail"


def test_stratified_folds_each_get_the_rare_class():
    train = homes(200).assign(y=lambda f: np.where(f.price.rank() > 195, "dear", "usual"))
    model = LogisticRegression(max_iter=1000).fit(train[INPUTS], train.y)
    assert validated({"metric": "roc_auc", "min": 0.9}, train, model, "y").status == "pass"


def test_unseeded_refits_repeat_in_any_order():
    train = homes(200)
    model = RandomForestRegressor(5).fit(train[INPUTS], train.price)
    first, second = (validated({"metric": "rmse"}, each, model) for each in (train, train[::-1]))
    assert first == second


def test_a_log_model_is_refitted_on_logs(tmp_path):
    import skops.io

    train = homes()
    skops.io.dump(LinearRegression().fit(train[INPUTS], np.log(train.price)), tmp_path / "m.skops")
    model = {"path": tmp_path / "m.skops", "inverse": "exp"}
    assert validated({"metric": "mdape", "max": 15}, train, model).status == "pass"


def test_a_model_that_cannot_be_cloned_needs_a_factory():
    train = homes()
    booster = LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(train[INPUTS], train.price)
    for model in (booster.booster_, make_pipeline(FrozenEstimator(linear(train)))):
        assert "`factory`" in validated({"metric": "r2"}, train, model).message
    options = {"metric": "r2", "min": 0.6, "factory": "sklearn.linear_model:LinearRegression"}
    assert validated(options, train, booster.booster_).status == "pass"


def test_too_few_times_for_the_folds():
    train = homes().assign(year=lambda frame: frame.sold_on.dt.year)
    result = validated({"metric": "r2"}, train, linear(train), time="year", split="time")
    assert "too few distinct times for 5 folds" in result.message


def test_monotonic_tells_a_constrained_model_from_a_free_one():
    train, options = homes(), {"increasing": "sqft", "decreasing": "age"}

    def judged(constraints, **more):
        model = LGBMRegressor(n_jobs=1, verbose=-1, monotone_constraints=constraints)
        model.fit(train[INPUTS], train.price)
        result = judge("model.monotonic", options | more, test=train, model=model)
        return {each.column: each.status for each in result.findings}

    assert judged([1, -1]) == {"sqft": "pass", "age": "pass"}
    assert judged([1, 0]) == {"sqft": "pass", "age": "fail"}
    assert judged([1, 0], tolerance=1e6) == {"sqft": "pass", "age": "pass"}


def test_monotonic_follows_the_positive_class():
    test = homes().assign(y=lambda frame: np.where(frame.price > 2e5, "dear", "plain"))
    model = LogisticRegression(max_iter=1000).fit(test[INPUTS], test.y)
    data = {"test": test, "model": model, "target": "y"}
    statuses = [
        judge("model.monotonic", {"increasing": "sqft"}, positive=positive, **data).status
        for positive in ("dear", "plain")
    ]
    assert statuses == ["pass", "fail"]


def test_invariant_measures_the_move():
    test = homes()
    encode = make_column_transformer(
        (OneHotEncoder(drop="first"), ["town"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LinearRegression()).fit(test[["town", *INPUTS]], test.price)
    result = judge("model.invariant", {"columns": ["town", "lot"]}, test=test, model=model)
    town = finding(result, column="town", status="fail", value=1)
    assert town.evidence["largest_move"] == pytest.approx(np.ptp([0, *model[-1].coef_[:2]]))
    assert finding(result, column="lot").status == "pass"


@pytest.mark.parametrize(
    ("key", "options", "problem"),
    [
        ("monotonic", {}, "list features"),
        ("monotonic", {"increasing": "age", "decreasing": "age"}, "both"),
        ("monotonic", {"increasing": "sqtf"}, "Did you mean 'sqft'"),
        ("monotonic", {"increasing": "town"}, "no order"),
        ("monotonic", {"increasing": "lot"}, "not one of the model's inputs"),
        ("invariant", {"columns": "age"}, "fewer than two values"),
    ],
)
def test_probes_refuse_what_they_cannot_judge(key, options, problem):
    data = fitgate.Data(test=homes().assign(age=5), model=linear(homes()))
    report = fitgate.run(data, checks=[{f"model.{key}": options}])
    assert report.verdict == "error"
    assert problem in (report.problems or [report.results[0].message])[0]
