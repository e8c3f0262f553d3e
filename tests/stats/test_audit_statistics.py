import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from fitgate.families.leakage._duplicates import effective_rows
from fitgate.stats import dependence, single_feature, volume
from fitgate.stats.single_feature import ranks


def test_ranks_auc_and_r_squared_agree_with_libraries():
    rng = np.random.default_rng(0)
    score = rng.integers(0, 20, 500).astype(float)
    truth = (rng.random(500) < score / 20).astype(float)
    assert single_feature.ranks(score) == pytest.approx(stats.rankdata(score))
    folds = np.arange(500) % 2
    by_fold = [metrics.roc_auc_score(truth[at::2], score[at::2]) for at in (0, 1)]
    expected = np.average(by_fold, weights=np.bincount(folds, truth))
    assert single_feature.auc(truth, score, folds, np.ones(len(truth))) == pytest.approx(expected)
    weights = np.linspace(0.1, 3, len(truth))
    expected = metrics.r2_score(truth, score, sample_weight=weights)
    assert single_feature.r_squared(truth, score, weights) == pytest.approx(expected)
    expected = metrics.roc_auc_score(truth, score, sample_weight=weights)
    assert single_feature.auc(truth, score, folds * 0, weights) == pytest.approx(expected)


@pytest.mark.parametrize("null_shares", [0.2, 0, [0.2, 0, 0.5, 0]])
def test_correlations_with_nulls_agree_with_pandas(null_shares):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(300, 4)) + rng.normal(size=(300, 1)) + 1e9
    columns[rng.random(columns.shape) < null_shares] = np.nan
    expected = pd.DataFrame(columns - 1e9).corr().to_numpy()
    assert dependence.pairwise_correlations(columns)[0] == pytest.approx(expected)


def test_an_exact_sum_names_only_its_members():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    assert list(dependence.exact_sums(np.column_stack([a, b, c, 5 + a - 2 * c]))) == [[0, 2, 3]]


def test_several_exact_sums_are_each_told_by_earlier_columns():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 200))
    columns = np.column_stack([a, b, a + b, c, d, c - d, a + b + d])
    assert list(dependence.exact_sums(columns)) == [[0, 1, 2], [3, 4, 5], [0, 1, 4, 6]]


def test_a_dip_is_an_even_binomial_test():
    p = volume.dip_p(np.array([3.0]), np.array([40.0]))
    assert p[0] == pytest.approx(stats.binom.cdf(3, 43, 0.5))


@pytest.mark.parametrize("kinds", [100, 300, 5000])
def test_effective_rows_cover_the_error_of_the_twin_share(kinds):
    rng, errors, claimed = np.random.default_rng(0), [], []
    for _ in range(2000):
        counts = np.bincount(rng.integers(0, kinds, 300))
        share = counts[counts > 1].sum() / 300
        errors.append(share - np.count_nonzero(counts) / kinds)
        claimed.append(share * (1 - share) / effective_rows(share, 300))
    assert np.var(errors) / np.mean(claimed) == pytest.approx(0.9, abs=0.25)


@pytest.mark.parametrize(
    "values", [[], [np.nan], [2.0, np.nan, -np.inf, 0.0, 2.0, -0.0, np.inf, 2.0]]
)
def test_ranks_are_those_of_pandas(values):
    assert np.array_equal(
        ranks(np.array(values)), pd.Series(values, dtype=float).rank(), equal_nan=True
    )
