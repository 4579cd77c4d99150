"""Rules for values that were lost: left missing, or replaced by one value that stands in."""

import re

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.columns.parsing import matches
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.sample.marginals import LEAST_CHANGE, MANY_VALUES, NEW_RATIO
from advval_dagster.tables.missing_markers import ANY_MARKER

STANDS_OUT = 3  # a spike holds this many times the rows of the column's other common values
NEAR_ZERO = 5  # a column whose least value is this many times under its median may well reach zero
# Values that programs commonly write where they have none.
PLACEHOLDER_TEXT = (
    rf"(?i)^[^\pL\pN]*(({ANY_MARKER}|nil|unk|unknown|missing|undefined|unspecified|default|tbd"
    r"|blank|empty|error|err|invalid|not\W?(available|applicable|set|known|specified)|no\W?data"
    r"|-1|0+|9{3,}|x{3,})([^\pL\pN]+|$)){0,3}$"
)
PLACEHOLDER_NUMBER = re.compile(r"0|-1|-?9{2,}(\.9+)?|-?(32767|32768|65535|214748364[78])")
PLACEHOLDER_DATE = re.compile(r"(0001|1753|1900|1970)-01-01|1899-12-3.|9999-12-31")


def gaps(tally: Tally) -> np.ndarray:
    """Missing, in a column that the baseline as good as always fills."""
    is_always_filled = NEW_RATIO * tally.known[MISSING] <= LEAST_CHANGE * tally.known_rows
    return (tally.level == MISSING) & is_always_filled & tally.is_new


def placeholder(tally: Tally) -> np.ndarray:
    """A well-known stand-in for a missing value, such as -999 or "unknown"."""
    found = tally.nothing
    cells = np.flatnonzero(tally.is_new & (tally.count > 2 * tally.copies))
    levels = tally.level[cells]
    for level in np.unique(levels[levels != MISSING]).tolist():
        if is_placeholder(tally.column, level) and not _could_be_meant(tally, level):
            found[cells[levels == level]] = True
    return found


def spike(tally: Tally) -> np.ndarray:
    """One new value in many rows, such as a mean that was filled in, or a stuck reading."""
    column, known = tally.column, tally.known[1:]
    if not tally.is_varied:
        return tally.nothing
    # Where labels repeat, a common new one is simply a new shop or product.
    if column.kind is LABEL and 2 * known @ (known <= tally.copies) < known.sum():
        return tally.nothing
    # The very commonest value is passed over: it is often zero, and says nothing of the others.
    common = np.partition(known, -2)[-2] / tally.known_rows
    found = tally.is_new & (tally.share > STANDS_OUT * common) & (tally.level != MISSING)
    found &= tally.count > STANDS_OUT * tally.copies
    if column.kind is not LABEL:  # one value beyond the last is the next day, year or batch
        found &= tally.level <= 1 + np.flatnonzero(known)[-1]
        if found.any() and _reaches_down_to_zero(tally):
            found &= tally.level > np.flatnonzero(known)[0]
    if not found.any():
        return found
    # Where rows of one hour or place share their values, several values are that common.
    others = tally.share * (tally.level != MISSING)
    for _ in range(STANDS_OUT):
        third, others = tally.without_top(others)
    return found & (tally.share > STANDS_OUT * third)


def is_placeholder(column: Column, level: int) -> bool:
    """Whether programs commonly write this value where they have none."""
    if level == MISSING:
        return True
    if level > len(column.numbers):
        known = column.remembered("placeholders", lambda: matches(column.labels, PLACEHOLDER_TEXT))
        return bool(known[level - 1 - len(column.numbers)])
    value = column.numbers[level - 1]
    if column.kind is DATE:
        return bool(PLACEHOLDER_DATE.fullmatch(DATE.format(value)))
    return bool(PLACEHOLDER_NUMBER.fullmatch(f"{value + 0.0:.15g}"))


def _could_be_meant(tally: Tally, level: int) -> bool:
    """Whether the number is an ordinary one here: 99 among prices, or 0 beside the codes 1 to 5."""
    numbers, known, _ = tally.numbers()
    if level > len(numbers) or tally.column.kind is DATE:
        return False
    if not known.any():
        return True
    value, (low, high) = numbers[level - 1], numbers[known > 0][[0, -1]]
    if value == 0:
        return bool(low <= 0 < high) or _reaches_down_to_zero(tally)
    return bool(low - 1 <= value <= high + 1 and (value > 0 or low < 0))


def _reaches_down_to_zero(tally: Tally) -> bool:
    """Whether zero would be the next value in line below the baseline's."""
    numbers, known, _ = tally.numbers()
    least = numbers[known > 0][:MANY_VALUES]
    if not tally.is_varied or len(least) < 2:
        return bool(len(least) and 0 < least[0] <= 1)
    median = numbers[known.cumsum().searchsorted(known.sum() / 2)]
    return bool(0 < least[0] <= min(2 * np.diff(least).max(), median / NEAR_ZERO))
