"""Predictions that were made elsewhere and stored as columns."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fitgate.common.kinds import label_of
from fitgate.errors import InputError
from fitgate.models.predictions import Predictions
from fitgate.tables import Grouping, Table

MAX_CLASSES = 1000


def numbers(table: Table, column: str) -> NDArray[np.float64]:
    if table.kind(column) != "number":
        raise InputError(
            f"{table.name}.{column} should hold numbers, but its kind is {table.kind(column)}. "
            "Name another column, or declare it under `types`."
        )
    return table.numbers(column)


def labels_in(table: Table, column: str) -> list[str]:
    """The distinct values of a column as class labels."""
    values = table.counts(column).values
    if len(values) > MAX_CLASSES:
        raise InputError(
            f"{table.name}.{column} has {len(values):,} distinct values, and the limit for classes "
            f"is {MAX_CLASSES:,}. If it is a quantity, use the `regression` preset."
        )
    sizes = table.sizes(Grouping(column))
    return list(sizes)[: len(values)]


def only_predicted(table: Table, column: str, classes: Sequence[str]) -> list[str]:
    """Predicted labels that no row has as its target. Those of another coding are refused."""
    where, listed = f"{table.name}.{column}", ", ".join(classes[:20])
    if table.kind(column) == "number":
        values = table.counts(column).values.astype(float)
        fractions = values[np.isfinite(values) & (values != np.round(values))]
        if any(position_of(label_of(each), classes) is None for each in fractions):
            raise InputError(
                f"{where} holds fractions, but the classes are {listed}. If it is a probability, "
                "name it as `probability` and not as `prediction`."
            )
    labels = labels_in(table, column)
    new = [label for label in labels if position_of(label, classes) is None]
    respelt = {each.casefold() for each in new} & {each.casefold() for each in classes}
    if respelt or (new and new == labels and len(classes) > 1):
        raise InputError(
            f"{where} holds {', '.join(new[:5])}, but the classes are {listed}. Store the "
            "predictions in the target's own labels."
        )
    return new


def class_codes(table: Table, column: str, classes: Sequence[str]) -> NDArray[np.intp]:
    """Each row's position in `classes`, -1 where null. A label outside them is an error."""
    present = labels_in(table, column)
    positions = [position_of(label, classes) for label in present]
    if strangers := [label for label, at in zip(present, positions, strict=True) if at is None]:
        raise InputError(
            f"{table.name}.{column} holds {', '.join(strangers[:5])}, but the classes are "
            f"{', '.join(classes[:20])}. Make the labels agree; for a model that was fitted on "
            "encoded labels, list its `classes` in the order 0, 1, 2."
        )
    return np.array([*positions, -1], dtype=np.intp)[table.group_codes(Grouping(column))[0]]


def position_of(label: str, classes: Sequence[str]) -> int | None:
    """Where a label is among the classes, taking true for 1 and `1.0` for 1 if need be."""
    if label in classes:
        return classes.index(label)
    plain = [loose_label(each) for each in classes]
    return plain.index(loose_label(label)) if loose_label(label) in plain else None


def loose_label(value: object) -> str:
    """One spelling for values that storage can confuse, such as true, 1 and `1.0`."""
    label = label_of(value).strip()
    try:
        return label_of(float({"true": "1", "false": "0"}.get(label.lower(), label)))
    except ValueError:
        return label


def stored_classes(
    table: Table,
    classes: tuple[str, ...],
    label_column: str | None,
    probability_columns: Mapping[str, str],
) -> Predictions:
    """Stored labels, probabilities by class, or both. One of two probabilities is enough."""
    probabilities = None
    if probability_columns:
        given = {position_of(k, classes): numbers(table, v) for k, v in probability_columns.items()}
        if len(classes) == 2 and len(given) == 1:
            ((at, values),) = given.items()
            given[1 if at == 0 else 0] = 1 - values
        if absent := [name for at, name in enumerate(classes) if at not in given]:
            raise InputError(
                f"`probability` has no column for {', '.join(absent[:5])}. With more than two "
                "classes, give a mapping of each class to its column."
            )
        probabilities = np.column_stack([given[at] for at in range(len(classes))])
    if label_column:
        return Predictions(class_codes(table, label_column, classes), classes, probabilities)
    assert probabilities is not None
    likeliest = np.where(np.isnan(probabilities).any(axis=1), -1, probabilities.argmax(axis=1))
    return Predictions(likeliest, classes, probabilities)
