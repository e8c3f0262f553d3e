"""A sample with as many rows from each group, to plan a count by."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fitgate.tables.spark import drawing
from fitgate.tables.spark.columns import Answer
from fitgate.tables.summaries import Counts, Grouping

if TYPE_CHECKING:
    from fitgate.tables.spark.table import SparkTable


class Pilot:
    def __init__(self, table: "SparkTable", columns: Sequence[str], by: Grouping | None) -> None:
        self._table, self._by = table, by
        if by:
            names = list(dict.fromkeys([*columns, by.column]))
            rows = drawing.draw(table, table.usual_draw, by, names)
            self._sample = table.in_memory(rows, names, weighted=False)
        else:
            self._sample = table.first_drawn(weighted=False)

    def seen(self, column: str) -> dict[int, Counts]:
        """By group code."""
        if self._by is None:
            return {0: self._sample.counts(column)}
        return self._by_code(self._sample.counts_by(column, self._by))

    def fewest_distinct(self, column: str) -> float:
        """Chao and Lin's lower estimate, which spares the cluster a hopeless exact count."""
        sizes = self._by_code(self._sample.sizes(self._by)) if self._by else {0: self._sample.rows}
        total = 0.0
        for code, seen in self.seen(column).items():
            once, twice = (np.count_nonzero(seen.counts == times) for times in (1, 2))
            unseen_rows = self._table.group_rows(self._by)[code] - sizes[code]
            total += len(seen.values)
            if once and unseen_rows > 0:
                total += once * (once - 1) / (2 * (twice + 1) + once * sizes[code] / unseen_rows)
        return total

    def _by_code(self, by_label: Mapping[str, Answer]) -> dict[int, Answer]:
        assert self._by
        codes = self._table.codes_by_label(self._by)
        return {codes[label]: each for label, each in by_label.items()}
