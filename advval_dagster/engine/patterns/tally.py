"""Counts of a column's values, set beside the baseline's. The rules for unseen values read them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.sample.marginals import MANY_VALUES, Marginals

# A baseline may hold a stray placeholder or gap. A value is still unknown to it if it is this many
# times commoner elsewhere; a real change in the mix of rows seldom comes near that.
UNKNOWN_RATIO = 100
ONE_PERIOD = np.zeros(1, np.intp)


@dataclass(frozen=True)
class Tally:
    """A rule judges each cell of a tally. A cell is a level of test, or a level in a past period.

    Attributes:
        known: For each level, its rows in the baseline.
        incoming: For each level, its rows outside the baseline.
        level, count: Each cell's level and rows.
        share: Each cell's share of the rows of its side or period.
        held: For each cell, the baseline's rows at that level, without the cell's own.
        starts: The first cell of each period.
        copies: How many rows one record usually has.
        leeway: By how many times to widen the baseline's range, where it rests on few periods.
    """

    column: Column
    known: np.ndarray
    incoming: np.ndarray
    level: np.ndarray
    count: np.ndarray
    share: np.ndarray
    held: np.ndarray
    starts: np.ndarray
    copies: float = 1.0
    leeway: float = 1.0

    @classmethod
    def of(cls, sides: Marginals, side: int = 1, leeway: float = 1.0) -> "Tally":
        """With a cell for every level of one side. The other side is the baseline."""
        own, other = sides.counts[side], sides.counts[1 - side]
        levels, shares = np.arange(sides.column.levels), sides.shares[side]
        return cls(
            sides.column,
            other,
            own,
            levels,
            own,
            shares,
            other,
            ONE_PERIOD,
            sides.design_effect,
            leeway,
        )

    @cached_property
    def known_rows(self) -> int:
        return max(int(self.known.sum()), 1)

    @cached_property
    def is_varied(self) -> bool:
        """Whether the baseline has more distinct values than a code or a small count has."""
        return bool(np.count_nonzero(self.known[1:]) > MANY_VALUES)

    @cached_property
    def is_new(self) -> np.ndarray:
        """For each cell, whether its value is next to unknown in the baseline."""
        return self.share > self.held * (UNKNOWN_RATIO / self.known_rows)

    @property
    def nothing(self) -> np.ndarray:
        return np.zeros(len(self.level), bool)

    def without_top(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the greatest of these shares in its period; and the shares without it."""
        cells = np.diff(self.starts, append=len(shares))
        top = np.repeat(np.maximum.reduceat(shares, self.starts), cells)
        at_top = np.flatnonzero(shares == top)
        rest = shares.copy()
        rest[at_top[np.searchsorted(at_top, self.starts)]] = 0
        return top, rest

    def numbers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The column's distinct numbers, ascending, with their `known` and `incoming` rows."""
        numbers = self.column.numbers
        own = slice(1, 1 + len(numbers))
        return numbers, self.known[own] * np.isfinite(numbers), self.incoming[own]

    def with_numbers(self, is_chosen: np.ndarray) -> np.ndarray:
        """The cells whose value is one of the chosen among the column's distinct numbers."""
        if not is_chosen.any():
            return self.nothing
        by_level = np.zeros(self.column.levels, bool)
        by_level[1 : 1 + len(is_chosen)] = is_chosen
        return by_level[self.level]
