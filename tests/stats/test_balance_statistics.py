import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.metrics import roc_auc_score

from fitgate.stats import balance
from fitgate.stats.balance import auc_test
from fitgate.stats.logit import fit_logit, principal_components


def p_of(first, second):
    values, at = np.unique(np.concatenate([first, second]), return_inverse=True)
    counts = [np.bincount(part, minlength=len(values)) for part in np.split(at, [len(first)])]
    return balance.permutation_p(values, *(each.astype(float) for each in counts))


def group(values):
    return balance.Group(*np.array([[values.mean()], [values.var(ddof=1)], [len(values)]]))


def test_p_value_of_normal_data_is_that_of_the_t_test():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0.25, 1, 300), rng.normal(0, 1, 3000)
    expected = stats.ttest_ind(first, second).pvalue
    assert expected < 1e-3
    assert p_of(first, second) == pytest.approx(expected, rel=0.05)


def test_p_value_of_skewed_data_is_that_of_the_permutation_test():
    rng = np.random.default_rng(3)
    first, second = rng.lognormal(0.8, 1, 30), rng.lognormal(0, 1, 300)
    expected = stats.permutation_test(
        (first, second),
        lambda a, b, axis: a.mean(axis) - b.mean(axis),
        n_resamples=40_000,
        batch=5000,
        rng=0,
    ).pvalue
    assert p_of(first, second) == pytest.approx(expected, rel=0.35)
    assert balance.normal_p(group(first), group(second))[0] < expected / 10


def test_two_values_get_fishers_exact_test():
    first, second = np.repeat([1.0, 0.0], [3, 27]), np.repeat([1.0, 0.0], [2, 998])
    exact = stats.fisher_exact([[3, 27], [2, 998]], alternative="greater").pvalue
    assert p_of(first, second) == pytest.approx(2 * exact)


@pytest.mark.parametrize("shape", ["lognormal", "mostly zero", "one giant"])
def test_p_values_hold_in_the_far_tail_for_30_rows(shape):
    rng = np.random.default_rng(1)
    pool = {
        "lognormal": rng.lognormal(0, 1.5, 600),
        "mostly zero": np.append(np.zeros(590), rng.lognormal(5, 1, 10)),
        "one giant": np.append(rng.normal(size=599), 1000),
    }[shape]
    draws = np.concatenate(
        [np.argpartition(rng.random((10_000, 600)), 30)[:, :30] for _ in range(5)]
    )
    ranked = draws[np.argsort(pool[draws].sum(axis=1))]
    # The 50th most extreme of 50,000 draws has a one-sided p-value near 0.001.
    rows = ranked[-50]
    assert 0.001 < p_of(pool[rows], np.delete(pool, rows)) < 0.02


def test_bernstein_bound_is_above_the_p_value():
    rng = np.random.default_rng(2)
    first, second = rng.lognormal(0.5, 1, 200), rng.lognormal(0, 1, 2000)
    width = np.array([np.ptp(np.concatenate([first, second]))])
    assert p_of(first, second) < balance.bernstein_bound(group(first), group(second), width)[0] < 1


def test_median_test_agrees_with_moods():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0.3, 1, 401), rng.normal(0, 1, 600)
    ours = balance.median_p((first, np.ones(401)), (second, np.ones(600)))
    assert ours == pytest.approx(stats.median_test(first, second).pvalue, rel=0.1)


def test_the_interval_of_a_gap_in_medians_ends_where_moods_test_rejects():
    rng = np.random.default_rng(0)
    first, second = rng.lognormal(0.3, 1, 401), rng.lognormal(0, 1, 900)
    for end in balance.median_gap_interval((first, np.ones(401)), (second, np.ones(900))):
        assert stats.median_test(first - end, second).pvalue == pytest.approx(0.05, abs=0.02)


def test_auc_agrees_with_scikit_learn_and_mann_whitney():
    rng = np.random.default_rng(0)
    first = rng.random(500) < 0.3
    scores, weights = (rng.normal(size=500) + 0.4 * first).round(1), rng.random(500)
    auc, low, high, p_value = auc_test(scores, first, np.ones(500))
    test = stats.mannwhitneyu(
        scores[first], scores[~first], alternative="greater", use_continuity=False
    )
    assert (auc, p_value) == pytest.approx((roc_auc_score(first, scores), test.pvalue), rel=1e-3)
    assert low < auc < high
    weighted = roc_auc_score(first, scores, sample_weight=weights)
    assert auc_test(scores, first, weights)[0] == pytest.approx(weighted)


def test_weighted_logit_has_sandwich_errors():
    rng = np.random.default_rng(0)
    terms, weights = rng.normal(size=(800, 2)), rng.uniform(0.2, 3, 800)
    outcome = rng.random(800) < 1 / (1 + np.exp(-terms[:, 0]))
    model = sm.GLM(outcome, sm.add_constant(terms), sm.families.Binomial(), var_weights=weights)
    expected, fit = model.fit(cov_type="HC0"), fit_logit(terms.T, outcome, weights)
    assert fit.beta == pytest.approx(expected.params[1:], rel=1e-5)
    assert fit.error == pytest.approx(expected.bse[1:], rel=1e-4)


def test_components_agree_with_scikit_learn():
    from sklearn.decomposition import PCA

    terms = np.random.default_rng(0).normal(size=(200, 4)) @ np.triu(np.ones((4, 4)))
    expected = PCA(2).fit_transform(stats.zscore(terms))
    assert np.abs(principal_components(terms, 2)[0]) == pytest.approx(np.abs(expected))
