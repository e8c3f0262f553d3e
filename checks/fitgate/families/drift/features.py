from collections.abc import Iterator

from fitgate.check import ALL_PRESETS, MODEL_PRESETS, LimitedByColumn, Output, in_presets
from fitgate.contrasts import Contrast
from fitgate.distributions import furthest
from fitgate.errors import Unjudgeable
from fitgate.families.drift.base import DistributionDrift, picture
from fitgate.inputs import Inputs, matching
from fitgate.parallel import thread_map


class DriftFeatures(DistributionDrift, LimitedByColumn):
    """Finds features whose distribution differs between two tables, or from period to period.

    A feature fails when its exact KS distance (numbers and dates) or total variation distance
    (levels) is over 0.1 and beyond chance. Over more than 20 levels, samples of the same thing lie
    well apart, so the default limit rises by the distance that chance gives. Nulls are left to
    `missing.shift`.

    Under `split: time` some drift is honest, so a distance from 0.1 warns and one over 0.5 fails.
    Features derived from time are left out there, between periods and against the population,
    unless `columns` names them.
    """

    key = "drift.features"
    remedy = (
        "Look for a change of unit, coding or source in this column. If the change is real, train "
        "on rows like the newer ones. If the split is by time, give `split: time` and `time`."
    )
    presets = in_presets(*MODEL_PRESETS) + in_presets(
        *ALL_PRESETS,
        name="drift.features[year]",
        by="year",
        current=[],
        severity="warn",
        sample_rows=50_000,
    )

    def contrast(self, inputs: Inputs, contrast: Contrast) -> Iterator[Output]:
        def distances(column: str) -> Iterator[Output]:
            if column not in (self.columns or ()) and (reason := contrast.why_left_out(column)):
                raise Unjudgeable(reason)
            written = self.gave("max") or matching([column], self.per_column)
            limits = self.limits_for(column) if written else None
            kind = contrast.kind(column)
            return self.distances(contrast, contrast.counts(column), kind, limits, column=column)

        def draw(column: str) -> Output:
            # Counted again, since keeping every column's counts would hold the whole table.
            return picture(contrast, column, contrast.kind(column), next(contrast.counts(column)))

        columns = self.chosen(inputs, contrast.reference, contrast.current)
        table = contrast.current.name
        outputs = list(self.each_column(self.statistic, columns, distances, table=table))
        yield from outputs
        if contrast.by is None:
            yield from thread_map(draw, furthest(outputs))
