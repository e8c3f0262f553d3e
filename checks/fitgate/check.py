"""The base of every check, and the options that checks share.

A check is declared once, as a frozen pydantic class. Its suite entry, pytest item, JSON Schema,
place in the presets and reference page all come from that class.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BeforeValidator, Field, model_serializer, model_validator

from fitgate.common.names import matching
from fitgate.common.options import Count, Label, Names, Number, Options
from fitgate.common.parallel import thread_map
from fitgate.errors import (
    InputError,
    NotGiven,
    Unjudgeable,
    UnreadableColumn,
    describe,
    suggest,
)
from fitgate.inputs import Inputs
from fitgate.tables import Grouping, Table
from fitgate.tables.summaries import Period
from fitgate.verdict.defaults import Default as Default
from fitgate.verdict.defaults import Situation
from fitgate.verdict.diagnosis import CauseKind, Diagnosis, usual_kind
from fitgate.verdict.judge import ALPHA, Policy
from fitgate.verdict.measurement import Excuse as Excuse
from fitgate.verdict.measurement import Limits, Measurement, Note, Rows, Severity
from fitgate.verdict.phrasing import plural
from fitgate.verdict.records import Exhibit
from fitgate.verdict.waivers import Waiver

Output = Measurement | Exhibit | Note | Rows

MODEL_PRESETS = ("regression", "classification", "avm")
ALL_PRESETS = ("audit", *MODEL_PRESETS)


@dataclass(frozen=True)
class PresetUse:
    preset: str
    options: Mapping[str, Any]
    unless_listed: Mapping[str, Any]
    """Further options, which are dropped once a suite lists the check."""


def in_presets(
    *presets: str, unless_listed: Mapping[str, Any] | None = None, **options: Any
) -> tuple[PresetUse, ...]:
    """The check's place in presets, with the options it has there. Add several with `+`."""
    return tuple(PresetUse(preset, options, unless_listed or {}) for preset in presets)


class Check(Options):
    """Subclass this, give it a `key`, a docstring and typed options, and write `measure`."""

    key: ClassVar[str]
    remedy: ClassVar[str] = ""
    """What to do when it does not pass."""
    cause: ClassVar[str | None] = None
    """What is then wrong, as a plain sentence. `{columns}` and `{table}` are filled in."""
    cause_kind: ClassVar[CauseKind | None] = None
    """How its findings are grouped with those of other checks; by default as in its family."""
    presets: ClassVar[tuple[PresetUse, ...]] = ()
    identity: ClassVar[tuple[str, ...]] = ()
    """Options that tell two entries for this check apart, so that neither needs a `name`."""
    defaults: ClassVar[tuple[Default, ...]] = ()
    """Defaults that depend on the task, the split or another option. Later ones win."""
    max_findings: ClassVar[int] = 1000

    name: str | None = None
    """Lets the same check be listed again, and labels it in reports."""
    severity: Severity = "fail"
    """Whether a finding outside the limits rejects the candidate, or only warns."""
    waive: Annotated[
        tuple[Waiver, ...],
        BeforeValidator(
            lambda given: [given] if isinstance(given, dict) else given,
            json_schema_input_type=Waiver | list[Waiver],
        ),
    ] = ()
    """Findings that are accepted for now, each with a `reason` and an `until` date."""

    @abstractmethod
    def measure(self, inputs: Inputs) -> Iterable[Output]:
        """Measurements to be judged, and any exhibits and notes. Raise to say that it cannot."""

    def column_names(self) -> set[str]:
        """The columns that its options name, so that a file's headers can be matched to them."""
        listed = (
            getattr(self, option, None) for option in ("columns", "exclude", "by", "per_column")
        )
        names = {name for each in listed if isinstance(each, tuple | dict) for name in each}
        return (names | {waiver.column for waiver in self.waive if waiver.column}) - set(
            get_args(Period)
        )

    def beside(self, checks: Sequence["Check"]) -> Self:
        """With any options that it takes from the other checks of its suite."""
        return self

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        """The options whose default is another in this situation."""
        facts = dict(self) | {"task": situation.task, "split": situation.split}
        return {
            name: value
            for default in self.defaults
            if default.applies(facts)
            for name, value in default.options.items()
        }

    def resolved(self, situation: Situation) -> Self:
        """With every default filled in. This is the check that runs, and that is recorded."""
        usual = self.defaults_in(situation)
        return self.model_copy(update={n: usual[n] for n in usual.keys() - self.model_fields_set})

    def recorded(self, situation: Situation) -> dict[str, Any]:
        """Its options as a suite would write them. Null is left out where it is the default."""
        fields = type(self).model_fields
        usual = {name: field.default for name, field in fields.items()}
        usual |= self.defaults_in(situation)
        idle = {name for name, value in self if value is None and usual[name] is None}
        return self.model_dump(exclude=idle, by_alias=True, warnings=False)

    def policy(self, strict: bool) -> Policy:
        alpha, excuses = getattr(self, "alpha", ALPHA), getattr(self, "excuses", ())
        diagnosis = Diagnosis(self.cause_kind or usual_kind(getattr(self, "key", "")), self.cause)
        return Policy(
            self.severity,
            alpha,
            self.waive,
            excuses,
            strict,
            self.max_findings,
            diagnosis=diagnosis,
        )

    def guarded(
        self,
        statistic: str,
        work: Callable[[], Iterable[Output]],
        named: bool = False,
        **about: Any,
    ) -> list[Output]:
        """The outputs of one part of a check, whose trouble must not stop the other parts."""
        outputs: list[Output] = []
        try:
            for output in work():
                outputs.append(output)  # one by one, to keep what came before an error
        except Exception as error:
            harmless = isinstance(error, NotGiven) or (
                not named
                and isinstance(error, Unjudgeable | UnreadableColumn)
                and (isinstance(error, Unjudgeable) or self.severity == "warn")
            )
            outcome = Measurement.skipped if harmless else Measurement.errored
            outputs.append(outcome(statistic, describe(error), **about))
        return outputs


