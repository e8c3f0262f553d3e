"""What the drift checks on distributions share."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

from pydantic import model_validator

from fitgate.analysis.comparisons import GROUPS_WARN, Contrast, Contrasts, Pair
from fitgate.analysis.distributions import Picture, Statistic, compare_counts, picture_for_later
from fitgate.analysis.privacy import label_writer
from fitgate.check import Limited, Range
from fitgate.common.kinds import Kind
from fitgate.common.options import Flag, Number
from fitgate.errors import InputError
from fitgate.tables import Counts
from fitgate.verdict.defaults import Default
from fitgate.verdict.measurement import Limits, Measurement


class DistributionDrift(Contrasts, Limited):
    # Each limit is about what a normal variable shows when it moves by 1.35 standard deviations.
    defaults: ClassVar[tuple[Default, ...]] = (
        GROUPS_WARN,
        Default({"split": "time"}, max=0.5, warn=Range(max=0.1)),
        Default({"split": "time", "statistic": "psi"}, max=1.7),
        Default({"split": "time", "statistic": "wasserstein"}, max=1.35),
    )

    max: Number | None = 0.1
    """The largest distance allowed."""
    statistic: Statistic = "distance"
    """`distance` is KS for numbers and dates, and total variation for categories. The others are
    `psi`, `jensen_shannon`, and `wasserstein` in standard deviations of the reference."""
    allow_for_levels: Flag = True
    """With over 20 levels, add to the limit the total variation that sampling noise gives."""

    @model_validator(mode="after")
    def _can_be_crossed(self) -> Self:
        if self.statistic in ("distance", "jensen_shannon") and (self.max or 0) > 1:
            raise ValueError(f"this distance runs from 0 to 1, so {self.max:g} cannot be its limit")
        return self

    def distances(
        self,
        contrast: Contrast,
        pairs: Iterable[Pair[Counts]],
        kind: Kind,
        limits: Limits,
        **about: Any,
    ) -> Iterator[Measurement]:
        about["table"] = contrast.current.name
        for pair in pairs:
            before, now = pair.reference, pair.current
            if min(before.n, now.n) < max(1, self.min_rows) or not now.effective_n:
                yield self._too_few(contrast, pair, **about)
                continue
            yield compare_counts(
                before,
                now,
                kind,
                limits,
                statistic=self.statistic,
                against=pair.against,
                allow_for_levels=self.allow_for_levels,
                write=label_writer(contrast.inputs, about["column"], self),
                segment=pair.segment,
                rule=self.rule,
                **about,
            )

    def _too_few(self, contrast: Contrast, pair: Pair[Counts], **about: Any) -> Measurement:
        before, now = pair.reference.n, pair.current.n
        counted = f"{now:,} values here and {before:,} in {pair.against}"
        emptied = not now and before >= max(self.min_rows, contrast.reference.rows / 2)
        if emptied and not pair.segment:
            raise InputError(f"it has {counted}. Restore its values, or add it to `exclude`.")
        reason = f"too few values to judge ({counted}; min_rows is {self.min_rows})"
        return Measurement.skipped(self.statistic, reason, segment=pair.segment, **about)

    def picture(self, contrast: Contrast, column: str, kind: Kind, pair: Pair[Counts]) -> Picture:
        sides = {contrast.reference.name: pair.reference, contrast.current.name: pair.current}
        write = label_writer(contrast.inputs, column, self)
        return picture_for_later(column, kind, sides, write, contrast.current.name)
