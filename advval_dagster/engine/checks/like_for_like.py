"""Set test beside the held-out training rows that resemble it."""

from collections.abc import Callable, Collection

import numpy as np

from advval_dagster.engine.checks.target_skill import Estimate, TargetModel
from advval_dagster.engine.model.binning import BINS
from advval_dagster.engine.sample.past_periods import MIN_PAST_PERIODS, MIN_SCORED_ROWS
from advval_dagster.engine.stats.balancing import balanced_weights, effective_size, with_staircase
from advval_dagster.engine.stats.significance import prediction_reach

# Test rows are compared only where, in every column, they outnumber train's by less than this.
MAX_OUTNUMBERING, COARSE_BINS = 10, 16
MIN_REACHED = 0.25  # of test's labelled rows
MAX_BALANCED_COLUMNS = 8  # those whose means moved most


def like_for_like(
    model: TargetModel, predictions: np.ndarray, left_out: Collection[str]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The test rows that train reaches, and weights that make the held rows resemble them.

    Elsewhere a model extrapolates, and fails with no change in the relation.
    """
    held, test = model.held, model.test
    bins = model.bins[:, [column.name not in left_out for column in model.columns]]
    reached = np.ones(len(test), bool)
    for coarse in bins.T // (BINS // COARSE_BINS):
        old, new = (np.bincount(coarse[rows], minlength=COARSE_BINS) for rows in (held, test))
        is_crowded = new / len(test) > MAX_OUTNUMBERING * (old + 0.5) / len(held)
        if is_crowded.any():
            reached &= ~is_crowded[coarse[test]]
    test = test[reached]
    if len(test) < max(MIN_SCORED_ROWS, MIN_REACHED * len(reached)):
        return test, None
    rows = np.concatenate([held, test])
    moved = np.abs(bins[held].mean(axis=0) - bins[test].mean(axis=0))
    most_moved = np.argsort(-moved, kind="stable")[:MAX_BALANCED_COLUMNS]
    terms = np.column_stack([*map(with_staircase, predictions[rows].T), bins[:, most_moved][rows]])
    weights = balanced_weights(terms[: len(held)], terms[len(held) :])
    enough = effective_size(weights) >= min(MIN_SCORED_ROWS, len(held)) / 2
    return test, weights if enough else None


def usual_reach(
    measure: Callable[[np.ndarray, None], Estimate],
    held: np.ndarray,
    periods: np.ndarray | None,
    false_alarms: float,
) -> float:
    """How far a period may stray for no other reason than that time passes."""
    if periods is None:
        return 0.0
    own = (held[periods[held] == period] for period in np.unique(periods[held]))
    values = [measure(rows, None).value for rows in own if len(rows) >= MIN_SCORED_ROWS]
    return prediction_reach(values, false_alarms) if len(values) >= MIN_PAST_PERIODS else 0.0
