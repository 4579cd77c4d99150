"""A quick model of the target: it must cost less than the comparison that it goes with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xgboost as xgb

from advval_dagster.engine.columns.column import MISSING, Column, ranked
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.model.binning import BINS, quantile_bins
from advval_dagster.engine.model.boosting import bin_cuts
from advval_dagster.engine.model.target_encoding import word_counts

MAX_NUMBERED_CLASSES = 20  # a target with more numbers is an amount
# Few and shallow trees at a high rate find most of what many would.
ROUNDS, DEPTH, LEARNING_RATE = 16, 4, 0.35
MIN_LEAF_ROWS = 10
LINEAR_STEPS = 8  # stopping early does what a ridge would, at any scale
MIN_LABEL_ROWS = 5  # a rarer label's mean would only repeat its own rows' outcomes


def is_amount(target: Column) -> bool:
    """Whether the target is a quantity, and not a class."""
    return int(np.count_nonzero(target.counts[1 : 1 + len(target.numbers)])) > MAX_NUMBERED_CLASSES


def labelled(target: Column, as_amount: bool) -> np.ndarray:
    """Whether each row has a value of the target."""
    return np.isfinite(target.values()) if as_amount else target.codes != MISSING


def binned(columns: Sequence[Column], fitting: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """By row and column. Labels, texts and vectors have no order, so they get that of the
    `outcome` that they predict, which is given for the `fitting` rows."""
    centred = outcome - outcome.mean()

    def bins(column: Column) -> np.ndarray:
        if column.kind is not LABEL:
            return quantile_bins(column.counts).take(column.codes)
        matrix = column.contents.matrix if column.contents else word_counts(column)
        if matrix is None:
            places = ranked(_label_means(column, fitting, centred))[1][column.codes]
        else:
            places = ranked(_linear_scores(matrix[column.codes], fitting, centred))[1]
        return quantile_bins(np.bincount(places))[places]

    return np.array([bins(column) for column in columns]).T


def _label_means(column: Column, fitting: np.ndarray, centred: np.ndarray) -> np.ndarray:
    codes = column.codes[fitting]
    rows, sums = (np.bincount(codes, own, column.levels) for own in (None, centred))
    return np.where(rows >= MIN_LABEL_ROWS, sums / (rows + MIN_LABEL_ROWS), 0)


def _linear_scores(matrix: Any, fitting: np.ndarray, centred: np.ndarray) -> np.ndarray:
    """Least squares on a dense or sparse matrix. Each half of `fitting` is scored by the other."""
    from scipy.sparse.linalg import lsqr  # slow to import, and few tables need it

    halves = slice(0, None, 2), slice(1, None, 2)
    first, second = (
        matrix @ lsqr(matrix[fitting[half]], centred[half], iter_lim=LINEAR_STEPS)[0]
        for half in halves
    )
    scores = (first + second) / 2
    for half, other in zip(halves, (second, first), strict=True):
        scores[fitting[half]] = other[fitting[half]]
    return scores


def quick_predictions(fitting: np.ndarray, outcomes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Fit least squares trees on the bins `fitting`, and predict each outcome for `others`."""
    mean, spread = outcomes.mean(axis=0), outcomes.std() or 1
    if not fitting.shape[1]:
        return np.tile(mean, (len(others), 1))
    data = xgb.QuantileDMatrix(
        fitting, (outcomes - mean) / spread, ref=bin_cuts(fitting.shape[1]), max_bin=BINS, nthread=1
    )
    settings = {
        "max_bin": BINS,
        "max_depth": DEPTH,
        "learning_rate": LEARNING_RATE,
        "min_child_weight": MIN_LEAF_ROWS,
        "reg_lambda": MIN_LEAF_ROWS,
        "base_score": 0,
        "nthread": 1,
    }
    booster = xgb.Booster(settings, [data])
    for round_ in range(ROUNDS):
        booster.update(data, round_)
    scaled = booster.inplace_predict(others, validate_features=False)
    return mean + spread * scaled.reshape(len(others), -1).astype(float)
