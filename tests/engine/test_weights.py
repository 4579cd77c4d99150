import numpy as np
import pandas as pd
import pytest
from helpers import customers, in_cents

from advval_dagster import InputError, reweight


@pytest.mark.parametrize(("moved", "correlation"), [(1, 0), (12, 0), (1, 0.6)])
def test_weights_follow_the_true_density_ratio(rng, moved, correlation):
    covariance = np.eye(12) * (1 - correlation) + correlation
    shift = np.arange(12) < moved
    shift = shift * 0.954 / np.sqrt(shift @ np.linalg.solve(covariance, shift))
    train, test = (
        pd.DataFrame(rng.multivariate_normal(mean, covariance, rows))
        for mean, rows in ((0 * shift, 40_000), (shift, 6000))
    )
    train.index = train.index[::-1] * 2
    fit = reweight(train, test)
    truth = train.to_numpy() @ np.linalg.solve(covariance, shift) - 0.954**2 / 2
    assert fit.weights.index.equals(train.index)
    assert fit.weights.mean() == pytest.approx(1)
    assert np.corrcoef(np.log(fit.weights), truth)[0, 1] > 0.95
    assert np.average(train, axis=0, weights=fit.weights)[:moved].sum() == pytest.approx(
        shift.sum(), rel=0.1
    )
    assert np.abs(fit.test_probability - 1 / (1 + np.exp(-truth))).mean() < 0.04
    assert (fit.auc_after < 0.54, fit.verdict) == (True, "pass")
    assert fit.effective_rows == pytest.approx(len(train) / (fit.weights**2).mean())


def test_a_shift_in_labels_is_undone():
    train, test = customers(30_000, 1), customers(9000, 2)
    test = test[(test["plan"] == "Pro") | (test.index % 4 == 0)]
    fit = reweight(train, test)
    assert np.average(train["plan"] == "Pro", weights=fit.weights) == pytest.approx(2 / 3, abs=0.04)


def test_a_clean_split_keeps_its_rows(train, test):
    assert reweight(train, test).effective_rows > 0.95 * len(train)


def test_a_defect_is_refused(train, test):
    with pytest.raises(InputError, match="2 problems") as caught:
        reweight(train, in_cents(test).assign(plan=test["plan"].str.lower()))
    assert "Mend 'income' first" in str(caught.value)
    assert "Mend 'plan' first" in str(caught.value)


def test_splits_that_hardly_overlap_are_refused(train, test):
    with pytest.raises(InputError, match=r"hardly overlap.*'age'"):
        reweight(train, test.assign(age=test["age"] + 45))


def test_one_absurd_row_does_not_stand_in_the_way_of_weights(train, test):
    test = test.assign(age=test["age"] + 8)
    test.loc[0, "spend"] = 1e9
    fit = reweight(train, test)
    assert [(one.column, one.verdict) for one in fit.result.culprits if one.defect] == [
        ("spend", "warn")
    ]
    assert np.average(train["age"], weights=fit.weights) > train["age"].mean() + 4
