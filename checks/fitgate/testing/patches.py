"""Wrapping the methods through which rows reach scikit-learn and LightGBM, and undoing it."""

import functools
import importlib
import importlib.util
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

FITS = ("fit", "partial_fit", "fit_transform", "fit_predict", "fit_resample")

Around = Callable[[Any, str, dict[str, Any], Callable[[], Any]], Any]
"""Gets the object, the method's name, its arguments by name, and the call to make."""


@contextmanager
def wrapped_methods(around: Around) -> Iterator[None]:
    import joblib
    import lightgbm

    methods = [(kind, name) for kind in _estimator_classes() for name in (*FITS, "transform")]
    with ExitStack() as undo:
        for kind, name in [*methods, (lightgbm.Dataset, "construct")]:
            if (original := vars(kind).get(name)) is not None:
                undo.callback(setattr, kind, name, original)
                setattr(kind, name, _Wrapped(original, name, around))
        # Fits in other processes would go unseen.
        undo.enter_context(joblib.parallel_config(backend="sequential"))
        yield


@functools.cache
def _import_estimators() -> None:
    """All of them, since the training code may import its own only once it is being watched."""
    from sklearn.utils import all_estimators

    all_estimators()
    if importlib.util.find_spec("imblearn"):
        importlib.import_module("imblearn")


def _estimator_classes() -> set[type]:
    from sklearn.base import BaseEstimator
    from sklearn.frozen import FrozenEstimator

    _import_estimators()
    found, waiting = set(), [BaseEstimator]
    while waiting:
        kind = waiting.pop()
        found.update(kind.__mro__)
        waiting += kind.__subclasses__()
    return found - {FrozenEstimator}


class _Wrapped:
    """Binds as the original does, so a method that is only sometimes available stays so."""

    def __init__(self, original: Any, name: str, around: Around) -> None:
        self.original, self.name, self.around = original, name, around

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        method = self.original.__get__(instance, owner)
        if instance is None:
            return method

        @functools.wraps(method)
        def watched(*args: Any, **kwargs: Any) -> Any:
            arguments = dict(zip(_positional(method), args, strict=False)) | kwargs
            return self.around(instance, self.name, arguments, lambda: method(*args, **kwargs))

        return watched


def _positional(method: Any) -> list[str]:
    """The first two are called X and y, whatever the method calls them."""
    return ["X", "y", *list(inspect.signature(method).parameters)[2:]]
