"""Each metric against scikit-learn, a published figure or a hand calculation."""

import numpy as np
import pytest
from sklearn import metrics as sk

from fitgate.analysis.metrics import METRICS, Scored, estimate
from fitgate.errors import InputError, NotGiven, Undefined

ROWS = 300


def value(name, rows, **settings):
    return METRICS[name].using(**settings).value(rows)


def numbers(actual, predicted, weights=None):
    as_floats = (None if v is None else np.array(v, float) for v in (actual, predicted, weights))
    return Scored(*as_floats)


def labelled(actual, predicted, classes="ab", **more):
    codes = (np.array([classes.index(each) for each in side]) for side in (actual, predicted))
    return Scored(*codes, classes=tuple(classes), **more)


@pytest.fixture(params=["unweighted", "weighted"])
def weights(request):
    drawn = np.random.default_rng(1).integers(0, 5, ROWS) * 0.7
    return drawn if request.param == "weighted" else None


def classified(count, weights):
    rng = np.random.default_rng(count)
    # Few distinct rows of probabilities, so that scores tie.
    chances = rng.dirichlet(np.ones(count), 25)[rng.integers(25, size=ROWS)]
    actual = (rng.random(ROWS)[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    positive = 1 if count == 2 else None
    return Scored(actual, chances.argmax(axis=1), weights, tuple("abcd"[:count]), chances, positive)


@pytest.mark.parametrize(
    ("name", "settings", "theirs", "unit"),
    [
        ("mse", {}, sk.mean_squared_error, 1),
        ("rmse", {}, sk.root_mean_squared_error, 1),
        ("mae", {}, sk.mean_absolute_error, 1),
        ("rmsle", {}, sk.root_mean_squared_log_error, 1),
        ("mape", {}, sk.mean_absolute_percentage_error, 100),
        ("r2", {}, sk.r2_score, 1),
        ("deviance", {}, sk.mean_tweedie_deviance, 1),
        ("deviance", {"distribution": "poisson"}, sk.mean_poisson_deviance, 1),
        ("deviance", {"distribution": "gamma"}, sk.mean_gamma_deviance, 1),
    ],
)
def test_regression_agrees_with_scikit_learn(name, settings, theirs, unit, weights):
    rng = np.random.default_rng(0)
    actual = rng.lognormal(12, 0.5, ROWS)
    predicted = actual * rng.lognormal(0, 0.2, ROWS)
    expected = unit * theirs(actual, predicted, sample_weight=weights)
    assert value(name, Scored(actual, predicted, weights), **settings) == pytest.approx(expected)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("accuracy", sk.accuracy_score),
        ("misclassification", sk.zero_one_loss),
        ("balanced_accuracy", sk.balanced_accuracy_score),
        ("kappa", sk.cohen_kappa_score),
        ("mcc", sk.matthews_corrcoef),
        ("log_loss", sk.log_loss),
        ("brier", sk.brier_score_loss),
    ],
)
def test_classification_agrees_with_scikit_learn(name, theirs, count, weights):
    rows = classified(count, weights)
    said = rows.predicted if METRICS[name].needs == "labels" else rows.probabilities
    assert value(name, rows) == pytest.approx(theirs(rows.actual, said, sample_weight=weights))


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("average", [None, "macro", "weighted", "micro"])
def test_averages_agree_with_scikit_learn(count, average, weights):
    rows = classified(count, weights)
    one_class = count == 2 and not average
    given = {"sample_weight": weights, "average": "binary" if one_class else average or "macro"}
    for name in ("precision", "recall", "f1"):
        expected = getattr(sk, f"{name}_score")(rows.actual, rows.predicted, **given)
        assert value(name, rows, average=average) == pytest.approx(expected)
    truth, chances = np.eye(count)[rows.actual], rows.probabilities
    if one_class:
        truth, chances, given = truth[:, 1], chances[:, 1], {"sample_weight": weights}
    for name in ("roc_auc", "average_precision"):
        expected = getattr(sk, f"{name}_score")(truth, chances, **given)
        assert value(name, rows, average=average) == pytest.approx(expected)
    assert value("gini", rows, average=average) == pytest.approx(
        2 * sk.roc_auc_score(truth, chances, **given) - 1
    )


