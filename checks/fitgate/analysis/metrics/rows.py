"""Rows that have both a truth and a prediction, and the ways to group them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.errors import InputError, NotGiven, Undefined
from fitgate.inputs import Inputs, Who
from fitgate.models.predictions import Predictions
from fitgate.stats.confidence import Floats
from fitgate.stats.distances import unsorted_quantiles
from fitgate.stats.kish import effective_size
from fitgate.tables import Table

QUANTILES = {"target_quartile": 4, "target_quintile": 5, "target_decile": 10}


@dataclass(frozen=True, eq=False)
class Scored:
    """Numbers for regression; for classification, positions in `classes`."""

    actual: NDArray[Any]
    predicted: NDArray[Any]
    weights: Floats | None = None
    classes: tuple[str, ...] | None = None
    probabilities: Floats | None = None
    positive: int | None = None
    scores: Floats | None = None
    """A column per class to rank by, from a classifier that gives no probabilities."""
    entities: NDArray[np.intp] | None = None
    """Each row's entity, if some entity has several rows."""

    @property
    def n(self) -> int:
        return len(self.actual)

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of the total weight."""
        weights = np.ones(self.n) if self.weights is None else self.weights
        if not weights.any():
            raise Undefined("every weight is zero" if self.n else "there are no rows")
        return weights / weights.sum()

    @property
    def effective_n(self) -> float:
        return effective_size(self.shares)

    def mean(self, values: NDArray[Any]) -> float:
        return float((self.shares * values).sum())

    def take(self, at: NDArray[Any]) -> "Scored":
        by_row = ("actual", "predicted", "weights", "probabilities", "scores", "entities")
        given = {name: getattr(self, name) for name in by_row}
        return replace(self, **{name: each[at] for name, each in given.items() if each is not None})

    @property
    def ranks(self) -> Floats | None:
        """What orders the rows by how likely each class is, if anything does."""
        return self.scores if self.probabilities is None else self.probabilities

    @property
    def ordered(self) -> "Scored":
        """The same rows in an order that owes nothing to how they were stored."""
        return self._reordered or self

    @cached_property
    def _reordered(self) -> "Scored | None":
        """None if in order already. Rows that referred to themselves would be freed late."""
        ordered = self.take(common_order(self))
        vars(ordered)["_reordered"] = None
        return ordered

    def rescaled(self, actual: Floats, predicted: Floats) -> "Scored":
        """With each value mapped to another scale. Rows that were `ordered` still are."""
        rows = replace(self, actual=actual, predicted=predicted)
        if vars(self).get("_reordered", self) is None:
            vars(rows)["_reordered"] = None
        return rows

    def within(self, group: "Group") -> "Scored":
        """A group's rows, remembered so that each metric need not sort them again."""
        if group not in self._parts:
            self._parts[group] = self.take(group.at)
        return self._parts[group]

    @cached_property
    def _parts(self) -> dict["Group", "Scored"]:
        return {}

    @property
    def event(self) -> int:
        """The one of two classes to speak of where either would do."""
        return 1 if self.positive is None else self.positive

    def require_positive(self) -> int:
        if self.positive is None:
            raise NotGiven(
                f"needs `positive` under `columns`: one of {', '.join(self.classes or ())}"
            )
        return self.positive

    def require_ranks(self) -> Floats:
        return self.require_probabilities() if self.ranks is None else self.ranks

    def require_probabilities(self) -> Floats:
        if self.probabilities is None:
            raise NotGiven(
                "needs probabilities: a model that gives them, or `probability` under `columns`"
            )
        return self.probabilities


def common_order(*versions: Scored) -> NDArray[np.intp]:
    """One order for the same rows as scored by several models, less those without weight."""
    first = versions[0]
    keys = [each for each in (first.entities, first.weights) if each is not None]
    for rows in versions:
        if rows.ranks is not None:
            # Unrelated multipliers give each distinct row of probabilities its own key.
            mix = np.cos(np.arange(rows.ranks.shape[1]))
            keys.append((rows.ranks * mix).sum(axis=1))
        keys.append(rows.predicted)
    order = np.lexsort([*keys, first.actual])
    return order if first.weights is None else order[first.weights[order] > 0]


def scored(inputs: Inputs, table: Table, who: Who = "model", ipw: bool = False) -> Scored:
    """A table's rows in the order of `fetch`. A missing target or prediction is an error."""

    def score() -> Scored:
        inputs.role("target", table)
        refuse_empty(table)
        rows = with_truth(inputs, table, inputs.predictions(table, who), who)
        if not ipw:
            return rows
        from fitgate.analysis.propensity.weights import weighting

        return replace(rows, weights=weighting(inputs, table).weights)

    return inputs.remember(("scored", table, who, ipw), score)


