"""The planted faults. Each function gives its gross strength first and its mild one second."""

from benchmarks.scorecard.faults import corruption, leaks, models, sampling

FAULTS = sampling.FAULTS | corruption.FAULTS | leaks.FAULTS | models.FAULTS
