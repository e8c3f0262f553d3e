"""Orders that depend on values alone, and not on how rows are stored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def order_of(values: NDArray[Any], ties_by: tuple[NDArray[Any], ...]) -> NDArray[np.intp]:
    """Sorting by several keys is slow, so only tied values are."""
    order = np.argsort(values)
    ascending = values[order]
    same = ascending[1:] == ascending[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows = np.sort(order[tied])
    order[tied] = rows[np.lexsort([key[rows] for key in (*reversed(ties_by), values)])]
    return order
