"""Rows whose time is missing, or is one that no row can have, such as 1970."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.detect.evidence import Signal
from advval_dagster.engine.detect.load.evidence import LoadEvidence
from advval_dagster.engine.sample.periods import is_plausible
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.significance import excess_p_value
from advval_dagster.result.wording import percent

FALSE_ALARMS = 0.001


def lost_times(splits: Splits) -> Iterator[LoadEvidence]:
    assert splits.time is not None
    by_level, is_dates = clock(splits.time)
    times, is_test = by_level[splits.time.codes], splits.sample.is_test
    is_lost = ~is_plausible(times, times[~is_test], is_dates)
    train, test = np.bincount(is_test, is_lost)
    usual, share = np.array([train, test]) / np.bincount(is_test)
    if share <= 2 * usual or (train and excess_p_value(test, train, is_test.mean()) > FALSE_ALARMS):
        return
    lost = times[is_lost & is_test]
    is_1970 = is_dates & (np.abs(lost) < 365 * 86_400)
    what = {"missing": np.isnan(lost), "in 1970": is_1970}
    what["decades away from train's"] = ~np.isnan(lost) & ~is_1970
    text = (
        f"{splits.time.name!r} is {' or '.join(name for name, rows in what.items() if rows.any())} "
        f"in {percent(share)} of test, against {percent(usual)} of train."
    )
    yield LoadEvidence("times", text, Signal.UNSEEN_VALUES, share)
