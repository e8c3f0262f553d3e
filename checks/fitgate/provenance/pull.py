"""Telling a part of train from another split, for a model that keeps no count of rows.

Both leave the fit a little off the one that train gives. Only rows of test pull it towards test.
"""

from typing import Any

import numpy as np

BEYOND_CHANCE = 3.5
"""A one-sided normal deviate, exceeded about twice in 10,000 times."""


def pull_towards_test(gains: Any, train_rows: int) -> float:
    """In standard errors, from what each test row gains by the fit being off train's."""
    noise = np.sqrt(np.sum(gains**2) * (1 + len(gains) / train_rows))
    return float(np.sum(gains) / noise) if noise else 0.0
