"""Every fitted step inside a model, with the rows as they would have reached it."""

import copy
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from fitgate.common.parallel import thread_map
from fitgate.models.adapters.sklearn.copies import (
    NOT_REDRAWN,
    fresh_copy,
    passed_on,
    replay_obstacle,
    transformed,
)
from fitgate.models.adapters.sklearn.inputs import as_given, takes_arrays
from fitgate.models.adapters.sklearn.shortcuts import quickly_transformed
from fitgate.models.adapters.sklearn.structure import inner, is_a
from fitgate.models.evidence.rows import (
    Candidates,
    ReplayFailed,
    Rows,
    Step,
    dense,
    replaying,
    spaced,
    take,
)

_EXACT_SAMPLERS = ("RandomOverSampler", "RandomUnderSampler", "SMOTE", "NearMiss")
_ROUGH_SAMPLER_SLACK = 0.05
_TRIAL_ROWS = 50


Walk = Generator[Step, None, Candidates]
"""Yields the steps, and returns the candidates as they come out of them."""


def walk(estimator: Any, path: tuple[str, ...], given: Candidates) -> Walk:
    own = getattr(estimator, "__dict__", {})
    if estimator is None or isinstance(estimator, str):
        return given
    if takes_arrays(estimator):
        given = given.each(lambda rows: rows.with_x(lambda r: as_given(estimator, r.x())))
    if is_a(estimator, "FrozenEstimator"):
        after = yield from walk(estimator.estimator, path, replace(given, frozen=True, folds=None))
        return replace(after, frozen=given.frozen, folds=given.folds)
    if is_a(estimator, "TunedThresholdClassifierCV"):
        yield from _threshold(estimator, path, given)
    if is_a(estimator, "TransformedTargetRegressor"):
        return (yield from _target_transform(estimator, path, given))
    if (wrapped := inner(estimator)) is not None:
        return (yield from walk(wrapped, path, given))
    if is_a(estimator, "Pipeline"):
        return (yield from _pipeline(estimator, path, given))
    if is_a(estimator, "ColumnTransformer", "FeatureUnion"):
        return (yield from _side_by_side(estimator, path, given))
    if "calibrated_classifiers_" in own:
        return (yield from _calibrated(estimator, path, given))
    if "named_estimators_" in own:
        return (yield from _committee(estimator, path, given))
    after = given.each(lambda rows: rows.with_x(lambda r: quickly_transformed(estimator, r.x())))
    if is_a(estimator, "SelectFromModel", "RFE") and "estimator_" in own:
        # The selection follows from this model, which RFE fits last on the columns that it keeps.
        ranked = after if is_a(estimator, "RFE") else given
        yield from walk(estimator.estimator_, (*path, "estimator"), ranked)
    else:
        yield Step("/".join(path), estimator, given)
    if hasattr(estimator, "fit_resample"):
        return _redrawn(estimator, given, given) if given.redraw else _resampled(estimator, given)
    obstacle = partial(replay_obstacle, estimator, given.train, given.seed, given.frozen)
    if given.redraw and not given.frozen and hasattr(estimator, "fit_transform") and obstacle():
        return _redrawn(estimator, given, after)
    return after.behind(obstacle)


def _redrawn(step: Any, given: Candidates, after: Candidates) -> Candidates:
    train = passed_on(step, given.train, given.seed)
    both = train.plus(after.test)
    return replace(after, train=train, both=both, population=None, redrawn=given.redrawn + 1)


def _pipeline(pipeline: Any, path: tuple[str, ...], given: Candidates) -> Walk:
    for name, step in pipeline.steps:
        given = yield from walk(step, (*path, name), given)
    return given


