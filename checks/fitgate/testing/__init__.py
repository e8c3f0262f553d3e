"""Assertions for pytest, and a watch on training code."""

from fitgate.testing.assertions import (
    GateWarning,
    assert_balanced,
    assert_fit_only_on_train,
    assert_metric,
    assert_missingness,
    assert_no_drift,
    assert_no_leakage,
    assert_passes,
)
from fitgate.testing.watch import HeldOutRowsReached, watch_fits

__all__ = [
    "GateWarning",
    "HeldOutRowsReached",
    "assert_balanced",
    "assert_fit_only_on_train",
    "assert_metric",
    "assert_missingness",
    "assert_no_drift",
    "assert_no_leakage",
    "assert_passes",
    "watch_fits",
]
