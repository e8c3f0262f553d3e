"""Inverse propensity weights, which make a table's rows stand for the population."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.propensity.classifier import DomainClassifier
from fitgate.analysis.propensity.cohorts import differing_by_design
from fitgate.analysis.propensity.features import features_of, require_features, row_weights
from fitgate.common.kinds import LABELS
from fitgate.common.memo import Memo
from fitgate.common.parallel import thread_map
from fitgate.errors import InputError
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats, Mask
from fitgate.stats.kish import effective_size
from fitgate.stats.logit import fit_logit
from fitgate.tables import Counts, Grouping, Moments, Table
from fitgate.tables.local import reductions

MAX_WEIGHT = 20
"""No row counts for more than this many times its weight before."""
MAX_FITTED = 50_000
FEWEST_ROWS = 30
_FOLDS = 5
_TREES = 40
_BEYOND_CHANCE = 0.01
# Trees that fit noise must be shrunk afterwards, and the real differences shrink with them.
_CAUTIOUS = {"num_leaves": 8, "min_gain_to_split": 6}
Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Propensity:
    """How like a sample each row is, by models that did not see it. The sample's rows are first."""

    scores: Floats
    sampled: Mask
    weights: Floats
    log_odds: Floats
    """The sample's scores, recalibrated."""
    features: Mapping[str, float]
    """Each column's share in telling the sides apart, the largest first; empty if none does."""


