"""How much more tightly ratios crowd their median than their spread would have them."""

import math
from dataclasses import dataclass

import numpy as np

from fitgate.stats.kish import effective_size
from fitgate.stats.ratio_inference import Interval, binomial_tail
from fitgate.stats.ratios import Sales
from fitgate.stats.trimming import percentile

BAND = 0.02

_NORMAL_5_TO_95 = 3.2897072539029457


@dataclass(frozen=True)
class Bunching:
    share: float
    expected: float
    n: float

    @property
    def excess(self) -> float:
        return self.share - self.expected

    @property
    def interval(self) -> Interval:
        """Agresti and Coull's 95% interval of the share, less the expected share."""
        centre = (self.share * self.n + 2) / (self.n + 4)
        reach = 1.96 * math.sqrt(centre * (1 - centre) / (self.n + 4))
        return max(0, centre - reach) - self.expected, min(1, centre + reach) - self.expected

    def p_over(self, excess: float) -> float:
        """The chance of this share, were the true excess the one given."""
        # The median is one of the ratios, and is near itself whatever the others do.
        others = max(1.0, self.n - 1)
        return binomial_tail((self.share * self.n - 1) / others, others, self.expected + excess)


def bunching(sales: Sales) -> Bunching:
    median = sales.statistic("median_ratio")
    near = np.abs(sales.ratio / median - 1) <= BAND * (1 + 1e-9)
    spread = (percentile(sales, 0.95) - percentile(sales, 0.05)) / _NORMAL_5_TO_95 / median
    # If nearly every sale is chased there is no spread left, which must not excuse the bunching.
    expected = math.erf(BAND / max(spread, BAND) / math.sqrt(2))
    share = float(sales.weights[near].sum() / sales.weights.sum())
    return Bunching(share, expected, effective_size(sales.weights))
