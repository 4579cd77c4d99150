"""The sampled rows that still count for a column which has changed for good."""

import numpy as np

from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.sample.splits import Splits


def current_rows(splits: Splits, name: str) -> np.ndarray:
    """A mask of test's rows, and of train's since the column's `new_normal`, if that has come."""
    day, is_test = splits.new_normal.get(name), splits.sample.is_test
    if day is None or splits.time is None:
        return np.ones_like(is_test)
    is_later = clock(splits.time)[0][splits.time.codes] >= np.datetime64(day, "s").astype(float)
    return is_later | is_test | (not is_later[is_test].any())
