"""Judge every column's statistics against their own past, and find the columns that always move."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.checks.history.contents import content_series
from advval_dagster.engine.checks.history.departures import Departure
from advval_dagster.engine.checks.history.forecast import Forecast, forecast
from advval_dagster.engine.checks.history.relations import Ranks
from advval_dagster.engine.checks.history.statistics import (
    LOG,
    NEW_VALUES,
    TOP_SHARE,
    LevelCounts,
    Series,
    column_series,
    missing_alone_series,
    unchanged_series,
)
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import median
from advval_dagster.result import worst

# A column moves if this many past periods lie off its median, by these sampling errors and this
# part of what would matter; or if this share of recent rows has other values than earlier ones.
MOVING_PERIODS, MOVING_ERRORS, MOVING_PART, MOVING_SHARE = 2, 3.5, 0.2, 0.08
CHANCE_PERIODS = 0.025  # of a long history may lie that far off by chance
LATEST_PERIODS = 5
NEAREST_PERIODS = 7  # like test's, to which its values are compared
MAX_BROKEN_RELATIONS = 5


@dataclass(frozen=True)
class History:
    """What the past says about each column.

    Attributes:
        forecasts: By column, the most telling first.
        departures: For each column that lies outside its history, the series that shows it best.
        moving: The columns that differ from period to period, which the AUC leaves out.
        tests: How many series share the false-alarm budget.
    """

    timeline: Timeline
    forecasts: Mapping[str, list[Forecast]]
    departures: Mapping[str, Departure]
    moving: tuple[str, ...]
    tests: int

    def judge(self, series: Series, tests: int = 0) -> Departure | None:
        """Another series, the most unusual of this many `tests`; None with too little history."""
        found = forecast([series], self.timeline, self.tests + tests)
        return Departure(found[0], self.timeline) if found else None

    def most_unusual(self, name: str) -> Departure | None:
        own = (Departure(one, self.timeline) for one in self.forecasts.get(name, ()))
        return self.departures.get(name) or max(own, key=lambda one: one.strength, default=None)

    def is_concentrated(self, name: str) -> bool:
        """Whether one value fills more of test than it does of a period as a rule."""
        own = (one for one in self.forecasts.get(name, ()) if one.series.name == TOP_SHARE)
        return any(one.severity[self.timeline.past :].any() for one in own)

    def ordinary_periods(self, name: str) -> np.ndarray:
        """A mask of the past periods in which the column had no incident."""
        ordinary = np.arange(len(self.timeline.sizes)) < self.timeline.past
        calm = ordinary & np.all([one.severity < 2 for one in self.forecasts.get(name, ())], axis=0)
        return calm if calm.any() else ordinary

    def nearest_periods(self, name: str, period: int) -> np.ndarray:
        """A mask of the past periods whose values were most like those expected in this one."""
        distance = np.zeros(len(self.timeline.sizes))
        for one in self.forecasts.get(name, ()):
            scaled = one.series.scale.to
            away = np.abs(scaled(one.series.values) - scaled(one.expected[period])) / one.noise
            distance += np.nan_to_num(away) if one.series.is_marginal else 0
        candidates = np.flatnonzero(self.ordinary_periods(name))[::-1]
        nearest = candidates[np.argsort(distance[candidates], kind="stable")[:NEAREST_PERIODS]]
        return np.isin(np.arange(len(distance)), nearest)


def study_history(splits: Splits) -> History | None:
    timeline = splits.timeline
    if timeline is None:
        return None
    columns = [timeline.columns[column.name] for column in (*splits.sample.columns, *splits.waived)]
    series = {column: list(column_series(LevelCounts(column, timeline))) for column in columns}
    moving = [
        column
        for column in timeline.sample.columns
        # With too few values to have a history, it stays in the AUC, which is the stricter test.
        if all(
            one.has_history(timeline.past)
            for one in series[column]
            if one.direction > 0 and one.is_marginal
        )
        and (
            any(_varies(one, timeline.past) for one in series[column])
            or _turns_over(column, timeline)
        )
    ]
    for column in columns:
        series[column] += content_series(column, timeline)
    for column, alone in missing_alone_series(columns, timeline):
        series[column].append(alone)
    if splits.group is not None:
        for column, unchanged in unchanged_series(
            columns, timeline.columns[splits.group.name], timeline
        ):
            series[column].append(unchanged)
    has_moving_quantity = any(column.kind is not LABEL for column in moving)
    ranks = Ranks(
        [c for c in timeline.sample.columns if c.kind is not LABEL and has_moving_quantity],
        timeline,
    )
    for column, continuity in ranks.continuity().items():
        series[column].append(continuity)

    tests = sum(map(len, series.values()))
    owner = {one: column.name for column, own in series.items() for one in own}
    forecasts = defaultdict(list)
    for found in forecast(list(owner), timeline, tests):
        forecasts[owner[found.series]].append(found)
    for column in timeline.sample.columns:
        own = forecasts[column.name]
        # As on a holiday, test may be expected to lie where the past seldom did.
        if any(_is_due_to_move(one, timeline.past) for one in own):
            moving += [] if column in moving else [column]
            if column.kind is not LABEL:
                forecasts[column.name] = [one for one in own if one.series.name != NEW_VALUES]
    departures = {
        name: one for name, own in forecasts.items() if (one := _departure(own, timeline))
    }
    departures |= _broken_relations(ranks, moving, departures, timeline, tests)
    return History(timeline, forecasts, departures, tuple(c.name for c in moving), tests)


def _departure(forecasts: Sequence[Forecast], timeline: Timeline) -> Departure | None:
    outside = [Departure(one, timeline) for one in forecasts if one.severity[timeline.past :].any()]
    gravest = worst(one.verdict for one in outside)
    return next((one for one in outside if one.verdict == gravest != "pass"), None)


def _broken_relations(
    ranks: Ranks,
    moving: Sequence[Column],
    departed: Mapping[str, Departure],
    timeline: Timeline,
    tests: int,
) -> dict[str, Departure]:
    """A shuffled column spoils the others' predictions too, so the one that kept least of its
    relation is blamed, and the rest are judged again without it."""
    found: dict[str, Departure] = {}
    failed = {name for name, one in departed.items() if one.verdict == "fail"}
    for _ in range(MAX_BROKEN_RELATIONS):
        sound = [c for c in ranks.columns if c.name not in failed and c.name not in found]
        owner = {series: column for column, series in ranks.relations(sound).items()}
        every = (Departure(one, timeline) for one in forecast(list(owner), timeline, tests))
        fallen = [one for one in every if one.verdict != "pass"]
        if not any(owner[one.forecast.series] in moving for one in fallen):
            break
        lost = min(
            fallen,
            key=lambda one: (
                one.forecast.series.values[one.first] / one.forecast.expected[one.first]
            ),
        )
        found[owner[lost.forecast.series].name] = lost
    return found


def _varies(series: Series, past: int) -> bool:
    if not series.is_marginal:
        return False
    values, centre = series.values[:past], median(series.values[:past])
    away = np.abs(series.scale.to(values) - series.scale.to(np.array(centre)))
    change = away if series.scale is LOG else np.abs(values - centre)
    off = (away > MOVING_ERRORS * series.errors[:past]) & (change > MOVING_PART * series.material)
    return bool(
        np.count_nonzero(off)
        >= max(min(MOVING_PERIODS, past // MIN_PERIODS), CHANCE_PERIODS * past)
    )


def _is_due_to_move(forecast: Forecast, past: int) -> bool:
    if not forecast.series.is_marginal:
        return False
    return forecast.excludes(median(forecast.series.values[:past]), slice(past, None))


def _turns_over(column: Column, timeline: Timeline) -> bool:
    """Whether recent periods have other values than earlier ones, as with labels that rotate."""
    if column.contents:  # vectors and lists are always new, whether or not what they hold is
        return False
    recent = timeline.past - min(LATEST_PERIODS, timeline.past // 3)
    start, stop = np.searchsorted(timeline.period, [recent, timeline.past])
    parts = column.codes[:start], column.codes[start:stop]
    counts = np.array([np.bincount(codes, minlength=column.levels) for codes in parts])
    return Marginals(column, counts, timeline.sample).total_variation() > MOVING_SHARE
