"""Tell altered values from other rows, by the columns that go with the one that changed.

If other rows explain a column's change, its related columns have changed too, and by as much as
weighting the rows predicts: richer customers have larger loans. If it was altered, they are as
ever.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import DATE
from advval_dagster.engine.patterns.pattern import Pattern, Strength
from advval_dagster.engine.patterns.placeholders import is_placeholder
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import FAR, SIGN
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, NEW_RATIO, Marginals
from advval_dagster.engine.sample.segments import coarse_cells, has_ranges
from advval_dagster.engine.stats.distances import shares_of
from advval_dagster.engine.stats.significance import chi_square_z, z_limit

Related = Literal["unchanged", "moved", "unknown"]

MAX_RELATED = 48  # of a wider table, the columns that go most closely with the one in question
RELATED_Z = 5  # high, since the chi-square of a few rows in many cells has a long tail
CHANGED_Z = z_limit(0.0005)


class Shift(NamedTuple):
    """The part of a related column's expected shift that really happened, and its error."""

    happened: float
    error: float


def is_altered(pattern: Pattern, sides: Marginals, others: Sequence[Column]) -> bool:
    """Whether the pattern means that values were altered, given the `others` columns."""
    if pattern.strength in (Strength.NONE, Strength.CONCLUSIVE):
        return pattern.strength is Strength.CONCLUSIVE
    related = _related_columns(pattern, sides, others)
    return related == "unchanged" or (related == "unknown" and pattern.strength is Strength.STRONG)


def are_added_rows(pattern: Pattern, sides: Marginals, others: Sequence[Column]) -> bool:
    """Whether the rows that hold unseen values are of a kind that the baseline lacks: a new
    country may have its own currency."""
    assert pattern.hit is not None
    others = [column for column in others if column is not sides.column][:MAX_RELATED]
    rows = sides.rows_by_side[pattern.side]
    hit = pattern.hit[sides.column.codes[rows]]
    if hit.all() or not hit.any():
        return False
    others = [column for column in others if not _broke_too(column, sides, pattern.side, rows[hit])]
    for column in others:
        is_outside = ~_new_segment(column, sides, pattern.side)[column.codes[rows]]
        by_chance = is_outside.mean() * hit.sum()
        if by_chance >= MIN_HIT_ROWS / 2 and NEW_RATIO * is_outside[hit].sum() <= by_chance:
            return True
    if sides.sample.is_timeline:  # there the mix of rows is never quite as before
        return False
    sides = sides if pattern.hit[MISSING] else sides.filled()
    # Without those rows the sides match in a related column, and with them they do not.
    shifts = _shifts(sides, pattern.side, (~pattern.hit).astype(float), others)
    surest = min(shifts, key=lambda shift: shift.error, default=Shift(0, 0))
    return surest.happened > CHANGED_Z * surest.error and 2 / 3 < surest.happened < 3 / 2


def _broke_too(column: Column, sides: Marginals, side: int, rows: np.ndarray) -> bool:
    """One bug often zeroes or empties several columns of the same rows."""
    counts = np.bincount(column.codes[rows])
    level = int(counts.argmax())
    if 2 * counts[level] < len(rows):
        return False
    own = Marginals.of(column, sides.sample, sides.rows)
    if own.shares[side, level] <= NEW_RATIO * own.shares[1 - side, level]:
        return False
    tally = Tally.of(own, side)
    return is_placeholder(column, level) or any(rule.picks(tally)[level] for rule in (SIGN, FAR))


