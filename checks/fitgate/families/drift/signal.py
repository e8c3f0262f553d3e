from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field
from scipy import special

from fitgate.analysis.comparisons import Contrast
from fitgate.analysis.row_keys import readable
from fitgate.check import MODEL_PRESETS, Compares, OnColumns, Output, Sized, Tested, in_presets
from fitgate.common.options import Count, Number
from fitgate.errors import NotGiven
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats
from fitgate.stats.single_feature import ranks
from fitgate.tables import Table
from fitgate.verdict.defaults import Default
from fitgate.verdict.measurement import Limits, Measurement

if TYPE_CHECKING:
    import pandas as pd

ROWS = 5000
_STRETCHES = 5
_STRONG = 0.4
_MOST_LEVELS = 20
_VARIED = 0.9  # the largest share of one value in a feature that plainly varies


class DriftSignal(Compares, OnColumns, Sized, Tested):
    """Finds a feature that has stopped carrying its information, as after a bad join or a recoding.

    For example, larger homes cost more throughout train, but in test `sqft` says nothing of the
    price. A feature whose rank association with the target is at least 0.4 fails when it keeps
    under a quarter of that, and the fall is statistically significant. Under `split: time`, so does
    a feature that varied throughout train and has one value in all of test.

    It reads a seeded sample of 5,000 rows a side, unweighted. Features derived from time are
    skipped as in `drift.features`.
    """

    key = "drift.signal"
    cause = "In {table}, the target no longer follows {columns}"
    cause_kind = "break"
    remedy = (
        "Look for a join on the wrong key, a column that was sorted by itself, or a scale whose "
        "order was reversed. If the change is real, train on rows like the newer ones."
    )
    presets = in_presets(*MODEL_PRESETS)
    defaults = (Default({"split": "time"}, max_stuck=0),)

    min_kept: Number | None = Field(default=0.25, le=1)
    """The least share of its association with the target that a feature must keep."""
    max_stuck: Count | None = None
    """At 0, a feature fails if it varied in every fifth of the reference, by `time`, and now has
    one value. Null turns that off."""

    def compare(self, inputs: Inputs, reference: Table, current: Table) -> Iterator[Output]:
        self.require_rows(reference.rows, current.rows, whole=False)
        contrast, target = Contrast(inputs, reference, current), inputs.role("target")
        if not readable(target, reference, current):
            raise NotGiven("needs the target in both tables")
        columns = [
            column
            for column in self.chosen(inputs, reference, current)
            if column != target and readable(column, reference, current)
            if column in (self.columns or ()) or not contrast.why_left_out(column)
        ]
        stretches = self._stretches(inputs, reference, [*columns, target])
        now = current.sample(ROWS).fetch([*columns, target])
        has_order = inputs.task == "regression" or len(reference.counts(target).values) == 2
        single = [column for column in columns if now[column].nunique() == 1]
        found = [self._stuck(contrast, stretches, column) for column in single]
        if has_order:
            parts = _Parts.of([*stretches, now], target)
            found += [self._kept(contrast, parts, column) for column in columns]
        if not any(found):
            raise NotGiven("has no feature that goes strongly with the target by itself")
        yield from filter(None, found)

    def _stretches(self, inputs: Inputs, table: Table, columns: list[str]) -> list["pd.DataFrame"]:
        """Fifths by time, so that what comes and goes by nature is not taken for a break."""
        time, drawn = inputs.roles.time, table.sample(ROWS)
        is_timed = time and readable(time, table) and table.kind(time) in ("number", "date")
        if not time or not is_timed or drawn.rows < _STRETCHES * self.min_rows:
            return [drawn.fetch(columns)]
        frame = drawn.fetch(list(dict.fromkeys([*columns, time]))).sort_values(time, kind="stable")
        return [frame.iloc[at] for at in np.array_split(np.arange(len(frame)), _STRETCHES)]

    def _stuck(
        self, contrast: Contrast, stretches: list["pd.DataFrame"], column: str
    ) -> Measurement | None:
        if len(stretches) == 1 or contrast.current.kind(column) == "text":
            return None
        usual = np.max([each[column].value_counts(normalize=True).max() for each in stretches])
        now = contrast.current.counts(column)
        if not usual <= _VARIED or len(now.values) != 1 or now.n < self.min_rows:
            return None
        return Measurement(
            "stuck",
            1,
            Limits(max=self.max_stuck),
            table=contrast.current.name,
            column=column,
            n=now.n,
            p_value=float(usual ** contrast.draws(contrast.current, now.n)),
            rule="chance",
            statement=f"has one value in all {now.n:,} filled rows, though it varies throughout "
            f"{contrast.reference.name}",
            cause="A single value has replaced {columns} in {table}",
            remedy="Look for a default that is filled in where a source or a join has failed.",
        )

    def _kept(self, contrast: Contrast, parts: "_Parts", column: str) -> Measurement | None:
        found = parts.associations(column)
        before = list(takewhile(_is_strong, islice(found, parts.stretches)))
        if len(before) < parts.stretches or len({np.sign(each.value) for each in before}) > 1:
            return None
        weakest, after = min(before, key=lambda each: abs(each.value)), next(found)
        if not after.variance:
            return None
        # A class or a value that grew rare flattens one of the two slopes, but not both.
        kept = max(after.value / weakest.value, after.converse / weakest.converse)
        variance = after.variance / contrast.draws(contrast.current, after.rows)
        variance += weakest.variance / contrast.draws(
            contrast.reference, sum(each.rows for each in before)
        )
        fall = abs(weakest.value) - np.sign(weakest.value) * after.value
        return Measurement(
            "association_kept",
            kept,
            Limits(min=self.min_kept),
            table=contrast.current.name,
            column=column,
            n=after.rows,
            p_value=float(special.ndtr(-fall / np.sqrt(variance))),
            rule="chance",
            unit="share",
            label="share kept of its association with the target",
            detail=f"{after.value:.2f}, against {weakest.value:.2f} in {contrast.reference.name}",
            evidence={"association": after.value, "reference_association": weakest.value},
        )


