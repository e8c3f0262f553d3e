"""The opened tables and models that checks measure."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from fitgate.common.memo import Memo
from fitgate.common.names import matching, pinned
from fitgate.common.options import path_of
from fitgate.errors import FitgateError, InputError, NotGiven, suggest
from fitgate.inputs.saved import Saved, ids_of
from fitgate.inputs.setup import Setup, Task
from fitgate.models import stored
from fitgate.models.model import Model
from fitgate.models.predictions import Predictions
from fitgate.tables import Grouping, Table
from fitgate.tables.local.table import valid_weights
from fitgate.tables.summaries import Period
from fitgate.verdict.defaults import Situation
from fitgate.verdict.records import Input

Answer = TypeVar("Answer")
Who = Literal["model", "baseline"]

_FEATURE_ROLES = ("segments", "latitude", "longitude")
_USUAL_POSITIVES = ("1", "true", "yes", "y", "positive")


def holds_fractions(table: Table, column: str) -> bool:
    """Stored predictions with fractions cannot be classes."""
    if table.kind(column) != "number":
        return False
    return bool(np.any(np.mod(table.counts(column).values.astype(float), 1)))


class Inputs:
    """Asking for something that the suite does not give raises `NotGiven`."""

    def __init__(
        self, setup: Setup, tables: Mapping[str, Table], models: Mapping[str, Model]
    ) -> None:
        self.setup, self.tables, self.models = setup, tables, models
        self.split, self.seed = setup.split, setup.seed
        self.all_columns = {column for table in tables.values() for column in table.schema}
        ignore = tuple(pinned(each, self.all_columns) for each in setup.columns.ignore)
        self.roles = setup.columns.model_copy(update={"ignore": ignore})
        self._memo = Memo()

    def remember(self, key: Hashable, work: Callable[[], Answer]) -> Answer:
        """Work that several checks share, done once in a run."""
        return self._memo.get(key, work)

    def by_column(self, key: Hashable, work: Callable[[str], Answer]) -> Callable[[str], Answer]:
        """`work`, done once for each column, so that it can be done ahead of its check."""
        return lambda column: self.remember((key, column), lambda: work(column))

    def table(self, name: str) -> Table:
        if name not in self.tables:
            raise NotGiven(f"needs a '{name}' table under `data`")
        return self.tables[name]

    def sample(self, names: Sequence[str] = ("train", "test")) -> Table:
        """Those of the named tables that are given, as one."""
        given = [self.tables[name] for name in names if name in self.tables]
        if not given:
            raise NotGiven(f"needs a {' or '.join(map(repr, names))} table under `data`")
        if len(given) == 1:
            return given[0]
        return self.remember(("sample", *names), lambda: given[0].stack(given[1:], "sample"))

    def role(self, role: str, table: Table | None = None, *, needed: bool = False) -> str:
        """The column that has a role, in `table` if one is given.

        Test must have every role that it is asked for; other tables may go without,
        unless it is `needed`.
        """
        column = self.roles.link if role == "entity" else getattr(self.roles, role)
        if not column:
            raise NotGiven(f"needs `{role}` under `columns`")
        if table is not None:
            self._require(table, column, role, needed)
        return column

    def _require(self, table: Table, column: str, role: str, needed: bool = False) -> None:
        if column not in table.schema:
            needed |= table.name == "test" or (table.name, role) == ("train", "target")
            cause = f"table '{table.name}' has no column '{column}', which is the `{role}`"
            mend = "Add it, with 1 where rows count equally" if role == "weight" else "Add it there"
            raise InputError(f"{cause}. {mend}.") if needed else NotGiven(cause)

    def grouping(self, by: str, table: Table) -> Grouping:
        """`by` as a column, or as the `year`, `quarter` or `month` of the time column."""
        if by in table.schema or by not in get_args(Period):
            table.kind(by)
            return Grouping(by)
        time = self.role("time", table)
        if table.kind(time) == "date":
            return Grouping(time, by)  # type: ignore[arg-type]
        if by != "year":
            raise InputError(f"'{time}' holds no dates, so it has no {by}. Group by a column.")
        return Grouping(time)

    @cached_property
    def features(self) -> list[str]:
        """The suite's `features`, else the model's inputs, else what has no other role; sorted."""
        if self.roles.features is not None:
            chosen = matching(self.all_columns, self.roles.features)
        elif "model" in self.models:
            chosen = self.models["model"].features
        else:
            first = self.tables.get("train") or self.tables.get("test")
            chosen = self.features_of(first or next(iter(self.tables.values())))
        return sorted(set(chosen) - set(matching(chosen, self.roles.ignore)))

    def features_of(self, table: Table) -> list[str]:
        """The features that a table has. If nothing lists them, its own columns with no role."""
        return list(self.remember(("features", table), lambda: self._features_of(table)))

    def _features_of(self, table: Table) -> list[str]:
        if self.roles.features is not None or "model" in self.models:
            return [column for column in self.features if column in table.schema]
        taken = {column for role, column in self.roles.named() if role not in _FEATURE_ROLES}
        return sorted(table.schema.keys() - taken - set(matching(table.schema, self.roles.ignore)))

    def model(self, who: Who = "model") -> Model:
        if who not in self.models:
            raise NotGiven(f"needs a `{who}` file or estimator; stored predictions are not enough")
        return self.models[who]

    @cached_property
    def situation(self) -> Situation:
        try:
            task: Task | None = self.task
        except FitgateError:  # each check that needs the task says so itself
            task = None
        return Situation(task, self.split, tuple(self.tables))

    @cached_property
    def task(self) -> Task:
        if model := self.models.get("model"):
            return "classification" if model.classes else "regression"
        if self.setup.task:
            return self.setup.task
        if self.roles.probability or self.roles.positive:
            return "classification"
        target = self.role("target")
        table = self._labelled[0]
        if table.kind(target) != "number" or set(table.counts(target).values[:3]) == {0, 1}:
            return "classification" if self._predicts_labels() else "regression"
        return "regression"

    def _predicts_labels(self) -> bool:
        column = self.roles.prediction
        table = next((each for each in self.tables.values() if column in each.schema), None)
        return not (column and table and holds_fractions(table, column))

    @cached_property
    def _labelled(self) -> list[Table]:
        """The tables that have the target, apart from the population if any other does."""
        target = self.role("target")
        having = [table for table in self.tables.values() if target in table.schema]
        return [table for table in having if table.name != "population"] or having

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The model's classes, in its order, else the sorted labels that the tables hold."""
        if (model := self.models.get("model")) and model.classes:
            return model.classes
        known = list(self.roles.probability) if isinstance(self.roles.probability, dict) else []
        for table in self._labelled:
            labels = stored.labels_in(table, self.role("target"))
            known += [label for label in labels if stored.position_of(label, known) is None]
        for table in self._labelled:
            if (column := self.roles.prediction) and column in table.schema:
                known += stored.only_predicted(table, column, known)
        if len(known) == 1 and self.roles.positive not in (None, *known):
            known.append(str(self.roles.positive))
        return tuple(sorted(known))

    @cached_property
    def positive(self) -> int:
        """The position of the positive class in `classes`.

        Unless the suite names it, it is 1, true or yes; other labels give no way to tell.
        """
        if self.roles.positive is None:
            usual = [at for at, name in enumerate(self.classes) if name.lower() in _USUAL_POSITIVES]
            if len(usual) == 1:
                return usual[0]
            raise NotGiven(
                f"needs `positive` under `columns`: one of {', '.join(self.classes[:9])}"
            )
        position = stored.position_of(self.roles.positive, self.classes)
        if position is None:
            raise InputError(
                f"`positive` is '{self.roles.positive}', which is not a class. "
                + suggest(self.roles.positive, self.classes)
            )
        return position

    def target(self, table: Table) -> NDArray[Any]:
        """Floats, NaN where null; or for classification positions in `classes`, -1 where null."""
        column = self.role("target", table)
        if self.task == "regression":
            return self.remember(("target", table), lambda: stored.numbers(table, column))
        return self.remember(
            ("target", table), lambda: stored.class_codes(table, column, self.classes)
        )

    def weights(self, table: Table) -> NDArray[np.float64] | None:
        """The table's sampling weights, if it has any."""
        if self.roles.weight and table.name == "test":
            self.role("weight", table)
        if not table.weight:
            return None
        return valid_weights(stored.numbers(table, table.weight), f"{table.name}.{table.weight}")

    def stored_columns(self, who: Who = "model") -> list[str]:
        """The columns that hold stored predictions; none if they come from a model."""
        if who in self.models or (who == "baseline" and self.setup.baseline_predictions):
            return []
        if who == "baseline":
            return [self.roles.baseline] if self.roles.baseline else []
        return [*filter(None, [self.roles.prediction]), *self.roles.probability_columns]

    def predictions(self, table: Table, who: Who = "model") -> Predictions:
        """From the model if there is one, else from stored columns; worked out once per table."""
        return self.remember(("predictions", table, who), lambda: self._predict(table, who))

    def _gets_predicted(self, table: Table, who: Who) -> bool:
        """Train and test do anyway, and a population if a check needs the whole of it."""
        if table in (self.tables.get("train"), self.tables.get("test")):
            return True
        if who in self.models and ("predictions", table, who) in self._memo:
            return True
        return table.drawn_from is not None and self._gets_predicted(table.drawn_from[0], who)

    def _predict(self, table: Table, who: Who) -> Predictions:
        if table.drawn_from and self._gets_predicted(table.drawn_from[0], who):
            whole, positions = table.drawn_from
            return self.predictions(whole, who).take(positions)
        if who in self.models:
            return self.in_class_order(self.models[who].predict(table), who)
        if who == "baseline" and self.setup.baseline_predictions:
            return self._saved_for(table)
        columns = self.stored_columns(who)
        if not columns:
            role = "`prediction`" if who == "model" else "`baseline`"
            raise NotGiven(f"needs a `{who}`, or stored predictions as {role} under `columns`")
        for column in columns:
            self._require(table, column, "prediction" if who == "model" else who)
        if self.task == "regression":
            return Predictions(stored.numbers(table, columns[0]))
        label_column, probability = self.roles.prediction, self.roles.probability
        if who == "baseline":
            fractions = holds_fractions(table, columns[0])
            label_column, probability = (None, columns[0]) if fractions else (columns[0], None)
        if isinstance(probability, str):
            probability = {self.classes[self._positive_of_stored()]: probability}
        return stored.stored_classes(table, self.classes, label_column, probability or {})

    @cached_property
    def saved_baseline(self) -> Saved:
        if not self.setup.baseline_predictions:
            raise NotGiven("needs `baseline: {predictions: FILE}`")
        return Saved.read(path_of(self.setup.baseline_predictions))

    def saved_records(self) -> list[Input]:
        source = self.setup.baseline_predictions
        return [self.saved_baseline.record(str(source), path_of(source))] if source else []

    def _saved_for(self, table: Table) -> Predictions:
        if table.name != "test":
            raise NotGiven(f"needs a baseline for '{table.name}'; saved predictions are test's")
        if not self.roles.id:
            raise InputError("saved predictions are matched by `id`. Name it under `columns`.")
        ids = ids_of(table, self.role("id", table))
        return self.in_class_order(self.saved_baseline.for_ids(ids), "baseline")

    def _positive_of_stored(self) -> int:
        try:
            return self.positive
        except NotGiven as lacking:
            raise InputError(f"a stored probability {lacking}") from None

    def in_class_order(self, predicted: Predictions, who: Who) -> Predictions:
        if (predicted.classes is None) != (self.task == "regression"):
            raise InputError(f"the {who} does not do {self.task}, so it cannot be compared.")
        if predicted.classes is None or predicted.classes == self.classes:
            return predicted
        found = [stored.position_of(name, self.classes) for name in predicted.classes]
        positions = np.array([at for at in found if at is not None])
        if len(positions) != len(found):
            raise InputError(
                f"the {who}'s classes are {', '.join(predicted.classes[:20])}, and not "
                f"{', '.join(self.classes[:20])}. Compare models of the same target."
            )

        def reordered(by_class: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
            if by_class is None:
                return None
            moved = np.zeros((len(by_class), len(self.classes)))
            moved[:, positions] = by_class
            return moved

        values = np.append(positions, -1)[predicted.values]
        return Predictions(
            values, self.classes, reordered(predicted.probabilities), reordered(predicted.scores)
        )
