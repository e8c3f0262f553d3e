from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from fitgate.analysis.costs import TOLERATED, error_metric, rise_in_error
from fitgate.analysis.distributions import outside
from fitgate.analysis.examples import naming_columns
from fitgate.analysis.expected_error import Rise, expected_rise
from fitgate.analysis.metrics import Estimate, MetricOptions, Scored, difference, scored
from fitgate.analysis.propensity.classifier import MAX_ROWS, sampling_note
from fitgate.analysis.propensity.cohorts import cohorts, only_says_who_sold
from fitgate.analysis.propensity.features import row_weights
from fitgate.analysis.propensity.overlap import uncovered
from fitgate.analysis.propensity.weights import MAX_WEIGHT, propensity, weighting
from fitgate.analysis.rebalancing import is_rebalanced
from fitgate.analysis.second_opinion import Disagreement, disagreement
from fitgate.check import MODEL_PRESETS, Check, Limited, Output, Range, Sized, Tested, in_presets
from fitgate.common.options import Count, Number
from fitgate.errors import FitgateError
from fitgate.families.model.metric import ModelMetric
from fitgate.inputs import Inputs
from fitgate.models.predictions import Predictions
from fitgate.stats.confidence import Floats
from fitgate.tables import Table
from fitgate.tables.base import Question
from fitgate.verdict.defaults import Situation
from fitgate.verdict.measurement import Excuse, Limits, Measurement, Note, Rows
from fitgate.verdict.phrasing import number

_UNRECORDED = Note(
    "Weights correct only for the features. A difference in something that was never recorded "
    "cannot be seen."
)
_HARMLESS = Excuse("no_sign_of_harm", "nothing suggests that the model does worse on them")
_SLIGHT = 0.05  # a rise that is no sign of harm
_SUGGESTIVE = 0.05
_CUTS_TRIED = 20  # about how many independent cuts the search for uncovered rows amounts to
_MOST_NAMED = 3
_RULED_OUT = 0.001  # test's own outcomes then outweigh what the predictions suggest


class MetricLimit(MetricOptions, Range):
    """A metric, with the limits that it must keep on the population."""


