"""How sure the statistics of a ratio study are: intervals, and tests against a limit.

A thousand resamples say nothing about one chance in a million, which is what is left of `alpha`
after many segments. So resamples give only intervals and standard errors, and p-values come from
the binomial and t distributions.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fitgate.common.parallel import thread_map
from fitgate.stats.confidence import Floats
from fitgate.stats.kish import effective_size
from fitgate.stats.ratios import STATISTICS, Sales, Weightings, prb_axes
from fitgate.stats.running_weights import RunningWeights
from fitgate.stats.trimming import Trim

Interval = tuple[float, float]

RESAMPLED = tuple(name for name in STATISTICS if name not in ("median_ratio", "prb"))

_BLOCK_CELLS = 240_000  # a block's few arrays stay in the processor's cache
_TASK_CELLS = 40_000
_TASK_RESAMPLES = 50
_LARGEST_LOG = 700


@dataclass(frozen=True)
class Study:
    """One group of sales, trimmed and resampled."""

    sales: Sales
    kept: Sales
    resampled: Mapping[str, Floats]

    def value(self, name: str) -> float:
        return self.kept.statistic(name)

    def interval(self, name: str, confidence: float = 0.95) -> Interval:
        if name == "prb":
            return prb_interval(self.kept, confidence)
        if name == "median_ratio":
            return median_interval(self.kept, self.sales, confidence)
        freedom = max(1.0, effective_size(self._influence(name)) - 1)
        reach = float(special.stdtrit(freedom, (1 + confidence) / 2)) * self.error(name)
        value = self.value(name)
        if name == "cod":
            high = math.inf if reach > _LARGEST_LOG else value * math.exp(reach)
            return value * math.exp(-reach), high
        return value - reach, value + reach

    def error(self, name: str) -> float:
        """The standard error; for COD, that of its logarithm."""
        if name == "prb":
            return max(self._prb.usual_error, self._prb.robust_error)
        draws = self.resampled[name]
        draws = draws[np.isfinite(draws)]
        spread = float(draws.std(ddof=1)) if len(draws) > 1 else math.nan
        return spread / self.value(name) if name == "cod" and self.value(name) else spread

    def p_beyond(self, name: str, limit: float, above: bool) -> float:
        """The chance of a value this far above, or below, a limit that the truth is just on."""
        if name == "median_ratio":
            return max(sign_test(each, limit, above) for each in (self.sales, self.kept))
        value = self.value(name)
        excess = value - limit
        if name == "cod" and value > 0 and limit > 0:
            excess = math.log(value / limit)
        # Satterthwaite's degrees of freedom: the far tail turns on how unsure the error itself is.
        freedom = self._prb.robust_freedom
        if name != "prb":
            freedom = max(1.0, effective_size(self._influence(name) ** 2) - 1)
        return t_tail(excess if above else -excess, self.error(name), freedom)

    def _influence(self, name: str) -> Floats:
        """A few expensive homes can carry a sum of prices, which is then like a small sample."""
        return self.kept.weights * (1 if name == "cod" else self.kept.price)

    @cached_property
    def _prb(self) -> "_Slope":
        return _prb_slope(self.kept)


def study(
    sales: Sales, trim: Trim, resamples: int, seed: int, names: tuple[str, ...] = RESAMPLED
) -> Study:
    """Every resample is drawn from all the sales and trimmed again, since the cut is unsure too."""
    kept = trim.kept(sales)
    total = sales.weights.sum()
    shares = sales.weights[: kept.start].sum() / total, sales.weights[: kept.stop].sum() / total
    block = max(1, _BLOCK_CELLS // len(sales))
    task = max(_TASK_CELLS // len(sales), _TASK_RESAMPLES)
    weighted = sales.is_weighted

    def measure(counts: NDArray[np.intp]) -> Floats:
        running = RunningWeights(counts * sales.weights if weighted else counts)
        trim.again(sales, running, shares)
        weightings = Weightings(sales, running)
        return np.array([weightings.statistic(name) for name in names])

    def draws(firsts: range) -> Iterator[NDArray[np.intp]]:
        for first in firsts:
            # Seeded by position, so that it does not matter which thread draws it.
            rng, rows = np.random.default_rng([seed, first]), min(task, resamples - first)
            for done in range(0, rows, block):
                yield rng.integers(0, len(sales), (min(block, rows - done), len(sales)))

    def run(firsts: range) -> Floats:
        blocks = [np.vstack(list(draws(firsts)))] if len(firsts) > 1 else draws(firsts)
        return np.hstack([measure(_counts_of(each)) for each in blocks])

    # Short tasks share a block, since threads take turns at the interpreter for every array step.
    firsts, together = range(0, resamples, task), max(1, block // task)
    jobs = [firsts[at : at + together] for at in range(0, len(firsts), together)]
    values = np.hstack(thread_map(run, jobs, heavy=True))
    return Study(sales, sales.part(kept), dict(zip(names, values, strict=True)))


def _counts_of(drawn: NDArray[np.intp]) -> NDArray[np.intp]:
    resamples, n = drawn.shape
    if resamples > 1:
        drawn += np.arange(0, resamples * n, n)[:, None]
    return np.bincount(drawn.ravel(), minlength=resamples * n).reshape(resamples, n)


@dataclass(frozen=True)
class _Slope:
    usual_error: float = math.nan
    robust_error: float = math.nan
    """HC3, which allows for cheap homes' ratios being more spread out than dear ones'."""
    robust_freedom: float = math.nan


def _prb_slope(sales: Sales) -> _Slope:
    slope = sales.statistic("prb")
    if len(sales) < 3 or math.isnan(slope):
        return _Slope()
    shares = sales.weights / sales.weights.sum()
    value, bias = prb_axes(sales, sales.statistic("median_ratio"))
    value -= np.sum(shares * value)
    residual = bias - np.sum(shares * bias) - slope * value
    spread = np.sum(shares * value**2)
    influence = shares * value / spread
    leverage = np.minimum(shares + influence * value, 0.99)
    return _Slope(
        math.sqrt(np.sum(shares * residual**2) / spread / (len(sales) - 2)),
        math.sqrt(np.sum((influence * residual / (1 - leverage)) ** 2)),
        max(1.0, min(len(sales) - 2, effective_size(influence**2))),
    )


def prb_interval(sales: Sales, confidence: float = 0.95) -> Interval:
    """The regression's own t interval; under weights, its heteroscedasticity-robust one."""
    fit, upper = _prb_slope(sales), (1 + confidence) / 2
    if sales.is_weighted:
        reach = special.stdtrit(fit.robust_freedom, upper) * fit.robust_error
    else:
        reach = special.stdtrit(len(sales) - 2, upper) * fit.usual_error
    return sales.statistic("prb") - float(reach), sales.statistic("prb") + float(reach)


