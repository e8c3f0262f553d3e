from collections.abc import Iterator
from dataclasses import replace

from fitgate.check import MODEL_PRESETS, Output, in_presets
from fitgate.contrasts import Contrast
from fitgate.families.drift.base import DistributionDrift, picture
from fitgate.inputs import Inputs
from fitgate.rebalancing import is_rebalanced

_IF_RESAMPLED = (
    "Train's classes are in an exact ratio, as after up- or down-sampling. That is sound, but "
    "calibrate the model before its probabilities are read as chances. If train was not "
    "resampled, find why the mix of classes changed."
)


class DriftTarget(DistributionDrift):
    """Finds a target whose distribution differs between two tables, or from period to period.

    It fails when the KS distance (regression) or the total variation distance between class shares
    is over 0.1 and beyond chance. Under `split: time` that warns, and a distance over 0.5 fails.
    If train's classes were resampled to an exact ratio, it only warns unless you write `max`.
    """

    key = "drift.target"
    remedy = (
        "Check that the target has the same unit and definition in both, and how the rows were "
        "split. If the change is real, train on more recent rows or adjust the target for time."
    )
    presets = in_presets(*MODEL_PRESETS)

    def contrast(self, inputs: Inputs, contrast: Contrast) -> Iterator[Output]:
        inputs.role("target", contrast.reference)
        target = inputs.role("target", contrast.current)
        kind = contrast.kind(target)
        if inputs.task == "classification":
            kind = "category"
        pairs = list(contrast.counts(target))
        limits = self.written_limits()
        by_design = limits is None and is_rebalanced(inputs, contrast.reference, contrast.current)
        for found in self.distances(contrast, pairs, kind, limits, column=target):
            yield replace(found, severity="warn", remedy=_IF_RESAMPLED) if by_design else found
            if contrast.by is None and found.value is not None:
                yield picture(contrast, target, kind, pairs[0])
