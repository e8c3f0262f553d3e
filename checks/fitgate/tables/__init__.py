"""Tables: the only code that knows about engines."""

from fitgate.tables.base import Table
from fitgate.tables.conditions import RowTest
from fitgate.tables.summaries import (
    Changes,
    Counts,
    Grouping,
    Moments,
    Overlap,
    Repeats,
    Tolerance,
)

__all__ = [
    "Changes",
    "Counts",
    "Grouping",
    "Moments",
    "Overlap",
    "Repeats",
    "RowTest",
    "Table",
    "Tolerance",
]
