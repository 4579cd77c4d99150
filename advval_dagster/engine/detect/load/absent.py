"""A load that lacks a part which every period has: its last hours, or one of its sources."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER
from advval_dagster.engine.detect.load.evidence import LoadEvidence
from advval_dagster.engine.detect.load.volume import NOTABLE_LOSS, expected_rows
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import SHORTEST_START
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS
from advval_dagster.engine.sample.segments import MAX_CELLS, MAX_LABELS, has_ranges
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.result.wording import percent

STRETCHES = 24  # into which a period is cut: a day's are its hours
NEARLY_ALWAYS = 0.9  # of the periods hold a part that is usual


def absent_parts(
    baseline: Baseline, whole: np.ndarray, broken: set[str], altered: set[str]
) -> Iterator[LoadEvidence]:
    """The one that explains most. A part counts only if the row count has fallen with it: where
    other rows have taken its place, that is a change of mix."""
    timeline = baseline.timeline
    assert timeline is not None
    if timeline.test_periods > 1:
        return
    # In a column of measurements, a range that is gone is a shift.
    coded = [one for one in baseline.others(broken) if one.kind is LABEL or not has_ranges(one)]
    stretches = _stretches(timeline)
    rows, found = timeline.table_rows[-1], []
    for column in [stretches, *coded[:MAX_CELLS]]:
        levels, share, periods = _absent_levels(column, timeline, whole)
        if share < NOTABLE_LOSS or share * timeline.sizes[-1] < MIN_HIT_ROWS:
            continue
        expected, is_unusual = expected_rows(timeline, periods)
        explains_loss = 1 / 2 < (1 - rows / expected) / share < 2
        is_time = column is stretches
        what = _hours(timeline, column, levels) if is_time else _labels(column, levels)
        # Where counts swing, a column that was overwritten is the likelier cause.
        is_plain = share >= 2 * NOTABLE_LOSS and column.name not in altered
        if not (what and explains_loss and (is_unusual or is_plain)):
            continue
        text = (
            f"The load was cut short: {what}. Those are usually about {percent(share)} of a "
            f"{timeline.grid.unit}'s rows; it has {rows:,.0f} rows, where about {expected:,.0f} "
            "are usual."
        )
        # A load that ends early loses the labels of its last hours too, so time is said first.
        found.append((is_time, share, LoadEvidence("short", text, run=~periods)))
    if found:
        yield max(found, key=lambda one: one[:2])[2]


def _stretches(timeline: Timeline) -> Column:
    """For each row, the stretch of its period in which it lies."""
    grid, time = timeline.grid, timeline.time
    phases = (clock(time)[0][time.codes] - grid.origin) / grid.length % 1
    # Months differ in length, and their one stamp would wander from stretch to stretch.
    has_stretches = np.count_nonzero(time.counts) > 2 * len(timeline.sizes)
    return Column.of_values(time.name, NUMBER, np.floor(phases * STRETCHES) * has_stretches)


def _absent_levels(
    column: Column, timeline: Timeline, whole: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """The usual levels that test lacks; their usual share, less what chance leaves out; and the
    periods up to the last that had them."""
    is_absent = np.bincount(column.codes[timeline.sample.is_test], minlength=column.levels) == 0
    is_absent[MISSING] = False
    if column.counts @ is_absent < NOTABLE_LOSS * SHORTEST_START * len(column.codes):
        return is_absent, 0.0, whole
    counts = LevelCounts(column, timeline)
    main = (counts.with_sound(whole).known * is_absent).argmax()
    last = counts.period[counts.level == main].max(initial=0)
    periods = whole & (np.arange(len(whole)) <= last)
    if periods.sum() < max(SHORTEST_START * whole.sum(), 2):
        return is_absent, 0.0, whole
    held = np.bincount(counts.level, periods[counts.period], column.levels)
    levels = is_absent & (held >= NEARLY_ALWAYS * periods.sum())
    shares = counts.with_sound(periods).known / timeline.sizes[periods].sum()
    by_chance = shares * (1 - shares) ** (timeline.sizes[-1] / timeline.sample.design_effect)
    return levels, float((shares - by_chance) @ levels), periods


def _hours(timeline: Timeline, stretches: Column, levels: np.ndarray) -> str | None:
    """None for a gap in the middle: the load went on, as it does past a holiday."""
    time, grid = timeline.time, timeline.grid
    times = clock(time)[0][time.codes[timeline.sample.is_test]]
    own = np.floor((times - grid.origin) / grid.length * STRETCHES)
    own = own[(own >= 0) & (own < STRETCHES)]
    absent = stretches.level_values()[levels]
    if not len(own):
        return None
    show = DATE.spoken if grid.is_dates else partial(NUMBER.format, step=grid.length / STRETCHES)
    edges = grid.origin + grid.length * np.arange(STRETCHES + 1) / STRETCHES
    if absent.min() > own.max():
        return f"it has no rows after {show(edges[int(own.max()) + 1])}"
    if absent.max() < own.min():
        return f"it starts after {show(edges[int(own.min())])}, and lacks the earlier rows"
    return None


def _labels(column: Column, levels: np.ndarray) -> str:
    names = [level_name(column, level) for level in np.flatnonzero(levels).tolist()]
    if len(names) <= MAX_LABELS and all(names):
        return f"it lacks the rows where {column.name!r} is {' or '.join(map(str, names))}"
    return f"it lacks the rows of {len(names)} usual values of {column.name!r}"
