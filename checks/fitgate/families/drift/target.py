from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from fitgate.analysis.comparisons import Contrast, Pair
from fitgate.analysis.rebalancing import is_rebalanced
from fitgate.check import MODEL_PRESETS, Output, Range, in_presets
from fitgate.common.kinds import label_of
from fitgate.common.options import Number
from fitgate.families.drift._base import DistributionDrift
from fitgate.families.drift._real_change import explained
from fitgate.inputs import Inputs
from fitgate.stats.distances import by_level, different_share_p
from fitgate.tables import Counts
from fitgate.verdict.defaults import Default
from fitgate.verdict.measurement import Excuse, Limits, Measurement
from fitgate.verdict.phrasing import number

_RESAMPLED = Excuse(
    "resampled",
    "train's classes are in an exact ratio, as after up- or down-sampling, so calibrate the model "
    "before you use its probabilities",
)
_RARE = 0.2


class DriftTarget(DistributionDrift):
    """Finds a target whose distribution differs between two tables, or from period to period.

    For example, prices are in dollars in train and in thousands in test. The check fails when the
    KS distance (regression) or the total variation distance (classification) is over 0.1 and
    statistically significant. Under `split: time` it warns over 0.1 and fails over 0.5.

    A class that rises from 2% to 8% of rows moves that distance by only 0.06. So each class with
    under 20% of the reference's rows is also judged alone, by the ratio of its two shares.
    """

    key = "drift.target"
    cause = "The target, {column}, has shifted in {table}"
    remedy = (
        "Check that the target has the same unit and definition in both, and how the rows were "
        "split. If the change is real, train on more recent rows or adjust the target for time."
    )
    presets = in_presets(*MODEL_PRESETS, unless_listed={"excuses": ["resampled", "real_change"]})
    defaults = (*DistributionDrift.defaults, Default({"split": "time"}, max_class_ratio=None))

    max_class_ratio: Number | None = Field(default=2, ge=1)
    """The largest share allowed for a rare class, as a multiple of its share in the reference."""
    warn_class_ratio: Range | None = Range(min=0.5, max=2)
    """Limits on that multiple that only warn. A fall is common, as train is often enriched."""
    excuses: tuple[Literal["resampled", "real_change"], ...] = ("resampled",)
    """`resampled` turns a failure into a warning if train's classes were up- or down-sampled. Under
    `split: time`, so does `real_change` for a number, as in `drift.features`."""

    def contrast(self, inputs: Inputs, contrast: Contrast) -> Iterator[Output]:
        inputs.role("target", contrast.reference)
        target = inputs.role("target", contrast.current)
        kind = contrast.kind(target)
        if inputs.task == "classification":
            kind = "category"
        pairs = list(contrast.counts(target))
        excuse = _RESAMPLED if is_rebalanced(inputs, contrast.reference, contrast.current) else None
        limits = self.limits()
        for found in self.distances(contrast, pairs, kind, limits, column=target, excuse=excuse):
            yield explained(contrast, target, found) if kind == "number" else found
            if contrast.by is None and found.value is not None:
                if kind == "category":
                    yield from self._rare_classes(pairs[0], found)
                yield from self.picture(contrast, target, kind, pairs[0])()

    def _rare_classes(self, pair: Pair[Counts], whole: Measurement) -> Iterator[Measurement]:
        classes, cells = by_level(pair.reference, pair.current)
        warn = self.warn_class_ratio or Range()
        ratios = (None, self.max_class_ratio, warn.min, warn.max)
        for name, before, now in zip(classes, cells.first, cells.second, strict=True):
            if before < _RARE:
                yield Measurement(
                    "class_share",
                    float(now),
                    Limits(*(None if ratio is None else ratio * before for ratio in ratios)),
                    table=whole.table,
                    column=whole.column,
                    level=label_of(name),
                    n=pair.current.n,
                    p_value=different_share_p(now, cells.second_n, before, cells.first_n),
                    rule=self.rule,
                    excuse=whole.excuse,
                    unit="share",
                    label="share of the class",
                    detail=f"it is {number(before, 'share')} in {pair.against}",
                )