@dataclass(frozen=True)
class Weighting:
    weights: Floats
    """One for each row, in the order of `fetch`, with a mean of 1."""
    clipped: int
    sampled: bool

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size."""
        return effective_size(np.sort(self.weights))

    @property
    def note(self) -> str:
        fitted = f" They were fitted on a seeded sample of up to {MAX_FITTED:,} rows a side."
        return (
            f"With inverse propensity weights, {len(self.weights):,} rows have an effective sample "
            f"size of {self.effective_rows:,.0f}; the largest weight is {self.weights.max():.1f} "
            f"times the mean, and {self.clipped:,} were clipped.{fitted if self.sampled else ''}"
        )


def weighting(inputs: Inputs, table: Table, population: Table | None = None) -> Weighting:
    """Each row is weighted by how much commoner its like are in the population than in `table`."""
    whole = population or inputs.table("population")
    return inputs.remember(("ipw", table, whole), lambda: _weigh(inputs, table, whole))


def _weigh(inputs: Inputs, table: Table, population: Table) -> Weighting:
    own = row_weights(table)
    if table is population:
        return Weighting(own, 0, False)
    if min(table.rows, population.rows) < FEWEST_ROWS:
        raise InputError(
            f"too few rows to estimate weights ('{table.name}' has {table.rows:,} and "
            f"'{population.name}' {population.rows:,}; each needs {FEWEST_ROWS}). Add rows."
        )
    # A sample of every row would be another table, for which the same models were fitted again.
    drawn = population.sample(MAX_FITTED) if population.rows > MAX_FITTED else population
    scores = propensity(inputs, table, drawn).log_odds
    ratio, clipped = _clip(np.exp(np.clip(np.median(scores) - scores, -30, 30)), own)
    weights = ratio * own
    sampled = max(table.rows, population.rows) > MAX_FITTED
    return Weighting(weights / np.sort(weights).mean(), clipped, sampled)


def propensity(inputs: Inputs, table: Table, population: Table) -> Propensity:
    """Reads every row of both tables, so sample a large one first."""

    def work() -> Propensity:
        named = {*inputs.features_of(table), *inputs.roles.segments} - {inputs.roles.target}
        aside = differing_by_design(inputs, table, population, sorted(named))
        features, left_out = features_of(table, population, sorted(named - aside.keys()))
        require_features(features, left_out | aside)
        weights = row_weights(table), row_weights(population)
        return _cross_fitted(DomainClassifier(features, weights, inputs.seed))

    return inputs.remember(("propensity", table, population), work)


def _cross_fitted(classifier: DomainClassifier) -> Propensity:
    folds, scores = classifier.folds(_FOLDS), np.zeros(len(classifier.first))
    fitted = ~classifier.first
    generator = np.random.default_rng([classifier.seed, 1])
    fitted[generator.permutation(classifier.rows(classifier.first))[:MAX_FITTED]] = True
    fit_to = classifier.fitter(fitted, _TREES, **_CAUTIOUS)

    def score_fold(fold: int) -> Any:
        held_out = classifier.rows(folds == fold)
        booster = fit_to(folds != fold)
        scores[held_out] = classifier.score(booster, held_out)
        return booster.feature_importance("gain")

    gains = np.sum(thread_map(score_fold, np.unique(folds).tolist(), heavy=True), axis=0)
    # Shrinking the scores to what holds on unseen rows keeps a fair sample's weights near 1.
    rows = classifier.rows(fitted)
    fit = fit_logit([scores[rows]], classifier.first[rows], classifier.weights[rows])
    slope = 1.0 if fit.separating[0] else max(0.0, np.nan_to_num(fit.beta[0]))
    # Rows with the same features share a weight, whichever folds they fell in.
    rows = classifier.rows(classifier.first)
    cell = np.unique(classifier.cells[rows], return_inverse=True)[1]
    shared = scores.copy()
    shared[rows] = (np.bincount(cell, scores[rows]) / np.bincount(cell))[cell]
    telling = classifier.shares(gains) if fit.p_value[0] < _BEYOND_CHANCE and slope else {}
    log_odds = slope * shared[classifier.first]
    return Propensity(scores, classifier.first, classifier.weights, log_odds, telling)


def _clip(ratio: Floats, own: Floats) -> tuple[Floats, int]:
    """Lower the largest ratios until none is over `MAX_WEIGHT` times their mean."""
    ceiling = float(ratio.max())
    while True:
        allowed = MAX_WEIGHT * float(np.sort(np.minimum(ratio, ceiling) * own).mean())
        if ceiling <= allowed * (1 + 1e-9):
            return np.minimum(ratio, ceiling), int((ratio > ceiling).sum())
        ceiling = allowed


class Reweighted:
    """Answers as `Table` does. `weights` are in the order of the table's `fetch`."""

    def __init__(self, table: Table, weights: Floats) -> None:
        self.table, self.weights, self._memo = table, weights, Memo()

    def moments(self, column: str) -> Moments:
        return reductions.moments(self.table.numbers(column), self.weights, True)

    def moments_by(self, column: str, by: Grouping) -> Mapping[str, Moments]:
        values = self.table.numbers(column)
        return self._by(by, values, lambda x, w: reductions.moments(x, w, True))

    def counts(self, column: str) -> Counts:
        values, count = self._counter(column)
        return count(values, self.weights)

    def counts_by(self, column: str, by: Grouping) -> Mapping[str, Counts]:
        return self._by(by, *self._counter(column))

    def _counter(self, column: str) -> tuple[NDArray[Any], Callable[[Any, Floats], Counts]]:
        if self.table.kind(column) not in LABELS:
            return self.table.numbers(column), reductions.number_counts
        codes, names = self.table.labels(column)
        levels = np.array(names, dtype=object)
        return codes, lambda part, weights: reductions.level_counts(part, levels, weights)

    def _by(
        self, by: Grouping, values: NDArray[Any], reduce: Callable[[Any, Floats], Summary]
    ) -> dict[str, Summary]:
        def arrange() -> reductions.Partition:
            groups = self.table.groups(by)
            return reductions.Partition(groups.codes.astype(np.int32), list(groups.categories))

        groups = self._memo.get(by, arrange)
        parts = zip(groups.names, groups.cut(values), groups.cut(self.weights), strict=True)
        return {name: reduce(part, weights) for name, part, weights in parts}


Summarised = Table | Reweighted