class Range(Options):
    min: Number | None = None
    """The lowest value allowed, inclusive."""
    max: Number | None = None
    """The highest value allowed, inclusive."""

    @model_serializer(mode="wrap")
    def _as_written(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        # Under `per_column`, a limit that is left out is inherited, and a null one is removed.
        unset = set() if isinstance(self, Check) else {"min", "max"} - self.model_fields_set
        return {name: value for name, value in dump(self).items() if name not in unset}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}, so nothing could pass")
        return self


class Limited(Check, Range):
    """A check with `min`, `max` and `warn`. Redeclare a field to give it a default."""

    symmetric: ClassVar[bool] = False
    """For a signed statistic, where `max` alone also sets `min` to its negative."""
    limits_are_shares: ClassVar[bool] = False
    """Refuses a limit over 1, which was meant as a percentage and could never be crossed."""

    warn: Range | None = None
    """Tighter limits that only warn, such as `{max: 0.05}`."""

    @model_validator(mode="after")
    def _warns_sooner(self) -> Self:
        # Whether a default `min` or `max` is the one in force is known only once it is resolved.
        varies = any({"min", "max"} & default.options.keys() for default in self.defaults)
        known = not varies or not self.model_fields_set.isdisjoint({"min", "max"})
        if known and "warn" in self.model_fields_set and self.warn != self._warn_within_limits():
            raise ValueError("`warn` is looser than `min` or `max`, so it could never warn")
        return self

    def _warn_within_limits(self) -> Range | None:
        if self.warn is None:
            return None
        low, high, moved = self.warn.min, self.warn.max, {}
        if low is not None and self.min is not None and low < self.min:
            moved["min"] = self.min
        if high is not None and self.max is not None and high > self.max:
            moved["max"] = self.max
        return self.warn.model_copy(update=moved)

    def resolved(self, situation: Situation) -> Self:
        check = super().resolved(situation)
        return check.model_copy(update={"warn": check._warn_within_limits()})

    @model_validator(mode="after")
    def _shares_are_not_percentages(self) -> Self:
        ranges = [self, self.warn, *getattr(self, "per_column", {}).values()]
        limits = [limit for each in ranges if each for limit in (each.min, each.max) if limit]
        if self.limits_are_shares and any(abs(limit) > 1 for limit in limits):
            raise ValueError("limits are shares from 0 to 1, so write 0.05 for 5%")
        return self

    def limits(self, override: Range | None = None) -> Limits:
        """The check's limits, with any that `override` gives in their place."""
        given = override.model_dump(exclude_unset=True) if override else {}
        low, high = given.get("min", self.min), given.get("max", self.max)
        warn_low, warn_high = (self.warn.min, self.warn.max) if self.warn else (None, None)
        if self.symmetric:
            low = -high if low is None and high is not None else low
            warn_low = -warn_high if warn_low is None and warn_high is not None else warn_low
        return Limits(low, high, warn_low, warn_high)


class Tested(Check):
    """A check whose measurements carry p-values, which are Holm-adjusted together."""

    __test__ = False  # not one of pytest's classes

    alpha: Number = Field(default=ALPHA, gt=0, le=1)
    """The adjusted p-value below which a difference is beyond chance."""


class Sized(Check):
    min_rows: Count = 30
    """A segment with fewer rows is skipped."""

    def require_rows(self, *sizes: int, whole: bool = True) -> None:
        """Refuse too few rows: an error for a whole table, a skip for a segment or a column."""
        if min(sizes) < max(1, self.min_rows):
            cause = (
                f"too few rows to judge ({plural(min(sizes), 'row')}; min_rows is {self.min_rows})"
            )
            raise (
                InputError(f"{cause}. Add rows, or lower `min_rows`.") if whole else NotGiven(cause)
            )


class Segmented(Sized):
    by: Names | None = None
    """Columns to report on by group, or the `year`, `quarter` or `month` of the time column."""

    def groupings(
        self, inputs: Inputs, table: Table, default: Sequence[str] = ()
    ) -> list[Grouping]:
        """Pass `inputs.roles.segments` as `default` to report on the suite's segments unasked."""
        return [inputs.grouping(by, table) for by in (default if self.by is None else self.by)]


