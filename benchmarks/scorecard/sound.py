"""The sound cases: ways to hand over a model that has nothing wrong with it."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from benchmarks.scorecard.learners import labels_in
from benchmarks.scorecard.study import Study, divide
from benchmarks.scorecard.tables import Table


def retyped(study: Study) -> Study:
    """Each table stores the same values in other types than the model was fitted on."""
    study = study.fitted()
    train, test, population = study.tables.values()
    features = train[study.features]
    whole, fractional = features.select_dtypes("integer"), features.select_dtypes("floating")
    labels = dict.fromkeys(labels_in(features), "category")
    return study.but(
        train=train.convert_dtypes(),
        test=test.astype(dict.fromkeys(whole, "float64") | labels),
        population=population.astype(
            dict.fromkeys(whole, "int32") | dict.fromkeys(fractional, "float32")
        ),
    )


def reordered(study: Study) -> Study:
    rng = np.random.default_rng(study.seed)

    def shuffled(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.iloc[rng.permutation(rows.shape[0]), rng.permutation(rows.shape[1])]

    return study.fitted().but(**{name: shuffled(rows) for name, rows in study.tables.items()})


def with_baseline(study: Study) -> Study:
    """The model to beat is the same learner, fitted on the first half of train."""
    baseline = study.fit(study.train.iloc[: len(study.train) // 2])
    return study.fitted().but(settings={"baseline": baseline})


def whole_table(study: Study) -> Study:
    """Every row is in train or test, and there is no population."""
    train, test = divide(study.table.rows, np.random.default_rng(study.seed))
    return study.but(train=train, test=test, population=None).fitted()


def log_target(study: Study) -> Study:
    study = study.fitted_on_logs()
    return study.but(model={"path": study.model, "inverse": "exp"})


VARIANTS: dict[str, Callable[[Study], Study]] = {
    "plain": Study.fitted,
    "retyped": retyped,
    "reordered": reordered,
    "stored": lambda study: study.fitted().stored(),
    "baseline": with_baseline,
    "whole_table": whole_table,
    "log_target": log_target,
}


def variants_for(table: Table, split: str) -> list[str]:
    # Split by time, the whole table would be the same case under every seed.
    unsuited = {"whole_table": split == "time", "log_target": not table.is_regression}
    return [name for name in VARIANTS if not unsuited.get(name)]


def has_skill(study: Study) -> bool:
    """Whether the model beats the best single guess on test at all, without fitgate."""
    actual = study.test[study.table.target]
    if not study.table.is_regression:
        said = study.test if study.model is None else study.predictions(study.test)
        aucs = [roc_auc_score(actual == each, said[f"p_{each}"]) for each in actual.unique()]
        return bool(np.mean(aucs) > 0.5)
    errors, guessed = _estimates(study, study.test) - actual, actual - actual.median()
    return errors.abs().mean() < guessed.abs().mean() or errors.pow(2).mean() < actual.var(ddof=0)


def meets_iaao(study: Study) -> bool:
    """Whether every estimate is positive and test's meet the IAAO standard, without fitgate.

    A valuation that does not is rightly failed by `avm`, so it is judged under `regression`.
    """
    valued = [rows for name, rows in study.tables.items() if name != "train"]
    if any(_estimates(study, rows).min() <= 0 for rows in valued):
        return False
    price, estimate = study.test[study.table.target].to_numpy(float), _estimates(study, study.test)
    if not _levels_agree(estimate / price, study.test[study.table.segment].to_numpy()):
        return False
    low, high = np.quantile(estimate / price, [0.25, 0.75])
    kept = np.abs(estimate / price - (low + high) / 2) <= 3.5 * (high - low)
    price, estimate = price[kept], estimate[kept]
    ratio = estimate / price
    median = np.median(ratio)
    value = (estimate / median + price) / 2
    cod = 100 * np.mean(np.abs(ratio - median)) / median
    prd = ratio.mean() / (estimate.sum() / price.sum())
    prb = np.polyfit(np.log2(value), ratio / median - 1, 1)[0]
    is_equitable = (0.98 <= prd <= 1.03 or abs(prb) <= 0.05) and _vei_holds(ratio / median, value)
    return bool(0.9 <= median <= 1.1 and cod <= 15 and is_equitable)


def _median_interval(ratio: np.ndarray) -> np.ndarray:
    """At 90%, from the binomial distribution of ranks."""
    outside = max(0, int(binom.ppf(0.05, len(ratio), 0.5)) - 1)
    return np.sort(ratio)[[outside, -1 - outside]]


def _levels_agree(ratio: np.ndarray, areas: np.ndarray) -> bool:
    """No area of ten sales is shown to be over 5% from the overall level."""
    parts = (ratio[areas == area] / np.median(ratio) for area in set(areas))
    intervals = (_median_interval(part) for part in parts if len(part) >= 10)
    return all(low <= 1.05 and high >= 0.95 for low, high in intervals)


def _vei_holds(relative: np.ndarray, value: np.ndarray) -> bool:
    count = 2 if len(value) <= 50 else 4 if len(value) <= 500 else 10
    groups = np.array_split(relative[np.argsort(value)], count)
    ranked = sorted(groups, key=np.median)
    gap = _median_interval(ranked[-1])[0] - _median_interval(ranked[0])[1]
    return abs(np.median(groups[-1]) - np.median(groups[0])) <= 0.1 or gap <= 0.1


def _estimates(study: Study, rows: pd.DataFrame) -> np.ndarray:
    if study.model is None:
        return rows[study.settings["prediction"]].to_numpy()
    if isinstance(study.model, dict):
        return np.exp(study.model["path"].predict(study.inputs(rows)))
    return study.model.predict(study.inputs(rows))
