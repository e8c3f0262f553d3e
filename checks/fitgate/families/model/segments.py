from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fitgate.analysis.metrics import METRICS, Scored, ScoresModel, difference, scored
from fitgate.analysis.privacy import HIDDEN, LabelWriter, label_writer
from fitgate.analysis.row_keys import readable
from fitgate.check import (
    MODEL_PRESETS,
    Limited,
    OnColumns,
    Output,
    Sized,
    Tested,
    in_presets,
)
from fitgate.common.kinds import Kind, date_label
from fitgate.common.options import Count, Flag, Number
from fitgate.errors import NotGiven
from fitgate.families.model._scales import Scale, is_skewed_positive
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats, Mask
from fitgate.tables import Table
from fitgate.verdict.measurement import Measurement, Note, Severity, above
from fitgate.verdict.phrasing import number, statistic

_SLICES = 3

_RANGES = 20
_RUINED = 1.25


@dataclass(frozen=True)
class Feature:
    """A column in bins. Bin 0 holds the nulls; the others are levels, or ranges between `edges`."""

    name: str
    codes: NDArray[np.intp]
    write: LabelWriter
    levels: list[str] | None = None
    edges: list[str] | None = None

    @property
    def bins(self) -> int:
        return len(self.levels) + 1 if self.levels is not None else len(self.edges or ()) + 2


