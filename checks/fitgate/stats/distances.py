"""How far apart two samples are, and whether that is beyond chance."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy  # loads `special` on first use, by when files are being read
from numpy.typing import NDArray

from fitgate.stats.confidence import Floats

BINS = 10
_RARE = 5  # the fewest expected rows for which a chi-squared cell is trusted


class Sample(Protocol):
    """Distinct values, ascending, with the weight of each. A table's `Counts` is one."""

    @property
    def values(self) -> NDArray[Any]: ...
    @property
    def weights(self) -> NDArray[Any]: ...
    @property
    def effective_n(self) -> float: ...


@dataclass(frozen=True, slots=True)
class Distance:
    value: float
    p_value: float


@dataclass(frozen=True)
class Cells:
    """Two samples' shares of the same levels or bins, with their effective sizes."""

    first: Floats
    second: Floats
    first_n: float
    second_n: float

    @property
    def totals(self) -> Floats:
        return self.first * self.first_n + self.second * self.second_n


def _is_even(weights: NDArray[Any]) -> bool:
    return weights.strides == (0,) or bool(weights.min() == weights.max())


def shares_below(sample: Sample) -> Callable[[NDArray[np.intp]], Floats]:
    """The share of the weight before some positions. Equal weights need no adding up."""
    if _is_even(sample.weights):
        return lambda positions: positions / len(sample.weights)
    running = np.append(0, np.cumsum(sample.weights))
    return lambda positions: running[positions] / running[-1]


def _shares_up_to(sample: Sample, points: Floats) -> Floats:
    return shares_below(sample)(np.searchsorted(sample.values, points, "right"))


def quantiles(values: NDArray[Any], weights: NDArray[Any], shares: Any) -> Floats:
    """Of ascending values, the least that have at least these shares at or below them."""
    wanted = np.asarray(shares) - 1e-12
    if _is_even(weights):
        return values[np.maximum(np.ceil(wanted * len(values)).astype(int) - 1, 0)]
    running = np.cumsum(weights)
    return values[np.searchsorted(running / running[-1], wanted)]


def unsorted_quantiles(values: NDArray[Any], weights: NDArray[Any] | None, shares: Any) -> Floats:
    """NumPy's own take weights only from version 2."""
    weights = np.ones(len(values)) if weights is None else weights
    order = np.argsort(values)
    order = order[weights[order] > 0]
    return quantiles(values[order], weights[order], shares)


def kolmogorov_smirnov(first: Sample, second: Sample) -> Distance:
    """The exact distance, with Smirnov's limiting p-value, which ties only make more cautious."""
    short, long = sorted((first, second), key=lambda sample: len(sample.values))
    own, other = shares_below(short), shares_below(long)

    def gaps(steps: NDArray[np.intp]) -> tuple[float, Floats, Floats]:
        # The widest gap is just before or after a step of either curve, so one's steps suffice.
        values = short.values[steps]
        before = np.searchsorted(long.values, values)
        under, upto = (
            other(before),
            other(before + (long.values.take(before, mode="clip") == values)),
        )
        return (
            float(np.maximum(own(steps + 1) - upto, under - own(steps)).max(initial=0)),
            under,
            upto,
        )

    # Both curves only rise, so a look at every few steps rules out most stretches between them.
    stride = 1 + math.isqrt(len(short.values)) // 8  # well within the gap that chance leaves
    marks = np.append(np.arange(0, len(short.values), stride), len(short.values) - 1)
    gap, under, upto = gaps(marks)
    at_most = np.maximum(own(marks[1:]) - upto[:-1], under[1:] - own(marks[:-1] + 1))
    open_steps = (marks[:-1][at_most > gap, None] + np.arange(1, stride)).ravel()
    gap = max(gap, gaps(open_steps[open_steps < len(short.values)])[0])
    size = 1 / (1 / first.effective_n + 1 / second.effective_n)
    return Distance(gap, float(scipy.special.kolmogorov(math.sqrt(size) * gap)))


def wasserstein(first: Sample, second: Sample) -> float:
    """The earth mover's distance, in the values' own unit. The values must be finite."""
    points = np.sort(np.concatenate([first.values, second.values]), kind="stable")
    one, other = (_shares_up_to(each, points[:-1]) for each in (first, second))
    return float(np.sum(np.abs(one - other) * np.diff(points)))


def shares_of(sample: Sample) -> dict[Any, float]:
    """Each value's share of the weight; nothing if there is no weight."""
    shares = (sample.weights / sample.weights.sum()).tolist() if sample.effective_n else []
    return dict(zip(sample.values.tolist(), shares, strict=False))


def by_level(first: Sample, second: Sample) -> tuple[list[Any], Cells]:
    """The levels of either sample, sorted, and each sample's share of them."""
    found = [shares_of(first), shares_of(second)]
    levels = sorted({level for shares in found for level, share in shares.items() if share})
    one, other = (np.array([shares.get(level, 0.0) for level in levels]) for shares in found)
    return levels, Cells(one, other, first.effective_n, second.effective_n)


def by_decile(reference: Sample, current: Sample) -> Cells:
    """Shares of the reference's deciles, as PSI is defined."""
    return _binned(reference, current, _bin_tops(reference, BINS))


