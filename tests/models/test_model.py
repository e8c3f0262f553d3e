import pickle
import shutil
import zipfile

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from sklearn import ensemble, linear_model, neighbors
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import fitgate
from fitgate.inputs.preparation import open_inputs
from fitgate.tables import RowTest
from support import homes, judge, write

HOMES = homes(300)
NUMBERS = ["sqft", "age", "lot"]
X, Y = HOMES[NUMBERS], HOMES["price"]
DEAR = np.where(Y.median() < Y, "dear", "cheap")

pytestmark = pytest.mark.usefixtures("here")


def boosted(kind=lightgbm.LGBMRegressor):
    return kind(n_estimators=10, n_jobs=1, verbose=-1)


def predictions(model, test=HOMES, **roles):
    inputs = open_inputs(fitgate.Data(test=test, model=model, **roles).setup).inputs
    return inputs.predictions(inputs.table("test"))


def refusal(model, test=HOMES, **roles):
    with pytest.raises(fitgate.FitgateError) as raised:
        predictions(model, test, **roles)
    return str(raised.value)


def test_lightgbm_columns_are_aligned_by_name_with_spaces_matched():
    named = X.rename(columns={"lot": "lot area"})
    model = boosted().fit(named, Y)
    model.booster_.save_model("m.txt")
    for given in (model, model.booster_, "m.txt", make_pipeline(model)):
        assert predictions(given, named.iloc[:, ::-1]).values == pytest.approx(model.predict(named))
    assert "Rename one" in refusal("m.txt", named.assign(lot_area=1))


@pytest.mark.parametrize("stored", [int, str, float, "category"])
@pytest.mark.parametrize("learned", [int, str])
def test_levels_reach_the_model_in_the_type_it_learned(stored, learned):
    zone = HOMES["town"].map({"north": 1, "south": 2, "east": 30})
    test = X.assign(zone=zone.astype(stored))
    train = X.assign(zone=zone.astype(learned))
    native = train.astype({"zone": "category"})
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["zone"]))
    for model, frame in ((boosted(), native), (make_pipeline(encode, linear_model.Ridge()), train)):
        model.fit(frame, Y)
        assert predictions(model, test).values == pytest.approx(model.predict(frame))


def test_a_segment_kept_as_text_in_a_csv_is_still_a_number_to_the_model():
    HOMES.to_csv("t.csv", index=False)
    model = boosted().fit(X, Y)
    assert predictions(model, "t.csv", segments=["age"]).values == pytest.approx(model.predict(X))


def test_a_pipeline_that_passes_categories_to_lightgbm():
    frame = HOMES[["sqft", "town"]].astype({"town": "category"})
    prepare = make_column_transformer((StandardScaler(), ["sqft"]), remainder="passthrough")
    model = make_pipeline(prepare.set_output(transform="pandas"), boosted()).fit(frame, Y)
    assert predictions(model).values == pytest.approx(model.predict(frame))


def test_a_booster_with_no_level_map_refuses_labels():
    coded = X.assign(town=HOMES["town"].factorize()[0])
    boosted().fit(coded, Y, categorical_feature=["town"]).booster_.save_model("r.txt")
    assert "name them as `prediction`" in refusal("r.txt")
    assert len(predictions("r.txt", coded).values) == len(coded)


def test_a_model_file_with_windows_line_ends_loads(here):
    model = boosted().fit(X, Y)
    (here / "m.txt").write_text(model.booster_.model_to_string(), newline="\r\n")
    assert predictions("m.txt").values == pytest.approx(model.predict(X))


@pytest.mark.parametrize("share", [0, 0.01, 0.2, 0.5, 0.9, 0.999])
@pytest.mark.parametrize("name", ["m.txt", "m.skops", "m.joblib"])
def test_a_truncated_model_file_is_refused(here, name, share):
    model = boosted().fit(HOMES[["sqft", "town"]].astype({"town": "category"}), Y)
    save = {"m.txt": lambda m, to: m.booster_.save_model(to), "m.skops": skops.io.dump}
    save.get(name, joblib.dump)(model, name)
    whole = (here / name).read_bytes()
    (here / name).write_bytes(whole[: int(len(whole) * share)])
    assert name in refusal({"path": name, "trust_pickle": True})


