"""What the checks of the audit share: their place in presets, and the columns that they read."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from fitgate.analysis.row_keys import numbers_rows
from fitgate.check import MODEL_PRESETS, OnColumns, OnTables, Output, PresetUse, in_presets
from fitgate.common.names import matching
from fitgate.errors import Unjudgeable
from fitgate.inputs import Inputs
from fitgate.tables import Counts, Table
from fitgate.tables.base import Question
from fitgate.verdict.measurement import Limits, Measurement, Severity
from fitgate.verdict.phrasing import number, plural


def presets_of(**quiet: Any) -> tuple[PresetUse, ...]:
    """`quiet` are the options under a model preset, where a warning is something to act on."""
    # A model's population is held against its sample by other checks, at far less cost.
    return in_presets("audit", table="*") + in_presets(
        *MODEL_PRESETS, table=["train", "test"], unless_listed=quiet
    )


class ColumnAudit(OnTables, OnColumns):
    """A check of each column by itself: the features, and the target, predictions and time."""

    severity: Severity = "warn"

    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        for table in map(inputs.table, matching(inputs.tables, self.table)):
            audit = self._audit(inputs, table)
            yield from ((column, audit) for column in self._columns(inputs, table))

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        statistic, columns = self.key.rpartition(".")[2], self._columns(inputs, table)
        yield from self.each_column(
            statistic, columns, self._audit(inputs, table), table=table.name
        )

    def _audit(self, inputs: Inputs, table: Table) -> Callable[[str], list[Output]]:
        key = (type(self), repr(self.model_dump()), table)
        return inputs.by_column(
            key, lambda column: list(self.measure_column(inputs, table, column))
        )

    def _columns(self, inputs: Inputs, table: Table) -> list[str]:
        roles = inputs.roles
        valued = {name for role, name in roles.named() if role not in ("id", "entity", "weight")}
        valued = (valued & table.schema.keys()) - set(matching(valued, roles.ignore))
        return self.chosen(inputs, table, default=[*inputs.features_of(table), *valued])

    @abstractmethod
    def measure_column(self, inputs: Inputs, table: Table, column: str) -> Iterator[Output]: ...


def known_values(table: Table, column: str) -> Counts:
    counts = table.counts(column)
    if not counts.n:
        raise Unjudgeable("null in every row")
    return counts


def is_like_an_id(inputs: Inputs, table: Table, column: str) -> bool:
    """Whether a feature looks like an id that the suite did not declare."""
    if table.kind(column) == "text" or column in table.unreadable:
        return False
    if table.kind(column) == "number":
        moments = table.moments(column)
        if moments.maximum - moments.minimum > 10 * table.rows:
            return False  # amounts often all differ; row numbers lie close together
    return numbers_rows(table, column) and column in inputs.features_of(table)


def share_of_rows(
    statistic: str, rows: int, table: Table, what: str, limits: Limits, **about: Any
) -> Measurement:
    """A share that reads "12 of 600 rows with a placeholder", `what` being its end."""
    statement = f"{rows:,} of {plural(table.rows, 'row')} {what}"
    if limits.max:
        statement += f"; the limit is {number(limits.max, 'share')} of the rows"
    return Measurement(
        statistic,
        min(1.0, rows / table.rows),
        limits,
        table=table.name,
        n=table.rows,
        unit="share",
        statement=statement,
        evidence={"rows": rows, **about.pop("evidence")},
        **about,
    )