def _new_segment(column: Column, sides: Marginals, side: int) -> np.ndarray:
    """A mask of the column's levels that `side` has in many rows, and the other side hardly."""
    own = Marginals.of(column, sides.sample, sides.rows)
    cells = np.arange(column.levels)
    if has_ranges(column) and column.kind is DATE:
        return own.only()
    # Over time a range of values comes and goes by itself, but a new customer's number is news.
    if has_ranges(column) and not sides.sample.is_timeline:
        cells = coarse_cells(column, own.counts[side])
    counts = np.array([np.bincount(cells, rows) for rows in own.counts])
    is_new = shares_of(counts[side]) > NEW_RATIO * shares_of(counts[1 - side])
    # A few rows make no segment, unless each entity has only one.
    is_row_each = counts[side].max() == 1 and own.singleton_share < 1 / 2
    fewest = MIN_HIT_ROWS if has_ranges(column) else 2
    return (is_new & (is_row_each | (counts[side] >= fewest)))[cells]


def _related_columns(pattern: Pattern, sides: Marginals, others: Sequence[Column]) -> Related:
    others = [column for column in others if column is not sides.column]
    if not sides.share_moved(MISSING):
        sides = sides.filled()
    shifts = [
        shift
        for side, weights in _weightings(pattern, sides)
        for shift in _shifts(sides, side, weights, others)
    ]
    if not shifts:
        return "unknown"
    surest = min(shifts, key=lambda shift: shift.error)
    if surest.happened > 1 / 2 or any(
        shift.happened > max(1 / 2, CHANGED_Z * shift.error) for shift in shifts
    ):
        return "moved"
    if 1 - surest.happened < CHANGED_Z * surest.error or surest.happened > 1 / 4 + surest.error:
        return "unknown"
    return "unchanged"


def _weightings(pattern: Pattern, sides: Marginals) -> Iterator[tuple[int, np.ndarray]]:
    """A side, and a weight for each level that makes it look like the other in this column."""
    if pattern.hit is not None:
        yield pattern.side, (~pattern.hit).astype(float)
        if pattern.strength is not Strength.WEAK:
            return
    cells = coarse_cells(sides.column, sides.counts[0])
    train, test = (np.bincount(cells, side) for side in sides.shares)
    # Chance differences must get no weight of their own: the related columns share those.
    changed = np.abs(test - train) > CHANGED_Z * sides.noise * np.sqrt((train + test) / 2)
    train[~changed], test[~changed] = train[~changed].sum(), test[~changed].sum()
    yield 0, np.divide(test, train, np.zeros(len(test)), where=train > 0)[cells]


def _shifts(
    sides: Marginals, side: int, weight_of_level: np.ndarray, others: Sequence[Column]
) -> Iterator[Shift]:
    """For each of the `others` that weighting the side's rows would move."""
    rows = sides.rows_by_side
    weights = weight_of_level[sides.column.codes[rows[side]]]
    if not len(weights) or np.ptp(weights) <= 1e-9 * weights.max():
        return
    weights = weights / weights.mean()
    chance = sides.design_effect * weights.var() / len(weights)
    for column in _closest(others, rows[side], weights):
        cell_of_level = coarse_cells(column, column.counts)
        count = cell_of_level.max() + 1
        cells = [cell_of_level[column.codes[own]] for own in rows]
        shares = shares_of(np.array([np.bincount(own, minlength=count) for own in cells]))
        used = shares[side] > 0
        weighted = np.bincount(cells[side], weights, count)[used] / len(weights)
        own, other = shares[[side, 1 - side]][:, used]
        slopes = (weighted - own) / own
        size, freedom = slopes @ (weighted - own), len(own) - 1
        if chi_square_z(size / chance, freedom) > RELATED_Z:
            size -= chance * freedom
            error = sides.noise * np.sqrt(slopes**2 @ (own + other) / 2)
            yield Shift(slopes @ (other - own) / size, error / size)


def _closest(others: Sequence[Column], rows: np.ndarray, weights: np.ndarray) -> Sequence[Column]:
    if len(others) <= MAX_RELATED:
        return others

    def closeness(column: Column) -> float:
        codes = column.codes[rows]
        return np.inf if len(column.labels) else abs((weights - 1) @ codes) / column.levels

    return sorted(others, key=closeness)[-MAX_RELATED:]
