"""Telling a change in the world from a break in the data, when test is later than train."""

from dataclasses import replace

import numpy as np

from fitgate.analysis.comparisons import Contrast
from fitgate.analysis.costs import TOLERATED, lead_over_guessing, rise_in_error
from fitgate.analysis.distributions import outside
from fitgate.analysis.metrics import Scored, scored
from fitgate.analysis.metrics.rows import with_truth
from fitgate.analysis.periods import stretches
from fitgate.errors import NotGiven
from fitgate.stats.distances import kolmogorov_smirnov, quantiles
from fitgate.tables import Counts
from fitgate.verdict.measurement import Excuse, Measurement

_REAL_CHANGE = Excuse("real_change", "it looks like a real change, which the test score includes")
_ROWS = 2000
_NEW_UNIT = 2  # the least factor, as from kilograms to pounds
_AGREEMENT = 1.5  # of the quartiles' factors with one another
_BEYOND_CHANCE = 0.01
_SUDDEN = 2 / 3  # of the distance from train; a steady trend has under half of it left to go


def explained(contrast: Contrast, column: str, found: Measurement) -> Measurement:
    """With an excuse, unless the column has a new unit or its move costs the model too much."""
    later = contrast.inputs.split == "time" and contrast.current.name == "test"
    if not later or contrast.by or found.value is None:
        return found
    if not outside(found.value, replace(found.limits, warn_min=None, warn_max=None)):
        return found
    if contrast.kind(column) != "number":
        return replace(found, excuse=_REAL_CHANGE)
    # A break is sudden, while a trend was already under way at the end of train.
    lately = stretches(contrast.inputs, contrast.reference)[-1].counts(column)
    if not lately.effective_n:
        lately = contrast.reference.counts(column)
    now = contrast.current.counts(column)
    new_unit = _has_new_unit(lately, now)
    try:
        moved, restored = _moved_and_restored(contrast, column, lately)
    except NotGiven:
        return found if new_unit else replace(found, excuse=_REAL_CHANGE)
    rise = rise_in_error(moved, restored)
    # A season can look like a new unit, but a model follows it.
    is_target = column == contrast.inputs.roles.target
    followed = lead_over_guessing(moved) > 0 if is_target else rise.p_below(0.0) < _BEYOND_CHANCE
    if new_unit and not followed:
        return found
    if not (rise.value > TOLERATED and rise.p_above(0.0) < _BEYOND_CHANCE):
        return replace(found, excuse=_REAL_CHANGE)
    sudden = _is_sudden(contrast.reference.counts(column), lately, now)
    still_useful = lead_over_guessing(moved) > lead_over_guessing(restored) / 2
    return replace(
        found,
        excuse=_REAL_CHANGE if still_useful and not sudden else None,
        cost=f"The move in {column} raises the error on test by {rise.value:.0%}",
        evidence={**found.evidence, "error_rise": rise.value},
    )


def _is_sudden(before: Counts, lately: Counts, now: Counts) -> bool:
    whole, last = (kolmogorov_smirnov(each, now).value for each in (before, lately))
    return last > _SUDDEN * whole


def _has_new_unit(before: Counts, now: Counts) -> bool:
    """Whether the quartiles all moved by one large factor. Zeros are the same in any unit."""
    amounts = [each.part(each.values.astype(float) > 0) for each in (before, now)]
    if not all(each.effective_n for each in amounts):
        return False
    old, new = (quantiles(each.values, each.weights, [0.25, 0.5, 0.75]) for each in amounts)
    factors = new / old
    large = max(factors[1], 1 / factors[1]) >= _NEW_UNIT
    return bool(large and factors.max() <= _AGREEMENT * factors.min())


def _moved_and_restored(contrast: Contrast, column: str, usual: Counts) -> tuple[Scored, Scored]:
    """Test as it was scored, and as it would be had the column not moved."""
    inputs, part = contrast.inputs, contrast.current.sample(_ROWS)
    rows = scored(inputs, part)
    if column == inputs.roles.target:
        bias = np.median(rows.actual - rows.predicted)
        return rows, replace(rows, predicted=rows.predicted + bias)
    model = inputs.model()
    if column not in model.features:
        return rows, rows
    values = part.fetch([column])[column]
    ranks = (values.rank() - 0.5) / values.count()
    restored = quantiles(usual.values, usual.weights, ranks.fillna(0.5).to_numpy())
    frame = model.inputs(part)
    name = frame.columns[model.columns.index(column)]
    as_given = frame[name].dtype if frame[name].dtype == "category" else float
    frame[name] = np.where(values.isna(), np.nan, restored)
    frame = frame.astype({name: as_given})
    return rows, with_truth(inputs, part, model.predict_inputs(frame))
