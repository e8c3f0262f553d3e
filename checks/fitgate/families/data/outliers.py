from collections.abc import Iterator

import numpy as np
from pydantic import Field

from fitgate.analysis.examples import (
    as_written,
    naming_columns,
    offending_values,
    quoted,
    rows_where,
    some,
    such_as,
)
from fitgate.analysis.privacy import is_private
from fitgate.check import Output
from fitgate.common.kinds import LABELS
from fitgate.common.options import Number
from fitgate.families.data._audited import ColumnAudit, known_values, presets_of, share_of_rows
from fitgate.inputs import Inputs
from fitgate.stats.oddities import fences, finite, stray_zeros
from fitgate.tables import Counts, RowTest, Table
from fitgate.verdict.measurement import Limits

_LISTED_LEVELS = 20


class DataOutliers(ColumnAudit):
    """Finds values far outside the rest: extreme or infinite numbers and dates, and rare levels.

    If the central 90% of ages run from 10 to 90, that range is 80 wide, and an age over 250 is an
    outlier: it lies more than `reach` widths beyond the range. For a normal curve that is 8
    standard deviations. A column with a long right tail, such as a price, is also read on the log
    scale, where a mansion is ordinary and a sale for 1 is not. In a category, a level in under
    0.2% of the rows is rare. Weights are not used.

    The model presets pass over rare levels and natural tails: there a value must lie 10 widths out.
    """

    key = "data.outliers"
    cause = "Some values of {columns} are far from the rest"
    remedy = (
        "Look these values up at their source. Correct errors, merge stray levels, or leave the "
        "rows out with `where`."
    )
    presets = presets_of(reach=10.0, rare_share=0.0)

    reach: Number = Field(default=2, gt=0, le=20)
    """How many widths of the central 90% a value may lie beyond it."""
    rare_share: Number = Field(default=0.002, ge=0, le=1)
    """A level is rare below this share of the rows."""
    long_tail: Number | None = Field(default=0.02, ge=0, le=1)
    """Rare levels that together hold over this share of the rows are normal for the column, as
    with street names, and are not reported. Null reports them always."""
    max: Number = Field(default=0, ge=0, le=1)
    """The share of rows that may hold far values or rare levels."""

    def measure_column(self, inputs: Inputs, table: Table, column: str) -> Iterator[Output]:
        counts = known_values(table, column)
        if table.kind(column) in LABELS:
            yield from self._rare_levels(inputs, table, column, counts)
        else:
            yield from self._far_values(inputs, table, column, counts)

    def _far_values(
        self, inputs: Inputs, table: Table, column: str, counts: Counts
    ) -> Iterator[Output]:
        values, sizes = finite(counts.values, counts.counts)
        every = np.asarray(counts.values, float)
        far = np.isinf(every)
        if bounds := fences(values, sizes, self.reach):
            low, high = bounds
            # Zero is a common way to write "none", and data.placeholders judges it.
            zero_is_none = values[0] == 0 and (stray_zeros(values, sizes) or low < values[1])
            far |= ((every < low) | (every > high)) & ~((every == 0) & bool(zero_is_none))
        rows, rest, examples = int(counts.counts[far].sum()), every[~far], []
        private = is_private(inputs, column, self)
        if rows:
            distance = np.abs(every[far] - (np.median(rest) if len(rest) else 0))
            farthest = every[far][np.argsort(-distance, kind="stable")[:5]].tolist()
            show = [*([] if private else [column]), *naming_columns(inputs, table)]
            examples = rows_where(table, RowTest(column, one_of=tuple(farthest)), show)
            examples = examples[::-1] if farthest[0] == max(farthest) else examples
        what = f"with an outlier{such_as(examples)}"
        if rows and len(rest) and not private:
            first, last = (as_written(table, column, end) for end in (rest[0], rest[-1]))
            what += f"; the rest run from {first} to {last}"
        about = {"column": column, "evidence": {"examples": examples}}
        yield share_of_rows("far_values", rows, table, what, Limits(max=self.max), **about)
        reason, outliers = f"has an outlier in {column}", every[far]
        yield offending_values(
            inputs, table, "far_values", reason, column, lambda each: each.isin(outliers)
        )

    def _rare_levels(
        self, inputs: Inputs, table: Table, column: str, counts: Counts
    ) -> Iterator[Output]:
        rare = np.flatnonzero(counts.counts < self.rare_share * counts.n)
        if self.long_tail is not None and counts.counts[rare].sum() > self.long_tail * counts.n:
            rare = rare[:0]
        rare = rare[np.argsort(-counts.counts[rare], kind="stable")]
        levels = [(str(counts.values[at]), int(counts.counts[at])) for at in rare]
        if is_private(inputs, column, self):
            levels = []
        named = some([f"{quoted(level)} in {rows:,}" for level, rows in levels], 6)
        rows = int(counts.counts[rare].sum())
        what = "with a rare level" + (f" ({named})" if named else "")
        about = {"column": column, "evidence": {"levels": dict(levels[:_LISTED_LEVELS])}}
        yield share_of_rows("rare_levels", rows, table, what, Limits(max=self.max), **about)
        reason, stray = f"has a rare level of {column}", counts.values[rare]
        yield offending_values(
            inputs, table, "rare_levels", reason, column, lambda each: each.isin(stray)
        )
