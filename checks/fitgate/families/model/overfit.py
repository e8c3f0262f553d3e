from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fitgate.analysis.metrics import METRICS, Scored, difference, headline, require_scored, scored
from fitgate.analysis.metrics.naive import best_guess, clearly_beats_naive
from fitgate.analysis.propensity.classifier import sampling_note
from fitgate.analysis.propensity.features import features_of
from fitgate.analysis.reference_trees import predicted_by_trees
from fitgate.check import MODEL_PRESETS, Compares, Limited, Output, Range, Sized, Tested, in_presets
from fitgate.common.options import Flag, Number
from fitgate.errors import NotGiven
from fitgate.families.model._scales import Scale, scale_of
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.defaults import Default, Situation
from fitgate.verdict.measurement import Excuse, Limits, Measurement, Note
from fitgate.verdict.phrasing import number

_WIDE_GAP = {"regression": 0.5, "classification": 0.3}
_WIDE_GAP_IF_OVERCONFIDENT = 0.1
_FAR_BEHIND = {"regression": 0.2, "classification": 0.08}
_MEMORISED = 0.25
"""Train's error as a share of test's. A fully grown random forest has about 0.37."""
_GENERALISES = Excuse("generalises", "the model still predicts new rows well")
_BIASED = "The predictions for {table} are too high or too low throughout"
_BIASED_REMEDY = (
    "Check that the target has the same unit and definition in both tables. If its level has "
    "really moved, train on more recent rows or adjust the target for time."
)
REFERENCE_ROWS = 20_000
_MAX_CLASSES = 20


class ModelOverfit(Compares, Limited, Tested, Sized):
    """Finds a model that does far better on its training rows than on new ones.

    Say RMSE is 10,000 on train and 70,000 on test, and the target's standard deviation is 100,000.
    The gap is then 0.6. For a classifier it is train AUC less test AUC, or balanced accuracy if
    there are no probabilities. A gap over `max` fails if it is statistically significant.

    A good random forest has a wide gap whenever the signal is weak. So the gap only warns if the
    model generalises: it clearly beats a naive guess on test, and either its train error is at
    least a quarter of its test error or it keeps up with a reference model.

    The reference model is a small LightGBM model on the same features. It is fitted when train
    error is under a quarter of test error and the gap is over the default `max`, or over 0.1 for a
    classifier whose Brier score is worse than that of guessing the class shares.
    """

    key = "model.overfit"
    cause = "The model does far better on its training rows than on new ones"
    cause_kind = "fit"
    remedy = (
        "Constrain the model (shallower trees, larger leaves, a penalty, early stopping), and drop "
        "features that identify rows."
    )
    presets = in_presets(*MODEL_PRESETS, unless_listed={"warn_only_if_memorised": True})
    defaults = tuple(
        Default(
            {"task": task},
            max=_WIDE_GAP[task],
            warn=Range(max=warn),
            max_reference_gap=_FAR_BEHIND[task],
        )
        for task, warn in (("regression", 0.3), ("classification", 0.1))
    )

    max_reference_gap: Number | None = None
    """How far the model may trail the reference model on test: a share of its MAE, or in AUC."""
    warn_only_if_memorised: Flag = False
    """Apply `warn` only if train error is under a quarter of test error, as the presets do."""
    excuses: tuple[Literal["generalises"], ...] = ("generalises",)
    """What turns a wide gap into a warning. Nothing, by default, if you tighten `max`."""
    scale: Literal["auto", "raw", "log"] = "auto"
    """For regression. `auto` is `log` for a positive target whose skewness is over 1, where a few
    huge rows would otherwise decide."""

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        usual = super().defaults_in(situation)
        tightened = self.max is not None and self.max < usual.get("max", 0)
        return usual | {"excuses": ()} if tightened else usual

    def compare(self, inputs: Inputs, reference: Table, current: Table) -> Iterator[Output]:
        _require_predictions(inputs, reference)
        train, test = scored(inputs, reference).ordered, scored(inputs, current).ordered
        require_scored(self, train)
        require_scored(self, test)
        scale = scale_of(train, test, self.scale)
        train, test = scale.applied(train), scale.applied(test)
        gap = self._gap(train, test, scale, reference.name, current.name)
        if inputs.split == "time" and _is_mostly_bias(train, test):
            gap = replace(gap, cause=_BIASED, cause_kind="effect", remedy=_BIASED_REMEDY)
        memorised, keeps_up = _has_memorised(train, test), False
        if self.warn_only_if_memorised and not memorised:
            gap = replace(gap, limits=replace(gap.limits, warn_max=None))
        further: list[Output] = []
        if memorised and (gap.value or 0) > _wide_gap(inputs.task, train, test):
            further, keeps_up = self._against_reference(inputs, reference, current, scale)
        generalises = (keeps_up or not memorised) and clearly_beats_naive(test)
        yield replace(gap, excuse=_GENERALISES if generalises else None)
        yield from further

    def _gap(
        self, train: Scored, test: Scored, scale: Scale, reference: str, current: str
    ) -> Measurement:
        metric, limits = headline(test), self.limits()
        gap = difference(metric, test, train, paired=False, as_loss=True)
        on_train, on_test, name = metric.value(train), metric.value(test), scale.label(metric)
        return Measurement(
            "overfit_gap",
            gap.value / scale.unit,
            limits,
            table=current,
            n=test.n,
            low=gap.low / scale.unit,
            high=gap.high / scale.unit,
            p_value=gap.p_above((limits.max or 0) * scale.unit),
            rule="chance_or_warn",
            label="train-test gap" if test.classes else "train-test gap in standard deviations",
            detail=f"{name} is {number(on_train)} on {reference}, {number(on_test)} on {current}",
            evidence={
                "train": on_train,
                "test": on_test,
                "metric": metric.name if scale.floor is None else f"{metric.name} of logs",
                "scale": "raw" if scale.floor is None else "log",
            },
        )

    def _against_reference(
        self, inputs: Inputs, train: Table, test: Table, scale: Scale
    ) -> tuple[list[Output], bool]:
        """How far the model trails a reference model, and whether it keeps up with a fair one."""
        drawn = [table.sample(REFERENCE_ROWS) for table in (train, test)]
        on_train, on_test = (scale.applied(scored(inputs, table)) for table in drawn)
        if on_test.classes and on_test.probabilities is None:
            return [], False
        rival = reference_model(inputs, drawn[0], drawn[1], on_train, on_test)
        if rival is None:
            return [], False
        metric = METRICS["roc_auc" if on_test.classes else "mae"]
        own, other = metric.value(on_test), metric.value(rival)
        behind = other - own if on_test.classes else own / other - 1 if other else np.inf
        found = Measurement(
            "reference_gap",
            behind,
            Limits(max=self.max_reference_gap),
            table=test.name,
            n=on_test.n,
            unit="number" if on_test.classes else "share",
            label="shortfall against a small LightGBM model",
            detail=f"this model memorised train; its {scale.label(metric)} is {number(own)} "
            f"against {number(other)}",
        )
        note = sampling_note("The reference model", (train, drawn[0]), (test, drawn[1]))
        # Beside stored predictions, the reference model may be weak only for lack of features.
        margin = _FAR_BEHIND[inputs.task]
        fair = "model" in inputs.models or (behind > -margin and clearly_beats_naive(rival))
        return [found, Note(note)] if note else [found], fair and behind <= margin


