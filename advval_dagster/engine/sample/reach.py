"""How far a column's values reach in all rows of a side, and not only in its sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.columns.rereading import read_cells
from advval_dagster.engine.columns.value_sets import Values, ValueSet
from advval_dagster.engine.sample.timeline import Timeline, periods_of
from advval_dagster.tables.extremes import Extremes
from advval_dagster.tables.sampled import SampledTable


@dataclass(frozen=True)
class Reach:
    """Each period's least number, its greatest, its least above zero, and its texts.

    Attributes:
        period: Each value's, from 0.
        periods: How many there are. Without a timeline, the side is one.
        has_every_text: False for a column of so many texts that only its placeholders are known.
    """

    values: Values
    period: np.ndarray
    periods: int
    has_every_text: bool

    def greatest(self, numbers: np.ndarray) -> np.ndarray:
        """For each period, the greatest of these numbers, of which each value has one."""
        found = np.full(self.periods, -np.inf)
        np.fmax.at(found, self.period, numbers)
        return found

    def may_hold(self, chosen: ValueSet) -> np.ndarray:
        """A mask of the periods that have one of these texts, or whose range meets a range."""
        numbers = self.values.numbers
        found = np.bincount(self.period, chosen.takes(self.values), self.periods) > 0
        low, high = -self.greatest(-numbers), self.greatest(numbers)
        for start, end in chosen.ranges:
            found |= (low <= end) & (high >= start)
        return found


def reaches(
    table: SampledTable, columns: Sequence[Column], timeline: Timeline | None = None
) -> dict[str, Reach]:
    """With a `timeline`, by its past periods. A column is left out if its ends cannot be known."""
    periods, numbers = None, np.zeros(1, np.intp)
    if timeline is not None:
        # Rows before the first period count with it, and those of a thin period with the next.
        grid = timeline.grid
        edges = grid.past_edges
        edges[[0, -1]] = edges[0] - (edges[-1] - edges[0]), max(edges[-1], grid.origin)
        periods = periods_of(timeline.time, edges)
        on_grid = np.arange(grid.first, grid.last + 1)
        numbers = np.minimum(np.searchsorted(timeline.numbers, on_grid), timeline.past - 1)
    extremes = table.extremes([column.name for column in columns], periods)
    # Among very many dates in a spelling of their own, the table cannot tell which are the ends.
    unread = {
        column.name: partial(_as_times, column)
        for column in columns
        if column.kind is DATE and _lacks_ends(extremes.get(column.name))
    }
    if unread and table.can_be_scanned:
        times = table.reading_as(unread).extremes(list(unread), periods)
        extremes |= {name: replace(own, lacks_texts=True) for name, own in times.items()}
    found = {}
    for column in columns:
        own = extremes.get(column.name)
        if own is not None and (column.kind is LABEL or not _lacks_ends(own)):
            has_every_text = own.is_complete if column.kind is LABEL else not own.lacks_texts
            values = Values.read(column, own.cells)
            found[column.name] = Reach(values, numbers[own.period], numbers[-1] + 1, has_every_text)
    return found


def _lacks_ends(found: Extremes | None) -> bool:
    return found is not None and found.lacks_texts and not found.lacks_numbers


def _as_times(column: Column, cells: pd.Series) -> pd.Series:
    return pd.Series((read_cells(column, cells).numbers * 1e6).astype("M8[us]"))