def test_macro_specificity_and_npv_follow_each_class_against_the_rest(weights):
    rows = classified(4, weights)
    cells = sk.multilabel_confusion_matrix(rows.actual, rows.predicted, sample_weight=weights)
    rejected, false_alarms, misses = cells[:, 0, 0], cells[:, 0, 1], cells[:, 1, 0]
    specificity, npv = (np.mean(rejected / (rejected + wrong)) for wrong in (false_alarms, misses))
    assert (value("specificity", rows), value("npv", rows)) == pytest.approx((specificity, npv))


def test_regression_by_hand():
    rows = numbers([100, 200, 400, 800], [120, 220, 360, 640])
    assert value("mdape", rows) == pytest.approx(15)
    assert value("mpe", rows) == pytest.approx((-20 - 10 + 10 + 20) / 4)
    assert value("mpe", numbers([100, 100], [90, 80])) == pytest.approx(15)
    assert value("rsq", rows) == pytest.approx(np.corrcoef(rows.actual, rows.predicted)[0, 1] ** 2)
    assert value("rmse_over_sd", rows) == pytest.approx(7000**0.5 / rows.actual.std())
    assert value("prb", rows) == pytest.approx(-0.1554, abs=5e-5)
    assert value("cod", rows) == pytest.approx(15)
    assert value("prd", rows) == pytest.approx(1.1194, abs=5e-5)
    assert value("weighted_mean_ratio", rows) == pytest.approx(1340 / 1500)


def test_a_two_by_two_table():
    rows = labelled(
        "b" * 100 + "a" * 60 + "b" * 5, "b" * 100 + "a" * 50 + "b" * 10 + "a" * 5, positive=1
    )
    found = [
        round(value(name, rows), 2) for name in ("accuracy", "precision", "recall", "specificity")
    ]
    assert found == [0.91, 0.91, 0.95, 0.83]
    assert value("npv", rows) == pytest.approx(50 / 55)
    impurity = (110 * 2 * (100 / 110) * (10 / 110) + 55 * 2 * (50 / 55) * (5 / 55)) / 165
    assert value("gini_impurity", rows) == pytest.approx(impurity)
    found, cleared = 0.02 * 100 / 105, 0.98 * 50 / 60
    assert value("precision", rows, prevalence=0.02) == pytest.approx(found / (found + 0.98 / 6))
    assert value("npv", rows, prevalence=0.02) == pytest.approx(cleared / (cleared + 0.02 / 21))


def test_three_classes_by_hand():
    said = "b" * 3 + "a" * 22 + "c" * 6 + "b" * 24 + "a" * 4 + "c" * 31
    rows = labelled("a" * 25 + "b" * 30 + "c" * 35, said, "abc")
    assert value("misclassification", rows) == pytest.approx(13 / 90)
    assert value("mean_per_class_error", rows) == pytest.approx(0.1448, abs=5e-5)
    rows = labelled("abacc", "acabc", "abc")
    assert value("precision", rows) == pytest.approx(0.5)
    assert value("precision", rows, average="weighted") == pytest.approx(0.6)