def test_a_booster_that_lost_its_last_line_is_refused(here):
    model = boosted().fit(HOMES[["sqft", "town"]].astype({"town": "category"}), Y)
    (here / "m.txt").write_text(model.booster_.model_to_string().partition("pandas_categorical")[0])
    assert "has no map" in refusal("m.txt")


class Explodes:
    def __reduce__(self):
        return (open, ("opened", "w"))


@pytest.mark.parametrize("name", ["m.pkl", "m.joblib", "m.txt", "m.skops", "model"])
def test_a_pickle_is_never_opened_untrusted_whatever_its_name(here, name):
    (here / name).write_bytes(pickle.dumps(Explodes()))
    assert "trust_pickle" in refusal(name)
    assert not (here / "opened").exists()


def test_a_trusted_pickle_and_the_inverse_of_a_log():
    model = linear_model.Ridge().fit(X, np.log(Y))
    joblib.dump(model, "m.joblib", compress=3)
    found = predictions({"path": "m.joblib", "trust_pickle": True, "inverse": "exp"})
    assert found.values == pytest.approx(np.exp(model.predict(X)))


ORDINARY = {
    "lightgbm": boosted(),
    "forest": ensemble.RandomForestRegressor(5),
    "histogram": ensemble.HistGradientBoostingRegressor(max_iter=5),
    "gradient": ensemble.GradientBoostingRegressor(n_estimators=5),
    "neighbours": neighbors.KNeighborsRegressor(),
    "log target": TransformedTargetRegressor(boosted(), func=np.log, inverse_func=np.exp),
    "search": GridSearchCV(linear_model.Ridge(), {"alpha": [1, 2]}, cv=KFold(2), scoring="r2"),
    "selection": make_pipeline(
        SelectKBest(f_regression, k=2), linear_model.PoissonRegressor(max_iter=1)
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_pipelines_load_from_skops_unasked(name):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer(
        (numbers, make_column_selector(dtype_include=np.number)),
        (TargetEncoder(target_type="continuous"), ["town"]),
    )
    frame = HOMES[[*NUMBERS, "town"]]
    model = make_pipeline(prepare, ORDINARY[name]).fit(frame, Y)
    skops.io.dump(model, "m.skops")
    assert predictions("m.skops").values == pytest.approx(model.predict(frame))


def test_any_other_type_is_named_and_refused_until_listed():
    skops.io.dump(make_pipeline(FunctionTransformer(np.loadtxt), linear_model.Ridge()), "m.skops")
    assert "trusted: [numpy.loadtxt]" in refusal("m.skops")
    assert "not been fitted" in refusal({"path": "m.skops", "trusted": ["numpy.loadtxt"]})


def test_a_model_saved_by_another_version_names_both():
    skops.io.dump(linear_model.Ridge().fit(X, Y), "now.skops")
    with zipfile.ZipFile("now.skops") as now, zipfile.ZipFile("old.skops", "w") as old:
        for name in now.namelist():
            old.writestr(name, now.read(name).replace(sklearn.__version__.encode(), b"1.0.2"))
    assert f"scikit-learn 1.0.2, but {sklearn.__version__}" in refusal("old.skops")


def test_a_model_saved_by_another_patch_release_is_judged():
    model = linear_model.Ridge().fit(X, Y)
    skops.io.dump(model, "now.skops")
    patched = ".".join([*sklearn.__version__.split(".")[:2], "99"]).encode()
    with zipfile.ZipFile("now.skops") as now, zipfile.ZipFile("patched.skops", "w") as other:
        for name in now.namelist():
            other.writestr(name, now.read(name).replace(sklearn.__version__.encode(), patched))
    assert predictions("patched.skops").values == pytest.approx(model.predict(X))


def test_a_factory_beside_the_suite():
    write("make_model.py", "import joblib\ndef load(): return joblib.load('m.joblib')")
    model = linear_model.Ridge().fit(X, Y)
    joblib.dump(model, "m.joblib")
    assert predictions({"factory": "make_model:load"}).values == pytest.approx(model.predict(X))


def test_a_model_without_names_takes_the_features_in_their_order():
    model = linear_model.Ridge().fit(X.to_numpy(), Y)
    assert "List them in order under `features`" in refusal(model)
    found = predictions(model, HOMES.iloc[:, ::-1], features=NUMBERS)
    assert found.values == pytest.approx(model.predict(X.to_numpy()))


def test_columns_that_the_pipeline_drops_are_not_features():
    prepare = make_column_transformer((StandardScaler(), NUMBERS))
    model = make_pipeline(prepare, linear_model.Ridge()).fit(HOMES, Y)
    assert predictions(model, X).values == pytest.approx(model.predict(HOMES))
    assert "lacks the model's inputs lot" in refusal(model, X.drop(columns="lot"))


def test_classes_come_from_the_model_and_not_from_the_test_labels():
    model = boosted(lightgbm.LGBMClassifier).fit(X, HOMES["town"])
    found = predictions(model, HOMES[HOMES["town"] != "north"], target="town")
    assert (found.classes, found.probabilities.shape[1]) == (("east", "north", "south"), 3)


def test_a_classifiers_own_cut_off_is_kept():
    base = boosted(lightgbm.LGBMClassifier)
    for model in (
        FixedThresholdClassifier(base, threshold=0.7),
        CalibratedClassifierCV(base, cv=2),
    ):
        found = predictions(model.fit(X, DEAR))
        assert list(np.array(found.classes)[found.values]) == list(model.predict(X))


def test_a_bare_boosters_classes_can_be_listed():
    model = boosted(lightgbm.LGBMClassifier).fit(X, DEAR)
    found = predictions({"path": model.booster_, "classes": ["cheap", "dear"]})
    assert found.classes == ("cheap", "dear")
    assert found.probabilities == pytest.approx(model.predict_proba(X))


def test_a_stored_probability_needs_to_know_its_class():
    frame = pd.DataFrame({"y": ["bad", "ok"], "p": [0.9, 0.2]})
    assert "needs `positive`" in refusal(None, frame, target="y", probability="p")
    found = predictions(None, frame, target="y", probability="p", positive="bad")
    assert found.probabilities.ravel() == pytest.approx([0.9, 0.1, 0.2, 0.8])


def test_a_whole_preset_predicts_each_table_once():
    rows = []

    class Counting(linear_model.Ridge):
        def predict(self, X):
            rows.append(len(X))
            return super().predict(X)

    train, test = homes(700), homes(230, 1)
    model = Counting().fit(train[NUMBERS], train["price"])
    data = fitgate.Data(train=train, test=test, model=model, target="price", segments=["town"])
    fitgate.run(data, extends="avm", checks=[{"leakage.fit": False}, {"drift.importance": False}])
    assert sorted(rows) == [230, 700]


def test_samples_of_a_predicted_population_are_not_predicted_again():
    roll, rows = homes(12_000).assign(prior=lambda each: each["price"] * 0.9), []
    fitted = linear_model.Ridge().fit(roll[NUMBERS][:700], roll["price"][:700])

    def model(frame):
        rows.append(len(frame))
        return fitted.predict(frame[NUMBERS])

    tables = {"train": roll[:700], "test": roll[700:930], "population": roll}
    roles = {"target": "price", "entity": "pin", "prior": "prior", "segments": ["town"]}
    data = fitgate.Data(**tables, **roles, model=model, features=NUMBERS)
    importance = ("drift.importance", "balance.distribution", "balance.smd", "balance.logit")
    fitgate.run(data, extends="avm", checks=[{key: False} for key in ("leakage.fit", *importance)])
    assert sorted(rows) == [230, 700, 12_000]


def test_parts_of_a_predicted_population_get_their_own_rows_predictions():
    model = linear_model.Ridge().fit(X, Y)
    data = fitgate.Data(test=HOMES[5:80], population=HOMES, model=model, entity="pin")
    inputs = open_inputs(data.setup).inputs
    population = inputs.table("population")
    inputs.predictions(population)
    _, unsold = population.link(inputs.table("test"), "pin")
    old = unsold.where([RowTest("age", min=40)])
    for part in (unsold, old, old.sample(20)):
        assert inputs.predictions(part).values == pytest.approx(model.predict(part.fetch(list(X))))


def test_levels_that_the_csv_reader_tidies_still_match_the_model():
    frame = HOMES.assign(town=" " + HOMES["town"], old=np.where(HOMES["age"] > 50, "True", "False"))
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["town", "old"]))
    model = make_pipeline(encode, linear_model.Ridge()).fit(frame, Y)
    frame.to_csv("t.csv", index=False)
    assert predictions(model, "t.csv").values == pytest.approx(model.predict(frame))


