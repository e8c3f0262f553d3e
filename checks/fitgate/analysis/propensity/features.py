"""Which columns two tables can be compared on, and those columns as numbers for a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitgate.common.kinds import LABELS
from fitgate.common.parallel import thread_map
from fitgate.errors import FitgateError, Unjudgeable
from fitgate.stats.confidence import Floats
from fitgate.tables import Table

_FEWEST_FOR_IDENTIFIER = 30


def require_comparable(column: str, first: Table, second: Table) -> None:
    for table in (first, second):
        if column not in table.schema:
            raise Unjudgeable(f"is not in table '{table.name}'")
    kinds = first.kind(column), second.kind(column)
    if "other" in kinds:
        raise Unjudgeable("holds lists, structures or bytes, which are not judged")
    if "text" in kinds:
        raise Unjudgeable("is free text, which is not compared")
    if kinds[0] != kinds[1]:
        raise Unjudgeable(f"is a {kinds[0]} in '{first.name}' but a {kinds[1]} in '{second.name}'")


def require_levels(distinct: int, rows: int) -> None:
    if rows >= _FEWEST_FOR_IDENTIFIER and distinct > 0.9 * rows:
        raise Unjudgeable(f"has {distinct:,} levels in {rows:,} rows, like an identifier")


@dataclass(frozen=True)
class Feature:
    """One column over the rows of two tables, the first's and then the second's."""

    name: str
    values: Floats
    """Numbers, or positions in `levels`; NaN is null."""
    levels: Sequence[str] | None = None


def features_of(
    first: Table, second: Table, columns: Iterable[str]
) -> tuple[list[Feature], dict[str, str]]:
    """The columns that a model can use, and why it cannot use each of the others."""

    def read(column: str) -> Feature | str:
        try:
            return _feature(column, first, second)
        except FitgateError as error:
            return str(error)

    names = sorted(columns)
    found = dict(zip(names, thread_map(read, names), strict=True))
    usable = [each for each in found.values() if isinstance(each, Feature)]
    return usable, {name: each for name, each in found.items() if isinstance(each, str)}


def _feature(column: str, first: Table, second: Table) -> Feature:
    require_comparable(column, first, second)
    tables, levels = (first, second), None
    if first.kind(column) in LABELS:
        parts, levels = _in_shared_levels([table.labels(column) for table in tables])
    else:
        parts = [table.numbers(column) for table in tables]
    for table, part in zip(tables, parts, strict=True):
        if np.isnan(part).all():
            raise Unjudgeable(f"is null in every row of '{table.name}'")
    values = np.concatenate(parts) + 0.0
    values[np.isinf(values)] = np.nan
    if np.isnan(values).all():
        raise Unjudgeable("has no finite values")
    if values.min() == values.max():
        raise Unjudgeable("is constant")
    return Feature(column, values, levels)


def _in_shared_levels(
    parts: Sequence[tuple[NDArray[np.integer], list[str]]],
) -> tuple[list[Floats], list[str]]:
    for codes, own in parts:
        require_levels(len(own), int(np.count_nonzero(codes >= 0)))
    levels = sorted({level for _, own in parts for level in own})
    places = {level: at for at, level in enumerate(levels)}
    return [np.array([*map(places.get, own), np.nan])[codes] for codes, own in parts], levels


def require_features(features: Sequence[object], left_out: dict[str, str]) -> None:
    if not features:
        reasons = "; ".join(f"'{name}' {why}" for name, why in list(left_out.items())[:3])
        raise Unjudgeable(f"has no column that a model can use: {reasons or 'none is shared'}")


def row_weights(table: Table) -> Floats:
    """A table's own weights with a mean of 1, in the order of `fetch`."""
    from fitgate.tables.local.table import valid_weights

    if not table.weight:
        return np.ones(table.rows)
    given = table.fetch([table.weight])[table.weight].to_numpy()
    weights = valid_weights(given if given.dtype == float else None, f"{table.name}.{table.weight}")
    return weights / np.sort(weights).mean()
