"""The statistics of a sales ratio study, for many weightings of the same sales at once.

A whole-number weight counts a sale that many times, and only the weights' proportions matter. A
resample is one more weighting, so the sales are sorted once for all of them.
"""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgate.stats.confidence import Floats
from fitgate.stats.ordering import order_of
from fitgate.stats.running_weights import RunningWeights, Weights

STATISTICS = ("median_ratio", "weighted_mean_ratio", "cod", "prd", "prb", "mki", "ki")

_ROUNDING = 1e-12


class Sales:
    """Positive prices and estimates, in an order of ratio that owes nothing to the rows' own."""

    def __init__(self, price: Floats, estimate: Floats, weights: Floats | None = None) -> None:
        weights = np.ones(len(price)) if weights is None else weights
        self.order = order_of(estimate / price, ties_by=(price, estimate, weights))
        """Where each sale was among the rows given."""
        self.price, self.estimate = price[self.order], estimate[self.order]
        self.weights = weights[self.order]
        self.ratio = self.estimate / self.price

    def __len__(self) -> int:
        return len(self.ratio)

    def part(self, chosen: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Sales":
        return Sales(self.price[chosen], self.estimate[chosen], self.weights[chosen])

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights) > 0)

    @cached_property
    def by_price(self) -> "PriceOrder":
        return PriceOrder(self)

    def statistic(self, name: str) -> float:
        """One of `STATISTICS`; NaN where it is undefined."""
        return float(self._own.statistic(name)[0])

    @cached_property
    def _own(self) -> "Weightings":
        # A cycle of references would keep every array until the next garbage collection.
        return Weightings(weakref.proxy(self), RunningWeights(self.weights[None, :]))


class PriceOrder:
    """The sales by price, in runs of tied prices."""

    def __init__(self, sales: Sales) -> None:
        _, self._runs, sizes = np.unique(sales.price, return_inverse=True, return_counts=True)
        self._order = np.argsort(self._runs, kind="stable")
        self._lasts = np.cumsum(sizes) - 1

    def double_ranks(self, weights: Weights) -> Floats:
        """For each weighting and sale, the weight before its run plus that up to the run's end."""
        ordered = _columns(weights, self._order)
        ends = _columns(np.cumsum(ordered, axis=1, out=ordered), self._lasts)
        ends[:, 1:] += ends[:, :-1].copy()
        return _columns(ends.astype(float, copy=False), self._runs)


def _once(work: Callable[[Any], Any]) -> Any:
    """`cached_property` without its lock, which in Python 3.11 all instances and threads share."""

    def get(self: "Weightings") -> Any:
        if work.__name__ not in self.known:
            self.known[work.__name__] = work(self)
        return self.known[work.__name__]

    return property(get)


class Weightings:
    """Each row of the weights is for the sales, in their order. A statistic has a value per row."""

    def __init__(self, sales: Sales, running: RunningWeights) -> None:
        self._sales, self._running = sales, running
        self._weights = running.weights.astype(float, copy=False)
        self._total = self._weights.sum(axis=1)
        self.known: dict[str, Any] = {}

    def statistic(self, name: str) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return getattr(self, name)

    @_once
    def median_ratio(self) -> Floats:
        return self._running.quantile(self._sales.ratio, 0.5)

    @_once
    def weighted_mean_ratio(self) -> Floats:
        estimates, prices = self._sums
        return estimates / prices

    @_once
    def cod(self) -> Floats:
        ratio, median, weights = self._sales.ratio, self.median_ratio, self._weights
        # Ratios beyond all the rows' medians, as nearly all are, have one gap for every row.
        low, high = median.min(), median.max()
        start, stop = np.searchsorted(ratio, [low, high])
        gaps = _dot(weights, np.abs(ratio - ratio.clip(low, high)))
        gaps += (median - low) * self._running.before(start)
        gaps += (high - median) * (self._running.total - self._running.before(stop))
        gaps += _dot(weights[:, start:stop], np.abs(ratio[start:stop] - median[:, None]))
        return 100 * gaps / self._total / median

    @_once
    def prd(self) -> Floats:
        return _dot(self._weights, self._sales.ratio) / self._total / self.weighted_mean_ratio

    @_once
    def prb(self) -> Floats:
        value, bias = prb_axes(self._sales, self.median_ratio[:, None])
        value -= (_dot(self._weights, value) / self._total)[:, None]
        weighted = self._weights * value
        spread = _dot(weighted, value)
        return np.where(spread > _ROUNDING**2 * self._total, _dot(weighted, bias) / spread, np.nan)

    @_once
    def mki(self) -> Floats:
        of_estimates, of_prices = self._ginis
        return np.where(of_prices > _ROUNDING, of_estimates / of_prices, np.nan)

    @_once
    def ki(self) -> Floats:
        of_estimates, of_prices = self._ginis
        return of_estimates - of_prices

    @_once
    def _sums(self) -> tuple[Floats, Floats]:
        return _dot(self._weights, self._sales.estimate), _dot(self._weights, self._sales.price)

    @_once
    def _ginis(self) -> tuple[Floats, Floats]:
        """Of estimates and of prices, both ranked by price, where ties share their mean rank."""
        ranks = self._sales.by_price.double_ranks(self._running.weights)
        ranks *= self._weights
        estimates, prices = self._sums
        return (
            _dot(ranks, self._sales.estimate) / (estimates * self._total) - 1,
            _dot(ranks, self._sales.price) / (prices * self._total) - 1,
        )


def prb_axes(sales: Sales, median: Floats | float) -> tuple[Floats, Floats]:
    """What PRB regresses on, and what it regresses: each sale's log value and relative bias."""
    return np.log2((sales.estimate / median + sales.price) / 2), sales.ratio / median - 1


def median(values: Floats, weights: Floats) -> float:
    order = order_of(values, ties_by=(weights,))
    return float(RunningWeights(weights[None, order]).quantile(values[order], 0.5)[0])


def price_deciles(sales: Sales) -> NDArray[np.intp]:
    """Each sale's decile of price, from 1 to 10. Tied prices go where the middle of them falls."""
    middle = sales.by_price.double_ranks(sales.weights[None, :])[0] / (2 * sales.weights.sum())
    return np.minimum(10 * middle + _ROUNDING, 9).astype(np.intp) + 1


def _columns(rows: Weights, positions: NDArray[np.intp]) -> Weights:
    return rows.take(positions, axis=1, mode="clip")  # the mode that skips a bounds check


def _dot(rows: Floats, values: Floats) -> Floats:
    # Not BLAS, whose own threads would crowd ours and could change the last bits.
    return np.einsum("...i,...i->...", rows, values)
