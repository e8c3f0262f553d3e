"""Rows beyond the sample on which a classifier is likely to do well.

A probability levels off past the last rows seen, whereas an amount may keep on moving. So this
never holds for regression.
"""

import numpy as np

from fitgate.analysis.costs import error_metric
from fitgate.analysis.metrics import difference, scored
from fitgate.analysis.propensity.classifier import MAX_ROWS
from fitgate.errors import FitgateError
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.measurement import Excuse

_EASIER = Excuse("easier", "the model errs less on the test rows that are nearest to them")
_NEAR = 1 / 3  # of test's rows
_ALPHA = 0.1


def easier_beyond(inputs: Inputs, column: str) -> Excuse | None:
    """Whether test's error falls towards the end of a number that the population leans to."""
    try:
        test, population = (inputs.table(name).sample(MAX_ROWS) for name in ("test", "population"))
        if inputs.task == "classification" and _eases(inputs, test, population, column):
            return _EASIER
    except FitgateError:  # other checks report it
        pass
    return None


def _eases(inputs: Inputs, test: Table, population: Table, column: str) -> bool:
    if any(each.schema.get(column) != "number" for each in (test, population)):
        return False
    lean = np.sign(population.moments(column).mean - test.moments(column).mean)
    ours, theirs = (lean * each.numbers(column) for each in (test, population))
    rows, said = scored(inputs, test), inputs.predictions(population).probabilities
    if said is None or rows.probabilities is None or not np.isfinite(ours).any():
        return False
    near = ours >= np.nanquantile(ours, 1 - _NEAR)
    beyond = theirs > np.nanquantile(ours, 0.99)
    if near.all() or not beyond.any():
        return False
    fall = difference(error_metric(rows), rows.take(near), rows.take(~near), paired=False)
    is_surer = said[beyond].max(axis=1).mean() >= rows.mean(rows.probabilities.max(axis=1))
    return bool(fall.p_below(0.0) < _ALPHA and is_surer)
