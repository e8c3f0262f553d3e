from collections.abc import Iterator

from fitgate.check import MODEL_PRESETS, Output, in_presets
from fitgate.contrasts import Contrast
from fitgate.families.drift.base import DistributionDrift, picture
from fitgate.inputs import Inputs


class DriftTarget(DistributionDrift):
    """Finds a target whose distribution differs between two tables, or from period to period.

    It fails when the KS distance (regression) or the total variation distance between class shares
    is over 0.1 and beyond chance. Under `split: time` that warns, and a distance over 0.5 fails.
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
        for found in self.distances(contrast, pairs, kind, self.written_limits(), column=target):
            yield found
            if contrast.by is None and found.value is not None:
                yield picture(contrast, target, kind, pairs[0])