class OnColumns(Check):
    columns: Names | None = None
    """Names or globs. By default the features."""
    exclude: Names = ()
    """Names or globs to leave out."""

    def chosen(
        self, inputs: Inputs, *tables: Table, default: Sequence[str] | None = None
    ) -> list[str]:
        """The columns to measure, sorted. The default is the features of the first table."""
        limited = self._limited_columns(inputs)
        available = {column for table in tables for column in table.schema}
        if self.columns is None:
            names = list(inputs.features_of(tables[0]) if default is None else default)
            names += [name for name in limited if all(name in table.schema for table in tables)]
        else:
            for pattern in self.columns:
                if pattern not in available and not matching(available, [pattern]):
                    where = " or ".join(f"'{table.name}'" for table in tables)
                    raise InputError(
                        f"table {where} has no column '{pattern}'. {suggest(pattern, available)}"
                    )
            ignored = set(matching(available, inputs.roles.ignore)) - set(self.columns)
            names = matching(available - ignored, self.columns)
        names = sorted(set(names) - set(matching(available.union(names), self.exclude)))
        if not names:
            raise NotGiven("has no columns to judge; give `features` or `columns`")
        return names

    def _limited_columns(self, inputs: Inputs) -> list[str]:
        """What `per_column` names. A limit on a misspelt column would pass unmeasured."""
        patterns = list(getattr(self, "per_column", ()))
        everywhere = {column for table in inputs.tables.values() for column in table.schema}
        for pattern in patterns:
            if not matching(everywhere, [pattern]):
                raise InputError(
                    f"`per_column` names '{pattern}', which is in no table. "
                    + suggest(pattern, everywhere)
                )
        return sorted(set(patterns) - set(matching(patterns, inputs.roles.ignore)))

    def each_column(
        self,
        statistic: str,
        columns: Sequence[str],
        work: Callable[[str], Iterable[Output]],
        **about: Any,
    ) -> Iterator[Output]:
        """`work` on every column, perhaps on threads. One that cannot be judged stops no other."""

        def one(column: str) -> list[Output]:
            named = column in (self.columns or ())
            return self.guarded(statistic, lambda: work(column), named, column=column, **about)

        for outputs in thread_map(one, columns):
            yield from outputs


class LimitedByColumn(Limited, OnColumns):
    per_column: dict[Label, Range] = {}
    """Other limits for some columns, by name or glob, such as `{pool_area: {max: 0.9}}`. Unless
    `columns` is given, a column named here is judged even if it is no feature."""

    def limits_for(self, column: str) -> Limits:
        patterns = [each for each in self.per_column if matching([column], [each])]
        pattern = column if column in self.per_column else next(iter(patterns), None)
        return self.limits(self.per_column[pattern] if pattern else None)


class OnTables(Check):
    """A check of one table at a time. Write `measure_table`."""

    table: Names = ("test",)
    """The table, or several, by name or glob. A suite's only table needs no naming."""

    @abstractmethod
    def measure_table(self, inputs: Inputs, table: Table) -> Iterable[Output]: ...

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        only = {"table": situation.tables} if len(situation.tables) == 1 else {}
        return only | super().defaults_in(situation)

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        yield from each_table(self, inputs, self.table, lambda t: self.measure_table(inputs, t))


class Compares(Check):
    """A check of tables against a reference. Write `compare`."""

    reference: str = "train"
    """The table that sets the expectation."""
    current: Names = ("test",)
    """The table held against it, or several, by name or glob."""

    @abstractmethod
    def compare(self, inputs: Inputs, reference: Table, current: Table) -> Iterable[Output]: ...

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        tables, usual = situation.tables, super().defaults_in(situation)
        # With no train table, the sales still set the population's expectation.
        others = set(matching(tables, self.current)) - {"test"}
        if "train" not in tables and "test" in tables and others:
            return {"reference": "test"} | usual
        return usual

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        name = self.reference
        reference = inputs.table(name)
        others = [each for each in _expand(self.current, inputs) if each != name]
        if not others:
            raise NotGiven(f"needs a table to compare with '{name}'; set `current`")
        yield from each_table(self, inputs, others, lambda t: self.compare(inputs, reference, t))


def _expand(patterns: Sequence[str], inputs: Inputs) -> list[str]:
    found = (matching(inputs.tables, [pattern]) or [pattern] for pattern in patterns)
    return list(dict.fromkeys(name for names in found for name in names))


def each_table(
    check: Check, inputs: Inputs, patterns: Sequence[str], work: Callable[[Table], Iterable[Output]]
) -> Iterator[Output]:
    """`work` on each named table. One that is absent or cannot be judged stops no other."""
    names = _expand(patterns, inputs)
    if len(names) == 1:
        yield from work(inputs.table(names[0]))
        return
    statistic = check.key.rpartition(".")[2]
    for name in names:
        yield from check.guarded(statistic, lambda: work(inputs.table(name)), table=name)  # noqa: B023
