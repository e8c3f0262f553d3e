"""What a difference between tables costs a model."""

from dataclasses import replace

from fitgate.analysis.metrics import METRICS, Estimate, Metric, Scored, difference
from fitgate.analysis.metrics.naive import best_guess

TOLERATED = 0.25
"""The rise in error up to which a true difference in the world does not block."""


def error_metric(rows: Scored) -> Metric:
    """One that is 0 for a perfect model, so that it has ratios, and that no few rows dominate."""
    if rows.classes is None:
        return METRICS["mae"]
    return METRICS["misclassification" if rows.probabilities is None else "brier"]


def rise_in_error(rows: Scored, usual: Scored) -> Estimate:
    """How much larger the error is than on another version of the same rows, as a share."""
    metric = error_metric(usual)
    gap, base = difference(metric, rows, usual), metric.value(usual) or 1e-12
    return replace(gap, value=gap.value / base, curve=lambda z: gap.curve(z) / base)


def lead_over_guessing(rows: Scored) -> float:
    """How much lower the error is than that of the best single guess for all rows."""
    metric = error_metric(rows)
    return metric.value(best_guess(rows)) - metric.value(rows)