def median_interval(
    sales: Sales, untrimmed: Sales | None = None, confidence: float = 0.95
) -> Interval:
    """Two of the ratios, at the ranks that the IAAO standard gives. Trimming makes it no surer."""
    drawn = (untrimmed or sales).weights
    total = sales.weights.sum()
    reach = special.ndtri((1 + confidence) / 2) / 2 * math.sqrt(np.sum(drawn**2)) / total
    middles = (np.cumsum(sales.weights) - sales.weights / 2) / total
    first_inside, first_above = np.searchsorted(middles, [0.5 - reach, 0.5 + reach])
    low, high = sales.ratio.take([first_inside - 1, first_above], mode="clip")
    return float(low), float(high)


def sign_test(sales: Sales, limit: float, above: bool) -> float:
    """The chance of this many ratios beyond a limit, were it their true median."""
    beyond = sales.ratio > limit if above else sales.ratio < limit
    share = sales.weights[beyond].sum() / sales.weights.sum()
    return binomial_tail(share, effective_size(sales.weights), 0.5)


def level_test(sales: Sales, limit: float, above: bool) -> float:
    """The better of two tests: signs withstand a wild sale, and the mean log needs fewer sales."""
    logs, size = np.log(sales.ratio / max(limit, 1e-300)), effective_size(sales.weights)
    mean = float(np.average(logs, weights=sales.weights))
    variance = float(np.average((logs - mean) ** 2, weights=sales.weights))
    by_mean = 1.0
    if size > 2:
        by_mean = t_tail(mean if above else -mean, math.sqrt(variance / (size - 1)), size - 1)
    return min(1.0, 2 * sign_test(sales, limit, above), 2 * by_mean)


def binomial_tail(share: float, n: float, chance: float) -> float:
    """The chance of at least this share of `n` trials."""
    if share <= 0 or chance >= 1:
        return 1.0
    return float(special.betainc(share * n, n - share * n + 1, max(chance, 0.0)))


def t_tail(excess: float, error: float, freedom: float) -> float:
    """The chance of at least this excess, were there none. 1 if the error is unknown."""
    if error == 0:
        return 0.0 if excess > 0 else 1.0
    tail = float(special.stdtr(freedom, -excess / error))
    return 1.0 if math.isnan(tail) else tail