def _side_by_side(union: Any, path: tuple[str, ...], given: Candidates) -> Walk:
    branches = []
    for name, step, *columns in getattr(union, "transformers_", None) or union.transformer_list:
        if step == "drop" or (columns and _selects_nothing(columns[0])):
            continue
        branch = _narrowed(given, columns[0]) if columns else given
        # A ColumnTransformer stores "passthrough" as a function that does nothing.
        if not (is_a(step, "FunctionTransformer") and step.func is None):
            branch = yield from walk(step, (*path, name), branch)
        branches.append(branch)
    after = given.each(lambda rows: rows.with_x(lambda r: _joined(union, r, branches)))
    if any(each.redrawn > given.redrawn for each in branches):
        return _redrawn(union, given, after)
    return after.behind(lambda: next(filter(None, (each.obstacle() for each in branches)), None))


def _selects_nothing(columns: Any) -> bool:
    chosen = np.asarray(columns)
    return not chosen.any() if chosen.dtype == bool else not chosen.size


def _joined(union: Any, rows: Rows, branches: list[Candidates]) -> Any:
    """The branches' outputs, which are at hand, if all that the union does is join them."""
    some = spaced(np.shape(rows.x())[0], _TRIAL_ROWS)
    trial = transformed(union, take(rows.x(), some))
    if isinstance(trial, np.ndarray) and trial.dtype == float:
        outputs = []
        for branch in (each.named(rows.name) for each in branches):
            outputs.append(dense(branch.x()))
            branch.forget_since(rows)  # each of its steps holds a copy of the table
        joined = _abreast(outputs)
        if np.array_equal(joined[some], trial, equal_nan=True):
            return joined
    return transformed(union, rows.x())


def _abreast(outputs: list[Any]) -> Any:
    """Joined column by column, as tables are stored, which spares transposing them."""
    columns = [column for each in outputs for column in np.atleast_2d(each.T)]
    joined = np.empty((len(columns), len(columns[0])))
    thread_map(lambda at: np.copyto(joined[at], columns[at], casting="unsafe"), range(len(columns)))
    return joined.T


def _narrowed(given: Candidates, columns: Any) -> Candidates:
    ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
    by_name = any(isinstance(each, str) for each in ends)

    def select(rows: Rows) -> Any:
        values = rows.x()
        if isinstance(values, pd.DataFrame):
            return values.loc[:, columns] if by_name else values.iloc[:, columns]
        return values[:, columns]

    return given.each(lambda rows: rows.with_x(select))


def _target_transform(model: Any, path: tuple[str, ...], given: Candidates) -> Walk:
    def column(rows: Rows) -> Any:
        return np.reshape(rows.y(), (-1, 1))

    def target(rows: Rows) -> Any:
        return None if rows.y() is None else np.ravel(transformed(model.transformer_, column(rows)))

    if model.transformer is not None:
        of_target = given.each(lambda rows: rows.with_x(column))
        of_target = replace(of_target, obstacle=lambda: None)
        yield from walk(model.transformer_, (*path, "transformer"), of_target)
    changed = given.each(lambda rows: rows.with_y(target))
    return (yield from walk(model.regressor_, (*path, "regressor"), changed))


def _threshold(model: Any, path: tuple[str, ...], given: Candidates) -> Iterator[Step]:
    """The cut-off of a model that was already fitted may have been tuned on any rows."""
    from sklearn.frozen import FrozenEstimator

    if is_a(model.estimator, "FrozenEstimator"):
        yield Step("/".join((*path, "threshold")), model, given)
    elif isinstance(model.cv, str):  # "prefit"
        frozen = copy.copy(model)
        frozen.estimator = FrozenEstimator(model.estimator_)
        yield Step("/".join((*path, "threshold")), frozen, given)


def _calibrated(model: Any, path: tuple[str, ...], given: Candidates) -> Walk:
    members, within = (
        [fold.estimator for fold in model.calibrated_classifiers_],
        (*path, "estimator"),
    )
    if is_a(model.estimator, "FrozenEstimator"):
        yield from walk(members[0], within, given)
        yield Step("/".join((*path, "calibration")), model, given)
    elif model.ensemble is False:
        yield from walk(members[0], within, given)
    else:
        for member, fold in zip(members, _folds(model.cv, len(members), given), strict=False):
            yield from walk(member, within, fold)
    return given


