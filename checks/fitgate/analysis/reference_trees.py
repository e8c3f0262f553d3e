"""A small boosted model of the target, to hold a candidate or a sample against."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.propensity.classifier import categorical, small_booster
from fitgate.analysis.propensity.features import Feature
from fitgate.stats.confidence import Floats

_TREES = 100


def predicted_by_trees(
    features: Sequence[Feature],
    train: NDArray[np.intp] | slice,
    outcomes: NDArray[Any],
    weights: Floats,
    classes: int,
    *,
    rows: slice,
    leaf: int,
    seed: int,
) -> Floats:
    """Values for `rows` or, given a number of `classes`, probabilities."""
    matrix = np.column_stack([each.values for each in features])
    # LightGBM keeps its targets in single precision.
    centre = 0 if classes else np.average(outcomes, weights=weights)
    goal = {"objective": "multiclass", "num_class": classes} if classes else {}
    booster = small_booster(
        matrix[train],
        outcomes - centre,
        weights,
        categorical(features),
        trees=_TREES,
        leaf=leaf,
        settings={"seed": seed, **goal},
    )
    return np.asarray(centre + booster.predict(matrix[rows], num_threads=1))
