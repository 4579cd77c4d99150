"""The question of which rows hold certain values, and the scan that answers it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from advval_dagster.tables.table import Batch


@dataclass(frozen=True)
class Condition:
    """That a column has one of some values.

    A scan asks `holds`. A database is told the rest, and the texts for which `holds` is true.

    Attributes:
        holds: Gives a mask for some of the column's cells.
        ranges: Of its numbers, with both ends. Dates are in seconds since 1970.
        takes_missing: Whether it holds for a missing value.
        takes_other_texts: Whether it holds for a text that nobody has seen.
    """

    name: str
    holds: Callable[[pd.Series], np.ndarray]
    ranges: Sequence[tuple[float, float]] = ()
    takes_missing: bool = False
    takes_other_texts: bool = False


@dataclass(frozen=True)
class Pick:
    """The rows that meet all of the `conditions`; with none, every row.

    Attributes:
        copies_in: If any columns are named, only rows that equal an earlier one in these count.
    """

    conditions: Sequence[Condition] = ()
    copies_in: Sequence[str] = ()


def names_in(picks: Sequence[Pick]) -> list[str]:
    return list(dict.fromkeys(one.name for pick in picks for one in pick.conditions))


def first_picks(picks: Sequence[Pick], copies: np.ndarray, batch: Batch) -> np.ndarray:
    """For each row, the number of the first pick that takes it, from 1; or else 0.

    `copies` are the positions in the table of the rows that equal an earlier one, ascending.
    """
    cells = cache(lambda name: batch.column(name, None))
    found = np.zeros(batch.size, np.min_scalar_type(len(picks)))
    for number, pick in enumerate(picks, 1):
        is_taken = found == 0
        if pick.copies_in:
            own = copies[slice(*copies.searchsorted([batch.start, batch.start + batch.size]))]
            is_taken &= np.bincount(own - batch.start, minlength=batch.size) > 0
        for condition in pick.conditions:
            is_taken &= condition.holds(cells(condition.name))
        found[is_taken] = number
    return found


def rows_taken(
    numbering: Callable[[Batch], np.ndarray], names: Sequence[str], batch: Batch
) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows to which `numbering` gives a pick, and each one's pick, from 0."""
    numbers = numbering(batch)
    rows = np.flatnonzero(numbers)
    return pd.DataFrame({name: batch.column(name, rows) for name in names}), numbers[rows] - 1


def count_each(conditions: Sequence[Condition], batch: Batch) -> np.ndarray:
    """The rows that meet each condition, and no earlier one of the same column."""
    counts = np.zeros(len(conditions), int)
    for name in {one.name for one in conditions}:
        own = [at for at, one in enumerate(conditions) if one.name == name]
        counts[own] = count_among([conditions[at] for at in own], batch.column(name, None))
    return counts


def count_among(
    conditions: Sequence[Condition], cells: pd.Series, rows: ArrayLike = 1
) -> list[int]:
    """As `count_each` does, in cells of one column that each stand for so many `rows`."""
    left, counts = np.ones(len(cells), int) * np.asarray(rows), []
    for condition in conditions:
        is_taken = condition.holds(cells)
        counts.append(int(left[is_taken].sum()))
        left[is_taken] = 0
    return counts