def test_a_threshold_is_inclusive():
    chances = np.array([0.1, 0.3, 0.3, 0.9])
    rows = labelled("aabb", "aaab", probabilities=np.c_[1 - chances, chances], positive=1)
    assert [value("recall", rows, threshold=cut) for cut in (None, 0.3, 0.31)] == [0.5, 1, 0.5]


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("roc_auc", labelled("aa", "ab", probabilities=np.eye(2)), "only one class, 'a'"),
        ("r2", numbers([0.1] * 3, [1, 2, 3]), "target is constant"),
        ("rsq", numbers([1, 2, 3], [2, 2, 2]), "prediction is constant"),
        ("mape", numbers([0, 1], [1, 1]), "actual value is 0 in 1 of 2 rows"),
        ("rmsle", numbers([1, 1], [-2, 1]), "prediction is -1 or less"),
        ("cod", numbers([1, 2], [0, 1]), "estimate is not positive in 1 of 2"),
        ("precision", labelled("ab", "aa", positive=1), "'b' is never predicted"),
        ("mcc", labelled("ab", "aa"), "only one class is ever predicted"),
        ("log_loss", labelled("ab", "ab", probabilities=np.eye(2) * 90), "outside 0 to 1"),
        ("mse", numbers([1e200], [-1e200]), "no finite number"),
        ("mae", numbers([], []), "no rows"),
        ("mae", numbers([1], [1], [0]), "no rows"),
    ],
)
def test_an_undefined_metric_names_its_cause(name, rows, cause):
    with pytest.raises(Undefined, match=f"{name} is undefined: .*{cause}"):
        value(name, rows)


def test_a_metric_asks_for_what_it_lacks():
    with pytest.raises(NotGiven, match="positive"):
        value("recall", labelled("ab", "ab"))
    with pytest.raises(NotGiven, match="probabilities"):
        value("roc_auc", labelled("ab", "ab"))
    with pytest.raises(InputError, match="rmse judges numbers"):
        value("rmse", labelled("ab", "ab"))


def test_large_offsets_lose_nothing():
    actual = 1e9 + np.array([-1, 1, -1, 1])
    assert value("r2", numbers(actual, actual + 0.5)) == pytest.approx(0.75, rel=1e-12)


def rows_for(metric, weights):
    if metric.needs != "values":
        return classified(2, weights)
    rng = np.random.default_rng(0)
    price = rng.lognormal(12, 0.5, ROWS).round(-4)
    return Scored(price, price * rng.lognormal(0, 0.2, ROWS), weights)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
class TestEveryMetric:
    def test_ignores_row_order(self, metric, weights):
        rows = rows_for(metric, weights)
        shuffled = rows.take(np.random.default_rng(3).permutation(ROWS))
        assert estimate(metric, rows).shown() == estimate(metric, shuffled).shown()

    def test_counts_a_whole_weight_as_that_many_rows(self, metric):
        times = np.random.default_rng(2).integers(0, 4, ROWS)
        repeated = rows_for(metric, None).take(np.arange(ROWS).repeat(times))
        assert metric.value(rows_for(metric, times * 1.0)) == pytest.approx(metric.value(repeated))

    def test_lies_in_its_interval_and_its_range(self, metric, weights):
        found = estimate(metric, rows_for(metric, weights))
        assert metric.range[0] <= found.low < found.value < found.high <= metric.range[1]

    def test_is_best_for_a_perfect_model(self, metric):
        rows = rows_for(metric, None)
        certain = None if rows.classes is None else np.eye(2)[rows.actual]
        perfect = Scored(rows.actual, rows.actual, None, rows.classes, certain, rows.positive)
        assert metric.loss(metric.value(perfect)) < metric.loss(metric.value(rows))
        found = estimate(metric, perfect)
        assert found.low <= found.value <= found.high


def test_a_decision_function_gives_an_auc():
    y, decision = np.array([0, 0, 1, 1]), np.array([-3.0, 0.5, -1.0, 7.0])
    rows = Scored(y, (decision > 0) * 1, classes=("a", "b"), scores=np.c_[-decision, decision])
    assert METRICS["roc_auc"].value(rows) == 0.75


def test_rescaled_rows_are_put_in_order_once():
    rows = Scored(np.array([100.0, 1, 10]), np.array([10.0, 100, 1]))

    def logs(some):
        return some.rescaled(np.log10(some.actual), np.log10(some.predicted))

    assert logs(rows).ordered.predicted.tolist() == [2, 0, 1]
    in_order = logs(rows.ordered)
    assert in_order.ordered is in_order
    assert in_order.predicted.tolist() == [2, 0, 1]
