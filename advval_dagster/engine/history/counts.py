"""A column's rows, counted by period and level."""

from copy import copy

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import median

# The range of a few periods is narrower than that of many. It is widened by this over their number.
LEEWAY_PERIODS = 10


class LevelCounts:
    """A cell for each level that occurs in each period.

    Attributes:
        period, level, rows: Of each cell.
        count: As `rows`, but 0 for the cells of missing values.
        filled: For each period, its rows that have a value.
        sound: A mask of the past periods that serve as the column's baseline.
        known: For each level, its `count` in those periods.
    """

    def __init__(self, column: Column, timeline: Timeline) -> None:
        self.column, self.timeline = column, timeline
        keys = timeline.period * column.levels + column.codes
        cells = len(timeline.sizes) * column.levels
        if cells <= 2 * len(keys):
            rows = np.bincount(keys)
            keys = np.flatnonzero(rows)
            self.rows = rows[keys]
        else:
            keys, self.rows = np.unique(keys.astype(np.min_scalar_type(cells)), return_counts=True)
        self.period = (keys // column.levels).astype(np.intp)
        self.level = keys.astype(np.intp) - self.period * column.levels
        self.count = self.rows * (self.level != MISSING)
        self._starts = np.searchsorted(self.period, np.arange(len(timeline.sizes)))
        self._shares = self.rows / timeline.sizes[self.period]
        self.filled = self.total(self.count)
        self.sound = timeline.is_past
        self.known = self._by_level(self.count, self.sound)

    def with_sound(self, sound: np.ndarray) -> "LevelCounts":
        if (sound == self.sound).all():
            return self
        other = copy(self)
        other.sound, other.known = sound, self._by_level(self.count, sound)
        return other

    def total(self, by_cell: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_cell, self._starts)

    def greatest(self, by_cell: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(by_cell, self._starts)

    def usual(self, by_period: np.ndarray) -> float:
        return median(by_period[self.sound])

    def first_periods(self, periods: np.ndarray) -> np.ndarray:
        """For each level, the first of these periods that holds it; past the end if none does."""
        first, cells = np.full(self.column.levels, len(periods)), periods[self.period]
        first[self.level[cells][::-1]] = self.period[cells][::-1]
        return first

    def tally(self, baseline: np.ndarray, judged: np.ndarray) -> Tally:
        """The cells up to the last `judged` period, beside the `baseline` periods other than their
        own. Both are masks."""
        inside = self.rows * baseline[self.period]
        known = np.bincount(self.level, inside, self.column.levels).astype(np.intp)
        periods = 1 + np.flatnonzero(judged)[-1]
        own = slice(np.searchsorted(self.period, periods))
        outside = self.rows[own] * (judged & ~baseline)[self.period[own]]
        return Tally(
            self.column,
            known,
            np.bincount(self.level[own], outside, self.column.levels).astype(np.intp),
            self.level[own],
            self.rows[own],
            self._shares[own],
            known[self.level[own]] - inside[own],
            self._starts[:periods],
            self.timeline.sample.design_effect,
            leeway(baseline | judged),
        )

    def hits(self, picked: np.ndarray) -> np.ndarray:
        """For each period, the rows of the cells that a rule picked in a tally."""
        cells = np.flatnonzero(picked)
        return np.bincount(self.period[cells], self.rows[cells], len(self.filled))

    def _by_level(self, by_cell: np.ndarray, periods: np.ndarray) -> np.ndarray:
        chosen = by_cell * periods[self.period]
        return np.bincount(self.level, chosen, self.column.levels).astype(np.intp)


def leeway(periods: np.ndarray) -> float:
    return 1 + LEEWAY_PERIODS / max(int(periods.sum()), 1)
