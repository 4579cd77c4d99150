"""A quick model of the target: it must cost less than the comparison that it goes with."""

from collections.abc import Sequence

import numpy as np
import xgboost as xgb

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.model.binning import BINS, quantile_bins
from advval_dagster.engine.model.boosting import bin_cuts

MAX_NUMBERED_CLASSES = 20  # a target with more numbers is an amount
# Few and shallow trees at a high rate find most of what many would.
ROUNDS, DEPTH, LEARNING_RATE = 16, 4, 0.35
MIN_LEAF_ROWS = 10
MIN_LABEL_ROWS = 5  # a rarer label's mean would only repeat its own rows' outcomes


def is_amount(target: Column) -> bool:
    """Whether the target is a quantity, and not a class."""
    return int(np.count_nonzero(target.counts[1 : 1 + len(target.numbers)])) > MAX_NUMBERED_CLASSES


def labelled(target: Column, as_amount: bool) -> np.ndarray:
    """Whether each row has a value of the target."""
    return np.isfinite(target.values()) if as_amount else target.codes != MISSING


def binned(columns: Sequence[Column], fitting: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """By row and column. Labels have no order, so they get that of their mean `outcome`, which is
    given for the `fitting` rows."""

    def bins(column: Column) -> np.ndarray:
        if column.kind is not LABEL:
            return quantile_bins(column.counts)
        codes = column.codes[fitting]
        rows = np.bincount(codes, minlength=column.levels)
        sums = np.bincount(codes, outcome - outcome.mean(), column.levels)
        means = np.where(rows >= MIN_LABEL_ROWS, sums / (rows + MIN_LABEL_ROWS), 0)
        places = 1 + np.unique(means, return_inverse=True)[1]
        return quantile_bins(np.bincount(places, column.counts))[places]

    return np.array([bins(column).take(column.codes) for column in columns]).T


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
