from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fitgate.analysis.propensity.features import row_weights
from fitgate.analysis.row_keys import readable
from fitgate.check import ALL_PRESETS, LimitedByColumn, Output, Range, in_presets
from fitgate.common.kinds import LABELS
from fitgate.common.names import matching
from fitgate.common.options import Count, Names, Number
from fitgate.errors import NotGiven, Unjudgeable
from fitgate.inputs import Inputs
from fitgate.stats.single_feature import (
    FOLDS,
    Codes,
    Feature,
    Score,
    class_score,
    ranks,
    regression_score,
)
from fitgate.tables import Grouping, Table
from fitgate.tables.base import Question
from fitgate.verdict.defaults import Situation
from fitgate.verdict.measurement import Excuse, Limits, Measurement, Note, above

_FEWEST_ROWS = 30
_FEWEST_IN_A_CLASS = 10
_MOST_CLASSES = 10
_MANY = 100
_ALONE = "The target may be given away by {columns}, which predicts it far better than the rest"
_FAR_AHEAD = 2  # how many times as much the next best feature leaves unexplained


class LabelledSample:
    """A seeded sample with a known target, cut into folds."""

    def __init__(self, inputs: Inputs, table: Table, columns: Sequence[str], rows: int) -> None:
        self.column, self.columns = inputs.role("target", table), columns
        self.by_class = inputs.task == "classification"
        self.sample = table.sample(self._rows_needed(table, rows) if self.by_class else rows)
        target = self._class_codes() if self.by_class else inputs.target(self.sample)
        weights = row_weights(self.sample)
        self.known = np.isfinite(target) & (weights > 0)
        self.target, self.weights = target[self.known], weights[self.known]
        if len(self.target) < _FEWEST_ROWS:
            raise Unjudgeable(
                f"needs {_FEWEST_ROWS} rows with a target, and has {len(self.target)}"
            )
        if not np.ptp(self.target) or (self.by_class and not self.classes):
            raise Unjudgeable(f"needs a target that varies, and '{self.column}' hardly does")
        self.target_ranks = ranks(self.target)
        # Dealt out class by class, so that every fold has its share of a rare one.
        order = np.argsort(self.target, kind="stable") if self.by_class else slice(None)
        self.folds = np.empty(len(self.target), np.intp)
        self.folds[order] = np.arange(len(self.target)) % FOLDS

    def _rows_needed(self, table: Table, rows: int) -> int:
        """More than usual when the second class is so rare that a sample would miss it."""
        sizes = np.sort(table.counts(self.column).counts)
        return max(rows, int(50 * table.rows / sizes[-2])) if len(sizes) > 1 else rows

    def _class_codes(self) -> NDArray[np.float64]:
        codes = self.sample.groups(Grouping(self.column)).codes
        return np.where(codes < len(self.sample.counts(self.column).values), codes, np.nan)

    @cached_property
    def classes(self) -> list[int]:
        """The commonest classes that have enough rows; of two, one is enough."""
        sizes = np.bincount(self.target.astype(np.intp))
        common = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
        judged = [int(at) for at in common if sizes[at] >= _FEWEST_IN_A_CLASS]
        return judged if len(judged) > 1 and len(sizes) > 2 else judged[1:]

    @cached_property
    def _grouped_folds(self) -> Codes:
        """Folds that keep duplicates together, or a rare level would give its duplicate away."""
        usable = [each for each in self.columns if readable(each, self.sample)]
        if len(usable) < 2:
            return self.folds
        frame = self.sample.fetch([*usable, self.column])[self.known]
        duplicates = frame.groupby(list(frame), dropna=False, observed=True, sort=False).ngroup()
        return duplicates.to_numpy() % FOLDS

    def score(self, column: str) -> Score:
        labelled = self.sample.kind(column) in LABELS
        every = self.sample.labels(column)[0] if labelled else self.sample.numbers(column)
        values: NDArray[Any] = every[self.known]
        folds = self._grouped_folds if labelled and values.max() >= _MANY else self.folds
        feature = Feature(values, folds, self.weights)
        if self.by_class:
            scores = [class_score(feature, (self.target == at) * 1.0) for at in self.classes]
            return min(scores, key=lambda each: each.value)
        scores = [regression_score(feature, self.target, self.target_ranks)]
        filled = ~feature.null
        if feature.null.any() and filled.sum() >= _MANY:
            part = self.target[filled]
            where_filled = Feature(values[filled], folds[filled], self.weights[filled])
            scores.append(regression_score(where_filled, part, ranks(part)))
        return max(scores, key=lambda each: each.value)


