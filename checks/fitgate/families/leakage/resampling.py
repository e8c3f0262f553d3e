from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from fitgate.analysis.examples import naming_columns
from fitgate.analysis.row_keys import (
    comparable,
    content_columns,
    readable,
    rows_by_class,
    with_target,
)
from fitgate.check import MODEL_PRESETS, Output, Tested, in_presets
from fitgate.common.kinds import label_of
from fitgate.common.options import Count, Label, Number
from fitgate.common.user_code import is_reference
from fitgate.errors import InputError
from fitgate.families.leakage import _folds as folds
from fitgate.families.leakage._duplicates import (
    duplicate_rate,
    effective_rows,
    excess_share,
    over_usual,
)
from fitgate.inputs import Inputs
from fitgate.stats.distances import higher_share_p
from fitgate.stats.interpolation import lie_between
from fitgate.tables import Table
from fitgate.verdict.defaults import Default, Situation
from fitgate.verdict.measurement import Excuse, Limits, Measurement, Note
from fitgate.verdict.phrasing import number

_FEWEST_ROWS = 30
# Up-sampling brings a class at most level with the largest, and leaves that one as it was.
_LEVEL_WITH = 1.15
_UNTOUCHED = 0.05
# How much is searched for interpolated rows, which bounds the cost on any table.
_SEARCHED_TRAIN, _SEARCHED_TEST, _SEARCHED_COLUMNS = 100_000, 300, 12


def _splitter(given: Any) -> Any:
    if isinstance(given, int | float) or (isinstance(given, str) and not is_reference(given)):
        raise ValueError("should be module:name, such as training:splitter")
    return given


