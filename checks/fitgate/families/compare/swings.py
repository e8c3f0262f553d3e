from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fitgate.analysis.metrics.rows import unpredicted
from fitgate.check import MODEL_PRESETS, Output, in_presets
from fitgate.common.options import Number
from fitgate.errors import NotGiven
from fitgate.families.compare._paired import AgainstBaseline, Contrast
from fitgate.inputs import Inputs
from fitgate.stats.kish import effective_size
from fitgate.stats.ratio_inference import t_tail
from fitgate.tables import Grouping, Moments, Table
from fitgate.tables.conditions import RowTest
from fitgate.verdict.measurement import Limits, Measurement, Note, Severity
from fitgate.verdict.phrasing import number, plural

SAMPLE_ROWS = 20_000

Segment = Mapping[str, str] | None


@dataclass(frozen=True)
class Move:
    rows: int
    change: float | None
    """Of the mean value, as a share of the baseline's; for classes, in one class's share."""
    detail: str
    p_value: float | None = None
    """Only if the rows are a sample."""


def stored_moves(
    inputs: Inputs, population: Table, groupings: Sequence[Grouping]
) -> Iterator[tuple[Segment, Move]]:
    new, old = inputs.role("prediction", population), inputs.role("baseline", population)
    both = population.where([RowTest(column, none_of=(None,)) for column in (new, old)])

    def move(candidate: Moments, baseline: Moments) -> Move:
        signed = baseline.minimum < 0 < baseline.maximum
        spread = baseline.variance**0.5 if signed else 0.0
        return _of_means(candidate.rows, candidate.mean, baseline.mean, spread)

    yield None, move(both.moments(new), both.moments(old))
    for by in groupings if both.rows else ():
        before = both.moments_by(old, by)
        for label, after in both.moments_by(new, by).items():
            yield by.segment(label), move(after, before[label])


def predicted_moves(
    inputs: Inputs, rows: Table, groupings: Sequence[Grouping], sampled: bool
) -> Iterator[tuple[Segment, Move]]:
    new, old = inputs.predictions(rows), inputs.predictions(rows, "baseline")
    given = inputs.weights(rows)
    weights = np.ones(rows.rows) if given is None else given
    usable = ~unpredicted(new) & ~unpredicted(old) & (weights > 0)

    def move(chosen: NDArray[np.bool_]) -> Move:
        if not chosen.any():
            return Move(0, None, "")
        after, before = new.values[chosen], old.values[chosen]
        shares = weights[chosen] / weights[chosen].sum()
        if new.classes is None:
            spread = before.std() if before.min() < 0 < before.max() else 0.0
            found = _of_means(len(after), shares @ after, shares @ before, spread)
            changes, tests = after - before, 1
        else:
            found, changes = _of_classes(after, before, shares, new.classes)
            tests = len(new.classes) - 1
        p_value = min(1.0, tests * _p_no_change(changes, shares)) if sampled else None
        return replace(found, p_value=p_value)

    yield None, move(usable)
    for by in groupings:
        groups = rows.groups(by)
        for code, label in enumerate(groups.categories):
            yield by.segment(label), move(usable & (groups.codes == code))


def _of_means(rows: int, new: float, old: float, spread: float) -> Move:
    # Values on both sides of zero can have a mean so small that any change looks huge.
    change = (new - old) / abs(old) if abs(old) > spread else None
    return Move(rows, change, f"mean {number(new)} against the baseline's {number(old)}")


def _of_classes(
    new: NDArray[np.intp], old: NDArray[np.intp], shares: NDArray[np.float64], names: Sequence[str]
) -> tuple[Move, NDArray[np.float64]]:
    """The class that gains most, and each row's part in that."""
    after, before = (np.bincount(each, shares, len(names)) for each in (new, old))
    at = int(np.argmax(after - before))
    detail = (
        f"{number(after[at], 'share')} are predicted '{names[at]}' against the baseline's "
        + number(before[at], "share")
    )
    return Move(len(new), after[at] - before[at], detail), (new == at) * 1.0 - (old == at)


