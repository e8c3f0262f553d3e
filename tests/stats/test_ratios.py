import numpy as np
import pytest
from scipy import stats

from fitgate.stats.ratio_inference import prb_interval, sign_test, study
from fitgate.stats.ratios import STATISTICS, Sales, Weightings, price_deciles
from fitgate.stats.running_weights import RunningWeights
from fitgate.stats.trimming import Trim, percentile


def sales_of(price, estimate, weights=None):
    weights = None if weights is None else np.array(weights, float)
    return Sales(np.array(price, float), np.array(estimate, float), weights)


def drawn(rng, n):
    """Heavy-tailed ratios, which are more spread out among cheap homes."""
    value = rng.lognormal(12.5, 0.6, n)
    error = np.clip(0.12 * rng.standard_t(4, n) * (value / 3e5) ** -0.3, -2, 2)
    return Sales((value * np.exp(0.7 * error)).round(-3) + 1000, value * np.exp(-0.3 * error))


def test_four_sales_by_hand():
    sales = sales_of([100, 200, 400, 800], [120, 220, 360, 640])
    assert sales.statistic("median_ratio") == pytest.approx(1)
    assert sales.statistic("weighted_mean_ratio") == pytest.approx(1340 / 1500)
    assert sales.statistic("cod") == pytest.approx(15)
    assert sales.statistic("prd") == pytest.approx(1500 / 1340)
    assert sales.statistic("prb") == pytest.approx(-0.1554, abs=5e-5)
    of_estimates, of_prices = (2 * 4200 / 1340 - 5) / 4, (2 * 4900 / 1500 - 5) / 4
    assert sales.statistic("mki") == pytest.approx(of_estimates / of_prices)
    assert sales.statistic("ki") == pytest.approx(of_estimates - of_prices)


def test_tied_prices_share_their_mean_rank():
    sales = sales_of([100, 100, 400], [50, 150, 300])
    assert sales.statistic("ki") == pytest.approx((2 * 1200 / 500 - 2 * 1500 / 600) / 3)


def test_one_price_has_no_mki():
    sales = sales_of([100] * 3, [90] * 3)
    assert np.isnan([sales.statistic("mki"), sales.statistic("prb")]).all()


def test_prb_and_its_interval_are_those_of_a_linear_regression():
    sales = drawn(np.random.default_rng(0), 80)
    middle = np.median(sales.ratio)
    value = np.log2((sales.estimate / middle + sales.price) / 2)
    fit = stats.linregress(value, sales.ratio / middle - 1)
    assert prb_interval(sales) == pytest.approx(stats.t.interval(0.95, 78, fit.slope, fit.stderr))


@pytest.mark.parametrize("name", STATISTICS)
def test_a_weighting_equals_the_rows_repeated(name):
    rng = np.random.default_rng(1)
    sales = drawn(rng, 40)
    counts = rng.integers(0, 4, (20, 40))
    repeated = [sales.part(np.repeat(np.arange(40), row)).statistic(name) for row in counts]
    assert Weightings(sales, RunningWeights(counts * 0.1)).statistic(name) == pytest.approx(
        repeated, abs=1e-10
    )


def test_a_resample_of_one_price_has_no_mki_however_many_come_before():
    sales = sales_of([125_000, 152_000], [152_600, 164_500], [0.02, 0.99])
    counts = np.random.default_rng(0).multinomial(2, [0.5, 0.5], 1000)
    found = Weightings(sales, RunningWeights(counts * sales.weights)).statistic("mki")
    assert np.array_equal(np.isnan(found), (counts == 0).any(axis=1))


def test_a_cod_that_rests_on_one_heavy_sale_has_no_upper_bound():
    usual = drawn(np.random.default_rng(0), 200)
    sales = Sales(usual.price, usual.estimate, np.r_[np.ones(100), 1e9, np.ones(99)])
    assert study(sales, Trim(), 100, 0).interval("cod") == (0, np.inf)


@pytest.mark.parametrize("n", [2, 21, 30, 61, 101, 250])
def test_trims_agree_with_numpy(n):
    sales = drawn(np.random.default_rng(n), n)
    low, first, third, high = np.quantile(sales.ratio, [0.05, 0.25, 0.75, 0.95])
    assert percentile(sales, 0.05) == pytest.approx(low)
    reach = 1.5 * (third - first)
    for method, start, stop in (("quantile", low, high), ("iqr", first - reach, third + reach)):
        inside = (sales.ratio >= start - 1e-12) & (sales.ratio <= stop + 1e-12)
        wanted = sales.ratio[inside] if inside.any() else sales.ratio
        assert sales.ratio[Trim(method).kept(sales)].tolist() == wanted.tolist()


def test_the_sign_test_is_the_binomial_one():
    sales = sales_of([100] * 40, [120] * 33 + [100] * 7)
    assert sign_test(sales, 1.1, above=True) == pytest.approx(stats.binom.sf(32, 40, 0.5))


def test_deciles_keep_ties_together():
    assert np.bincount(price_deciles(sales_of(range(1, 51), range(1, 51))))[1:].tolist() == [5] * 10
    assert price_deciles(sales_of([5] * 8 + [7, 9], [5] * 8 + [7, 9])).tolist() == [5] * 8 + [9, 10]


@pytest.mark.parametrize("method", ["quantile", "iqr"])
def test_intervals_cover_and_tests_keep_their_level(method):
    rng, trim, runs = np.random.default_rng(2), Trim(method), 600
    everyone = drawn(rng, 200_000)
    truth = everyone.part(trim.kept(everyone))
    studies = [study(drawn(rng, 100), trim, 100, seed) for seed in range(runs)]
    for name in ("median_ratio", "cod", "prd", "prb", "mki"):
        true = truth.statistic(name)
        low, high = np.array([each.interval(name) for each in studies]).T
        assert 0.92 <= np.mean((low <= true) & (true <= high)) <= 0.985, name
        for above in (True, False):
            tails = np.array([each.p_beyond(name, true, above) for each in studies])
            assert np.mean(tails < 0.01) <= 0.03, name
            assert tails.min() > 1e-6, name
