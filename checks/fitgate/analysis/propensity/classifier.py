"""The classifier two-sample test: can a model tell which table an unseen row is from?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.propensity.features import Feature, features_of, require_features, row_weights
from fitgate.errors import Unjudgeable
from fitgate.inputs import Inputs
from fitgate.stats.balance import auc_test
from fitgate.stats.confidence import Floats, Mask
from fitgate.tables import Table
from fitgate.verdict.measurement import Limits, Measurement
from fitgate.verdict.phrasing import number

MAX_ROWS = 10_000
_TREES = 30

# LightGBM's threads spin while they wait for one another, which on a busy machine takes several
# times as long as one thread does.
_ON_ONE_THREAD = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1}
# So many rows place the edges well. Filtering would fix the size of a leaf, which folds set later.
_BINS = {"max_bin": 63, "bin_construct_sample_cnt": 10_000, "feature_pre_filter": False}

# Up to this many identical rows are one thing seen again, and stay in one fold. More are a
# combination of few values, which every fold must see to learn from.
_MOST_DUPLICATES = 8


def categorical(features: Sequence[Feature]) -> list[int]:
    return [at for at, each in enumerate(features) if each.levels is not None]


def small_booster(
    matrix: Floats,
    targets: NDArray[Any],
    weights: Floats,
    labelled: list[int],
    *,
    trees: int,
    leaf: int,
    settings: Mapping[str, Any],
) -> Any:
    """Shallow trees. `labelled` columns hold levels."""
    import lightgbm

    data = lightgbm.Dataset(matrix, targets, weight=weights, categorical_feature=labelled)
    return _boosted(data, trees, leaf, settings)


def _boosted(data: Any, trees: int, leaf: int, settings: Mapping[str, Any]) -> Any:
    import lightgbm

    leaves = {"num_leaves": 12, "min_data_in_leaf": leaf, "min_data_per_group": leaf}
    return lightgbm.train({**_ON_ONE_THREAD, **leaves, **settings}, data, trees)


class DomainClassifier:
    """Rows of two sides, in a seeded order and seeded folds that depend on their values alone."""

    def __init__(self, features: Sequence[Feature], weights: tuple[Floats, Floats], seed: int):
        import pandas as pd

        self.seed, self.names = seed, [each.name for each in features]
        self._categorical = categorical(features)
        self.matrix = np.column_stack([each.values for each in features])
        self.weights = np.concatenate(weights)
        self.first = np.arange(len(self.weights)) < len(weights[0])
        columns = pd.DataFrame(dict(enumerate(each.values for each in features)), copy=False)
        self.cells = pd.util.hash_pandas_object(columns, index=False).to_numpy()
        """Equal for rows with the same features."""
        self._order = np.lexsort((self.weights, self.first, self.cells))

    def folds(self, count: int) -> NDArray[np.intp]:
        """Each row's fold. It is blind to the side, or held-out rows would not be a fair test."""
        _, cell, sizes = np.unique(self.cells[self._order], return_inverse=True, return_counts=True)
        generator = np.random.default_rng(self.seed)
        of_cell = generator.permutation(len(sizes)) % count
        of_row = generator.permutation(len(cell)) % count
        folds = np.empty(len(cell), np.intp)
        folds[self._order] = np.where(sizes[cell] <= _MOST_DUPLICATES, of_cell[cell], of_row)
        return folds

    def rows(self, chosen: Mask) -> NDArray[np.intp]:
        return self._order[chosen[self._order]]

    def fitter(self, among: Mask, trees: int, **settings: Any) -> Callable[[Mask], Any]:
        """Fits, to some of these rows, a booster whose raw score is the log odds of the first side.

        Binning costs more than the trees, and is blind to the side, so it is done once for all.
        """
        import lightgbm

        rows = self.rows(among)
        settings |= {"objective": "binary", "learning_rate": 0.2, "lambda_l2": 1.0}
        settings |= {**_BINS, "seed": self.seed}
        binned = lightgbm.Dataset(
            self.matrix[rows],
            self.first[rows],
            weight=self.weights[rows],
            # LightGBM 4.5 refuses to train on a subset if they are given as `categorical_feature`.
            params=_ON_ONE_THREAD | settings | {"categorical_column": self._categorical},
        ).construct()

        def fit(chosen: Mask) -> Any:
            smaller = np.bincount(self.first[among & chosen], minlength=2).min()
            leaf = int(np.clip(smaller // 10, 3, 40))
            return _boosted(binned.subset(np.flatnonzero(chosen[rows])), trees, leaf, settings)

        return fit

    def score(self, booster: Any, rows: NDArray[np.intp]) -> Floats:
        return booster.predict(self.matrix[rows], raw_score=True, num_threads=1)

    def shares(self, gains: Floats) -> dict[str, float]:
        """Each column's share of the gain, the largest first."""
        ranked = np.argsort(-gains, kind="stable")
        return {self.names[at]: float(gains[at] / gains.sum()) for at in ranked if gains[at]}


@dataclass(frozen=True)
class Separation:
    auc: float
    low: float
    high: float
    p_value: float
    rows: tuple[int, int]
    """How many rows of each table were used, half to fit and half to test."""
    features: Mapping[str, float]
    """Each column's share of the classifier's gain, the largest first."""
    left_out: Mapping[str, str]
    """Why each of the other columns was not used."""
    note: str
    """Empty unless a table was sampled."""

    def measurement(self, limits: Limits, **about: Any) -> Measurement:
        detail = f"{self.rows[0]:,} against {self.rows[1]:,} rows"
        top = list(self.features.items())[:10]
        named = [f"{name} {number(share, 'share')}" for name, share in top[:3] if share >= 0.05]
        if named and self.p_value <= 0.01:
            detail += f"; told apart by {', '.join(named)}"
        return Measurement(
            "auc",
            self.auc,
            limits,
            low=self.low,
            high=self.high,
            p_value=self.p_value,
            detail=detail,
            evidence={"features": dict(top), "left_out": self.left_out},
            **about,
        )


def tell_apart(
    inputs: Inputs,
    first: Table,
    second: Table,
    columns: Sequence[str],
    max_rows: int = MAX_ROWS,
    first_weights: Floats | None = None,
) -> Separation:
    """Fit on one half of the rows and test on the other, so that the p-value is a true one.

    `first_weights`, for the rows of `first.sample(max_rows)`, replace that table's own.
    """
    ours, theirs = first.sample(max_rows), second.sample(max_rows)
    features, left_out = features_of(ours, theirs, columns)
    require_features(features, left_out)
    weights = row_weights(ours) if first_weights is None else first_weights
    classifier = DomainClassifier(features, (weights, row_weights(theirs)), inputs.seed)
    fitted = classifier.folds(2) == 0
    for half in (fitted, ~fitted):
        if len(np.unique(classifier.first[half & (classifier.weights > 0)])) < 2:
            raise Unjudgeable("has too few distinct rows to hold some out")
    booster, held_out = classifier.fitter(fitted, _TREES)(fitted), classifier.rows(~fitted)
    scores = classifier.score(booster, held_out)
    return Separation(
        *auc_test(scores, classifier.first[held_out], classifier.weights[held_out]),
        rows=(ours.rows, theirs.rows),
        features=classifier.shares(booster.feature_importance("gain")),
        left_out=left_out,
        note=sampling_note("The classifier", (first, ours), (second, theirs)),
    )


def sampling_note(user: str, *drawn: tuple[Table, Table]) -> str:
    """A sentence on the tables that were sampled, each given with its sample; empty if none."""
    parts = [
        f"{sample.rows:,} of the {table.rows:,} rows of '{table.name}'"
        for table, sample in drawn
        if sample.rows < table.rows
    ]
    return f"{user} used a seeded sample: {' and '.join(parts)}." if parts else ""
