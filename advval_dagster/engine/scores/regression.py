"""Linear fits under a ridge, and trees for what they leave."""

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from advval_dagster.engine.model.boosting import fit_trees
from advval_dagster.engine.model.learner import TrainingSet

# From terms that are nearly free to terms that are as good as left out, on standardized terms.
PENALTIES = np.geomspace(3, 1e5, 30)


def logistic(design: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and slopes under a light ridge, and their standard errors."""
    model = LogisticRegression(solver="newton-cholesky", tol=1e-3)
    design = np.column_stack([np.ones(len(design)), design])
    model.fit(design, outcome)
    slopes = np.append(model.intercept_ + model.coef_[0, 0], model.coef_[0, 1:])
    chance = expit(design @ slopes)
    information = (design.T * chance * (1 - chance)) @ design + np.eye(len(slopes))
    return slopes, np.sqrt(np.linalg.inv(information).diagonal())


def log_odds(terms: np.ndarray, fitting: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """For every row, from a logistic regression on the `fitting` rows, which have `outcome`."""
    slopes, _ = logistic(terms[fitting], outcome)
    return slopes[0] + terms @ slopes[1:]


def boosted(
    odds: np.ndarray, bins: np.ndarray, fitting: np.ndarray, outcome: np.ndarray, repeats: float
) -> np.ndarray:
    """Every row's log odds, corrected by trees wherever the `fitting` rows show more than chance.

    `repeats` is the design effect, by which their evidence is discounted.
    """
    rows = TrainingSet(bins[fitting], outcome, repeats, threads=1)
    start = odds - rows.prior
    return fit_trees(rows, start[fitting]).log_odds(bins, start).astype(float) + rows.prior


def shrunk_fit(
    terms: np.ndarray, outcome: np.ndarray, precision: np.ndarray | None = None
) -> np.ndarray:
    """For every row, a ridge regression's prediction of the `outcome` that the first rows have.

    The fit is averaged over penalties by their marginal likelihood (empirical Bayes), so terms that
    explain nothing add next to no noise. `precision` is one over each outcome's variance.
    """
    if precision is None:
        precision = np.full(len(outcome), 1 / (outcome.var() or 1))
    known, roots = terms[: len(outcome)], np.sqrt(precision)
    centre, level = (precision @ own / precision.sum() for own in (known, outcome))
    scaled = (known - centre.astype(np.float32)) * (roots / roots.mean())[:, None].astype("f4")
    strengths, axes = np.linalg.eigh((scaled.T @ scaled).astype(float))
    strengths = np.maximum(strengths, 0)
    pulls = axes.T @ (scaled.T @ ((outcome - level) * roots))
    totals = strengths + PENALTIES[:, None]
    likelihoods = (pulls**2 / totals - np.log(totals / PENALTIES[:, None])).sum(axis=1) / 2
    slopes = axes @ (softmax(likelihoods) @ (pulls / totals)) / roots.mean()
    return level - centre @ slopes + terms @ slopes.astype(np.float32)
