"""From what a suite says to opened inputs, with every problem found before any check runs."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from fitgate.common.file_hashes import file_hash
from fitgate.common.kinds import Kind
from fitgate.common.names import matching
from fitgate.common.options import path_of
from fitgate.common.user_code import user_code
from fitgate.errors import FitgateError, NotGiven, SuiteError, suggest
from fitgate.inputs import Inputs
from fitgate.inputs.roles import Roles
from fitgate.inputs.setup import Setup, Training
from fitgate.models.model import Model
from fitgate.tables.alignment import Opened, open_tables
from fitgate.tables.base import Reading
from fitgate.tables.engines import Engine
from fitgate.tables.files import Expected
from fitgate.tables.spec import TableSpec
from fitgate.verdict.records import Input

Opener = Callable[[Mapping[str, TableSpec], Expected, Reading, Engine], Mapping[str, Opened]]


@dataclass(frozen=True)
class OpenedInputs:
    inputs: Inputs
    tables: Mapping[str, Opened]

    def records(self) -> list[Input]:
        tables = [each.record() for each in self.tables.values()]
        models = [model.record for model in self.inputs.models.values()]
        training = self.inputs.setup.training
        return tables + models + ([_script_record(training)] if training else [])

    def with_latest_notes(self, records: list[Input]) -> list[Input]:
        """An engine notes any approximation only when a check has needed it."""
        return [
            each.model_copy(update={"notes": list(self.tables[each.name].stored.notes)})
            if each.kind == "table"
            else each
            for each in records
        ]


def _script_record(training: Training) -> Input:
    path = path_of(training.script)
    digest = file_hash(path) if path.is_file() else None
    form = "notebook" if path.suffix == ".ipynb" else "Python"
    return Input(
        name="training", kind="script", source=str(training.script), format=form, sha256=digest
    )


def open_inputs(
    setup: Setup, engine: Engine = "local", named: Iterable[str] = (), opener: Opener = open_tables
) -> OpenedInputs:
    """`named` holds further column names that the suite uses, to match headers to."""
    problems: list[str] = []
    models: dict[str, Model] = {}
    for name, spec in (("model", setup.model), ("baseline", setup.baseline)):
        try:
            with user_code("cannot load it"):
                models |= {name: Model(name, spec)} if spec else {}
        except FitgateError as error:
            problems.append(f"{name}: {error}")
    try:
        expected = _expected(setup.columns, models.values(), named)
        tables = opener(
            _specs(setup, models.values()), expected, _reading(setup, models.get("model")), engine
        )
    except SuiteError as error:
        raise SuiteError([*error.problems, *problems]) from None
    available = {column for each in tables.values() for column in each.table.schema}
    problems += _absent_columns(setup.columns, available)
    for name, model in models.items():
        try:
            listed = _features_in_order(setup.columns, tables)
            if model.adapter.takes_any_columns and not problems:
                given = {role: each.table for role, each in tables.items()}
                others = {"model": models["model"]} if name != "model" and "model" in models else {}
                listed = listed or _columns_with_no_role(Inputs(setup, given, {}))
                _name_classes(model, Inputs(setup, given, others))
            model.bind(
                [each.table for each in tables.values()],
                listed,
                {name: each.spec.path for name, each in tables.items()},
            )
        except FitgateError as error:
            problems.append(f"{name}: {error}")
    problems += _wrong_task(setup, models.get("model"))
    if problems:
        raise SuiteError(problems)
    inputs = Inputs(setup, {name: each.table for name, each in tables.items()}, models)
    return OpenedInputs(inputs, tables)


def _specs(setup: Setup, models: Iterable[Model]) -> Mapping[str, TableSpec]:
    """Labels are not trimmed for a model that learned one with spaces round it."""
    learned = [v for model in models for levels in model.learned.values() for v in levels.values]
    if not any(isinstance(level, str) and level != level.strip() for level in learned):
        return setup.data
    return {
        name: spec if "trim" in spec.model_fields_set else spec.model_copy(update={"trim": False})
        for name, spec in setup.data.items()
    }


def _label_columns(roles: Roles) -> dict[str, Kind]:
    labels = [roles.id, roles.entity, *roles.segments]
    return {column: "category" for column in labels if column and column != roles.time}


def _expected(roles: Roles, models: Iterable[Model], named: Iterable[str]) -> Expected:
    names = {column for _, column in roles.named()}
    names.update(named, roles.features or (), roles.ignore, roles.types)
    likely: dict[str, Kind] = {}
    underscored: set[str] = set()
    for model in models:
        (underscored if model.replaces_spaces else names).update(model.input_names or ())
        for name, levels in model.learned.items():
            if any(isinstance(level, str) for level in levels.values):
                likely[name] = "category"
    quantities = [roles.weight, roles.prior, *roles.probability_columns]
    likely |= dict.fromkeys(filter(None, quantities), "number")
    return Expected(
        frozenset(names | underscored),
        roles.types,
        likely | _label_columns(roles),
        roles.time,
        frozenset(underscored - names),
        ids=frozenset(filter(None, [roles.id, roles.entity])),
    )


def _reading(setup: Setup, model: Model | None) -> Reading:
    roles = setup.columns
    categorical = model.learned.keys() & set(model.input_names or ()) if model else ()
    kinds: dict[str, Kind] = dict.fromkeys(categorical, "category")
    kinds |= _label_columns(roles) | roles.types
    identities = tuple(filter(None, [roles.id, roles.entity]))
    return Reading(kinds, weight=roles.weight, identities=identities, seed=setup.seed)


def _features_in_order(roles: Roles, tables: Mapping[str, Opened]) -> list[str]:
    stored = dict.fromkeys(column for each in tables.values() for column in each.table.schema)
    return [
        column
        for pattern in roles.features or ()
        for column in ([pattern] if pattern in stored else matching(stored, [pattern]))
    ]


def _columns_with_no_role(inputs: Inputs) -> list[str]:
    """In the order of the table, as a function may take them by position."""
    first = inputs.tables.get("train") or inputs.tables.get("test")
    schema = (first or next(iter(inputs.tables.values()))).schema
    return [column for column in schema if column in inputs.features]


def _name_classes(function: Model, inputs: Inputs) -> None:
    """As for stored predictions, the suite and its target tell whether they are of classes."""
    if function.classes or not inputs.roles.target or inputs.task == "regression":
        return
    try:
        positive = inputs.classes[inputs.positive]
    except NotGiven:
        positive = None
    function.assume_classes(sorted(inputs.classes, key=_as_sorted_in_training), positive)


def _as_sorted_in_training(label: str) -> tuple[float, str]:
    try:
        return float(label), label
    except ValueError:
        return math.inf, label


def _absent_columns(roles: Roles, available: set[str]) -> Iterator[str]:
    named = roles.named() + [("features", name) for name in roles.features or ()]
    for role, column in named + [("types", name) for name in roles.types]:
        if not (column in available or (role == "features" and matching(available, [column]))):
            yield (
                f"`{role}` names the column '{column}', which is in no table. "
                + suggest(column, available)
            )


def _wrong_task(setup: Setup, model: Model | None) -> Iterator[str]:
    if model and setup.task:
        own = "classification" if model.classes else "regression"
        if own != setup.task:
            yield f"the suite is for {setup.task}, but the model does {own}. Use `extends: {own}`."
    if model and model.classes and model.spec.inverse:
        yield "`inverse` is for regression, but the model is a classifier. Remove it."
