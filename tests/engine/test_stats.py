"""The statistics that are written here, against references."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from advval_dagster.engine.stats.auc import combine, fold_auc, wilson_interval
from advval_dagster.engine.stats.distances import chi_square, ks_distance, value_distance
from advval_dagster.engine.stats.significance import chi_square_z, excess_p_value

IS_TEST = np.arange(700) >= 400


def delong_variance(train, test):
    """By its definition, from every pair of rows (DeLong, DeLong and Clarke-Pearson, 1988)."""
    wins = (test[:, None] > train) + (test[:, None] == train) / 2
    return wins.mean(axis=1).var(ddof=1) / len(test) + wins.mean(axis=0).var(ddof=1) / len(train)


@pytest.mark.parametrize("decimals", [0, 9], ids=["ties", "no ties"])
def test_the_auc_and_its_interval(rng, decimals):
    scores = (rng.normal(size=700) + 0.7 * IS_TEST).round(decimals)
    fold = fold_auc(scores, IS_TEST, np.arange(700))
    variance = delong_variance(scores[~IS_TEST], scores[IS_TEST])
    assert fold.value == pytest.approx(roc_auc_score(IS_TEST, scores))
    assert fold.variance == pytest.approx(variance, rel=0.005)
    assert combine([fold], (400, 300)).interval == pytest.approx(
        stats.norm.interval(0.95, fold.value, variance**0.5), abs=0.002
    )


def test_the_p_value_is_mann_and_whitneys(rng):
    scores = (rng.normal(size=700) + 0.15 * IS_TEST).round(1)
    reference = stats.mannwhitneyu(scores[IS_TEST], scores[~IS_TEST], alternative="greater")
    found = combine([fold_auc(scores, IS_TEST, np.arange(700))], (400, 300))
    assert found.p_value == pytest.approx(reference.pvalue, rel=0.15)


def test_duplicates_add_no_certainty(rng):
    scores = rng.normal(size=700) + IS_TEST
    once = fold_auc(scores, IS_TEST, np.arange(700))
    thrice = fold_auc(scores.repeat(3), IS_TEST.repeat(3), np.arange(700).repeat(3))
    assert thrice.variance == pytest.approx(once.variance)


def test_distances_and_tests(rng):
    train, test = np.sort(rng.poisson(6, 300)), np.sort(rng.poisson(7, 200))
    counts = np.array([np.bincount(side, minlength=30) for side in (train, test)])
    reference = stats.ks_2samp(train, test).statistic
    assert ks_distance(counts) == pytest.approx(reference) == value_distance(train, test)
    assert value_distance(train, train + 0.5, slack=0.5) == 0
    statistic, cells = chi_square(counts[:, 2:12])
    expected = stats.chi2_contingency(counts[:, 2:12])
    assert (statistic, cells - 1) == (pytest.approx(expected.statistic), expected.dof)
    assert chi_square_z(statistic, 9) == pytest.approx(stats.norm.isf(expected.pvalue), abs=0.1)
    binomial = stats.binomtest(12, 15, 0.4, "greater")
    assert excess_p_value(12, 3, 0.4) == pytest.approx(binomial.pvalue)
    wilson = stats.binomtest(12, 15).proportion_ci(method="wilson")
    assert wilson_interval(0.8, 15) == pytest.approx(wilson)