@pytest.mark.parametrize(
    "before", [SimpleImputer(strategy="most_frequent"), FunctionTransformer(np.asarray)]
)
def test_levels_with_spaces_reach_an_encoder_behind_another_step(before):
    frame = HOMES.assign(town=HOMES["town"] + " ")
    levels = make_pipeline(before, OneHotEncoder(handle_unknown="ignore"))
    model = make_pipeline(make_column_transformer((levels, ["town"])), linear_model.Ridge()).fit(
        frame, Y
    )
    frame.to_csv("t.csv", index=False)
    assert predictions(model, "t.csv").values == pytest.approx(model.predict(frame))


def test_codes_that_look_like_numbers_reach_an_encoder_behind_an_imputer():
    frame = HOMES.assign(town=HOMES["town"].map({"north": "202", "south": "203", "east": "211"}))
    levels = make_pipeline(
        SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore")
    )
    model = make_pipeline(make_column_transformer((levels, ["town"])), linear_model.Ridge()).fit(
        frame, Y
    )
    frame.to_csv("t.csv", index=False)
    assert predictions(model, "t.csv").values == pytest.approx(model.predict(frame))


def test_a_table_of_several_batches_is_predicted_in_order(monkeypatch):
    monkeypatch.setattr("fitgate.tables.local.batching.BATCH_CELLS", 3 * 70)
    model = linear_model.Ridge().fit(X, Y)
    assert predictions(model).values == pytest.approx(model.predict(X))