def _is_mostly_bias(train: Scored, test: Scored) -> bool:
    """Whether one shift in all predictions would close half of the gap."""
    if test.classes:
        return False
    shifted = replace(test, predicted=test.predicted + test.mean(test.actual - test.predicted))
    on_train, on_test, unbiased = map(METRICS["rmse"].value, (train, test, shifted))
    return unbiased < (on_train + on_test) / 2


def _has_memorised(train: Scored, test: Scored) -> bool:
    if test.classes is None:
        error, share = METRICS["rmse"], _MEMORISED
    else:
        error = METRICS["misclassification" if test.probabilities is None else "brier"]
        share = _MEMORISED**2
    return error.value(train) < share * error.value(test)


def _wide_gap(task: str, train: Scored, test: Scored) -> float:
    """A classifier can memorise and still rank fairly, which its Brier score gives away."""
    if test.probabilities is None:
        return _WIDE_GAP[task]
    brier = METRICS["brier"]
    worse_by = difference(brier, test, best_guess(test))
    overconfident = (worse_by.low if brier.value(train) else worse_by.value) > 0
    return _WIDE_GAP_IF_OVERCONFIDENT if overconfident else _WIDE_GAP[task]


def _require_predictions(inputs: Inputs, train: Table) -> None:
    """A file that holds both splits often has predictions for test alone."""
    for column in inputs.stored_columns():
        if column in train.schema and 0 < train.rows == train.moments(column).nulls:
            raise NotGiven(f"needs predictions for '{train.name}', where '{column}' is all null")


def reference_model(
    inputs: Inputs, train: Table, test: Table, on_train: Scored, on_test: Scored
) -> Scored | None:
    """`on_test` as predicted by a model fitted to `on_train`. None if none can be fitted."""
    classes = len(on_train.classes or ())
    if classes > _MAX_CLASSES or not all(np.ptp(rows.actual) for rows in (on_train, on_test)):
        return None
    features, _ = features_of(train, test, inputs.features_of(train))
    if not features:
        return None
    said = predicted_by_trees(
        features,
        slice(train.rows),
        on_train.actual,
        on_train.shares * train.rows,
        classes,
        rows=slice(train.rows, None),
        leaf=int(np.clip(train.rows // 20, 3, 20)),
        seed=inputs.seed,
    )
    if classes:
        return replace(on_test, predicted=said.argmax(axis=1), probabilities=said)
    return replace(on_test, predicted=said)
