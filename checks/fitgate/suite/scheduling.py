"""When each check runs, and which may go to a second thread.

Users' models, checks, metrics and rules stay on the calling thread, one at a time: they may not be
thread-safe, and settings such as scikit-learn's are per thread. Beside a model, so do checks that
fit with LightGBM, whose number of threads is shared with that model.
"""

import importlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from fitgate.common.parallel import in_turn, thread_count
from fitgate.inputs import Inputs
from fitgate.suite.entries import Entry
from fitgate.suite.reading_ahead import AsksAhead
from fitgate.tables.local import column_cache
from fitgate.tables.local.table import ArrowTable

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
        "missing.rate",
        "drift.categories",
        "drift.signal",
        "leakage.ids",
        "leakage.pooled",
        "leakage.rows",
    }
)
"""`missing.informative` does too, but stays behind `balance.smd`, whose answers it can use."""
_MOVE_WITHOUT_A_MODEL = frozenset(
    {
        "balance.change",
        "balance.logit",
        "drift.multivariate",
        "leakage.target",
        "model.overfit",
        "model.segments",
        "ratio.chasing",
        "ratio.curve",
        "ratio.sales",
        "ratio.study",
        "roll.agreement",
        "roll.change",
    }
)
"""These ask for predictions or fit with LightGBM, and run no other code of the user's."""
_HOLD_WHOLE_TABLES = frozenset({"leakage.fit", "roll.change"})
_FIT_TREES = frozenset({"balance.classifier", "balance.impact", "drift.multivariate"})


def movable(entries: Sequence[Entry], inputs: Inputs) -> list[Entry]:
    """The entries to offer to a second thread."""
    keys = _READ_ONLY_TABLES if inputs.models else _READ_ONLY_TABLES | _MOVE_WITHOUT_A_MODEL
    if not _is_local(inputs):
        # The driver's memory is what Spark is meant to spare. The presets end with checks that
        # fetch all the sales, so those start while little else is held.
        keys, entries = keys - _HOLD_WHOLE_TABLES, entries[::-1]
    chosen = [each for each in entries if each.key in keys and _is_built_in(each)]
    # On Spark, one check's query is planned while another's runs.
    waits = _is_long_and_local(inputs) or not _is_local(inputs)
    pays = chosen and len(entries) > 1 and thread_count() > 1 and waits
    return chosen if pays and _made_ready(entries, inputs) else []


def going_first(entries: Sequence[Entry], inputs: Inputs) -> list[Entry]:
    """The entries that take most memory, which run while little else is held."""
    keys = _HOLD_WHOLE_TABLES if inputs.models else _HOLD_WHOLE_TABLES - {"leakage.fit"}
    return [each for each in entries if each.key in keys and _is_built_in(each)]


def asking_ahead(entries: Sequence[Entry], inputs: Inputs) -> list[Entry]:
    """The entries that can share a pass over the columns."""
    chosen = [each for each in entries if isinstance(each.check, AsksAhead) and _is_built_in(each)]
    pays = len(chosen) > 1 and _is_long_and_local(inputs)
    return chosen if pays and _made_ready(entries, inputs) else []


def may_write_tables(entries: Sequence[Entry]) -> bool:
    """As a training script or a user's check can, to the very files that are being judged."""
    return any(each.key == "leakage.training" or not _is_built_in(each) for each in entries)


def without_futile_threads(inputs: Inputs) -> AbstractContextManager[object]:
    """On short tables, threads only queue for the interpreter.

    On long ones, BLAS's spin while they wait for the cores that checks use. A model may need them.
    """
    if not _is_long_and_local(inputs):
        return in_turn() if _is_local(inputs) else nullcontext()
    if inputs.models:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _made_ready(entries: Sequence[Entry], inputs: Inputs) -> bool:
    """Does on this thread what the others must not, and says whether that worked."""
    try:
        _ = inputs.features  # the one thing that they ask of a model
        if any(each.key in _FIT_TREES for each in entries):
            # An import holds the interpreter, so it suits the time when only files are hashed.
            importlib.import_module("lightgbm")
    except Exception:  # each check reports it
        return False
    # Threads that enter one package by different modules can each find it half imported.
    for library in ("pandas", "scipy.special"):
        importlib.import_module(library)
    return True


def _is_built_in(entry: Entry) -> bool:
    """A user's subclass may do anything."""
    return type(entry.check).__module__ == f"fitgate.families.{entry.key}"


def _is_long_and_local(inputs: Inputs) -> bool:
    """On short tables the time goes to Python itself, which a second thread does not speed up."""
    tables = inputs.tables.values()
    return _is_local(inputs) and any(table.rows >= column_cache.LONG_ROWS for table in tables)


def _is_local(inputs: Inputs) -> bool:
    return all(isinstance(table, ArrowTable) for table in inputs.tables.values())
