"""How much more two unlike models disagree on the population than on test.

Fitted on the same rows, trees and a line agree where those rows settle the answer. Where they part,
at least one is wrong, and nothing in the sample says that the candidate is right.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.costs import error_metric
from fitgate.analysis.metrics import scored
from fitgate.analysis.propensity.features import Feature, features_of, row_weights
from fitgate.analysis.reference_trees import predicted_by_trees
from fitgate.errors import FitgateError
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats
from fitgate.tables import Grouping, Table

_MOST_LEVELS = 20
_FEWEST_ROWS = 50
_NO_DATA = 1e30  # maps mark a missing value with the largest float
_WILDEST = 10  # times the error, so that no few rows decide

_Said = tuple[Floats, Floats]
"""Predictions for test, and for the population."""


@dataclass(frozen=True)
class Disagreement:
    """How much larger it is on the population than on test, as a share of the error on test."""

    between_references: float
    with_candidate: float | None
    """The larger of the two references'. None if the population has no predictions."""


def disagreement(
    inputs: Inputs, sample: Table, test: Table, population: Table
) -> Disagreement | None:
    """None if the references cannot be fitted. `sample` holds test's rows and then train's."""
    target, rows = inputs.role("target"), scored(inputs, test)
    if target not in sample.schema:
        return None
    features, _ = features_of(sample, population, set(inputs.features_of(sample)) - {target})
    actual = _class_codes(sample, target, rows.classes) if rows.classes else sample.numbers(target)
    weights = np.concatenate([row_weights(sample), row_weights(population)])
    train = test.rows + np.flatnonzero(np.isfinite(actual[test.rows :]))
    classes = len(rows.classes or ())
    if not features or len(train) < _FEWEST_ROWS or classes > _MOST_LEVELS:
        return None
    if len(np.unique(actual[train])) < max(2, classes):
        return None
    fitting = features, train, actual[train], weights[train], classes
    held_out, others = slice(test.rows), slice(sample.rows, None)
    boosted = predicted_by_trees(*fitting, rows=slice(None), leaf=20, seed=inputs.seed)
    trees, line = ((each[held_out], each[others]) for each in (boosted, _line(*fitting)))
    truth = np.eye(classes)[rows.actual] if classes else rows.actual
    # Beside a far better candidate, their quarrels say little of it.
    own = min(rows.mean(_gaps(each[0], truth)) for each in (trees, line))
    error = max(error_metric(rows).value(rows), own)

    def extra(first: _Said, second: _Said) -> float:
        here, there = (
            np.average(np.fmin(_gaps(a, b) / error, _WILDEST), weights=weights[part])
            for a, b, part in zip(first, second, (held_out, others), strict=True)
        )
        return float(there - here)

    if not error > 0:
        return None
    candidate = _candidate(inputs, test, population)
    furthest = max(extra(candidate, each) for each in (trees, line)) if candidate else None
    return Disagreement(extra(trees, line), furthest)


def _gaps(first: Floats, second: NDArray[Any]) -> Floats:
    """In the unit of the error: absolute differences, or for probabilities as in a Brier score."""
    return np.square(first - second).sum(axis=1) if first.ndim > 1 else np.abs(first - second)


def _class_codes(table: Table, target: str, classes: Sequence[str]) -> Floats:
    codes, labels = table.group_codes(Grouping(target))
    return np.array([classes.index(each) if each in classes else np.nan for each in labels])[codes]


def _candidate(inputs: Inputs, test: Table, population: Table) -> _Said | None:
    try:
        here, there = (inputs.predictions(each) for each in (test, population))
    except FitgateError:  # none are stored there, or `model.predictions` reports why
        return None
    if here.classes is None:
        return here.values, there.values
    if here.probabilities is None or there.probabilities is None:
        return None
    return here.probabilities, there.probabilities


def _line(
    features: Sequence[Feature],
    train: NDArray[np.intp],
    outcomes: NDArray[Any],
    weights: Floats,
    classes: int,
) -> Floats:
    from sklearn.linear_model import LogisticRegression, Ridge

    matrix = np.column_stack([_terms(each, train) for each in features])
    spread = matrix[train].std(axis=0)
    matrix = (matrix - matrix[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    model = LogisticRegression() if classes else Ridge()
    with warnings.catch_warnings(action="ignore"):  # a rough fit will do
        model.fit(matrix[train], outcomes, sample_weight=weights)
    return np.asarray(model.predict_proba(matrix) if classes else model.predict(matrix))


def _terms(feature: Feature, train: NDArray[np.intp]) -> NDArray[Any]:
    """A number with its nulls filled and its outliers clipped, or dummies for common levels."""
    known = feature.values[train][~np.isnan(feature.values[train])]
    if feature.levels is None:
        usual = known[np.abs(known) < _NO_DATA]
        low, middle, high = np.quantile(usual, [0.01, 0.5, 0.99]) if len(usual) else (0, 0, 0)
        return np.nan_to_num(feature.values, nan=middle).clip(2 * low - high, 2 * high - low)
    levels, rows = np.unique(known, return_counts=True)
    commonest = levels[np.argsort(-rows, kind="stable")][:_MOST_LEVELS]
    return np.asarray(feature.values[:, None] == commonest)
