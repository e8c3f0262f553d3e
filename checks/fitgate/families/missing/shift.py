import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from fitgate.analysis.comparisons import GROUPS_WARN, Contrast, Contrasts, Pair, timeline
from fitgate.analysis.distributions import EXHIBITS, outside
from fitgate.analysis.periods import natural_period, period_grouping, periods_of
from fitgate.check import MODEL_PRESETS, LimitedByColumn, Output, in_presets
from fitgate.common.names import matching
from fitgate.common.options import Number
from fitgate.errors import FitgateError, Unjudgeable
from fitgate.families.missing._explanations import other_rows, trend
from fitgate.inputs import Inputs
from fitgate.stats.distances import different_share_p
from fitgate.tables import Moments, Table
from fitgate.verdict.defaults import Default, Situation
from fitgate.verdict.measurement import Excuse, Measurement
from fitgate.verdict.phrasing import number
from fitgate.verdict.records import Exhibit

_USUAL = 0.05
_APPEARED = 10  # times the reference's share of nulls
_CREEP = 0.1


class MissingShift(Contrasts, LimitedByColumn):
    """Finds a feature whose share of nulls changed between two tables, or from period to period.

    For example, a broken join leaves `lot` null in 40% of test and 2% of train. The check fails
    when the share moves by over 5 points either way, and Fisher's exact test finds that
    significant. Nulls that disappear count too, as they have often become a zero or a code.

    Where the reference has next to no nulls, 2 points are enough.

    Under `split: time` it only warns if the share already moved about as far within train. Under a
    preset it also only warns if the nulls follow from which rows a table holds. Last year's value,
    for instance, is null for new homes, which are commoner among sales than in the population.
    """

    key = "missing.shift"
    cause = "The share of missing values of {columns} has changed in {table}"
    cause_kind = "break"
    remedy = (
        "Find the join, source or rule for filling blanks that differs between the two. A model "
        "reads a null as it did in training."
    )
    presets = in_presets(
        *MODEL_PRESETS,
        current=["test", "population"],
        unless_listed={"excuses": ["trend", "other_rows", "real_change"]},
    )
    defaults = (GROUPS_WARN, Default({"split": "time"}, excuses=("trend",)))
    limits_are_shares = True
    symmetric = True
    moves_with_classes = True

    max: Number | None = _USUAL
    """The largest change in the share of nulls, either way."""
    max_new: Number | None = Field(default=0.02, ge=0, le=1)
    """The largest rise where the reference has none, or under a tenth as many. By default it
    equals `max` when you loosen that."""
    excuses: tuple[Literal["trend", "other_rows", "real_change"], ...] = ()
    """Each turns a failure into a warning. `trend`: under `split: time`, the share moved as far
    within the reference. `other_rows`: in the population or a later table, the other features
    predict the share, or the sampled rows have the same nulls there. `real_change`: under
    `split: time`, nulls became fewer in test without all but vanishing, or rose by at most 10
    points and are not new."""

    def defaults_in(self, situation: Situation) -> dict[str, Any]:
        loosened = self.max is None or self.max > _USUAL
        return super().defaults_in(situation) | ({"max_new": self.max} if loosened else {})

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        with_nulls: dict[str, float] = {}
        for output in super().measure(inputs):
            yield output
            if isinstance(output, Measurement) and output.column and any(output.evidence.values()):
                largest = max(with_nulls.get(output.column, 0.0), abs(output.value or 0.0))
                with_nulls[output.column] = largest
        columns = sorted(with_nulls, key=lambda column: (-with_nulls[column], column))
        with contextlib.suppress(FitgateError):  # the picture needs a usable time; no verdict does
            yield from self._by_period(inputs, columns)

    def contrast(self, inputs: Inputs, contrast: Contrast) -> Iterator[Output]:
        def shifts(column: str) -> Iterator[Output]:
            if column not in contrast.current.schema and (reason := contrast.why_left_out(column)):
                raise Unjudgeable(reason)
            contrast.require_column(column)
            for pair in contrast.moments(column):
                yield self._shift(contrast, column, pair)
                if not contrast.by and _appeared(pair):
                    reason = f"is null in {column}, as next to no row of {pair.against} is"
                    yield contrast.rows_with(column, [None], reason, "missing_shift")

        columns = self.chosen(inputs, contrast.reference, contrast.current)
        yield from self.each_column("missing_shift", columns, shifts, table=contrast.current.name)

    def _shift(self, contrast: Contrast, column: str, pair: Pair[Moments]) -> Measurement:
        before, now = pair.reference, pair.current
        about = {"table": contrast.current.name, "column": column, "segment": pair.segment}
        if not (before.effective_rows and now.effective_rows):
            return Measurement.skipped("missing_shift", "its rows have no weight", **about)
        shares = [number(each.null_share, "share") for each in (now, before)]
        shift, limits = now.null_share - before.null_share, self.limits_for(column)
        if _appeared(pair) and not matching([column], self.per_column):
            limits = replace(limits, max=_tighter(limits.max, self.max_new))
        p_value = different_share_p(
            now.null_share,
            contrast.draws(contrast.current, now.effective_rows),
            before.null_share,
            contrast.draws(contrast.reference, before.effective_rows),
        )
        to_explain = not contrast.by and outside(shift, limits)
        return Measurement(
            "missing_shift",
            shift,
            limits,
            n=now.rows,
            p_value=p_value,
            rule=self.rule_for_unseen(p_value / 2) if _appeared(pair) else self.rule,
            excuse=self._excuse(contrast, column, pair) if to_explain else None,
            unit="points",
            label="change in the share of nulls",
            cause="Values of {columns} are missing more often in {table}" if shift > 0 else None,
            detail=f"{shares[0]} of {now.rows:,} rows, against {shares[1]} in {pair.against}",
            evidence={"share": now.null_share, "reference_share": before.null_share},
            **about,  # type: ignore[arg-type]
        )

    def _excuse(self, contrast: Contrast, column: str, pair: Pair[Moments]) -> Excuse | None:
        share, later = pair.current.null_share, contrast.inputs.split == "time"
        usual = pair.reference.null_share
        moderate = usual / _APPEARED < share <= usual + _CREEP and not _appeared(pair)
        if later and moderate and not contrast.has_population and "real_change" in self.excuses:
            return Excuse("real_change", "how complete rows are often changes over time")
        found = trend(contrast, column, share) if later and "trend" in self.excuses else None
        if found is None and (later or contrast.has_population) and "other_rows" in self.excuses:
            return other_rows(contrast, column, share - usual, _appeared(pair))
        return found

    def _by_period(self, inputs: Inputs, columns: list[str]) -> Iterator[Exhibit]:
        table: Table = inputs.table(self.table[0]) if self.table else timeline(inputs)
        name = next(iter(self.periods(inputs)), None) or natural_period(inputs, table)
        by = period_grouping(inputs, table, name)
        periods = [label for label, rows in periods_of(table, by).items() if rows >= self.min_rows]
        columns = [column for column in columns if column in table.schema][:EXHIBITS]
        rows = [
            {"column": column, "period": label, "share": groups[label].null_share}
            for column in columns
            for groups in [table.moments_by(column, by)]
            for label in periods
        ]
        if len(periods) > 1 and any(row["share"] for row in rows):
            yield Exhibit(kind="missingness", title=f"Nulls by {name}", table=table.name, rows=rows)


def _appeared(pair: Pair[Moments]) -> bool:
    return pair.current.null_share > _APPEARED * pair.reference.null_share


def _tighter(*limits: float | None) -> float | None:
    return min((each for each in limits if each is not None), default=None)
