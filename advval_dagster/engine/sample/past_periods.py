"""Cut train's sample into stretches of time on which a forecast for test can be rehearsed."""

import math

import numpy as np

from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.sample.splits import Splits

WANTED_PERIODS = 10  # where test is too long for train to hold this many like it
USUAL_ROWS = 100  # of a period; with fewer its score is mostly noise
MIN_PAST_PERIODS = 3  # fewer give no spread
MIN_SCORED_ROWS = 30  # below which no score is computed at all


def past_periods(splits: Splits) -> np.ndarray | None:
    """Each sampled training row's period, from 0. None unless most of test is later than train."""
    if splits.time is None:
        return None
    times, is_test = clock(splits.time)[0][splits.time.codes], splits.sample.is_test
    known = np.isfinite(times)
    past = times[known & ~is_test]
    if splits.timeline is None and np.mean(times[is_test] > past.max()) < 1 / 2:
        return None
    if splits.timeline is None:
        edges = np.quantile(past, np.arange(1, WANTED_PERIODS) / WANTED_PERIODS, method="lower")
    else:
        grid = splits.timeline.grid
        count = len(grid.past_edges) - 1
        like_test = min(grid.test_periods, count // WANTED_PERIODS)
        step = max(like_test, min(math.ceil(USUAL_ROWS * count / len(past)), count // 4), 1)
        edges = grid.past_edges[-1 - step :: -step][::-1]
    periods = np.searchsorted(edges, np.where(known, times, -np.inf)[~is_test], "right")
    return np.unique(periods, return_inverse=True)[1]