def binned(name: str, values: Any, kind: Kind, write: LabelWriter) -> Feature:
    if kind not in ("number", "date"):
        return Feature(
            name, values.cat.codes.to_numpy(np.intp) + 1, write, list(values.cat.categories)
        )
    numbers = values.to_numpy()
    ascending = np.sort(numbers[np.isfinite(numbers)])
    edges = np.unique(ascending[:: max(1, len(ascending) // _RANGES)])
    codes = np.where(np.isnan(numbers), 0, np.searchsorted(edges, numbers) + 1)
    spelt = [date_label(each - each % 86_400) if kind == "date" else number(each) for each in edges]
    hidden = write(0.0) == HIDDEN
    return Feature(name, codes, write, edges=[HIDDEN] * len(edges) if hidden else spelt)


@dataclass(frozen=True)
class Cut:
    """The rows whose bin of a feature is from `first` to `last`."""

    feature: Feature
    first: int
    last: int
    score: float

    @property
    def mask(self) -> Mask:
        return (self.feature.codes >= self.first) & (self.feature.codes <= self.last)

    @property
    def text(self) -> str:
        levels, edges = self.feature.levels, self.feature.edges or []
        if self.first == 0:
            return "(missing)"
        if levels is not None:
            return self.feature.write(levels[self.first - 1])
        ends = [f"above {edges[self.first - 2]}"] if self.first > 1 else []
        ends += [f"up to {edges[self.last - 1]}"] if self.last <= len(edges) else []
        return " ".join(ends) or "(not missing)"


Slice = tuple[Cut, ...]


def mask_of(cuts: Slice) -> Mask:
    return np.logical_and.reduce([cut.mask for cut in cuts])


def described(cuts: Slice) -> Mapping[str, str]:
    return {cut.feature.name: cut.text for cut in cuts}


@dataclass(frozen=True)
class Search:
    """Over the first `len(losses)` rows of the features; the others are kept for confirming."""

    features: list[Feature]
    losses: Floats
    weights: Floats
    fewest: int

    def worst(self, count: int) -> Iterator[Slice]:
        """The worst slices, each among the rows that the earlier ones left."""
        left = np.ones(len(self.losses), dtype=bool)
        for _ in range(count):
            first = self._best_cut(left, left)
            if first is None:
                return
            second = self._best_cut(left & first.mask[: len(left)], left, first.feature)
            # A second condition must earn its place, or it would only follow the noise.
            cuts = (first, second) if second and second.score > 1.15 * first.score else (first,)
            yield cuts
            left &= ~mask_of(cuts)[: len(left)]

    def _best_cut(self, within: Mask, among: Mask, but: Feature | None = None) -> Cut | None:
        shares = self.weights / self.weights[among].sum()
        excess = shares * (self.losses - (shares * self.losses)[among].sum())
        at = np.flatnonzero(within)
        amounts = (None, shares[at], excess[at])
        cuts = [self._cut(each, at, amounts) for each in self.features if each is not but]
        return max((cut for cut in cuts if cut.score > 0), key=lambda cut: cut.score, default=None)

    def _cut(self, feature: Feature, at: NDArray[np.intp], amounts: tuple[Any, ...]) -> Cut:
        if feature.levels is None:
            first, last = (np.r_[0, ends + 1] for ends in np.triu_indices(feature.bins - 1))
        else:
            first = last = np.arange(feature.bins)
        codes = feature.codes[at] + 1
        running = [np.cumsum(np.bincount(codes, each, feature.bins + 1)) for each in amounts]
        rows, share, excess = (each[last + 1] - each[first] for each in running)
        allowed = (rows >= self.fewest) & (share > 0) & (share <= 0.6)
        scores = np.zeros(len(first))
        scores[allowed] = excess[allowed] / np.sqrt(share[allowed] * (1 - share[allowed]))
        best = np.argmax(scores)
        return Cut(feature, int(first[best]), int(last[best]), float(scores[best]))


class ModelSegments(ScoresModel, OnColumns, Limited, Tested, Sized):
    """Searches for slices of the data where the model does far worse than elsewhere.

    It might report that errors are three times as large for homes over 70 years old in one town.
    Half of the rows are searched for up to three such slices, each described by one or two
    features, and the other half must confirm them. A slice is flagged when its error is over `max`
    times that of the other rows and significantly above theirs. The error is the share
    misclassified, or MAE (of logs for a skewed positive target, since large values have large
    errors).
    """

    key = "model.segments"
    cause = "The model does far worse on some {rows}"
    remedy = (
        "Look at those rows for bad data, a missing feature or too few like them in train. Hold "
        "the model to a limit there with model.metric and `by`."
    )
    presets = in_presets(*MODEL_PRESETS, unless_listed={"allow_for_difficulty": True})

    severity: Severity = "warn"
    max: Number | None = Field(default=2.0, ge=1)
    """The largest ratio allowed of a slice's error to that of the other rows."""
    allow_for_difficulty: Flag = False
    """Expect as much more error in a slice as its targets are larger, or as a classifier is less
    sure of it. Any model errs more on such rows."""
    sample: Count = Field(default=20_000, ge=100)
    """At most this many rows are used."""

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        scored(inputs, table)  # refuses a missing target or prediction in any row
        part = table.sample(self.sample)
        half, fewest = part.rows // 2, max(self.min_rows, 2)
        if half < 2 * fewest:
            raise NotGiven(f"needs {4 * fewest} rows to find a slice and confirm it")
        rows = scored(inputs, part)
        losses, name, difficulty = _losses(rows)
        if difficulty is None or not self.allow_for_difficulty:
            difficulty = np.ones(part.rows)
        weights = inputs.weights(part)
        weights = np.ones(part.rows) if weights is None else weights
        search = Search(self._features(inputs, part), losses[:half], weights[:half], fewest)
        unseen = Scored(np.zeros(part.rows - half), losses[half:], weights[half:])
        found = [
            _judged(
                cuts, unseen, inside, name, rows.take(np.arange(half, part.rows)), difficulty[half:]
            )
            for cuts in search.worst(_SLICES)
            if _both_sides(inside := mask_of(cuts)[half:], weights[half:], fewest // 2)
        ]
        for each in found:
            yield replace(each, table=table.name, limits=self.limits())
        if not found:
            text = "no slice has larger errors than the other rows"
            yield Measurement("error_ratio", 1.0, self.limits(), table=table.name, statement=text)
        if part.rows < table.rows:
            yield Note(f"{part.rows:,} of the {table.rows:,} rows of '{table.name}' were used.")

    def _features(self, inputs: Inputs, part: Table) -> list[Feature]:
        usable = [column for column in self.chosen(inputs, part) if readable(column, part)]
        if not usable:
            raise NotGiven("has no columns to slice by; give `features` or `columns`")
        frame = part.fetch(usable)
        return [
            binned(column, frame[column], part.kind(column), label_writer(inputs, column, self))
            for column in usable
        ]


def _losses(rows: Scored) -> tuple[Floats, str, Floats | None]:
    """Each row's loss, its name, and what any model's loss tends to be in proportion to."""
    if rows.classes:
        doubt = None if rows.probabilities is None else 1 - rows.probabilities.max(axis=1)
        return (rows.actual != rows.predicted).astype(float), "misclassification", doubt
    if is_skewed_positive(rows):
        logs = Scale(floor=rows.actual.min()).applied(rows)
        return np.abs(logs.predicted - logs.actual), "mae of logs", None
    size = rows.actual if rows.actual.min() >= 0 else None
    return np.abs(rows.predicted - rows.actual), "mae", size


def _minority_share(rows: Scored) -> float:
    return 1 - float(np.bincount(rows.actual, rows.shares).max())


def _both_sides(inside: Mask, weights: Floats, fewest: int) -> bool:
    return min(int(np.count_nonzero(weights[side])) for side in (inside, ~inside)) >= max(2, fewest)


def _judged(
    cuts: Slice, unseen: Scored, inside: Mask, name: str, rows: Scored, difficulty: Floats
) -> Measurement:
    mean_loss, here, elsewhere = METRICS["mae"], unseen.take(inside), unseen.take(~inside)
    own, other = mean_loss.value(here), mean_loss.value(elsewhere)
    hard, usual = here.mean(difficulty[inside]), elsewhere.mean(difficulty[~inside])
    harder = hard / usual if above(hard, usual) and usual > 0 else 1.0
    # A model that was ruined in a slice is unsure of it too, but then loses to a guess there.
    if rows.classes and own > _RUINED * _minority_share(rows.take(inside)):
        harder = 1.0
    allowance = f"; {harder:.1f} times as much was expected here" if harder > 1 else ""
    return Measurement(
        "error_ratio",
        own / other / harder if other else np.inf if own else 1.0,
        segment=described(cuts),
        n=here.n,
        p_value=difference(mean_loss, here, elsewhere, paired=False).p_above(0),
        rule="chance",
        label="error relative to the other rows",
        detail=f"{statistic(name)} is {number(own)} on {here.n:,} rows here, "
        f"{number(other)} elsewhere{allowance}",
        evidence={"metric": name, "slice": own, "rest": other},
    )