def _p_no_change(changes: NDArray[np.float64], shares: NDArray[np.float64]) -> float:
    mean = float(shares @ changes)
    error = float(np.linalg.norm(shares * (changes - mean)))
    return 2 * t_tail(abs(mean), error, max(1.0, effective_size(shares) - 1))


class CompareSwings(AgainstBaseline):
    """Finds segments where the candidate and its baseline differ sharply, for better or worse.

    If one town's RMSE goes from 20,000 to 26,000, it has changed by 30%. A change over `max` is
    flagged when it is statistically significant. With a population, the two models' mean values
    are also compared there, overall and by segment; for classifiers, the share of rows given each
    class. Stored values are read in full, and models predict a seeded sample of 20,000 rows.
    """

    key = "compare.swings"
    cause = "The model and its baseline differ sharply"
    remedy = (
        "Find what changed for these segments, in their data or their features, before the values "
        "go out. A total can hide it."
    )
    presets = in_presets(*MODEL_PRESETS)

    severity: Severity = "warn"
    """A swing may be an improvement."""
    max: Number = Field(default=0.2, ge=0)
    """The largest change in a segment's metric, either way, as a share of the baseline's."""
    max_value_change: Number = Field(default=0.1, ge=0)
    """The largest change in the population's mean value, or in a class's share: 0.1 is 10%."""

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        pair, _ = self.pair(inputs, table)
        columns = inputs.roles.segments if self.by is None else self.by
        if not columns and "population" not in inputs.tables:
            raise NotGiven("needs `segments` under `columns`, or `by`, or a 'population' table")
        yield from self.each_segment(inputs, table, columns, self._swing)
        yield from pair.notes()

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        yield from super().measure(inputs)
        if population := inputs.tables.get("population"):
            yield from self.guarded(
                "value_change", lambda: self._values(inputs, population), table=population.name
            )

    def _swing(self, found: Contrast) -> Measurement:
        limits = Limits(-self.max * found.scale, self.max * found.scale)
        return replace(found.measured(limits, "chance"), p_value=found.p_value)

    def _values(self, inputs: Inputs, population: Table) -> Iterator[Output]:
        columns = inputs.roles.segments if self.by is None else self.by
        groupings = [inputs.grouping(by, population) for by in columns if by in population.schema]
        stored = inputs.stored_columns() and inputs.stored_columns("baseline")
        if stored and inputs.task == "regression":  # summaries of two columns tell it all
            found = stored_moves(inputs, population, groupings)
        else:
            for model in inputs.models.values():
                if not set(model.features) <= population.schema.keys():
                    raise NotGiven(f"needs the {model.name}'s inputs in the population")
            rows = population.sample(SAMPLE_ROWS)
            found = predicted_moves(inputs, rows, groupings, rows.rows < population.rows)
            if rows.rows < population.rows:
                yield Note(f"The population's values are compared on {rows.rows:,} seeded rows.")
        for segment, move in found:
            yield self._move(inputs, move, segment)

    def _move(self, inputs: Inputs, move: Move, segment: Segment) -> Measurement:
        about: dict[str, Any] = {"table": "population", "segment": segment, "n": move.rows}
        if move.rows < max(1, self.min_rows):
            reason = f"too few rows have both values ({move.rows}; min_rows is {self.min_rows})"
            return Measurement.skipped("value_change", reason, **about)
        if move.change is None:
            reason = "the baseline's mean is too near 0 for a relative change"
            return Measurement.skipped("value_change", reason, **about)
        return Measurement(
            "value_change",
            move.change,
            Limits(-self.max_value_change, self.max_value_change),
            p_value=move.p_value,
            rule="point" if move.p_value is None else "chance",
            unit="share" if inputs.task == "regression" else "points",
            label="change in predictions",
            detail=f"{move.detail} on {plural(move.rows, 'row')}",
            **about,
        )
