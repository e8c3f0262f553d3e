from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from fitgate.analysis.metrics import METRICS, require_scored
from fitgate.analysis.metrics.naive import clearly_beats_naive
from fitgate.check import MODEL_PRESETS, Output, in_presets
from fitgate.common.options import Count, Flag, Number
from fitgate.families.compare._matching import MatchLimits, measure_match, target_change
from fitgate.families.compare._paired import AgainstBaseline, Contrast, Pair
from fitgate.families.compare._units import Repair, repaired_baseline
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.defaults import Situation
from fitgate.verdict.measurement import Limits, Measurement, above
from fitgate.verdict.phrasing import number

_NOTABLE_AUC_LOSS = 0.03
_TOLERANCE = 0.01


class CompareMetric(AgainstBaseline):
    """Finds a candidate that is clearly worse than its baseline on the same rows.

    If the baseline's RMSE is 30,000, the default tolerance of 1% allows 300 more. The candidate
    fails when the whole 95% interval of the paired difference is above that. For a metric with an
    ideal value, such as PRD, the difference is in distance from that value. With `by`, a segment
    fails when it is worse than the tolerance and the difference is statistically significant.
    """

    key = "compare.metric"
    cause = "The model is worse than its baseline"
    remedy = (
        "Keep the baseline, or find what changed: `fitgate compare` shows the other metrics and "
        "the segments where the two differ."
    )
    presets = in_presets(*MODEL_PRESETS)
    identity = ("metric", "by")

    tolerance: Number | None = Field(default=None, ge=0)
    """How much worse is allowed, in the metric's own unit. It replaces `relative_tolerance`."""
    relative_tolerance: Number | None = Field(default=None, ge=0)
    """How much worse is allowed, as a share of the baseline's value. By default 0.01, or 1%."""
    require: Literal["not_worse", "better"] = "not_worse"
    """`better` fails unless the candidate is clearly better on the whole table."""
    warn_if_worse: Flag = True
    """Warn when the difference is past the tolerance and its interval is wholly on the worse side
    of 0, though it reaches back within the tolerance."""
    second_metric: Literal["mae"] | None = None
    """Judged like a segment whenever the first metric is worse. A few large errors can leave RMSE
    undecided, so it is `mae` for regression unless you name a `metric`."""
    max_possible_auc_loss: Number | None = Field(default=None, ge=0)
    """Once over 0.03 of AUC is lost to a baseline that beats chance, how far the loss's interval
    may reach. It is 0.14 for classifiers, unless you name a `metric` or loosen the tolerance."""

    min_matched: Number | None = Field(default=0.5, ge=0, le=1)
    """With saved predictions, the share of test rows that they must cover."""
    max_lost: Number | None = Field(default=0.05, ge=0, le=1)
    """The share of the saved rows that may be gone from test. A smaller loss warns."""
    max_easing: Number | None = Field(default=0.02, ge=0, le=1)
    """How far either model's mean error may fall, beyond chance, without its unmatched rows."""
    max_target_change: Number | None = Field(default=0.02, ge=0)
    """How far the saved predictions' error may move because targets changed. Less warns."""
    max_converted_inputs: Count | None = 0
    """A baseline model that does clearly better with its inputs in another unit warns, or under
    `require: better` fails. The candidate is then held against the converted baseline."""

    @model_validator(mode="after")
    def _one_tolerance(self) -> Self:
        given = [each for each in (self.tolerance, self.relative_tolerance) if each is not None]
        if len(given) > 1:
            raise ValueError("give `tolerance` or `relative_tolerance`, not both")
        if given and self.require == "better" and not self.by:
            raise ValueError("`require: better` allows nothing worse, so remove the tolerance")
        return self

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        usual = super().defaults_in(situation)
        if self.tolerance is None and (self.require == "not_worse" or self.by):
            usual["relative_tolerance"] = _TOLERANCE
        if self.metric is None and self.require == "not_worse":
            if situation.task == "regression":
                usual["second_metric"] = "mae"
            elif (self.tolerance or self.relative_tolerance or 0) <= _TOLERANCE:
                usual["max_possible_auc_loss"] = 0.14
        return usual

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        if inputs.setup.baseline_predictions:
            yield from measure_match(inputs, table, self._match_limits())
        pair, metric = self.pair(inputs, table)
        require_scored(self, pair.first.take(pair.rows()))
        found = pair.contrast(metric, pair.rows(), inputs.seed)
        if inputs.setup.baseline_predictions and target_change(inputs, table) > _TOLERANCE:
            found = replace(found, comparable=False)
        may_be_flattered = "baseline" in inputs.models and found.outcome != "worse"
        if may_be_flattered and (repair := repaired_baseline(inputs, table, pair.first)):
            yield replace(self._converted(repair), table=table.name)
            pair = _with_baseline(pair, repair)
            found = replace(pair.contrast(metric, pair.rows(), inputs.seed), comparable=False)
        whole = [_better(found) if self.require == "better" else self._not_worse(found)]
        if self.second_metric and found.loss.value > 0:
            second = pair.contrast(METRICS[self.second_metric], pair.rows(), inputs.seed)
            whole += [self._significant(second)] if second.outcome == "worse" else []
        notable = metric.name == "roc_auc" and found.loss.value > _NOTABLE_AUC_LOSS
        if notable and clearly_beats_naive(pair.other.take(pair.rows())):
            whole.append(self._possible_loss(found))
        yield from (replace(each, table=table.name) for each in whole)
        yield from self.each_segment(inputs, table, self.by or (), self._significant)
        yield from pair.notes()

    def _match_limits(self) -> MatchLimits:
        return MatchLimits(
            matched=Limits(min=self.min_matched),
            lost=_warning_below(self.max_lost),
            easing=Limits(max=self.max_easing),
            targets=_warning_below(self.max_target_change),
        )

    def _converted(self, repair: Repair) -> Measurement:
        limit = self.max_converted_inputs
        column = repair.columns[0] if len(repair.columns) == 1 else None
        return Measurement(
            "converted_inputs",
            1,
            Limits(max=limit) if self.require == "better" else Limits(warn_max=limit),
            column=column,
            unit="count",
            statement="the baseline does clearly better when "
            f"{'this column' if column else 'every numeric input'} is {repair.conversion.words}, "
            "so it may have been trained on another unit; the comparison uses the converted values",
            cause=f"The baseline seems to expect {'{column}' if column else 'its inputs'} in "
            "another unit",
            remedy="Compare with what the baseline really predicted: save `--predictions` on the "
            "base branch, and give `baseline: {predictions: FILE}`.",
        )

    def _allowed(self, found: Contrast) -> float | None:
        if self.relative_tolerance is None:
            return self.tolerance
        return self.relative_tolerance * found.scale

    def _not_worse(self, found: Contrast) -> Measurement:
        allowed = self._allowed(found)
        limits = found.limits(allowed)
        if self.warn_if_worse and above(found.loss.value, allowed):
            no_loss = found.limits(0.0)
            limits = replace(limits, warn_min=no_loss.min, warn_max=no_loss.max)
        return found.measured(limits, "interval_outside")

    def _significant(self, found: Contrast) -> Measurement:
        measured = found.measured(found.limits(self._allowed(found)), "chance")
        return replace(measured, p_value=found.p_value)

    def _possible_loss(self, found: Contrast) -> Measurement:
        return Measurement(
            "possible_auc_loss",
            found.loss.high,
            Limits(max=self.max_possible_auc_loss),
            n=found.loss.n,
            label="largest plausible loss of AUC",
            detail=found.detail,
            remedy="Keep the baseline, or test on more rows to narrow the interval.",
        )


def _warning_below(limit: float | None) -> Limits:
    return Limits() if limit is None else Limits(max=limit, warn_max=0)


def _with_baseline(pair: Pair, repair: Repair) -> Pair:
    said = repair.predictions
    other = replace(
        pair.other, predicted=said.values, probabilities=said.probabilities, scores=said.scores
    )
    return replace(pair, other=other)


def _better(found: Contrast) -> Measurement:
    # Limits are inclusive, so a limit of 0 would let a copy of the baseline through.
    measured = found.measured(found.limits(-found.rounding), "interval_inside")
    text = (
        f"{found.label} {number(measured.value)} is {'' if found.outcome == 'better' else 'not '}"
        f"clearly better (95% interval {number(measured.low)} to {number(measured.high)}; "
        f"{found.detail})"
    )
    return replace(measured, statement=text)