class LeakageResampling(Tested):
    """Finds a test table that was up- or down-sampled, and cross-validation folds that leak.

    If 10% of train's rows are frauds and 50% of test's are, test was resampled and its metrics
    mislead. The check also fails when test has more duplicates than train would suggest, or when
    the test rows of a small class are also in train, as after up-sampling before the split, or lie
    between train's rows, as after SMOTE. Each difference must be statistically significant.
    Resampling train alone is sound.

    Given `folds` or a `splitter`, a fold fails when a held-out row or id is also among its training
    rows. Under `split: group` the same goes for an entity, and under `split: time` no held-out row
    may be earlier than the training rows.
    """

    key = "leakage.resampling"
    cause = "Resampling has reached the rows that the model is scored on"
    remedy = (
        "Split first and resample only train, so that test keeps the mix that the model will meet."
    )
    presets = in_presets(*MODEL_PRESETS)
    # Over time or between groups the classes can drift towards even, but hardly land on it.
    defaults = (Default({"split": {"time", "group"}}, max_times_usual=2.0, even_within=0.005),)

    max: Number | None = Field(default=0.1, ge=0, le=1)
    """How far test's share of duplicates may exceed what chance explains: 0.1 is 10 points."""
    max_times_usual: Number = Field(default=1, ge=1)
    """How many times train's own rate of duplicates is put down to chance."""
    max_copied_class: Number | None = Field(default=0.25, ge=0, le=1)
    """How much more of a small class's test rows may be in train than of the largest class's."""
    max_interpolated: Number | None = Field(default=0.05, ge=0, le=1)
    """How much more of one class's test rows than of another's may lie between two train rows."""
    max_class_fall: Number | None = Field(default=0.1, ge=0, le=1)
    """How far the largest class's share may fall from train or the population; by default `max`."""
    even_within: Number = Field(default=0.05, ge=0, le=1)
    """Test's classes count as even if the largest is within this of an equal share."""
    excuses: tuple[Literal["uneven"], ...] = ("uneven",)
    """With `uneven`, such a fall only warns unless test's classes are even."""
    max_fold_leaks: Count | None = 0
    """How many held-out rows of a fold may leak by their position, id, entity or time."""
    max_fold_duplicates: Count | None = 0
    """How many held-out rows of a fold may duplicate a training row before it warns."""
    folds: Label | None = None
    """The column that names the fold in which each row is held out; null or -1 for never."""
    splitter: Annotated[Any, PlainValidator(_splitter, json_schema_input_type=str | None)] = None
    """`module:name` of a scikit-learn splitter, of pairs of row positions, or of a function from
    the table's data frame to such pairs. From Python, the object itself."""
    table: str = "train"
    """The table that the folds cut. A suite's only table needs no naming."""

    @model_validator(mode="after")
    def _one_source_of_folds(self) -> Self:
        if self.folds and self.splitter is not None:
            raise ValueError("give `folds` or `splitter`, not both")
        return self

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        only = {"table": situation.tables[0]} if len(situation.tables) == 1 else {}
        return {"max_class_fall": self.max} | only | super().defaults_in(situation)

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        if self.folds or self.splitter is not None:
            yield from self.guarded("folds", lambda: self._folds(inputs), named=True)
            if not {"train", "test"} <= inputs.tables.keys():
                return
        else:
            yield Note("No cross-validation folds were examined; give `folds` or `splitter`.")
        train, test = inputs.table("train"), inputs.table("test")
        key, target = self._key(inputs, train, test), inputs.roles.target
        yield self._duplicates(inputs, train, test, key)
        if target in key and inputs.task == "classification":
            yield from self._copied_classes(inputs, train, test, key)
            yield from self._interpolated(inputs, train, test, [c for c in key if c != target])
            for reference in (train, inputs.tables.get("population")):
                if reference and comparable(target, reference, test):
                    yield from self._evened_classes(reference, test, target)

    def _key(self, inputs: Inputs, *tables: Table) -> list[str]:
        features = [each for each in inputs.features_of(tables[0]) if each != self.folds]
        return with_target(inputs, content_columns(inputs, features, *tables), *tables)

    def _folds(self, inputs: Inputs) -> Iterator[Output]:
        if self.table not in inputs.tables:
            raise InputError(f"there is no '{self.table}' table for the folds to cut. Set `table`.")
        if inputs.split == "time" and not inputs.roles.time:
            raise InputError("folds cannot follow `split: time` without `time` under `columns`.")
        table = inputs.table(self.table)
        if self.folds:
            found = folds.from_column(inputs, table, self.folds)
        else:
            found = folds.from_splitter(inputs, table, self.splitter)
        if not found:
            raise InputError(f"no row of {table.name} is held out. Give at least two folds.")
        limits = Limits(max=self.max_fold_leaks), Limits(warn_max=self.max_fold_duplicates)
        yield from folds.leaks(inputs, table, found, self._key(inputs, table), *limits)

    def _duplicates(
        self, inputs: Inputs, train: Table, test: Table, key: Sequence[str]
    ) -> Measurement:
        own = test.repeats(key, show=naming_columns(inputs, test, key))
        share, usual, p_value = own.involved / own.rows, 0.0, 1.0
        if share:
            rate = duplicate_rate(inputs, train, test, key)
            usual = rate.among(rate.growth * self.max_times_usual)
            p_value = higher_share_p(share, effective_rows(share, own.rows), usual, rate.rows)
        return excess_share(
            "repeated_rows",
            own.involved,
            own.rows,
            f"with a duplicate in {test.name}",
            own.examples,
            usual,
            Limits(max=over_usual(usual, self.max)),
            table=test.name,
            p_value=p_value,
        )

    def _copied_classes(
        self, inputs: Inputs, train: Table, test: Table, key: Sequence[str]
    ) -> Iterator[Measurement]:
        """A small class was copied before the split: its test rows are in train, unlike others."""
        if not test.overlap(train, key).matched:
            return
        show = naming_columns(inputs, test, key)
        classes = rows_by_class(inputs, test)
        found = {name: rows.overlap(train, key, show=show) for name, rows in classes.items()}
        untouched = [each for each in found.values() if each.matched <= _UNTOUCHED * each.rows]
        base = max(untouched, key=lambda each: each.rows, default=None)
        if base is None or base.rows < _FEWEST_ROWS:
            return
        usual = base.matched / base.rows
        for name, own in found.items():
            if own is not base and own.rows <= _LEVEL_WITH * base.rows + 3 * own.rows**0.5:
                yield excess_share(
                    "copied_class",
                    own.matched,
                    own.rows,
                    f"with a duplicate in {train.name}",
                    own.examples,
                    usual,
                    Limits(max=over_usual(usual, self.max_copied_class)),
                    table=test.name,
                    column=inputs.roles.target,
                    level=name,
                    p_value=higher_share_p(own.matched / own.rows, own.rows, usual, base.rows),
                )

    def _interpolated(
        self, inputs: Inputs, train: Table, test: Table, features: Sequence[str]
    ) -> Iterator[Measurement]:
        """SMOTE leaves the largest class alone, so the lowest share shows what is natural."""
        known, held = (rows_by_class(inputs, t.sample(_SEARCHED_TRAIN)) for t in (train, test))
        sizes = {name: min(held[name].rows, known[name].rows) for name in held if name in known}
        classes = [name for name, rows in sizes.items() if rows >= _FEWEST_ROWS]
        # Classes that SMOTE has filled up are near the largest in size.
        if len(classes) < 2 or sorted(sizes.values())[-2] < max(sizes.values()) / 5:
            return
        numbers = [
            each
            for each in features
            if readable(each, train, test)
            and train.kind(each) == "number"
            and all(table.moments(each).n == table.rows for table in (train, test))
        ]
        numbers.sort(key=lambda each: -train.moments(each).variance)
        if len(numbers := numbers[:_SEARCHED_COLUMNS]) < 2:
            return
        each_class = max(_FEWEST_ROWS, _SEARCHED_TEST // len(classes))
        between = {
            name: lie_between(
                held[name].fetch(numbers).to_numpy(float)[:each_class],
                known[name].fetch(numbers).to_numpy(float),
            )
            for name in classes
        }
        base = min(between.values(), key=np.mean)
        for name, own in between.items():
            if own is not base:
                yield excess_share(
                    "interpolated",
                    int(own.sum()),
                    len(own),
                    f"on the line between two rows of {train.name}",
                    (),
                    float(base.mean()),
                    Limits(max=over_usual(float(base.mean()), self.max_interpolated)),
                    table=test.name,
                    column=inputs.roles.target,
                    level=name,
                    p_value=higher_share_p(own.mean(), len(own), base.mean(), len(base)),
                    cause="Test holds synthetic rows, as after SMOTE before the split",
                )

    def _evened_classes(self, reference: Table, test: Table, target: str) -> Iterator[Measurement]:
        """The reference's largest class has lost its lead in test."""
        before, now = reference.counts(target), test.counts(target)
        if min(before.n, now.n) < _FEWEST_ROWS:
            return
        lead, largest = float(before.shares.max()), float(now.shares.max())
        shares = dict(zip(map(label_of, now.values), now.shares.tolist(), strict=True))
        even = len(shares) > 1 and largest - 1 / len(shares) <= self.even_within
        yield Measurement(
            "evened_classes",
            lead - largest,
            Limits(max=self.max_class_fall),
            table=test.name,
            column=target,
            n=now.n,
            p_value=higher_share_p(lead, before.effective_n, largest, now.effective_n),
            rule="chance",
            excuse=None
            if even
            else Excuse("uneven", "the classes are not even, so it may be drift"),
            unit="points",
            label="fall in the share of the largest class",
            cause="The classes of {column} are more even in {table}, as after resampling",
            detail=f"{number(lead, 'share')} in {reference.name}, {number(largest, 'share')} here",
            evidence={"reference": reference.name, "shares": shares},
        )
