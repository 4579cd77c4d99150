"""The classifier behind weights. A ranking may move in steps; a density ratio should not."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, ndtri
from sklearn.linear_model import LogisticRegression

from advval_dagster.engine.classifier import Lesson, TreeLearner
from advval_dagster.engine.encoding import BINS

MAX_TERMS = 300

_SCORES = np.append(0, ndtri((np.arange(1, BINS) - 0.5) / (BINS - 1)))
# What each bin contributes: its normal score, that score's square, and whether it is the gap.
_SHAPES = np.array(
    [_SCORES, (_SCORES**2 - 1) * (np.arange(BINS) > 0), np.arange(BINS) == 0], np.float32
)


class SmoothTrees:
    """A logistic regression on the terms that matter, then trees on whatever it leaves."""

    def __init__(self, lesson: Lesson, allowed: Sequence[int]) -> None:
        bins, is_test, rows_per_unit = lesson.bins, lesson.is_test, lesson.rows_per_unit
        shapes, features = np.divmod(np.arange(len(_SHAPES) * bins.shape[1]), bins.shape[1])
        design = np.concatenate([shape[bins] for shape in _SHAPES], axis=1)
        means, spreads = design.mean(axis=0), design.std(axis=0)
        design = (design - means) / np.maximum(spreads, 1e-3)
        terms = np.argsort(-np.abs((is_test - is_test.mean()) @ design), kind="stable")
        terms = terms[(spreads[terms] > 1e-3) & np.isin(features[terms], allowed)][
            : min(MAX_TERMS, len(bins) // 10)
        ]
        # A term can matter only beside another that it follows, or only alone: keep both kinds.
        slopes, errors = logistic(design[:, terms], is_test)
        alone = (is_test - is_test.mean()) @ design[:, terms] / np.sqrt(len(bins) * is_test.var())
        evidence = np.maximum(np.abs(slopes / errors)[1:], np.abs(alone) * (shapes[terms] == 0))
        terms = terms[evidence > np.where(shapes[terms] == 0, 2.3, 3.3) * np.sqrt(rows_per_unit)]
        slopes, _ = logistic(design[:, terms], is_test)

        self._level = slopes[0] - lesson.prior
        self._parts: dict[int, np.ndarray] = {}
        for term, slope in zip(terms, slopes[1:], strict=True):
            part = slope * (_SHAPES[shapes[term]] - means[term]) / spreads[term]
            self._parts[features[term]] = self._parts.get(features[term], 0) + part
        self._trees = TreeLearner(
            replace(lesson, rows_per_unit=2 * rows_per_unit), self._smooth(bins)
        )(allowed)

    def used(self) -> list[int]:
        return sorted({*self._parts, *self._trees.used()})

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        return self._trees.log_odds(bins, self._smooth(bins))

    def _smooth(self, bins: np.ndarray) -> np.ndarray:
        total = np.full(len(bins), self._level)
        for feature, part in self._parts.items():
            total += part[bins[:, feature]]
        return total


def smooth_learner(lesson: Lesson) -> Callable[[Sequence[int]], SmoothTrees]:
    return partial(SmoothTrees, lesson)


def logistic(design: np.ndarray, is_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and slopes under a light ridge, and their standard errors."""
    model = LogisticRegression(solver="newton-cholesky", tol=1e-3)
    design = np.column_stack([np.ones(len(design)), design])
    model.fit(design, is_test)
    slopes = np.append(model.intercept_ + model.coef_[0, 0], model.coef_[0, 1:])
    chance = expit(design @ slopes)
    information = (design.T * chance * (1 - chance)) @ design + np.eye(len(slopes))
    return slopes, np.sqrt(np.linalg.inv(information).diagonal())