@pytest.mark.parametrize("name", ["tree", "forest", "gradient", "histogram"])
@pytest.mark.parametrize(("field", "value"), [("left", 10**6), ("left", 0), ("feature", 3)])
def test_a_skops_tree_that_points_outside_itself_is_refused(name, field, value):
    model = clone(ORDINARY.get(name, DecisionTreeRegressor(max_depth=3))).fit(X, Y)
    if name == "histogram":
        model._predictors[-1][0].nodes[field.replace("feature", "feature_idx")][0] = value
    else:
        tree = np.ravel(getattr(model, "estimators_", [model]))[-1].tree_
        getattr(tree, field.replace("left", "children_left"))[0] = value
    skops.io.dump(make_pipeline(model), "m.skops")
    assert "damaged tree" in refusal("m.skops")


@pytest.mark.parametrize("searched", [False, True])
def test_no_refitted_copy_touches_a_cache(here, searched):
    model = make_pipeline(StandardScaler(), linear_model.Ridge(), memory="cache")
    model = GridSearchCV(model, {"memory": ["cache"]}, cv=2) if searched else model
    skops.io.dump(model.fit(X, Y), "m.skops")
    shutil.rmtree("cache")
    for given in ("m.skops", model):
        result = judge(
            "model.cross_validation",
            {"metric": "r2", "min": 0},
            train=HOMES,
            model=given,
            target="price",
        )
        assert result.status == "pass", result.message
    assert not (here / "cache").exists()
    assert getattr(model, "estimator", model).memory == "cache"


