"""What a fitted estimator says about its inputs."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

_WRAPPED = ("best_estimator_", "regressor_")


def inner(estimator: Any) -> Any | None:
    """The fitted estimator that a search, a target transform or a freeze stands in front of."""
    for name in _WRAPPED:
        if name in getattr(estimator, "__dict__", {}):
            return getattr(estimator, name)
    if type(estimator).__name__ == "FrozenEstimator":
        return estimator.estimator
    if type(estimator).__name__ in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return getattr(estimator, "estimator_", estimator.estimator)
    return None


def final_estimator(estimator: Any) -> Any:
    if hasattr(estimator, "steps") and inner(estimator) is None:
        return final_estimator(estimator.steps[-1][1])
    wrapped = inner(estimator)
    return estimator if wrapped is None else final_estimator(wrapped)


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and every fitted estimator inside it."""
    yield estimator
    own = getattr(estimator, "__dict__", {})
    listed = [
        *own.get("steps", ()),
        *own.get("transformers_", ()),
        *own.get("transformer_list", ()),
    ]
    children = [entry[1] for entry in listed]
    children += list(own.get("named_estimators_", {}).values())
    children += [each.estimator for each in own.get("calibrated_classifiers_", ())]
    if type(estimator).__name__ in ("OneVsRestClassifier", "OneVsOneClassifier"):
        children += own.get("estimators_", ())
    if (wrapped := inner(estimator)) is not None:
        children.append(wrapped)
    for child in children:
        yield from parts(child)


def booster_of(estimator: Any) -> Any | None:
    """The LightGBM booster of a bare booster or its scikit-learn wrapper."""
    lightgbm = sys.modules.get("lightgbm")
    if lightgbm and isinstance(estimator, lightgbm.LGBMModel):
        return estimator.booster_
    return estimator if lightgbm and isinstance(estimator, lightgbm.Booster) else None


def boosters_in(estimator: Any) -> list[Any]:
    """Every LightGBM booster that it predicts with, as in a vote or a calibration."""
    return [booster for part in parts(estimator) if (booster := booster_of(part)) is not None]


def input_names(estimator: Any) -> list[str] | None:
    """The columns it was fitted on, in order; None if it was fitted on a bare array."""
    if booster := booster_of(estimator):
        names = booster.feature_name()
        return None if names == [f"Column_{at}" for at in range(len(names))] else names
    if (wrapped := inner(estimator)) is not None and booster_of(wrapped):
        return input_names(wrapped)
    if (known := getattr(estimator, "feature_names_in_", None)) is not None:
        names = [str(name) for name in known]
        return None if names == [f"Column_{at}" for at in range(len(names))] else names
    if wrapped is not None:
        return input_names(wrapped)
    steps = [
        step for _, step in getattr(estimator, "steps", ()) if step not in (None, "passthrough")
    ]
    return input_names(steps[0]) if steps else None


def dropped_inputs(estimator: Any) -> set[str]:
    """Columns that were in the training frame but that the first step throws away."""
    while (wrapped := inner(estimator)) is not None or hasattr(estimator, "steps"):
        estimator = estimator.steps[0][1] if wrapped is None else wrapped
    names = input_names(estimator)
    if not names or not hasattr(estimator, "transformers_"):
        return set()
    used: set[str] = set()
    for _, transformer, selection in estimator.transformers_:
        if transformer != "drop":
            used.update(_selected(names, selection))
    return set(names) - used


def _selected(names: list[str], selection: Any) -> list[str]:
    import pandas as pd

    index = pd.Series(names, index=names)
    if isinstance(selection, slice):
        by_name = isinstance(selection.start, str) or isinstance(selection.stop, str)
        return list(index.loc[selection] if by_name else index.iloc[selection])
    chosen: list[Any] = [selection] if isinstance(selection, str | int) else list(selection)
    return chosen if all(isinstance(each, str) for each in chosen) else list(index.iloc[chosen])


def encoder_levels(estimator: Any) -> dict[str, Sequence[Any]]:
    """The levels that its encoders learned, for columns that reach them as they were."""
    found: dict[str, Sequence[Any]] = {}
    for part in parts(estimator):
        names = None
        for _, step in getattr(part, "__dict__", {}).get("steps", [("", part)]):
            names = getattr(step, "feature_names_in_", names)
            if names is not None and hasattr(step, "categories_"):
                found |= zip(map(str, names), step.categories_, strict=True)
            # An imputer passes its columns' values on, though without their names.
            passes_on = names is not None and type(step).__name__ == "SimpleImputer"
            names = step.get_feature_names_out(names) if passes_on else None
    return found


def has_untidy_levels(estimator: Any) -> bool:
    """Whether it learned a level with spaces round it, which reading a file would trim."""
    learned = [levels for part in parts(estimator) for levels in getattr(part, "categories_", ())]
    learned += [
        each for booster in boosters_in(estimator) for each in booster.pandas_categorical or ()
    ]
    return any(
        isinstance(level, str) and level != level.strip() for levels in learned for level in levels
    )
