"""Find each column's sound periods, and forecast its statistics from those."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.history.column_history import ColumnHistory
from advval_dagster.engine.history.contents import content_series
from advval_dagster.engine.history.counts import LevelCounts, leeway
from advval_dagster.engine.history.forecast import Forecast, forecast
from advval_dagster.engine.history.habits import SHORTEST_START
from advval_dagster.engine.history.movement import is_due_to_move, moves
from advval_dagster.engine.history.series import (
    NEW_VALUES,
    Series,
    column_series,
    missing_alone_series,
)
from advval_dagster.engine.history.turnover import is_open_set, is_turnover
from advval_dagster.engine.history.walk import past_incidents
from advval_dagster.engine.patterns.alterations import relabelled
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.patterns.related import are_added_rows, is_altered
from advval_dagster.engine.patterns.search import find_alteration
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import NOISE, rules_for
from advval_dagster.engine.sample.marginals import MANY_VALUES, MIN_HIT_ROWS, Marginals
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.timeline import Timeline


class Study:
    """The history of every judged column of a timeline.

    Attributes:
        histories: By column name.
        tests: How many series share the budget of false alarms.
    """

    def __init__(
        self, timeline: Timeline, eligible: Mapping[Column, np.ndarray], others: Sequence[Column]
    ) -> None:
        """`eligible` masks the periods that each column may use. `others` may explain a change."""
        self._timeline, self._others = timeline, others
        self._alone = dict(missing_alone_series(list(eligible), timeline))
        sound, series = {}, {}
        for column, periods in eligible.items():
            counts = LevelCounts(column, timeline)
            sound[column] = self._without_foreign_values(counts, periods)
            series[column] = self._series(counts, sound[column])
        self.tests = max(sum(map(len, series.values())), 1)
        owner = {one: column for column, own in series.items() for one in own}
        forecasts = defaultdict(list)
        for found in forecast(list(owner), timeline, self.tests):
            forecasts[owner[found.series]].append(found)
        self.histories = {
            column.name: self._history(column, periods, sound[column], forecasts[column])
            for column, periods in eligible.items()
        }

    def _without_foreign_values(self, counts: LevelCounts, periods: np.ndarray) -> np.ndarray:
        column, sound = counts.column, periods.copy()
        for rule, incidents in past_incidents(counts, rules_for(column), periods):
            if rule.name == NOISE.name and is_open_set(counts):
                continue
            # They must meet the standard that test would: the walk's baseline may be small.
            rest = periods & ~incidents
            sides = self._timeline.between(column, rest, incidents)
            levels = rule.picks(Tally.of(sides, leeway=leeway(rest)))
            if not (rule.is_surprising(sides, levels) and sides.has_surplus(levels)):
                continue
            if not are_added_rows(Pattern(hit=levels), sides, self._others):
                sound &= ~incidents
        is_coded = column.kind is LABEL or np.count_nonzero(counts.known) <= MANY_VALUES
        if is_coded and not column.contents:
            sound &= ~self._relabelled_periods(counts, sound)
        return sound if sound.any() else periods

    def _relabelled_periods(self, counts: LevelCounts, periods: np.ndarray) -> np.ndarray:
        """Those that hold a label which, on its first day, took over the rows of another."""
        timeline, column = self._timeline, counts.column
        numbers, found = np.arange(len(periods)), np.zeros(len(periods), bool)
        is_first = counts.period == counts.first_periods(periods)[counts.level]
        onsets = counts.total(is_first & (counts.count >= MIN_HIT_ROWS)) > 0
        onsets &= periods.cumsum() > SHORTEST_START * periods.sum()
        if onsets.sum() >= MIN_PERIODS:  # new labels are this feed's habit
            return found
        for onset in np.flatnonzero(onsets):
            before = periods & ~found & (numbers < onset)
            sides = timeline.between(column, before, numbers == onset)
            pattern = relabelled(sides)
            if pattern is None or pattern.hit is None or is_turnover(counts, pattern, before):
                continue
            if is_altered(pattern, sides, self._others):
                found |= counts.total(pattern.hit[counts.level]) > 0
        return found

    def _series(self, counts: LevelCounts, periods: np.ndarray) -> list[Series]:
        counts = counts.with_sound(periods)
        found = [*column_series(counts), *content_series(counts)]
        if counts.column in self._alone:
            found.append(replace(self._alone[counts.column], sound=periods))
        return found

    def _history(
        self, column: Column, eligible: np.ndarray, sound: np.ndarray, forecasts: list[Forecast]
    ) -> ColumnHistory:
        timeline = self._timeline
        kept, current = self._without_lasting_changes(column, sound, forecasts)
        has_drifted = current.argmax() > kept.argmax() or 3 * current.sum() < 2 * kept.sum()
        before_drift = forecasts if has_drifted else []
        if (current != sound).any():
            series = self._series(LevelCounts(column, timeline), current)
            forecasts = forecast(series, timeline, self.tests)
        if column.kind is not LABEL and is_due_to_move(forecasts, timeline.past):
            forecasts = [one for one in forecasts if one.series.name != NEW_VALUES]
        has_moved = moves(column, forecasts, current, timeline)
        return ColumnHistory(timeline, eligible, kept, current, forecasts, has_moved, before_drift)

    def _without_lasting_changes(
        self, column: Column, sound: np.ndarray, forecasts: Sequence[Forecast]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sound periods, less the stretches in which the column was altered; and of those, the
        ones that count for its band."""
        timeline, current = self._timeline, sound
        numbers = np.arange(len(sound))
        for one in forecasts:
            for stretch, reaches_test in one.lasting_changes(timeline.past):
                before = current & (numbers < stretch.argmax())
                stretch = stretch & current
                if not (stretch.any() and before.any()):
                    continue
                history = ColumnHistory(timeline, sound, sound, before, forecasts, False)
                alike = history.nearest_periods(int(stretch.argmax()))
                sides = timeline.between(column, alike, stretch, history.usual_distance)
                is_late = before.sum() >= SHORTEST_START * sound.sum()
                if is_late and self._was_altered(sides):
                    sound, current = sound & ~stretch, current & ~stretch
                elif not reaches_test:  # an earlier incident must not widen the band
                    current = current & ~stretch
                elif stretch.sum() >= MIN_PERIODS:  # drift that has lasted is the new normal
                    current = stretch
        return sound, current

    def _was_altered(self, sides: Marginals) -> bool:
        pattern = find_alteration(sides)
        return pattern is not None and is_altered(pattern, sides, self._others)
