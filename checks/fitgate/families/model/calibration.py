from collections.abc import Iterator

import numpy as np
from pydantic import Field

from fitgate.analysis.metrics import ScoresModel, Weighted, require_scored
from fitgate.analysis.metrics.probabilities import reliability, valid_probabilities
from fitgate.check import Limited, Output, Sized, Tested, in_presets
from fitgate.common.options import Count, Number
from fitgate.errors import NotGiven
from fitgate.families.model._exhibits import calibration_exhibit, is_first
from fitgate.inputs import Inputs
from fitgate.tables import Table
from fitgate.verdict.measurement import Measurement, Severity


class ModelCalibration(ScoresModel, Weighted, Limited, Tested, Sized):
    """Finds predicted probabilities that are far from the observed rates.

    If rows given a probability of 90% are positive only 70% of the time, they are 20 points off.
    Rows are binned by probability, and that distance is averaged over the bins: the expected
    calibration error. It is flagged when it is over `max` and the Hosmer-Lemeshow test is
    significant. With more than two classes, each is checked.
    """

    key = "model.calibration"
    cause = "The predicted probabilities are too high or too low"
    cause_kind = "fit"
    remedy = (
        "Calibrate the model on held-out rows, as with CalibratedClassifierCV, before its "
        "probabilities are read as chances."
    )
    presets = in_presets("classification")
    limits_are_shares = True

    severity: Severity = "warn"
    max: Number | None = Field(default=0.05, ge=0)
    """The largest calibration error allowed; 0.05 is 5 points."""
    bins: Count = Field(default=10, ge=2, le=100)
    """How many bins of about equal size."""

    def measure_table(self, inputs: Inputs, table: Table) -> Iterator[Output]:
        rows = self.scored(inputs, table).ordered
        if rows.classes is None:
            raise NotGiven("needs a classifier; these predictions are numbers")
        valid_probabilities(rows)
        require_scored(self, rows, whole=False)
        for at in [rows.event] if len(rows.classes) == 2 else range(len(rows.classes)):
            found = reliability(rows, at, self.bins)
            worst = np.argmax(found.shares * np.abs(found.observed - found.predicted))
            # One error in all bins is what a class that grew or shrank over time leaves.
            common = abs(found.shares @ (found.observed - found.predicted))
            drifted = inputs.split == "time" and common > found.error / 2
            yield Measurement(
                "calibration_error",
                found.error,
                self.limits(),
                table=table.name,
                column=inputs.roles.target,
                level=rows.classes[at],
                n=rows.n,
                p_value=found.p_value,
                rule="chance",
                unit="points",
                label="calibration error",
                cause_kind="effect" if drifted else None,
                detail=f"where it predicts {found.predicted[worst]:.1%}, "
                f"{found.observed[worst]:.1%} is observed; {rows.n:,} rows",
            )
        yield from self.weight_notes(inputs, table)
        if is_first(self, inputs, "calibration", table):
            yield calibration_exhibit(rows, table.name, self.bins)
