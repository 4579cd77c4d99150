"""What test is set beside: all of train, or each column's sound periods of the past."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import cached_property

import numpy as np

from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.history.column_history import ColumnHistory
from advval_dagster.engine.history.counts import LevelCounts, leeway
from advval_dagster.engine.history.departures import Departure
from advval_dagster.engine.history.forecast import forecast
from advval_dagster.engine.history.habits import SHORTEST_START
from advval_dagster.engine.history.series import Series
from advval_dagster.engine.history.study import Study
from advval_dagster.engine.history.walk import past_incidents
from advval_dagster.engine.patterns.placeholders import is_placeholder
from advval_dagster.engine.patterns.unseen import LOST_VALUE_RULES
from advval_dagster.engine.sample.marginals import ROUGHLY, Marginals
from advval_dagster.engine.sample.on_demand import OnDemand
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.selection import PREDICTION
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.settings import WHOLE_TABLE

# A period belongs to a new normal if this share of its rows does: days may begin in another zone.
MOSTLY = 0.75


class Baseline:
    """The rows that each column of test is compared with.

    Attributes:
        timeline: None without a `time_column`, or with too few periods.
        sample: The rows of both sides. With a timeline, they are its rows.
        columns: Every column that was read, by name, with those rows.
        sides: For each judged column, its values in the baseline and in test.
        histories: For each judged column, what its past shows. Empty without a timeline.
        unjudged: The columns whose new normal starts with test, which have no baseline.
    """

    def __init__(self, splits: Splits) -> None:
        self.splits, self.timeline = splits, splits.timeline
        source = splits.timeline or splits
        self.sample, self.columns = source.sample, source.columns
        self._since = {name: self._rows_since(day) for name, day in splits.new_normal.items()}
        names = [column.name for column in (*splits.sample.columns, *splits.waived)]
        self.unjudged = [name for name in names if not self.eligible(name).any()]
        self.sides = OnDemand([name for name in names if name not in self.unjudged], self.sides_of)
        self.histories: Mapping[str, ColumnHistory] = {}
        self._tests = 1
        if self.timeline is not None:
            eligible = {self.columns[name]: self._since_first_filled(name) for name in self.sides}
            study = Study(self.timeline, eligible, self.others())
            self.histories, self._tests = study.histories, study.tests

    def others(self, without: Collection[str] = ()) -> list[Column]:
        """The columns that may name a segment, or show that other rows have come."""
        target, group = self.splits.target, self.splits.group
        names = [name for name in self.sides if name not in without]
        is_test = self.splits.sample.is_test
        if target and all(target.codes[side].any() for side in (is_test, ~is_test)):
            names.append(target.name)
        if group and self.timeline and group.name not in without:
            names.append(group.name)
        return [self.columns[name] for name in names]

    def keys(self, without: Collection[str] = ()) -> list[Column]:
        """The columns that may say where some of test's rows lie."""
        time = self.splits.time
        return [*self.others(without), *([self.columns[time.name]] if time else [])]

    def leeway(self, name: str) -> float:
        """By how many times to widen the column's range, before a value is far beyond it."""
        if self.timeline is None or name not in self.histories:
            return 1.0
        history, timeline = self.histories[name], self.timeline
        ahead = timeline.horizon + len(timeline.sizes) - timeline.past
        # A column that moves may go on doing so, for as long as test lies ahead.
        return leeway(history.sound) * (max(1, 2 * ahead / timeline.past) if history.moves else 1)

    def before_any_fault(self, name: str) -> Marginals:
        """The column beside its earliest sound periods, or beside all if it has moved since.

        A fault that is too rare for one period's sample is in the later ones, if it has lasted.
        """
        history, timeline = self.histories.get(name), self.timeline
        if timeline is None or history is None:
            return self.sides[name]
        count = max(SHORTEST_START * history.sound.sum(), MIN_PERIODS)
        earliest = history.sound & (history.sound.cumsum() <= count)
        sides = timeline.between(self.columns[name], earliest, ~timeline.is_past)
        return sides if sides.order_distance <= sides.tolerance + ROUGHLY else self.sides[name]

    def like_for_like(self, name: str, present: np.ndarray) -> Marginals:
        """The column in these periods of test, beside the past ones that should be most alike."""
        assert self.timeline is not None
        history = self.histories[name]
        alike = history.nearest_periods(int(present.argmax()))
        return self.timeline.between(self.columns[name], alike, present, history.usual_distance)

    def judge(self, series: Sequence[Series], tests: int = 0) -> list[Departure]:
        """Set further series beside their past, if they have enough. They were chosen as the most
        unusual of this many `tests`."""
        assert self.timeline is not None
        found = forecast(series, self.timeline, self._tests + tests)
        return [Departure(one, self.timeline) for one in found]

    def names_of_rows(self) -> list[Marginals]:
        """The IDs, the group and the predictions. Their values may be new, but must not be lost."""
        splits = self.splits
        columns = [*splits.identifiers, *filter(None, [splits.group])]
        logged = [name for name, why in splits.set_aside.items() if why == PREDICTION]
        names = (*(one.name for one in columns), *logged)
        return [self._without_lost_values(self.sides_of(name)) for name in names]

    def _without_lost_values(self, sides: Marginals) -> Marginals:
        """Such a column has no history, but periods that had test's fault are still no baseline."""
        timeline, commonest = self.timeline, int(sides.counts[1].argmax())
        is_suspect = sides.counts[1, MISSING] or is_placeholder(sides.column, commonest)
        if timeline is None or not is_suspect:
            return sides
        sound, counts = timeline.is_past.copy(), LevelCounts(sides.column, timeline)
        for _, incidents in past_incidents(counts, LOST_VALUE_RULES, timeline.is_past):
            sound &= ~incidents
        return (
            timeline.between(sides.column, sound, ~timeline.is_past, 1.0) if sound.any() else sides
        )

    @cached_property
    def table_periods(self) -> np.ndarray:
        """A mask of the past periods since the whole table's new normal."""
        return self.eligible(WHOLE_TABLE)

    @cached_property
    def shared_periods(self) -> tuple[np.ndarray, set[str]]:
        """For a search in many columns at once: the past periods that count for all of them, and
        the names of the columns which are left out because they would cost too many periods."""
        if self.timeline is None:
            return np.ones(1, bool), {name for name, rows in self._since.items() if not rows.all()}
        table = self.table_periods
        periods, apart = table, set(self.unjudged)
        for name, history in sorted(self.histories.items(), key=lambda one: -one[1].current.sum()):
            is_young = name in self._since and history.eligible.sum() < MIN_PERIODS
            if not is_young and np.sum(periods & history.current) >= MOSTLY * np.sum(table):
                periods = periods & history.current
            else:
                apart.add(name)
        return periods, apart

    def sides_of(self, name: str) -> Marginals:
        column = self.columns[name]
        if self.timeline is None:
            rows = self._since.get(name)
            return Marginals.of(column, self.sample, None if rows is None else np.flatnonzero(rows))
        history = self.histories.get(name)
        sound = history.sound if history else self.timeline.is_past
        # Beside the whole past, a column that moves may lie anywhere.
        usual = float(not history or history.moves or not history.forecasts)
        return self.timeline.between(column, sound, ~self.timeline.is_past, usual)

    def eligible(self, name: str) -> np.ndarray:
        """A mask of the past periods, or else of train's rows, since the column's new normal."""
        rows, timeline = self._since.get(name), self.timeline
        if timeline is None:
            return ~self.sample.is_test & (True if rows is None else rows)
        if rows is None:
            return timeline.is_past
        return timeline.is_past & (np.bincount(timeline.period, rows) >= MOSTLY * timeline.sizes)

    def _since_first_filled(self, name: str) -> np.ndarray:
        """The history of a column that was added lately starts when it came."""
        assert self.timeline is not None
        eligible = self.eligible(name)
        is_filled = eligible & (np.bincount(self.timeline.period, self.columns[name].codes > 0) > 0)
        since = eligible & (is_filled.cumsum() > 0)
        return since if since.any() and is_filled[since].all() else eligible

    def _rows_since(self, day: date) -> np.ndarray:
        """A mask of test's rows and of train's from this day on."""
        assert self.splits.time is not None
        time, is_test = self.columns[self.splits.time.name], self.sample.is_test
        is_later = clock(time)[0][time.codes] >= np.datetime64(day, "s").astype(float)
        return is_later | is_test
