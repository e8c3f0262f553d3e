"""Pass or fail a candidate model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fitgate.check import Check
    from fitgate.data import Data
    from fitgate.errors import FitgateError
    from fitgate.measurement import Limits, Measurement
    from fitgate.records import Finding, Report, Result
    from fitgate.runner import run
    from fitgate.weights_file import training_weights

__all__ = [
    "Check",
    "Data",
    "Finding",
    "FitgateError",
    "Limits",
    "Measurement",
    "Report",
    "Result",
    "run",
    "training_weights",
]

# Imported on first use: the pytest plugin loads this package in every pytest run.
_HOMES = {
    "Check": "check",
    "Data": "data",
    "Finding": "records",
    "FitgateError": "errors",
    "Limits": "measurement",
    "Measurement": "measurement",
    "Report": "records",
    "Result": "records",
    "run": "runner",
    "training_weights": "weights_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fitgate' has no attribute '{name}'")
    return getattr(import_module(f"fitgate.{_HOMES[name]}"), name)