class LeakageTarget(LimitedByColumn):
    """Finds one feature that gives the target away, and a target among the model's inputs.

    A transfer tax that is 0.4% of the price predicts the price perfectly, but is known only after
    the sale. So each feature alone predicts the target in five-fold cross-validation, by the best
    of its null pattern, its levels or ranges, a tree, a monotone fit and a line. The score is AUC,
    or R² of the target or its ranks; a feature with nulls is also scored where it is filled. With
    more than two classes, the lowest score among the ten commonest counts, since an honest feature
    may well mark one class. Weights apply.

    A noisy copy of the target scores less, but stands alone. So the best feature also warns above
    `max_alone` if every other leaves at least twice as much unexplained.
    """

    key = "leakage.target"
    cause = "The target is given away by {columns}"
    remedy = (
        "Check when the column gets its value. If that is with or after the target, remove it and "
        "train again; if it is truly known beforehand, waive the finding."
    )
    presets = in_presets(*ALL_PRESETS)

    max: Number | None = 0.98
    """The highest AUC or R² that one feature may reach."""
    warn: Range | None = Range(max=0.95)
    """The score from which a feature warns."""
    max_alone: Number | None = 0.88
    """The score from which a feature warns if no other comes near it."""
    table: Names = ("train", "test")
    """The tables that are read together. A suite's only table needs no naming."""
    sample_rows: Count = Field(default=5000, ge=100)
    """The size of the seeded sample, which grows if a class is rare."""
    max_target_inputs: Count | None = 0
    """At 0, a target that is among the model's inputs fails. Null turns that off."""
    excuses: tuple[Literal["uncertain"], ...] = ("uncertain",)
    """With `uncertain`, a score only warns if its 95% interval reaches below both limits."""

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        only = {"table": situation.tables} if len(situation.tables) == 1 else {}
        return only | super().defaults_in(situation)

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        drawn = self._labelled(inputs, inputs.role("target")).sample(self.sample_rows)
        yield from ((column, drawn.moments) for column in self.chosen(inputs, drawn))

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        target = inputs.role("target")
        model = inputs.models.get("model")
        if target in (model.features if model else inputs.roles.features or ()):
            yield Measurement(
                "is_input",
                1,
                Limits(max=self.max_target_inputs),
                column=target,
                statement="the target is among the model's inputs",
                remedy="Take the target out of the features, and train again.",
            )
        table = self._labelled(inputs, target)
        # A list of `features` may be older than the model's newest input.
        used = table.schema.keys() & set(model.features if model else ())
        usual = sorted(
            used.difference(matching(used, inputs.roles.ignore)).union(inputs.features_of(table))
        )
        columns = [each for each in self.chosen(inputs, table, default=usual) if each != target]
        labelled = LabelledSample(inputs, table, columns, self.sample_rows)
        if labelled.sample.rows < table.rows:
            yield Note(
                f"Fitted on a seeded sample of {labelled.sample.rows:,} of {table.rows:,} rows."
            )
        statistic = "auc" if labelled.by_class else "r2"
        found = list(
            self.each_column(
                statistic, columns, lambda column: [self._scored(labelled, statistic, column)]
            )
        )
        scores = [
            (each.value, at)
            for at, each in enumerate(found)
            if isinstance(each, Measurement) and each.value is not None
        ]
        if len(scores) > 2 and self.max_alone is not None:
            (second, _), (first, at) = sorted(scores)[-2:]
            if 1 - second >= _FAR_AHEAD * (1 - first) and isinstance(
                best := found[at], Measurement
            ):
                found[at] = self._standing_alone(best, second, self.max_alone)
        yield from found

    def _standing_alone(self, best: Measurement, second: float, limit: float) -> Measurement:
        if best.limits.warn_max is None:
            return best
        # Many an honest table has one strong feature, so this ranks after the proven causes.
        hint = not any(above(best.value or 0.0, x) for x in (best.limits.warn_max, best.limits.max))
        return replace(
            best,
            cause=_ALONE if hint else None,
            cause_kind="flaw" if hint else None,
            limits=replace(best.limits, warn_max=min(best.limits.warn_max, limit)),
            detail=f"{best.detail}; the next best feature scores {second:.2f}",
        )

    def _labelled(self, inputs: Inputs, target: str) -> Table:
        given = matching(inputs.tables, self.table)
        if names := [name for name in given if target in inputs.tables[name].schema]:
            return inputs.sample(names)
        raise NotGiven(f"needs the target in {' or '.join(self.table)}; set `table`")

    def _scored(self, labelled: LabelledSample, statistic: str, column: str) -> Measurement:
        score, limits = labelled.score(column), self.limits_for(column)
        clear = above(score.low, limits.max) or above(score.low, limits.warn_max)
        unsure = above(score.value, limits.max) and not clear
        where = " where it is filled" if score.rows < len(labelled.target) else ""
        return Measurement(
            statistic,
            score.value,
            limits,
            column=column,
            n=score.rows,
            low=score.low,
            high=score.high,
            excuse=Excuse("uncertain", "there are too few rows to be sure") if unsure else None,
            label=f"held-out {'AUC' if labelled.by_class else 'R²'}",
            detail=f"predicts {labelled.column} by {score.fit}; {score.rows:,} rows{where}",
            evidence={"fit": score.fit},
        )