class BalanceImpact(Limited, Sized, Tested):
    """Finds a test score that does not hold on the population.

    For example, old homes seldom sell and the model values them badly, so its MAE is 20,000 on test
    but 30,000 once test is reweighted to resemble the population. The check fails when the error
    (MAE, or for classes the Brier score) rises by over a quarter, or a limit of `model.metric`
    breaks. The rise must be significantly over half its limit, and a metric significantly worse
    than on test. A test with few hard rows says little when reweighted, so the rise to expect from
    the population's predictions is held to the same limit, and the possible rise, which adds how
    much two reference models disagree there, to twice that.

    Weights cannot stand in for rows that are absent. So it also fails when over 10% of the
    population is of kinds that are at least 20 times rarer in train and test. It cannot see a
    difference in something that was never recorded.
    """

    key = "balance.impact"
    remedy = (
        "Add rows of the kinds that the sample lacks, or train with the weights from `fitgate "
        "weights`. If the model is not meant for those rows, leave them out of the population."
    )
    cause = "The test score does not hold on the population"
    presets = in_presets(*MODEL_PRESETS, unless_listed={"excuses": ["no_sign_of_harm"]})

    max: Number | None = TOLERATED
    """The largest rise in error from test to the population: 0.25 is a quarter."""
    max_possible: Number | None = Field(default=2 * TOLERATED, ge=0)
    """The largest rise once the disagreement of two reference models is added. It is twice `max`
    by default."""
    max_uncovered: Number | None = Field(default=0.1, ge=0, le=1)
    """The largest share of the population that may have next to nothing like it in the sample."""
    excuses: tuple[Literal["no_sign_of_harm"], ...] = ()
    """With `no_sign_of_harm`, such rows only warn if they lie at one end of a number, and neither
    test nor the reference models suggest a rise in error of over 5%."""
    metrics: tuple[MetricLimit, ...] | None = None
    """Limits that must hold on the population, such as `[{metric: cod, max: 15}]`. By default
    those that the suite's `model.metric` checks enforce on the whole test table."""
    alpha: Number = Field(default=0.05, gt=0, le=1)
    max_rows: Count = Field(default=MAX_ROWS, ge=30)
    """A table with more rows is sampled."""

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        return {"max_possible": None if self.max is None else 2 * max(self.max, 0)}

    def beside(self, checks: Sequence[Check]) -> Self:
        written = tuple(
            MetricLimit(**each.model_dump(include=set(MetricLimit.model_fields)))
            for each in checks
            if isinstance(each, ModelMetric) and _is_enforced_on_test(each)
        )
        if self.metrics is None and written:
            return self.model_copy(update={"metrics": written})
        return self

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        for name in ("population", "test"):
            drawn = inputs.table(name).sample(self.max_rows)
            yield from ((column, drawn.moments) for column in inputs.features_of(drawn))

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        whole = [inputs.table(name) for name in ("population", "test")]
        self.require_rows(*(table.rows for table in whole))
        all_rows = scored(inputs, whole[1])
        whole += filter(None, [inputs.tables.get("train")])
        population, test, *train = drawn = [table.sample(self.max_rows) for table in whole]
        sample = test.stack(train, "sample") if train else test
        # Train's rows sharpen the weights. Without them, drift would be taken for who is sampled.
        alike = inputs.split != "group" and not is_rebalanced(inputs, whole[-1], whole[1])
        basis = sample if alike and not test.weight else test
        if only_says_who_sold(inputs, sides := cohorts(inputs, weighted=False)):
            sample = sides.sold.sample(self.max_rows)
            basis = sides.sold.link(whole[1], inputs.role("entity"))[0].sample(whole[1].rows)
        features = _explaining(propensity(inputs, sample, population).features)
        plain = scored(inputs, test)
        reweighted = replace(plain, weights=_weights(inputs, basis, test, population))
        rise = rise_in_error(reweighted, plain)
        yield self._error(all_rows, rise, reweighted, features)
        second_opinion = cache(partial(disagreement, inputs, sample, test, population))
        rises: list[Estimate | Rise] = []
        if features:
            rises = [rise, *_from_predictions(inputs, test, population, rise)]
            yield from self._understated(rises, second_opinion, population, features)
        for limit in self.metrics or ():
            yield _against_limit(limit, all_rows, plain, reweighted, inputs.seed, features)
        harmless = partial(_seems_harmless, rises, second_opinion, population, features)
        yield from self._coverage(inputs, sample, population, features, harmless)
        yield _UNRECORDED
        if note := sampling_note("The estimate", *zip(whole, drawn, strict=True)):
            yield Note(note)

    def _error(
        self, all_rows: Scored, rise: Estimate, reweighted: Scored, features: Mapping[str, float]
    ) -> Measurement:
        metric = error_metric(all_rows)
        on_test = metric.value(all_rows)
        there = on_test * (1 + rise.value)
        scores = f"{metric.label} {number(there)}, against {number(on_test)} on test"
        change = f"{abs(rise.value):.0%} {'higher' if rise.value > 0 else 'lower'} than"
        if abs(rise.value) < 0.005:
            change = "the same as"
        return Measurement(
            "error_rise",
            **rise.shown(),
            limits=self.limits(),
            table="population",
            p_value=rise.p_above((self.max or 0) / 2),
            rule="chance_or_warn",
            unit="share",
            label="rise in error from test",
            detail=scores + _differing_in(features),
            cost=f"Reweighted to the population, the error is {change} on test ({scores})",
            evidence={"metric": metric.name, "test": on_test, "reweighted": there}
            | {"effective_n": reweighted.effective_n, "features": features},
        )

    def _understated(
        self,
        rises: Sequence[Estimate | Rise],
        second_opinion: Callable[[], Disagreement | None],
        population: Table,
        features: Mapping[str, float],
    ) -> Iterator[Measurement]:
        """The first rise is the reweighted one, which sees only rows like test's."""
        measured = partial(
            Measurement,
            table="population",
            n=population.rows,
            unit="share",
            detail=f"{population.rows:,} rows{_differing_in(features)}",
            evidence={"features": features},
        )
        for each in rises[1:]:
            yield measured(
                "expected_error_rise",
                each.value,
                self.limits(),
                p_value=each.p_above(0.0),
                rule="chance_or_warn",
                label="rise in error to expect from the population's predictions",
            )
        p_value = min(each.p_above(0.0) for each in rises)
        if p_value < _SUGGESTIVE and (found := second_opinion()):
            yield measured(
                "possible_error_rise",
                max(each.value for each in rises) + found.between_references,
                Limits(max=self.max_possible),
                p_value=p_value,
                rule="chance",
                label="possible rise in error",
                detail=f"{100 * found.between_references:.0f} points of it are from two reference "
                f"models that disagree there{_differing_in(features)}",
            )

    def _coverage(
        self,
        inputs: Inputs,
        sample: Table,
        population: Table,
        features: Mapping[str, float],
        seems_harmless: Callable[[], bool],
    ) -> Iterator[Output]:
        found = uncovered(propensity(inputs, sample, population))
        shown, limits = number(found.sample_share, "share"), Limits(max=self.max_uncovered)
        crossed = outside(found.share, limits)
        unknown = f"The error on {found.share:.0%} of the population is unknown"
        yield Measurement(
            "uncovered",
            found.share,
            limits,
            table="population",
            n=population.rows,
            p_value=found.p_value,
            comparisons=_CUTS_TRIED,
            rule="chance",
            excuse=_HARMLESS if crossed and seems_harmless() else None,
            cost=unknown if crossed else None,
            unit="share",
            label="share with next to nothing like it in the sample",
            detail=f"such rows are {shown} of the sample{_differing_in(features)}",
            cause="Part of the population has nothing like it in the sample",
            evidence={"sample_share": found.sample_share, "features": features},
        )

        def fetch() -> Any:
            whole = inputs.table("population")
            frame = whole.fetch([*naming_columns(inputs, whole), *features], stored=True)
            return frame[uncovered(propensity(inputs, sample, whole)).rows]

        yield Rows("population", "has nothing like it in the sample", fetch, statistic="uncovered")


