"""Exact ways to the same fit that spare a slow pass over a large table."""

from typing import Any

import numpy as np
import pandas as pd

from fitgate.provenance.copies import comes_from, is_a
from fitgate.provenance.rows import Rows


def quickly_fitted(twin: Any, rows: Rows) -> Any | None:
    """The unfitted `twin`, fitted on a summary of the rows that teaches it the same; else None."""
    if not comes_from(twin, "sklearn.") or not isinstance(rows.x(), pd.DataFrame | np.ndarray):
        return None
    if is_a(twin, "SimpleImputer") and twin.strategy == "median" and pd.isna(twin.missing_values):
        return twin.fit(_summarised(rows.x(), lambda column: [_median(column)]))
    if is_a(twin, "OneHotEncoder", "OrdinalEncoder") and not (
        twin.min_frequency or twin.max_categories
    ):
        return twin.fit(_summarised(rows.x(), lambda column: column.drop_duplicates()))
    return None


def _median(column: "pd.Series[Any]") -> float:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    values = np.sort(values)[: len(values) - np.isnan(values).sum()]
    middle = values[(len(values) - 1) // 2 : len(values) // 2 + 1]
    return float(middle.mean()) if len(middle) else np.nan


def _summarised(values: Any, summary: Any) -> Any:
    """Each column's summary, repeated so that all are of one length."""
    frame = pd.DataFrame(values, copy=False, dtype=getattr(values, "dtype", None))
    columns = [pd.Series(summary(column)) for _, column in frame.items()]
    positions = np.arange(max(map(len, columns)))
    padded = [each.iloc[positions % len(each)].reset_index(drop=True) for each in columns]
    short = pd.concat(padded, axis="columns").set_axis(frame.columns, axis="columns")
    return short if isinstance(values, pd.DataFrame) else short.to_numpy()
