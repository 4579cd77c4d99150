"""The labels that rows are likely to have, given their features and a model's answers for them.

Both kinds take `rows` of which the first `known` are train's, and learn from those.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.target_model import binned, quick_predictions
from advval_dagster.engine.scores.cases import DRAWN_ROWS, class_scores
from advval_dagster.engine.scores.regression import boosted, log_odds, shrunk_fit
from advval_dagster.engine.scores.task import Responses, Task
from advval_dagster.engine.scores.terms import number_terms, rank_bins, standardized

SUREST = 1e-5  # a probability of 0 or 1 has no log odds
LEAST_ERROR = 0.05  # of the mean error; a linear fit may predict less, or less than none
LEADING = 4  # the scale of the terms that are known to bear on an error, beside a column's 1
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples fill the unit interval evenly


class LikelyLabels(Protocol):
    def of(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For these places among the rows: some labels for each, and each label's weight."""


class LikelyClasses:
    """The model's own scores, recalibrated, then corrected where the features show it to err."""

    def __init__(
        self,
        task: Task,
        rows: np.ndarray,
        known: int,
        responses: Responses,
        terms: np.ndarray,
        bins: np.ndarray,
        log_ratios: np.ndarray,
    ) -> None:
        assert task.classes is not None
        self._classes, scores = task.classes, class_scores(task, responses)
        if "predict_proba" in responses:
            scores = logit(scores.clip(SUREST, 1 - SUREST))
        labels, repeats = task.labels[rows[:known]], task.splits.sample.design_effect

        def chances_of(place: int) -> np.ndarray:
            is_class = labels == self._classes[place]
            if is_class.all() or not is_class.any():
                return np.full(len(rows), is_class.mean())
            odds = _calibrated(scores[:, place], is_class, terms, log_ratios)
            return expit(boosted(odds, bins, np.arange(known), is_class, repeats))

        if len(task.classes) == 2:
            later = chances_of(-1)
            chances = np.column_stack([1 - later, later])
        else:
            chances = np.column_stack([chances_of(place) for place in range(len(task.classes))])
        chances = chances.clip(SUREST)
        self._chances = chances / chances.sum(axis=1, keepdims=True)

    def of(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.tile(self._classes, (len(chosen), 1)), self._chances[chosen]


def _calibrated(
    scores: np.ndarray, is_class: np.ndarray, terms: np.ndarray, log_ratios: np.ndarray
) -> np.ndarray:
    """Every row's log odds of one class, from linear fits."""
    known = np.arange(len(is_class))
    # What a smooth fit cannot follow in the scores is often the model's noise, and counts for less.
    own = np.column_stack([scores, shrunk_fit(terms, scores)]) / (scores.std() or 1)
    odds = log_odds(own - own.mean(axis=0), known, is_class)
    # The scores may be too high or low in some rows, and may say less in rows that are like test's.
    fading = standardized(np.column_stack([odds, log_ratios])).prod(axis=1, keepdims=True)
    for correction in (terms, fading):  # each is a step of Newton's method on the logistic loss
        chances = expit(odds[known]).clip(SUREST, 1 - SUREST)
        variances = chances * (1 - chances)
        odds = odds + shrunk_fit(correction, (is_class - chances) / variances, variances)
    return odds


class LikelyAmounts:
    """The prediction, plus train's errors, each scaled to the error that the row should have."""

    def __init__(
        self,
        task: Task,
        rows: np.ndarray,
        known: int,
        responses: Responses,
        terms: np.ndarray,
        columns: Sequence[Column],
        log_ratios: np.ndarray,
    ) -> None:
        said, labels = responses["predict"], task.labels[rows[:known]]
        errors = labels - said[:known]
        sizes = np.abs(errors) / (np.abs(errors).mean() or 1)
        # A model errs most where it saw few rows, and where it parts from a smooth fit of itself.
        scaled = standardized(said[:, None])[:, 0].astype(float)
        roughness = np.abs(scaled - shrunk_fit(terms, scaled[:known]))
        signs = np.column_stack([said, log_ratios, np.logaddexp(0, log_ratios), roughness])
        linear = shrunk_fit(
            np.hstack([standardized(signs) * LEADING, number_terms(said), terms]), sizes
        )
        bins = np.column_stack([rank_bins(own) for own in (said, log_ratios, roughness)])
        if columns:
            bins = np.hstack([bins, binned(columns, rows[:known], sizes)[rows]])
        # Trees find pockets and a line extrapolates, and their mean is nearer than either.
        by_trees = quick_predictions(bins[:known], sizes[:, None], bins)[:, 0]
        self._scales = np.maximum([linear, by_trees], LEAST_ERROR).mean(axis=0)
        self._errors = np.sort(errors / self._scales[:known])
        self._errors *= np.abs(errors).mean() / (
            np.abs(self._errors).mean() * self._scales[:known].mean() or 1
        )
        self._said = said
        # Some scorers refuse a label below zero.
        self._least = labels.min() if labels.min() >= 0 else -np.inf

    def of(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row gets errors from all over their range, and rows of like scale different ones."""
        each = -(-2 * DRAWN_ROWS // len(chosen))
        starts = np.argsort(np.argsort(self._scales[chosen])) * GOLDEN_RATIO % 1
        ranks = (starts[:, None] + np.arange(each)) / each
        errors = self._errors[(ranks * len(self._errors)).astype(int)]
        labels = self._said[chosen, None] + self._scales[chosen, None] * errors
        return np.maximum(labels, self._least), np.ones(labels.shape)
