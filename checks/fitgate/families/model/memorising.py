"""Whether a wide gap from train to test is harmless, or the mark of a model that only recalls."""

from dataclasses import dataclass, replace

import numpy as np

from fitgate.families.model import scales, yardstick
from fitgate.inputs import Inputs
from fitgate.metrics import METRICS, Scored, difference, estimate, scored
from fitgate.metrics.naive import clearly_beats_naive
from fitgate.phrasing import number
from fitgate.propensity.classifier import sampling_note
from fitgate.tables import Table

_MEMORISED = 0.25
"""Train's error as a share of test's. A fully grown random forest has about 0.37."""
_FAR_BEHIND = 0.25
"""Test MAE over the small model's. Extra trees stay under it, and a lone tree goes well past."""


@dataclass(frozen=True)
class Sides:
    train: Scored
    test: Scored
    unit: float = 1.0
    floor: float | None = None
    """If the rows are on the log scale, what lower predictions were raised to."""

    @property
    def scale(self) -> str:
        return "raw" if self.floor is None else "log"

    def on_scale(self, rows: Scored) -> Scored:
        return rows if self.floor is None else scales.logged(rows, self.floor)


@dataclass(frozen=True)
class Ruling:
    blocks: bool | None = None
    """None leaves it to whether the gap is beyond chance."""
    reason: str = ""
    note: str = ""


def on_wide_gap(inputs: Inputs, train: Table, test: Table, sides: Sides) -> Ruling:
    if not _has_memorised(sides):
        spared = Ruling(False, "not blocking, as it generalises without memorising")
        return spared if clearly_beats_naive(sides.test) else Ruling()
    if sides.test.classes or not np.ptp(sides.test.actual):
        return Ruling()
    if estimate(METRICS["rmse_over_sd"], sides.test).high >= 1:
        return Ruling(True, "it has memorised, and does not clearly beat the mean")
    return _beside_a_small_model(inputs, train, test, sides)


def _has_memorised(sides: Sides) -> bool:
    if sides.test.classes is None:
        error, share = METRICS["rmse"], _MEMORISED
    else:
        error = METRICS["misclassification" if sides.test.probabilities is None else "brier"]
        share = _MEMORISED**2
    return error.value(sides.train) < share * error.value(sides.test)


def _beside_a_small_model(inputs: Inputs, train: Table, test: Table, sides: Sides) -> Ruling:
    drawn = [table.sample(yardstick.MAX_ROWS) for table in (train, test)]
    on_train, on_test = (sides.on_scale(scored(inputs, table)) for table in drawn)
    small = yardstick.small_model(inputs, drawn[0], drawn[1], on_train, on_test)
    if small is None:
        return Ruling()
    own, other = METRICS["mae"].value(on_test), METRICS["mae"].value(small)
    errors = f"MAE {number(own)} against {number(other)}"
    note = sampling_note("The small model", (train, drawn[0]), (test, drawn[1]))
    if own > (1 + _FAR_BEHIND) * other:
        reason = f"it has memorised, and a small boosted model does far better: {errors}"
        return Ruling(True, reason, note)
    # Beside stored predictions, the small model may be weak only for lack of their features.
    if "model" not in inputs.models:
        return Ruling()
    return Ruling(False, f"not blocking, as it keeps up with a small boosted model: {errors}", note)


def learned_by_rote(train: Scored, test: Scored) -> bool:
    """Whether a classifier recalls train, and its probabilities on test are worse than a guess."""
    if train.probabilities is None or test.probabilities is None:
        return False
    if not _has_memorised(Sides(train, test)):
        return False
    brier = METRICS["brier"]
    shares = np.bincount(test.actual, test.shares, test.probabilities.shape[1])
    guess = replace(test, probabilities=np.tile(shares, (test.n, 1)))
    worse_by = difference(brier, test, guess)
    return (worse_by.low if brier.value(train) else worse_by.value) > 0
