from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fitgate.analysis.examples import some
from fitgate.analysis.pairs import MOST_COLUMNS, require_few_columns
from fitgate.analysis.row_keys import readable
from fitgate.check import MODEL_PRESETS, OnColumns, OnTables, Output, in_presets
from fitgate.common.kinds import LABELS
from fitgate.common.options import Count, Number
from fitgate.errors import Unjudgeable
from fitgate.inputs import Inputs
from fitgate.stats.dependence import exact_sums, pairwise_correlations
from fitgate.stats.single_feature import ranks
from fitgate.tables import Table
from fitgate.verdict.measurement import Limits, Measurement, Note, Severity

Columns = Mapping[str, NDArray[np.float64]]

_FEWEST_ROWS = 30
# Two columns that are filled in the same handful of rows agree by luck.
_FEWEST_UNUSUAL = 10
_RELATIONS = {"exact_sum": "is an exact linear function of", "same_levels": "is a relabelling of"}


class DataCollinearity(OnTables, OnColumns):
    """Finds features that repeat one another.

    An area in square feet beside the same area in square metres is a pair with a rank correlation
    above `max`. A town's name beside its code is a pair of categories whose levels match one to
    one. A full set of dummy columns is an exact sum: one of them follows from the others. Trees do
    not mind, but their importances are split, and a linear model's coefficients become arbitrary.
    The model presets only report all this. Weights are not used.

    Every pair of numbers is compared, so the work grows with the square of their count. A table
    with more than `most_columns` of them is skipped, and the result says so.
    """

    key = "data.collinearity"
    cause = "Some features repeat others{place}"
    remedy = "Keep one of each pair, and drop one column from each exact set."
    presets = in_presets("audit", table="*") + in_presets(
        *MODEL_PRESETS,
        table="train",
        unless_listed={"max": 1.0, "max_exact_sums": None, "max_same_levels": None},
    )

    severity: Severity = "warn"
    max: Number = Field(default=0.98, ge=0, le=1)
    """The highest absolute rank correlation between two features."""
    max_exact_sums: Count | None = 0
    """How many sets of three or more numbers may form an exact sum."""
    max_same_levels: Count | None = 0
    """How many sets of categories may match level for level."""
    sample_rows: Count = Field(default=10_000, ge=100)
    """The size of the seeded sample."""
    most_columns: Count | None = MOST_COLUMNS
    """The most numbers and dates to compare in pairs. Null allows any number."""

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        sample, numbers, levels = table.sample(self.sample_rows), {}, {}
        usable = [column for column in self.chosen(inputs, table) if readable(column, table)]
        paired = sum(table.kind(column) not in LABELS for column in usable)
        require_few_columns(paired, self.most_columns)
        for column, series in sample.fetch(usable).items():
            if table.kind(str(column)) in LABELS:
                levels[str(column)] = series.factorize()[0]
            elif _varies(values := np.where(np.isfinite(series), series, np.nan)):
                numbers[str(column)] = values
        if sample.rows < _FEWEST_ROWS or max(len(numbers), len(levels)) < 2:
            raise Unjudgeable(
                f"needs {_FEWEST_ROWS} rows, and two numbers or two categories that vary"
            )
        if sample.rows < table.rows:
            yield Note(f"Read a seeded sample of {sample.rows:,} of {table.name}'s rows.")
        if len(numbers) > 1:
            yield from self._pairs(table, numbers)
            sums = list(_sums(numbers))
            yield from _each_set(table, "exact_sum", sums, self.max_exact_sums)
        if len(levels) > 1:
            yield from _each_set(table, "same_levels", _renamed(levels), self.max_same_levels)

    def _pairs(self, table: Table, numbers: Columns) -> Iterator[Measurement]:
        """Each column against the closest of those before it, so that a pair is told once."""
        names = list(numbers)
        r, rows = pairwise_correlations(np.column_stack([ranks(numbers[each]) for each in names]))
        strength = np.where(rows >= _FEWEST_ROWS, np.nan_to_num(np.abs(r)), 0).round(12)
        for at in range(1, len(names)):
            closest = int(strength[at, :at].argmax())
            yield Measurement(
                "correlation",
                float(strength[at, closest]),
                Limits(max=self.max),
                table=table.name,
                column=names[at],
                n=int(rows[at, closest]),
                label=f"rank correlation with {names[closest]}",
                evidence={"columns": [names[closest], names[at]]},
            )


def _each_set(
    table: Table, statistic: str, sets: Sequence[list[str]], limit: int | None
) -> Iterator[Measurement]:
    relation = _RELATIONS[statistic]
    for columns in sets or [[]]:
        yield Measurement(
            statistic,
            len(sets),
            Limits(max=limit),
            table=table.name,
            column=columns[-1] if columns else None,
            unit="count",
            statement=f"{relation} {some(columns[:-1], 8)}"
            if columns
            else f"no feature {relation} others",
            evidence={"columns": columns},
        )


def _renamed(levels: Columns) -> list[list[str]]:
    """Levels are numbered as they first appear, so a renamed copy has the same numbers."""
    alike = defaultdict(list)
    for column, codes in levels.items():
        if 0 < codes.max() < len(codes) / 2 and _varies(codes.astype(float)):
            alike[codes.tobytes()].append(column)
    return [names for names in alike.values() if len(names) > 1]


def _varies(values: NDArray[np.float64]) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 0 and int((known != np.median(known)).sum()) >= _FEWEST_UNUSUAL


def _sums(numbers: Columns) -> Iterator[list[str]]:
    filled = [name for name, values in numbers.items() if np.isnan(values).mean() <= 0.01]
    complete = ~np.any([np.isnan(numbers[name]) for name in filled], axis=0)
    names = [name for name in filled if _varies(numbers[name][complete])]
    # With about as many columns as rows, any column is a sum of the others.
    if len(names) > 2 and complete.sum() >= 2 * len(names):
        for members in exact_sums(np.column_stack([numbers[name][complete] for name in names])):
            if len(members) > 2:
                yield [names[at] for at in members]
