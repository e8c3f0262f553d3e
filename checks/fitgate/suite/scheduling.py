"""Which checks may run on a second thread, while the calling thread runs the others.

Users' models, checks, metrics and rules stay on the calling thread, one at a time and in the
suite's order: they may not be thread-safe, and settings such as scikit-learn's are per thread.
So do checks that fit with LightGBM, whose number of threads is shared with any model of the user's.
"""

import importlib
from collections.abc import Sequence

from fitgate.common.parallel import thread_count
from fitgate.inputs import Inputs
from fitgate.suite.entries import Entry
from fitgate.suite.registry import find_check
from fitgate.tables.local.table import ArrowTable

FEWEST_CELLS = 2_000_000
"""On less, the time goes to Python itself, which a second thread does not speed up."""

_READ_ONLY_TABLES = frozenset(
    {
        "schema.columns",
        "schema.range",
        "data.changes",
        "data.collinearity",
        "data.constant",
        "data.duplicates",
        "data.outliers",
        "data.placeholders",
        "data.volume",
        "missing.informative",
        "missing.rate",
        "drift.categories",
        "drift.signal",
        "leakage.ids",
        "leakage.pooled",
        "leakage.rows",
    }
)


def movable(entries: Sequence[Entry], inputs: Inputs) -> list[Entry]:
    """The entries to offer to a second thread, with all that they share made ready on this one."""
    chosen = [entry for entry in entries if _reads_only_tables(entry)]
    if not chosen or len(entries) == 1 or thread_count() == 1 or not _is_large_and_local(inputs):
        return []
    try:
        _ = inputs.features  # the one thing that these checks ask of a model
    except Exception:  # each check reports it
        return []
    # Threads that enter one package by different modules can each find it half imported.
    for library in ("pandas", "scipy.special"):
        importlib.import_module(library)
    return chosen


def _reads_only_tables(entry: Entry) -> bool:
    """A user's subclass may do anything."""
    return entry.key in _READ_ONLY_TABLES and type(entry.check) is find_check(entry.key)


def _is_large_and_local(inputs: Inputs) -> bool:
    tables = inputs.tables.values()
    if not all(isinstance(table, ArrowTable) for table in tables):
        return False
    return sum(table.rows * len(table.schema) for table in tables) >= FEWEST_CELLS