def _folds(cv: Any, count: int, given: Candidates) -> list[Candidates]:
    """The first fold speaks for them all, unless groups make their sizes uneven."""
    grouped = is_a(cv, "GroupKFold", "StratifiedGroupKFold", "LeaveOneGroupOut")
    unseeded = getattr(cv, "shuffle", True) and getattr(cv, "random_state", 0) is None
    if given.cut_folds and not unseeded:
        splits = _splits(
            cv, given.train, given.entities() if is_a(cv, "GroupsConsumerMixin") else None
        )
        if len(splits) == count and _rows_in(splits) == given.train.count():
            cut = [given.train.at(fitted) for fitted, _ in splits[: count if grouped else 1]]
            return [replace(given, train=rows, both=rows.plus(given.test)) for rows in cut]

    def share(rows: Rows) -> float:
        if grouped:
            return 1 - 1 / count
        splits = _splits(cv, rows, None)
        return len(splits[0][0]) / _rows_in(splits) if splits else np.nan

    outer = given.folds or (1, 1)
    shares = outer[0] * share(given.train), outer[1] * share(given.both)
    return [replace(given, folds=shares)] * (count if grouped else 1)


def _splits(cv: Any, rows: Rows, groups: Any) -> list[Any]:
    from sklearn.model_selection import check_cv

    try:
        values, target = np.zeros(rows.count()), rows.y()
        with replaying():
            return list(check_cv(cv, target, classifier=True).split(values, target, groups))
    except ReplayFailed:
        return []


def _rows_in(splits: list[Any]) -> int:
    """Folds that were listed by hand keep the row numbers that they had in training."""
    return 1 + max(int(np.max(side)) for pair in splits for side in pair)


def _committee(model: Any, path: tuple[str, ...], given: Candidates) -> Walk:
    def coded(rows: Rows) -> Any:
        codes = pd.Index(model.classes_).get_indexer(rows.y())
        return np.where(codes < 0, np.nan, codes) if codes.min() < 0 else codes

    prefit = isinstance(getattr(model, "cv", None), str)
    relabelled = given
    if hasattr(model, "classes_"):  # it gives its members the positions of the classes
        relabelled = given.each(
            lambda rows: rows.with_y(lambda r: None if r.y() is None else coded(r))
        )
    members = {name: each for name, each in model.named_estimators_.items() if each != "drop"}
    for name, member in members.items():
        own_labels = prefit or is_a(member, "FrozenEstimator")
        yield from walk(member, (*path, name), given if own_labels else relabelled)
    # A stack fits its final estimator on the rows that it fits any member on.
    if prefit or all(is_a(member, "FrozenEstimator") for member in members.values()):
        stacked = relabelled.each(lambda rows: rows.with_x(lambda r: transformed(model, r.x())))
        yield from walk(
            getattr(model, "final_estimator_", None), (*path, "final_estimator"), stacked
        )
    return given.behind(
        lambda: "it follows an ensemble, whose output in training cannot be repeated"
    )


def _resampled(sampler: Any, given: Candidates) -> Candidates:
    """Which rows came out depends on their order, but how many does not."""

    def recounted(rows: Rows) -> Rows:
        def count() -> int:
            fresh, values, target = fresh_copy(sampler, given.seed), rows.x(), rows.y()
            with replaying():
                return len(fresh.fit_resample(values, target)[1])

        return replace(rows, count=cache(count))

    name = type(sampler).__name__
    return replace(
        given.behind(lambda: f"it follows {name}, whose rows {NOT_REDRAWN}"),
        train=recounted(given.train),
        test=recounted(given.test),
        both=recounted(given.both),
        population=None,
        slack=given.slack
        if is_a(sampler, *_EXACT_SAMPLERS) and not given.folds
        else _ROUGH_SAMPLER_SLACK,
    )
