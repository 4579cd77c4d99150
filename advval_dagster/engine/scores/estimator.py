"""The score that a model's answers for test should get, from its answers for labelled rows.

Test's rows are scored against their likely labels. That is then corrected by how far the same
method misses on the labelled rows, weighted to resemble test. So it is doubly robust: it is near
the truth if either the likely labels or the weights are.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS
from advval_dagster.engine.sample.sample import one_row_each
from advval_dagster.engine.scores.cases import Cases, matching_weights, summaries
from advval_dagster.engine.scores.likely_labels import LikelyAmounts, LikelyClasses, LikelyLabels
from advval_dagster.engine.scores.ratios import FLATTENING, MAX_UNREACHED, clipped, unreached_share
from advval_dagster.engine.scores.regression import boosted, log_odds
from advval_dagster.engine.scores.task import Responses, Task, joined, taken
from advval_dagster.engine.scores.terms import column_terms, most_moved, rank_bins
from advval_dagster.engine.stats.significance import prediction_reach

TAIL = 0.025  # on each side of a 95% interval
MAX_RATIO_ROWS = 2000  # of each side; more would make the ratios the slowest step
RATIO_SCALE = 0.3  # of the terms, which makes the ridge on the ratios' slopes about 10


class Estimate(NamedTuple):
    """A score, and half the width of its interval. Both are NaN if the scorer fails."""

    score: float
    reach: float


class Estimator:
    """Learns from the answers `held`, for the task's training rows, and `test`, for its test rows.

    Attributes:
        unreached: The share of test that lies where train has too few rows, if that is too much.
    """

    def __init__(
        self, task: Task, held: Responses, test: Responses, columns: Sequence[Column]
    ) -> None:
        sample = task.splits.sample
        # Copies of a row, as in an oversampled train, would distort the share of each label.
        distinct = np.arange(len(task.train))
        if task.splits.group is None:
            distinct = np.sort(one_row_each(sample.clusters[task.train]))
        self._task, self._known = task, len(distinct)
        self._rows = rows = np.concatenate([task.train[distinct], task.test])
        self._responses = responses = joined([taken(held, distinct), test])
        columns = most_moved(columns, sample.is_test)
        terms = column_terms(columns, rows)
        ordered = (summaries(task, responses)[:, 0], *(column.codes[rows] for column in columns))
        bins = np.column_stack([rank_bins(values.astype(float)) for values in ordered])
        log_ratios = _log_ratios(task, terms, bins, self._known)
        self._ratios = clipped(log_ratios[: self._known])
        self.unreached = _unreached(log_ratios[: self._known], log_ratios[self._known :])
        self._labels: LikelyLabels = (
            LikelyAmounts(task, rows, self._known, responses, terms, columns, log_ratios)
            if task.classes is None
            else LikelyClasses(task, rows, self._known, responses, terms, bins, log_ratios)
        )

    def estimate(self, rows: np.ndarray) -> Estimate:
        """For these of test's rows."""
        task, known = self._task, np.arange(self._known)
        chosen = self._known + np.searchsorted(task.test, rows)
        held, wanted = (taken(self._responses, own) for own in (known, chosen))
        weights = matching_weights(task, held, wanted, self._ratios**FLATTENING)
        like_test = Cases.labelled(task, self._rows[known], held, weights)
        # The miss is small, and on rows that are only half weighted it has far less noise.
        mixed = weights + weights.mean()
        miss = replace(like_test, weights=mixed).score() - self._likely(known, mixed).score()
        score = self._likely(chosen, np.ones(len(chosen))).score() + miss
        resampled = like_test.resampled_scores(rows)
        resampled = resampled[np.isfinite(resampled)]
        if np.isnan(score) or len(resampled) < 2:
            return Estimate(np.nan, np.nan)
        # Resampling shows the noise. How far weights alone would move the score shows the bias.
        return Estimate(score, prediction_reach(resampled, TAIL) + abs(score - like_test.score()))

    def _likely(self, chosen: np.ndarray, weights: np.ndarray) -> Cases:
        labels, chances = self._labels.of(chosen)
        return Cases(
            self._task,
            self._rows[chosen],
            taken(self._responses, chosen),
            np.repeat(np.arange(len(chosen)), labels.shape[1]),
            labels.ravel(),
            (chances * weights[:, None]).ravel(),
        )


def _unreached(train: np.ndarray, test: np.ndarray) -> float | None:
    """From each side's log ratios. A small corner of a large train may still have enough rows."""
    share, furthest = unreached_share(test), np.quantile(test, 1 - MAX_UNREACHED)
    is_sparse = np.count_nonzero(train >= furthest) < MIN_SCORED_ROWS
    return share if share > MAX_UNREACHED and is_sparse else None


def _log_ratios(task: Task, terms: np.ndarray, bins: np.ndarray, known: int) -> np.ndarray:
    """Of test's density to train's, for every row. The first `known` are train's.

    A logistic regression finds the columns that moved, and trees the combinations that did.
    """
    rng = np.random.default_rng(task.settings.seed)
    sides = np.arange(known), np.arange(known, len(terms))
    train, test = (rng.permutation(side)[:MAX_RATIO_ROWS] for side in sides)
    fitting = np.concatenate([train, test])
    # One entity's rows are no more evidence than one row, or the fits would learn who is where.
    repeats, is_test = task.splits.sample.design_effect, fitting >= known
    odds = log_odds(terms * RATIO_SCALE / repeats**0.5, fitting, is_test)
    return boosted(odds, bins, fitting, is_test, repeats) - np.log(len(test) / len(train))
