"""The classifier behind weights. A ranking may move in steps; a density ratio should not."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from advval_dagster.engine.model.binning import BINS
from advval_dagster.engine.model.boosting import fit_trees
from advval_dagster.engine.model.contrasts import LEAST_SPREAD
from advval_dagster.engine.model.learner import TrainingSet
from advval_dagster.engine.scores.regression import logistic
from advval_dagster.engine.stats.significance import z_limit

MAX_TERMS = 300  # the cost grows with their square
ROWS_PER_TERM = 10
# Most shifts tilt a column, so its slope needs less evidence than its curve or its missing values.
LINEAR_Z, CURVED_Z = z_limit(0.01), z_limit(0.0005)

_SCORES = np.append(0, ndtri((np.arange(1, BINS) - 0.5) / (BINS - 1)))
# What each bin contributes: its normal score, that score's square, and whether it is missing.
_SHAPES = np.array(
    [_SCORES, (_SCORES**2 - 1) * (np.arange(BINS) > 0), np.arange(BINS) == 0], np.float32
)


class LogisticBoosting:
    """A logistic regression on the terms that matter, then trees on whatever it leaves."""

    def __init__(self, rows: TrainingSet) -> None:
        bins, is_test, design_effect = rows.bins, rows.is_test, rows.design_effect
        shapes, features = np.divmod(np.arange(len(_SHAPES) * bins.shape[1]), bins.shape[1])
        design = np.concatenate([shape[bins] for shape in _SHAPES], axis=1)
        means, spreads = design.mean(axis=0), design.std(axis=0)
        design = (design - means) / np.maximum(spreads, LEAST_SPREAD)
        terms = np.argsort(-np.abs((is_test - is_test.mean()) @ design), kind="stable")
        terms = terms[spreads[terms] > LEAST_SPREAD][: min(MAX_TERMS, len(bins) // ROWS_PER_TERM)]
        # A term can matter only beside another that it follows, or only alone: keep both kinds.
        slopes, errors = logistic(design[:, terms], is_test)
        marginal = (
            (is_test - is_test.mean()) @ design[:, terms] / np.sqrt(len(bins) * is_test.var())
        )
        evidence = np.maximum(np.abs(slopes / errors)[1:], np.abs(marginal) * (shapes[terms] == 0))
        terms = terms[
            evidence > np.where(shapes[terms] == 0, LINEAR_Z, CURVED_Z) * np.sqrt(design_effect)
        ]
        slopes, _ = logistic(design[:, terms], is_test)

        self._level = slopes[0] - rows.prior
        self._parts: dict[int, np.ndarray] = {}
        for term, slope in zip(terms, slopes[1:], strict=True):
            part = slope * (_SHAPES[shapes[term]] - means[term]) / spreads[term]
            self._parts[features[term]] = self._parts.get(features[term], 0) + part
        self._trees = fit_trees(replace(rows, design_effect=2 * design_effect), self._linear(bins))

    def used(self) -> list[int]:
        return sorted({*self._parts, *self._trees.used()})

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        return self._trees.log_odds(bins, self._linear(bins))

    def _linear(self, bins: np.ndarray) -> np.ndarray:
        total = np.full(len(bins), self._level)
        for feature, part in self._parts.items():
            total += part[bins[:, feature]]
        return total
