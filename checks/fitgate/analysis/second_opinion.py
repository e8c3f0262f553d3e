"""How much more two unlike models disagree on the population than on test.

Fitted on the same rows, trees and a line agree where those rows settle the answer. Where they part,
at least one is wrong, and nothing in the sample says that the candidate is right.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.propensity.classifier import categorical, small_booster
from fitgate.analysis.propensity.features import Feature, features_of, row_weights
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats
from fitgate.tables import Grouping, Table

_MOST_LEVELS = 20
_FEWEST_ROWS = 50
_TREES = 100


def extra_disagreement(
    inputs: Inputs, sample: Table, test_rows: int, population: Table, error: float
) -> float | None:
    """As a share of `error`, the candidate's on test. None if the two cannot be fitted.

    `sample` holds test's rows and then train's.
    """
    target = inputs.role("target")
    if target not in sample.schema:
        return None
    features, _ = features_of(sample, population, set(inputs.features_of(sample)) - {target})
    by_class = inputs.task == "classification"
    actual = sample.group_codes(Grouping(target))[0] if by_class else sample.numbers(target)
    weights = np.concatenate([row_weights(sample), row_weights(population)])
    train = test_rows + np.flatnonzero(np.isfinite(actual[test_rows:]))
    classes, outcomes = np.unique(actual[train], return_inverse=True)
    if not features or len(train) < _FEWEST_ROWS or len(classes) < 2:
        return None
    if by_class and len(classes) > _MOST_LEVELS:
        return None
    fitting = features, train, outcomes if by_class else actual[train], weights[train]
    trees, line = _trees(*fitting, by_class, inputs.seed), _line(*fitting, by_class)
    truth = actual[:test_rows, None] == classes if by_class else actual[:test_rows]

    def apart(first: Floats, second: NDArray[Any], rows: slice) -> float:
        gaps = first[rows] - second[rows]
        losses = np.square(gaps).sum(axis=1) if by_class else np.abs(gaps)
        return float(np.average(losses, weights=weights[rows]))

    test, others = slice(test_rows), slice(sample.rows, None)
    # Beside a far better candidate, their quarrels say little of it.
    scale = max(error, min(apart(each, truth, test) for each in (trees, line)))
    return (apart(trees, line, others) - apart(trees, line, test)) / scale if scale else None


def _trees(
    features: Sequence[Feature],
    train: NDArray[np.intp],
    outcomes: NDArray[Any],
    weights: Floats,
    by_class: bool,
    seed: int,
) -> Floats:
    matrix = np.column_stack([each.values for each in features])
    centre = 0 if by_class else outcomes.mean()  # LightGBM keeps its targets in single precision
    goal = {"objective": "multiclass", "num_class": outcomes.max() + 1} if by_class else {}
    booster = small_booster(
        matrix[train],
        outcomes - centre,
        weights,
        categorical(features),
        trees=_TREES,
        leaf=20,
        settings={"seed": seed, **goal},
    )
    return np.asarray(centre + booster.predict(matrix, num_threads=1))


def _line(
    features: Sequence[Feature],
    train: NDArray[np.intp],
    outcomes: NDArray[Any],
    weights: Floats,
    by_class: bool,
) -> Floats:
    from sklearn.linear_model import LogisticRegression, Ridge

    matrix = np.column_stack([_terms(each, train) for each in features])
    spread = matrix[train].std(axis=0)
    matrix = (matrix - matrix[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    model = LogisticRegression() if by_class else Ridge()
    with warnings.catch_warnings(action="ignore"):  # a rough fit will do
        model.fit(matrix[train], outcomes, sample_weight=weights)
    return np.asarray(model.predict_proba(matrix) if by_class else model.predict(matrix))


def _terms(feature: Feature, train: NDArray[np.intp]) -> NDArray[Any]:
    """A number with its nulls filled, or a dummy for each of the commonest levels."""
    known = feature.values[train][~np.isnan(feature.values[train])]
    if feature.levels is None:
        return np.nan_to_num(feature.values, nan=np.median(known) if len(known) else 0.0)
    levels, rows = np.unique(known, return_counts=True)
    commonest = levels[np.argsort(-rows, kind="stable")][:_MOST_LEVELS]
    return np.asarray(feature.values[:, None] == commonest)
