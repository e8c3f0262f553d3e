"""The sound cases: ways to hand over a model that has nothing wrong with it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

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


def meets_iaao(study: Study) -> bool:
    """Whether every estimate is positive and test's meet the IAAO standard, without fitgate.

    A valuation that does not is rightly failed by `avm`, so it is judged under `regression`.
    """
    valued = [rows for name, rows in study.tables.items() if name != "train"]
    if any(_estimates(study, rows).min() <= 0 for rows in valued):
        return False
    price, estimate = study.test[study.table.target].to_numpy(float), _estimates(study, study.test)
    low, high = np.quantile(estimate / price, [0.05, 0.95])
    kept = (low <= estimate / price) & (estimate / price <= high)
    price, estimate = price[kept], estimate[kept]
    ratio = estimate / price
    median = np.median(ratio)
    cod = 100 * np.mean(np.abs(ratio - median)) / median
    prd = ratio.mean() / (estimate.sum() / price.sum())
    prb = np.polyfit(np.log2((estimate / median + price) / 2), ratio / median - 1, 1)[0]
    return bool(0.9 <= median <= 1.1 and cod <= 15 and (0.98 <= prd <= 1.03 or abs(prb) <= 0.05))


def _estimates(study: Study, rows: pd.DataFrame) -> np.ndarray:
    if study.model is None:
        return rows[study.settings["prediction"]].to_numpy()
    if isinstance(study.model, dict):
        return np.exp(study.model["path"].predict(study.inputs(rows)))
    return study.model.predict(study.inputs(rows))
