from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitgate.analysis.comparisons import Contrast, Pair
from fitgate.analysis.distributions import counts_of
from fitgate.check import MODEL_PRESETS, Output, in_presets
from fitgate.common.kinds import Kind
from fitgate.families.drift._base import DistributionDrift
from fitgate.inputs import Inputs
from fitgate.models.predictions import Predictions
from fitgate.tables import Counts, Grouping, Table
from fitgate.verdict.measurement import Excuse, Note

POPULATION_ROWS = 20_000
_TRAINING_ROWS = Excuse("training_rows", "a model may predict its own training rows more sharply")

Reading = Callable[[Predictions], NDArray[np.float64]]


class DriftPredictions(DistributionDrift):
    """Finds predictions whose distribution differs between two tables, or from period to period.

    For example, the model values the population far higher than it values test. Predicted values,
    or predicted classes and their probabilities, are compared as in `drift.features`. A model
    predicts a seeded sample of 20,000 rows of the population.

    Many good models predict their own training rows more sharply than new ones. So a comparison
    that includes train only warns, and leaves out a model's probabilities.
    """

    key = "drift.predictions"
    cause = "The predictions have shifted in {table}"
    cause_kind = "effect"
    remedy = (
        "See `drift.features` for the inputs that moved. If none did, the model fits its training "
        "rows much more closely than new ones: see `model.overfit`."
    )
    # A sound forest is often over 0.1 from its own training rows, which is nothing to act on.
    presets = in_presets(*MODEL_PRESETS, unless_listed={"max": 0.3, "warn": None})
    moves_with_classes = True

    excuses: tuple[Literal["training_rows"], ...] = ("training_rows",)
    """`training_rows` turns a failure into a warning if the comparison includes train."""

    def contrast(self, inputs: Inputs, contrast: Contrast) -> Iterator[Output]:
        seen = bool({"train", "sample"} & {contrast.reference.name, contrast.current.name})
        column = next(iter(inputs.stored_columns()), "prediction")
        for table in {contrast.reference, contrast.current}:
            if (drawn := _predicted_rows(inputs, table)).rows < table.rows:
                yield Note(
                    f"Predictions are for a seeded sample of {drawn.rows:,} of the "
                    f"{table.rows:,} rows of '{table.name}'."
                )
        for kind, level, pairs in _distributions(contrast, seen):
            for found in self.distances(contrast, pairs, kind, self.limits(), column=column):
                yield replace(found, level=level, excuse=_TRAINING_ROWS if seen else None)
                if contrast.by is None and level is None and found.value is not None:
                    yield from self.picture(contrast, column, kind, pairs[0])()


def _predicted_rows(inputs: Inputs, table: Table) -> Table:
    counted_in_place = inputs.stored_columns() and inputs.task == "regression"
    large = table.name == "population" and table.rows > POPULATION_ROWS
    return table.sample(POPULATION_ROWS) if large and not counted_in_place else table


def _distributions(
    contrast: Contrast, seen: bool
) -> Iterator[tuple[Kind, str | None, list[Pair[Counts]]]]:
    """The predicted values or classes, and then each class's probability."""
    inputs, stored = contrast.inputs, contrast.inputs.stored_columns()
    if stored and inputs.task == "regression":
        for table in (contrast.reference, contrast.current):
            inputs.role("prediction", table)
        yield contrast.kind(stored[0]), None, list(contrast.counts(stored[0]))
        return
    predicted = inputs.predictions(_predicted_rows(inputs, contrast.current))
    if predicted.classes is None:
        yield "number", None, _pairs(contrast, lambda found: found.values)
        return
    codes = _pairs(contrast, lambda found: np.where(found.values < 0, np.nan, found.values))
    yield "category", None, [_named(pair, predicted.classes) for pair in codes]
    if predicted.probabilities is not None and (stored or not seen):
        first = int(len(predicted.classes) == 2)  # one of two probabilities says it all
        for at, name in list(enumerate(predicted.classes))[first:]:
            yield "number", name, _pairs(contrast, _probability(at))


def _probability(at: int) -> Reading:
    return lambda found: np.asarray(found.probabilities)[:, at]


def _pairs(contrast: Contrast, read: Reading) -> list[Pair[Counts]]:
    inputs = contrast.inputs

    def count(table: Table, rows: NDArray[np.bool_] | slice = slice(None)) -> Counts:
        table = _predicted_rows(inputs, table)
        weights = inputs.weights(table)
        values = read(inputs.predictions(table))
        return counts_of(values[rows], None if weights is None else weights[rows])

    def count_by(table: Table, by: Grouping) -> dict[str, Counts]:
        groups = _predicted_rows(inputs, table).groups(by)
        codes = {label: at for at, label in enumerate(groups.categories)}
        return {label: count(table, groups.codes == codes.get(label)) for label in table.sizes(by)}

    return [contrast.discounted(pair) for pair in contrast.pairs(count, count_by)]


def _named(pair: Pair[Counts], classes: tuple[str, ...]) -> Pair[Counts]:
    names = np.array(classes, dtype=object)
    before, now = (
        replace(each, values=names[each.values.astype(int)])
        for each in (pair.reference, pair.current)
    )
    return replace(pair, reference=before, current=now)