def test_a_classifier_without_probabilities_gives_its_scores():
    model = make_pipeline(StandardScaler(), LinearSVC()).fit(X, DEAR)
    assert predictions(model).scores[:, 1] == pytest.approx(model.decision_function(X))
    rows = X.assign(dear=DEAR)
    result = judge(
        "model.metric", {"metric": "roc_auc", "min": 0.5}, test=rows, model=model, target="dear"
    )
    assert result.findings[0].value == pytest.approx(
        roc_auc_score(DEAR, model.decision_function(X))
    )
    folds = {"metric": "roc_auc", "min": 0.8}
    assert (
        judge("model.cross_validation", folds, train=rows, model=model, target="dear").status
        == "pass"
    )


def test_one_against_the_rest_gives_probabilities_that_add_up():
    model = (
        boosted(lightgbm.LGBMClassifier).set_params(objective="multiclassova").fit(X, HOMES.town)
    )
    raw = model.predict_proba(X)
    for given in (model, model.booster_, make_pipeline(model)):
        assert predictions(given).probabilities == pytest.approx(
            raw / raw.sum(axis=1, keepdims=True)
        )


GRADED = X.assign(grade=pd.qcut(Y, 3, labels=["low", "fair", "high"]))


def codes(frame):
    return frame.assign(grade=frame.grade.cat.codes)


def filled(frame):
    return frame.assign(grade=frame.grade.cat.add_categories("none").fillna("none"))


@pytest.mark.filterwarnings("ignore")
def test_a_step_that_needs_the_category_type_gets_it_in_its_stored_order():
    by_code = make_pipeline(FunctionTransformer(codes), linear_model.Ridge()).fit(GRADED, Y)
    encode = make_column_transformer((OneHotEncoder(), ["grade"]))
    by_name = make_pipeline(FunctionTransformer(filled), encode, linear_model.Ridge()).fit(
        GRADED, Y
    )
    GRADED.to_parquet("t.parquet")
    GRADED.to_csv("t.csv", index=False)
    for model, table in ((by_code, GRADED), (by_code, "t.parquet"), (by_name, "t.csv")):
        assert predictions(model, table).values == pytest.approx(model.predict(GRADED))
    assert "order of a column's categories" in refusal(by_code, "t.csv")


def test_a_step_that_makes_the_categories_itself_gets_text():
    frame = X.assign(town=HOMES.town.where(HOMES.age > 9))
    fill = FunctionTransformer(lambda f: f.fillna({"town": "unknown"}).astype({"town": "category"}))
    model = make_pipeline(fill, boosted()).fit(frame, Y)
    assert predictions(model, frame).values == pytest.approx(model.predict(frame))


def test_a_model_fitted_on_an_array_is_given_one():
    model = make_pipeline(FunctionTransformer(lambda x: x[:, :2]), linear_model.Ridge())
    model.fit(X.to_numpy(), Y)
    assert predictions(model, features=NUMBERS).values == pytest.approx(model.predict(X.to_numpy()))


@pytest.mark.parametrize("table", ["t.csv", "t.parquet"])
def test_levels_reach_an_encoder_that_was_fitted_on_an_array(table):
    zone = HOMES.town.map({"north": "01", "south": "02"}).astype(object)
    frame = X.assign(zone=zone.where(zone.notna(), None))
    getattr(frame, f"to_{table[2:]}")(table, index=False)
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), [3]))
    model = make_pipeline(encode, linear_model.Ridge()).fit(frame.to_numpy(), Y)
    found = predictions(model, table, features=list(frame))
    assert found.values == pytest.approx(model.predict(frame.to_numpy()))
