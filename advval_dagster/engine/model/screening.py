"""Which features a tree could split on at all. Finding that takes a thirtieth of the time that
XGBoost needs to take the features in, and on clean data it is all the fitting there is."""

import numpy as np

from advval_dagster.engine.model.binning import BINS
from advval_dagster.engine.model.learner import TrainingSet
from advval_dagster.engine.stats.distances import chi_square
from advval_dagster.engine.stats.significance import chi_square_z, z_limit

# Some features with no gain of their own go in too, since they may have one below a split.
FEWEST_KEPT, MOST_KEPT = 8, 64
JOINT_Z = z_limit(0.001)
MIN_JOINT = 3  # features; pairs have a search of their own


def split_gains(rows: TrainingSet) -> np.ndarray:
    """For each feature, the chi-square statistic of its best split."""
    sides = np.uint8(BINS) * rows.is_test
    counts = np.array([np.bincount(bins + sides, minlength=2 * BINS) for bins in rows.bins.T])
    train, test = np.moveaxis(counts.reshape(-1, 2, BINS).cumsum(axis=2), 1, 0)
    total, share = len(sides), rows.is_test.mean()
    below = train + test
    variances = share * (1 - share) * below * (total - below) / total
    return ((test - share * below) ** 2 / np.maximum(variances, 1)).max(axis=1)


def worth_fitting(gains: np.ndarray, by_chance: float) -> np.ndarray:
    """The places of the features to fit on, ascending."""
    count = np.clip(np.count_nonzero(gains > by_chance), FEWEST_KEPT, MOST_KEPT)
    return np.sort(np.argsort(-gains, kind="stable")[:count])


def differ_jointly(rows: TrainingSet) -> bool:
    """Whether a few features differ in their combinations, though none may differ alone."""
    width = rows.bins.shape[1]
    if not MIN_JOINT <= width <= FEWEST_KEPT:
        return False
    cells = (rows.bins > rows.bins.mean(axis=0)) @ (2 << np.arange(width)) + rows.is_test
    statistic, used = chi_square(np.bincount(cells, minlength=2 << width).reshape(-1, 2).T)
    return used > 1 and bool(chi_square_z(statistic / rows.design_effect, used - 1) > JOINT_Z)
