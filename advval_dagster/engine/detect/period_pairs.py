"""Test against its past, and each recent period against its own, sampled alike."""

from dataclasses import replace

import numpy as np

from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.sample.selection import MIN_EFFECTIVE_ROWS
from advval_dagster.engine.sample.timeline import RECENT_PERIODS, Timeline
from advval_dagster.settings import MIN_ROWS

EARLIER_RATIO = 2  # earlier rows for each later one; more would hardly narrow the AUC's interval
MIN_EARLIER_PERIODS = 2


def pooled_periods(timeline: Timeline, usable: np.ndarray) -> np.ndarray | None:
    """A mask of the latest `usable` periods, which a small test needs to have `MIN_ROWS` rows.
    None if that would leave too few before them."""
    sizes = timeline.sizes * (usable | ~timeline.is_past)
    rows_after = sizes[::-1].cumsum()[::-1] - sizes
    pooled = usable & (rows_after < MIN_ROWS)
    return pooled if sizes[usable & ~pooled].sum() >= MIN_ROWS else None


def period_pairs(
    timeline: Timeline, whole: Sample, usable: np.ndarray, pooled: np.ndarray
) -> tuple[Sample, list[Sample]]:
    """The present pair, and the past ones. `whole` has the timeline's rows, and `usable` masks the
    past periods that count. The `pooled` ones join test."""
    past, sizes, period = timeline.past, timeline.sizes, timeline.period
    recent = np.flatnonzero(usable)[-RECENT_PERIODS:]
    present = sizes[past:].sum()
    count = min(present, max(sizes[recent].max(), MIN_ROWS))

    def pair(later: np.ndarray, until: int) -> Sample:
        each = EARLIER_RATIO * len(later) / usable[:until].sum()
        earlier = np.flatnonzero(usable[period] & (period < until) & (timeline.rank < each))
        rows = np.concatenate([earlier, later])
        return replace(whole.take(rows), is_test=np.arange(len(rows)) >= len(earlier))

    now = np.flatnonzero((period >= past) & (timeline.rank < sizes[period] * (count / present)))
    lag = min(timeline.horizon, past // 2)
    before = [
        pair(np.flatnonzero((period == at) & (timeline.rank < count)), at - lag + 1)
        for at in recent.tolist()
        if usable[: max(at - lag + 1, 0)].sum() >= MIN_EARLIER_PERIODS and sizes[at] >= MIN_ROWS
    ]
    now = np.append(np.flatnonzero(pooled[period]), now)
    return pair(now, int(pooled.argmax()) if pooled.any() else past), [
        one for one in before if min(one.effective_rows) >= MIN_EFFECTIVE_ROWS
    ]
