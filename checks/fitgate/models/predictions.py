"""What a model, or its stored columns, says about each row of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Predictions:
    """In the row order of `Table.fetch`."""

    values: NDArray[Any]
    """Floats for regression, NaN where null; else positions in `classes`, -1 where null."""
    classes: tuple[str, ...] | None = None
    probabilities: NDArray[np.float64] | None = None
    """A column per class, where there are any."""

    def take(self, rows: NDArray[np.intp]) -> "Predictions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Predictions(self.values[rows], self.classes, probabilities)

    @classmethod
    def join(cls, parts: Sequence["Predictions"]) -> "Predictions":
        probabilities = [part.probabilities for part in parts if part.probabilities is not None]
        return cls(
            np.concatenate([part.values for part in parts]),
            parts[0].classes,
            np.concatenate(probabilities) if probabilities else None,
        )
