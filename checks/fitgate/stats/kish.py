"""Kish's effective sample size: how many equal weights would be as precise."""

import numpy as np
from numpy.typing import NDArray


def effective_size(weights: NDArray[np.float64]) -> float:
    return effective_size_of_sums(float(weights.sum()), float(np.sum(weights**2)))


def effective_size_of_sums(total: float, squares: float) -> float:
    """From the sum of the weights and of their squares; 0 if nothing has weight."""
    return total * total / squares if squares else 0.0