def by_shared_bins(first: Sample, second: Sample) -> Cells:
    """Shares of bins cut at both samples' quintiles and maxima, so that neither is favoured."""
    tops = [(*_bin_tops(each, BINS // 2), each.values[-1]) for each in (first, second)]
    return _binned(first, second, np.concatenate(tops))


def _bin_tops(sample: Sample, bins: int) -> Floats:
    """A value that fills a decile has a bin to itself."""
    heavy = sample.values[sample.weights >= sample.weights.sum() / BINS]
    cuts = quantiles(sample.values, sample.weights, np.arange(1, bins) / bins)
    return np.concatenate([cuts, heavy, np.nextafter(heavy, -np.inf)])


def _binned(first: Sample, second: Sample, tops: Floats) -> Cells:
    tops = np.unique(tops)
    one, other = (
        np.diff(_shares_up_to(each, tops), prepend=0, append=1) for each in (first, second)
    )
    used = one + other > 0
    return Cells(one[used], other[used], first.effective_n, second.effective_n)


def pooled(cells: Cells) -> Cells:
    """Rare levels merged with their neighbours, by their totals alone so that no test is biased."""
    smaller = min(cells.first_n, cells.second_n)
    expected = cells.totals * smaller / (cells.first_n + cells.second_n)
    rare = expected < _RARE
    if not rare.any():
        return cells
    pools = (np.cumsum(expected[rare]) / (2 * _RARE) + 1e-9).astype(np.intp)
    pools = np.unique(pools, return_inverse=True)[1]
    one, other = (
        np.concatenate([shares[~rare], np.bincount(pools, shares[rare])], dtype=np.float64)
        for shares in (cells.first, cells.second)
    )
    return Cells(one, other, cells.first_n, cells.second_n)


def total_variation(cells: Cells) -> Distance:
    """The share of rows that would have to change level for the samples to agree."""
    return Distance(float(np.abs(cells.first - cells.second).sum() / 2), homogeneity(cells))


def homogeneity(cells: Cells) -> float:
    """The larger p-value of Pearson's test and the G-test, which err in opposite tails."""
    cells = pooled(cells)
    if len(cells.first) < 2:
        return 1.0
    sizes = np.array([[cells.first_n], [cells.second_n]])
    observed = np.stack([cells.first, cells.second]) * sizes
    expected = sizes * cells.totals / sizes.sum()
    pearson = np.sum(np.square(observed - expected) / expected)
    likelihood = 2 * scipy.special.rel_entr(observed, expected).sum()
    return float(scipy.special.chdtrc(len(cells.first) - 1, max(0.0, min(pearson, likelihood))))


def chance_variation(cells: Cells) -> float:
    """The total variation distance to expect if the same rows were dealt out at random."""
    totals, share = cells.totals, cells.first_n / (cells.first_n + cells.second_n)
    # De Moivre's mean absolute deviation of a binomial count.
    above = np.minimum(np.floor(totals * share) + 1, totals)
    logs = log_choose(totals, above) + above * math.log(share)
    deviations = 2 * above * np.exp(logs + (totals - above + 1) * math.log1p(-share))
    return min(1.0, float(deviations.sum()) * (1 / cells.first_n + 1 / cells.second_n) / 2)


def population_stability(cells: Cells) -> float:
    """PSI, with half a row of the larger sample in any empty cell."""
    least = 0.5 / max(cells.first_n, cells.second_n)
    one, other = (np.where(each > 0, each, least) for each in (cells.first, cells.second))
    return float(np.sum((other - one) * np.log(other / one)))


def jensen_shannon(cells: Cells) -> float:
    """The distance in base 2, from 0 to 1."""
    middle = (cells.first + cells.second) / 2
    nats = scipy.special.rel_entr([cells.first, cells.second], middle)
    return math.sqrt(max(0.0, float(nats.sum())) / (2 * math.log(2)))


def log_choose(total: Any, chosen: Any) -> Any:
    return -np.log1p(total) - scipy.special.betaln(chosen + 1, total - chosen + 1)


def higher_share_p(share: float, size: float, other_share: float, other_size: float) -> float:
    """Fisher's exact one-sided p-value that the first share is above the other."""
    hits, rows, other_rows = round(share * size), round(size), round(other_size)
    all_hits = min(hits, rows) + min(round(other_share * other_size), other_rows)
    # Further than this above both the mean and the count, terms are too small to matter.
    reach = max(hits, all_hits * rows // max(1, rows + other_rows)) + 10 * math.isqrt(all_hits) + 50
    counts = np.arange(min(hits, rows), min(rows, all_hits, reach) + 1)
    first = log_choose(rows, counts[0]) + log_choose(other_rows, all_hits - counts[0])
    # Each term follows from the one before by a ratio, which costs far less than its own binomials.
    later = counts[1:].astype(float)
    ratios = (rows + 1 - later) * (all_hits + 1 - later) / (later * (other_rows - all_hits + later))
    logs = np.cumsum(np.append(first - log_choose(rows + other_rows, all_hits), np.log(ratios)))
    return min(1.0, float(np.exp(logs).sum()))


def different_share_p(share: float, size: float, other_share: float, other_size: float) -> float:
    """Twice the smaller one-sided p-value of Fisher's exact test."""
    higher, lower = sorted([(share, size), (other_share, other_size)], reverse=True)
    return min(1.0, 2 * higher_share_p(*higher, *lower))