def refuse_empty(table: Table) -> None:
    if not table.rows:
        raise InputError(f"table '{table.name}' has no rows. Check its file and its `where`.")


def with_truth(inputs: Inputs, table: Table, said: Predictions, who: Who = "model") -> Scored:
    """Any predictions for a table's rows, beside its targets and weights."""
    actual = known_targets(inputs, table)
    _refuse(unpredicted(said), f"the {who}'s predictions for '{table.name}'", "Predict every row")
    # Among more than two classes, one called 1 or yes is no more positive than the others.
    has_positive = said.classes and (len(said.classes) == 2 or inputs.roles.positive)
    positive = _positive(inputs) if has_positive else None
    return Scored(
        actual,
        said.values,
        inputs.weights(table),
        said.classes,
        said.probabilities,
        positive,
        said.scores,
        _entities(inputs, table),
    )


def _entities(inputs: Inputs, table: Table) -> NDArray[np.intp] | None:
    column = inputs.roles.entity
    if not column or column not in table.schema:
        return None
    if not table.repeats([column], nulls_match=False).extra:
        return None
    codes = table.codes(column)
    unknown = codes < 0
    codes[unknown] = codes.max(initial=-1) + 1 + np.arange(unknown.sum())
    return codes


def known_targets(inputs: Inputs, table: Table) -> NDArray[Any]:
    actual = inputs.target(table)
    _refuse(_unusable(actual), f"the targets in {table.name}.{inputs.roles.target}", "Fill them in")
    return actual


def unpredicted(said: Predictions) -> NDArray[np.bool_]:
    """The rows with a null or infinite prediction or probability."""
    if said.probabilities is None:
        return _unusable(said.values)
    return _unusable(said.values) | ~np.isfinite(said.probabilities).all(axis=1)


def _unusable(values: NDArray[Any]) -> NDArray[np.bool_]:
    return ~np.isfinite(values) if values.dtype.kind == "f" else values < 0


def _refuse(unusable: NDArray[np.bool_], what: str, remedy: str) -> None:
    if count := int(unusable.sum()):
        raise InputError(
            f"{what} are null or infinite in {count:,} of {len(unusable):,} rows. "
            f"{remedy}, or leave those rows out with `where`."
        )


def _positive(inputs: Inputs) -> int | None:
    try:
        return inputs.positive
    except NotGiven:
        return None


@dataclass(frozen=True, eq=False)
class Group:
    segment: Mapping[str, str]
    at: NDArray[np.intp]
    """Its rows, as positions in the order of `fetch`."""
    evidence: Mapping[str, float] = field(default_factory=dict)
    of_class: int | None = None
    """The class that its rows share, when the grouping is by the target."""


def groups(inputs: Inputs, table: Table, by: str) -> list[Group]:
    """By a column, a period or a quantile of the target. A numeric target itself means deciles."""

    def cut() -> list[Group]:
        if by in QUANTILES and by not in table.schema:
            return _by_quantile(inputs, table, by)
        if by == inputs.roles.target and inputs.task == "regression":
            return _by_quantile(inputs, table, "target_decile")
        grouping = inputs.grouping(by, table)
        labelled = table.groups(grouping)
        classes = inputs.target(table) if by == inputs.roles.target else None
        return [
            Group(
                grouping.segment(str(labelled.categories[code])),
                at,
                of_class=None if classes is None else int(classes[at[0]]),
            )
            for code, at in _positions(labelled.codes).items()
        ]

    return inputs.remember(("metric groups", table, by), cut)


def _by_quantile(inputs: Inputs, table: Table, name: str) -> list[Group]:
    if inputs.task != "regression":
        raise InputError(f"classes have no {name.replace('_', ' ')}s. Group by a column.")
    actual, count = known_targets(inputs, table), QUANTILES[name]
    edges = unsorted_quantiles(actual, inputs.weights(table), np.arange(1, count) / count)
    return [
        Group({name: str(code + 1)}, at, {"from": actual[at].min(), "to": actual[at].max()})
        for code, at in _positions(np.searchsorted(edges, actual)).items()
    ]


def _positions(codes: NDArray[Any]) -> dict[int, NDArray[np.intp]]:
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    return dict(zip(present.tolist(), np.split(order, starts[1:]), strict=False))
