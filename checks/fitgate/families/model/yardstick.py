"""A small boosted model, to show what the same features give without memorising."""

from dataclasses import replace

import numpy as np

from fitgate.inputs import Inputs
from fitgate.metrics import Scored
from fitgate.parallel import thread_count
from fitgate.propensity.features import features_of
from fitgate.tables import Table

MAX_ROWS = 20_000
_TREES = 100


def small_model(
    inputs: Inputs, train: Table, test: Table, on_train: Scored, on_test: Scored
) -> Scored | None:
    """`on_test` as predicted by a model fitted to `on_train`. None if there are no features."""
    import lightgbm

    features, _ = features_of(train, test, inputs.features_of(train))
    if not features:
        return None
    matrix = np.column_stack([each.values for each in features])
    # LightGBM keeps its targets in single precision.
    centre = on_train.mean(on_train.actual)
    data = lightgbm.Dataset(
        matrix[: train.rows],
        on_train.actual - centre,
        weight=on_train.shares * train.rows,
        categorical_feature=[at for at, each in enumerate(features) if each.levels is not None],
    )
    leaf = int(np.clip(train.rows // 20, 3, 20))
    parameters = {
        "objective": "regression",
        "num_leaves": 12,
        "min_data_in_leaf": leaf,
        "min_data_per_group": leaf,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": thread_count(),
        "seed": inputs.seed,
        "verbosity": -1,
    }
    booster = lightgbm.train(parameters, data, _TREES)
    predicted = booster.predict(matrix[train.rows :], num_threads=thread_count())
    return replace(on_test, predicted=centre + np.asarray(predicted))
