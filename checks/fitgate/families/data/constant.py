from collections.abc import Iterator

from pydantic import Field

from fitgate.analysis.examples import as_written
from fitgate.analysis.privacy import is_private
from fitgate.analysis.time_features import time_features
from fitgate.check import Output
from fitgate.common.options import Count, Number
from fitgate.families.data._audited import ColumnAudit, is_like_an_id, known_values, presets_of
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.measurement import Limits, Measurement


class DataConstant(ColumnAudit):
    """Finds columns with little to learn from: nearly constant ones, and undeclared ids.

    A pool flag that is false in 597 of 600 rows is nearly constant, as one value fills over 99% of
    the rows that are not null. A column with a different label in every row, or one that numbers
    the rows, looks like an id. The model presets only report how constant a column is. A
    feature derived from the time column, such as the year, need only vary in train.
    """

    key = "data.constant"
    cause = "Some features have little to teach a model{place}"
    remedy = "Check that the column is filled as intended. If it is, drop it or add it to `ignore`."
    presets = presets_of(max=1.0)

    max: Number = Field(default=0.99, ge=0, le=1)
    """The highest share of rows that one value may fill."""
    max_id_like: Count | None = 0
    """At 0, a feature that looks like an id warns. Null turns that off."""

    def measure_column(self, inputs: Inputs, table: Table, column: str) -> Iterator[Output]:
        counts = known_values(table, column)
        top = int(counts.weights.argmax())
        private = is_private(inputs, column, self)
        shown = "one value" if private else as_written(table, column, counts.values[top])
        # A test set may lie within one year, and a population is valued on one day.
        is_held_out = "train" in inputs.tables and table.name != "train"
        by_design = is_held_out and column in time_features(inputs)
        detail = f"{shown} in {counts.counts[top]:,} of {counts.n:,} filled rows"
        if counts.rank_error:
            detail += f"; the share is within {2 * counts.rank_error:.2g} of exact"
        yield Measurement(
            "commonest_share",
            float(counts.weights[top] / counts.weights.sum()),
            Limits() if by_design else Limits(max=self.max),
            table=table.name,
            column=column,
            n=counts.n,
            unit="share",
            label="share of the commonest value",
            detail=detail,
        )
        if len(counts.values) == table.rows and is_like_an_id(inputs, table, column):
            yield Measurement(
                "unique_per_row",
                1,
                Limits(warn_max=self.max_id_like),
                table=table.name,
                column=column,
                n=table.rows,
                statement=f"looks like an id: it differs in each of {table.rows:,} rows",
                cause="An id seems to be among the features{place}",
                remedy="Name an id as `id` under `columns`; declare free text under `types`.",
            )