def _from_predictions(inputs: Inputs, test: Table, population: Table, rise: Estimate) -> list[Rise]:
    if rise.p_below(TOLERATED) <= _RULED_OUT:
        return []
    try:
        return list(filter(None, [expected_rise(inputs, test, population)]))
    except FitgateError:  # none are stored there, or `model.predictions` reports why
        return []


def _seems_harmless(
    rises: Sequence[Estimate | Rise],
    second_opinion: Callable[[], Disagreement | None],
    population: Table,
    features: Mapping[str, float],
) -> bool:
    """Rows at one end of a number have neighbours to go by, and a level never seen has none."""
    if not rises or any(population.kind(column) != "number" for column in features):
        return False
    found = second_opinion()
    if found is None or found.with_candidate is None:
        return False
    doubt = max(found.between_references, found.with_candidate)
    return max(each.value for each in rises) + doubt <= _SLIGHT


def _weights(inputs: Inputs, basis: Table, test: Table, population: Table) -> Floats:
    """Inverse propensity weights for test, whose rows come first in `basis` or are linked to it.

    They are cautious, and so understate an imbalance. Error mostly goes with the prediction, so
    each fifth of the population's predictions is then given its exact share.
    """
    weights = weighting(inputs, basis, population).weights
    if only_says_who_sold(inputs, cohorts(inputs, weighted=False)):
        key = inputs.role("entity")
        by_key = dict(zip(basis.fetch([key])[key], weights, strict=True))
        weights = row_weights(test) * [by_key.get(each, 1.0) for each in test.fetch([key])[key]]
    weights = weights[: test.rows]
    if not propensity(inputs, basis, population).features:
        return weights
    try:
        ours, theirs = (_difficulty(inputs.predictions(each)) for each in (test, population))
    except FitgateError:  # none are stored there, or `model.predictions` reports why
        return weights
    known = np.isfinite(theirs)
    if not known.any():
        return weights
    edges = np.quantile(theirs[known], [0.2, 0.4, 0.6, 0.8])
    fifth = np.searchsorted(edges, ours)
    wanted = np.bincount(np.searchsorted(edges, theirs[known]), row_weights(population)[known], 5)
    held = np.bincount(fifth, weights, 5).clip(1e-12)
    return weights * np.minimum(wanted / wanted.sum() * held.sum() / held, MAX_WEIGHT)[fifth]


def _difficulty(said: Predictions) -> Floats:
    """The predicted value, or how sure a classifier is."""
    return said.values if said.probabilities is None else said.probabilities.max(axis=1)


def _is_enforced_on_test(check: ModelMetric) -> bool:
    firm = check.severity == "fail" and not check.waive and check.interval != "overlap"
    whole = "test" in check.table and not check.by and not check.weights
    return firm and whole and (check.min, check.max) != (None, None)


def _against_limit(
    limit: MetricLimit,
    all_rows: Scored,
    plain: Scored,
    reweighted: Scored,
    seed: int,
    features: Mapping[str, float],
) -> Measurement:
    metric = limit.chosen_metric()
    on_test, change = metric.value(all_rows), difference(metric, reweighted, plain, seed)
    there = on_test + change.value
    too_low = limit.max is None or (limit.min is not None and there < limit.min)
    return Measurement(
        metric.name,
        there,
        Limits(limit.min, limit.max),
        table="population",
        n=plain.n,
        p_value=change.p_below(0.0) if too_low else change.p_above(0.0),
        rule="chance",
        label=f"reweighted {metric.label}",
        detail=f"{number(on_test)} on test{_differing_in(features)}",
        evidence={"test": on_test, "reweighted": there, "features": features},
    )


def _explaining(shares: Mapping[str, float]) -> dict[str, float]:
    """The few features that account for most of the imbalance."""
    largest = list(shares.items())[:_MOST_NAMED]
    return {name: share for name, share in largest if share >= 0.1}


def _differing_in(features: Mapping[str, float]) -> str:
    return f"; the sample differs most in {', '.join(features)}" if features else ""
