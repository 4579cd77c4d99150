"""The statistic whose history shows a fault best. It is one that a user can recompute."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.detect.evidence import Evidence
from advval_dagster.engine.detect.load.volume import row_counts, whole_periods
from advval_dagster.engine.explain.where import where
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.departures import Departure, worst_departure
from advval_dagster.engine.history.forecast import Forecast, forecast
from advval_dagster.engine.history.series import LEVEL, Series, column_series, share_series
from advval_dagster.engine.patterns.unseen import FAR, SIGN, TYPE, Unseen
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.sample import renumbered
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.result import History
from advval_dagster.settings import Cause

MOVES_THE_LEVEL = ("unit", "offset", "time")
MOST_NAMED = 3  # values on an axis
FOREIGN_VALUES = {
    FAR: "share of values far beyond train's range",
    SIGN: "share of values with the other sign",
    TYPE: "share of values of another type",
}


def culprit_history(evidence: Evidence, kind: Cause, baseline: Baseline) -> History | None:
    """In the culprit's segment, if it has one and the past holds enough of it."""
    timeline, history = baseline.timeline, baseline.histories.get(evidence.column.name)
    if timeline is None or history is None:
        return None
    segment, column, departure = evidence.segment, evidence.column, evidence.departure
    if departure and not evidence.is_within:
        return _chart(departure, timeline)
    sound = departure.forecast.series.sound if departure else history.sound
    tests = len(baseline.histories)
    if segment and segment.column.name != timeline.time.name:
        rows = np.flatnonzero(segment.rows)
        periods = np.unique(timeline.period[rows])
        if sound[periods].sum() >= MIN_PERIODS:
            part, counted = _part_of(timeline, rows, periods), column.take(rows)
            counts = LevelCounts(counted, part).with_sound(sound[periods])
            plain = forecast([s for s in column_series(counts) if s.is_marginal], part, tests)
            foreign = forecast(_foreign(evidence, counted, sound[periods], part), part, tests)
            if found := _most_telling(plain, foreign, kind, part):
                return _chart(found, timeline).model_copy(update={"where": where(segment)})
    foreign = forecast(_foreign(evidence, column, sound, timeline), timeline, tests)
    found = _most_telling(history.forecasts, foreign, kind, timeline)
    return _chart(found, timeline) if found else None


def row_history(baseline: Baseline) -> History | None:
    """How many rows each period has in the whole table, if test's count is unusual."""
    counts = baseline.timeline and row_counts(baseline.timeline, whole_periods(baseline))
    return counts.chart() if counts and counts.severity else None


def _chart(departure: Departure, timeline: Timeline) -> History:
    is_sampled = bool((timeline.sizes < timeline.table_rows.round()).any())
    return departure.chart().model_copy(update={"is_sampled": is_sampled})


def _part_of(timeline: Timeline, rows: np.ndarray, periods: np.ndarray) -> Timeline:
    """Enough of a timeline to count these `rows` by period. They lie in these `periods`."""
    return replace(
        timeline, period=renumbered(timeline.period[rows]), numbers=timeline.numbers[periods]
    )


def _most_telling(
    plain: Sequence[Forecast], foreign: Sequence[Forecast], kind: Cause, timeline: Timeline
) -> Departure | None:
    known = [one for one in plain if not np.isnan(one.series.values[timeline.past :]).all()]
    levels = [one for one in known if one.series.name.startswith(LEVEL)]
    if kind in MOVES_THE_LEVEL and (moved := worst_departure(levels, timeline)):
        return moved
    if foreign:
        return Departure(foreign[0], timeline)
    departures = (Departure(one, timeline) for one in known)
    return worst_departure(known, timeline) or max(
        departures, key=lambda one: one.strength, default=None
    )


def _foreign(
    evidence: Evidence, column: Column, sound: np.ndarray, timeline: Timeline
) -> list[Series]:
    """The share of the values that the baseline never holds, if such values are the fault."""
    pattern = evidence.pattern
    if not isinstance(pattern, Unseen) or pattern.hit is None:
        return []
    hits = np.bincount(timeline.period, pattern.hit[column.codes])
    levels = np.flatnonzero(pattern.hit & (column.counts > 0)).tolist()
    names = [level_name(evidence.column, one) for one in levels[: MOST_NAMED + 1]]
    name = "share of the values that are at fault"
    if 0 < len(names) <= MOST_NAMED and all(names):
        name = f"share of rows that are {' or '.join(map(str, names))}"
    elif pattern.rule in FOREIGN_VALUES:
        name = FOREIGN_VALUES[pattern.rule]
    return [share_series(name, "{}", hits, timeline.sizes, sound, timeline, material=0)]