@dataclass(frozen=True)
class _Association:
    value: float = 0.0
    """The slope of the feature's ranks on the target's: Spearman's rho, or 2 AUC - 1."""
    converse: float = 0.0
    """The slope of the target's ranks on the feature's."""
    variance: float = 0.0
    """Of `value` times the rows, if the two were unrelated; 0 if either is constant."""
    rows: int = 0


def _is_strong(association: _Association) -> bool:
    return abs(association.value) >= _STRONG


@dataclass(frozen=True)
class _Parts:
    """The rows of each stretch of the reference, and then the current ones."""

    rows: "pd.DataFrame"
    outcome: Floats
    ends: list[int]

    @classmethod
    def of(cls, frames: list["pd.DataFrame"], target: str) -> "_Parts":
        import pandas as pd

        rows = pd.concat(frames, join="inner", ignore_index=True)
        return cls(rows, _numbers(rows[target]), np.cumsum(list(map(len, frames))).tolist())

    @property
    def stretches(self) -> int:
        return len(self.ends) - 1

    def associations(self, column: str) -> Iterator[_Association]:
        """In each part in turn. Levels are ordered by their mean target."""
        import pandas as pd

        feature, usual = self.rows[column], self.ends[-2]
        if not pd.api.types.is_numeric_dtype(feature):
            if feature.iloc[:usual].nunique() > _MOST_LEVELS:
                return
            known = pd.Series(ranks(self.outcome)).where(self.rows.index < usual)
            feature = known.groupby(feature, observed=True).transform("mean")
        values = _numbers(feature)
        for start, end in pairwise([0, *self.ends]):
            yield _association(values[start:end], self.outcome[start:end])


def _numbers(values: "pd.Series[Any]") -> Floats:
    return values.to_numpy(float) if values.dtype.kind == "f" else _codes(values)


def _codes(values: "pd.Series[Any]") -> Floats:
    codes = values.factorize(sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def _association(feature: Floats, target: Floats) -> _Association:
    known = ~np.isnan(feature) & ~np.isnan(target)
    if known.sum() < 2:
        return _Association()
    (of_feature, shared), (_, of_target) = np.cov(ranks(feature[known]), ranks(target[known]))
    if not (of_feature and of_target):
        return _Association()
    return _Association(
        shared / of_target, shared / of_feature, of_feature / of_target, int(known.sum())
    )
