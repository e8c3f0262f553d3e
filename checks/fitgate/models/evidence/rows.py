"""The sets of rows that a step may have been fitted on, as they reach it. All are lazy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fitgate.common.user_code import user_code
from fitgate.errors import InputError, describe

MOST_POPULATION_ROWS = 100_000
"""A larger population is never read; only a row counter can point to it."""


class ReplayFailed(InputError):
    """A step raised when it was run again, which weakens the evidence on it and on no other."""


@contextmanager
def replaying() -> Iterator[None]:
    """Around each call into a step, and nothing else, so that no fault of ours is taken for one."""
    try:
        with user_code("replaying it failed"):
            yield
    except InputError as error:
        cause = describe(error.__cause__ or error).splitlines()[0].rstrip(".")
        raise ReplayFailed(f"replaying it raised {cause}") from error


@dataclass(frozen=True)
class Rows:
    """`y` and `weights` give None where the table has none."""

    name: str
    count: Callable[[], int]
    x: Callable[[], Any]
    y: Callable[[], Any]
    weights: Callable[[], Any]
    pieces: tuple["Rows", ...] = ()
    """The sets that were stacked to make it, if it was made so."""
    made: tuple[Any, ...] = ()
    """The caches of `x` after each step so far, the earliest first."""

    def with_x(self, make: Callable[[Self], Any]) -> Self:
        x = cache(lambda: make(self))
        return replace(self, x=x, made=(*self.made, x))

    def forget_since(self, earlier: "Rows") -> None:
        """Frees the values of the steps since then. They are made again if they are asked for."""
        for x in self.made[len(earlier.made) :]:
            x.cache_clear()

    def with_y(self, make: Callable[[Self], Any]) -> Self:
        return replace(self, y=cache(lambda: make(self)))

    def at(self, positions: Any) -> "Rows":
        def taken(part: Callable[[], Any]) -> Callable[[], Any]:
            return cache(lambda: take(part(), positions))

        return Rows(
            self.name, lambda: len(positions), taken(self.x), taken(self.y), taken(self.weights)
        )

    def labelled(self) -> "Rows":
        """Without the rows whose target is null, as training code drops them."""
        rows = self.at(np.flatnonzero(pd.notna(self.y())))
        return rows.with_y(lambda each: pd.Series(each.y()).infer_objects().to_numpy())

    def spread(self, most: int) -> "Rows":
        """At most so many rows, evenly spaced."""
        return self.at(spaced(self.count(), most))

    def plus(self, other: "Rows") -> "Rows":
        return Rows(
            f"{self.name} plus {other.name}",
            lambda: self.count() + other.count(),
            cache(lambda: _stack(self.x(), other.x())),
            cache(lambda: _stack(self.y(), other.y())),
            cache(lambda: _stack(self.weights(), other.weights())),
            (self, other),
        )


@dataclass(frozen=True)
class Candidates:
    """The rival accounts of what a step was fitted on."""

    train: Rows
    test: Rows
    both: Rows
    population: Rows | None
    seed: int
    random_split: bool
    obstacle: Callable[[], str | None] = lambda: None
    """Why the values that reached the step in training cannot be made again, if they cannot."""
    slack: float = 0.0
    """The share by which a count of rows may be off, after a resampler that is not exact."""
    folds: tuple[float, float] | None = None
    """The share of train, and of train plus test, that a step gets in the model's own folds."""
    cut_folds: bool = False
    """Asks for those folds to be cut from train as it is stored. `folds` is then left as None."""
    redraw: bool = False
    """Asks for steps that draw at random in training to be run again on train as it is stored."""
    redrawn: int = 0
    """How many were. A draw may not be that of training, so only a match proves anything."""
    entities: Callable[[], Any] = lambda: None
    """Of train's rows, which grouped folds may have gone by."""
    frozen: bool = False

    def each(self, change: Callable[[Rows], Rows]) -> Self:
        train, test = change(self.train), change(self.test)
        both = replace(train.plus(test), count=self.both.count)
        population = self.population and change(self.population)
        return replace(self, train=train, test=test, both=both, population=population)

    def named(self, name: str) -> Rows:
        every = (self.train, self.test, self.population)
        return next(rows for rows in every if rows and rows.name == name)

    def behind(self, obstacle: Callable[[], str | None]) -> Self:
        return replace(self, obstacle=cache(lambda: self.obstacle() or obstacle()))


@dataclass(frozen=True)
class Step:
    path: str
    estimator: Any
    candidates: Candidates


def spaced(count: int, most: int) -> Any:
    """At most so many positions below `count`, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def take(values: Any, positions: Any) -> Any:
    if values is None:
        return None
    if isinstance(values, pd.DataFrame | pd.Series):
        return values.iloc[positions].reset_index(drop=True)
    if isinstance(values, list):
        return [values[at] for at in positions]
    return (values.tocsr() if sparse.issparse(values) else values)[positions]


def dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def _stack(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return None
    if isinstance(first, pd.DataFrame):
        levelled = dict.fromkeys(first.select_dtypes("category"), "category")
        return pd.concat([first, second], ignore_index=True).astype(levelled)
    if isinstance(first, pd.Series):
        return pd.concat([first, second], ignore_index=True)
    if isinstance(first, list):
        return first + second
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    return np.concatenate([first, second])
