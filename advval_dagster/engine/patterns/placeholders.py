"""Rules for values that were lost: left missing, or replaced by one value that stands in."""

import re

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column, narrow
from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.columns.parsing import matches
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.sample.marginals import LEAST_CHANGE, MANY_VALUES, NEW_RATIO
from advval_dagster.tables.missing_markers import ANY_MARKER, STAND_IN_WORDS

STANDS_OUT = 3  # a spike holds this many times the rows of the column's other common values
NEAR_ZERO = 5  # a column whose least value is this many times under its median may well reach zero
# Values that programs commonly write where they have none.
PLACEHOLDER_TEXT = re.compile(
    rf"[\W_]*(({ANY_MARKER}|{'|'.join(STAND_IN_WORDS)}"
    r"|not\W?(available|applicable|set|known|specified)|no\W?data|-1|0+|9{3,}|x{3,})"
    r"([\W_]+|$)){0,3}",
    re.IGNORECASE,
)
LONGEST_PLACEHOLDER = 40  # characters
_NINES = [float("9" * whole + "." + "9" * places) for whole in range(2, 13) for places in range(4)]
_OVERFLOWS = [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31]
PLACEHOLDER_NUMBERS = np.append(np.outer([1, -1], [*_NINES, *_OVERFLOWS]), [0, -1])
PLACEHOLDER_DAYS = np.array(
    ["0001", "1753", "1899-12-30", "1899-12-31", "1900", "1970", "9999-12-31"], "M8[s]"
).astype(float)


def gaps(tally: Tally) -> np.ndarray:
    """Missing, in a column that the baseline as good as always fills."""
    is_always_filled = NEW_RATIO * tally.known[MISSING] <= LEAST_CHANGE * tally.known_rows
    return (tally.level == MISSING) & is_always_filled & tally.is_new


def placeholder(tally: Tally) -> np.ndarray:
    """A well-known stand-in for a missing value, such as -999 or "unknown"."""
    column, found = tally.column, tally.nothing
    is_candidate = _numeric_placeholders(column)[tally.level] | (tally.level > len(column.numbers))
    cells = np.flatnonzero(is_candidate & (tally.count > 2 * tally.copies))
    cells = cells[tally.is_new[cells]]
    levels = tally.level[cells]
    candidates = np.unique(levels)
    if len(candidates) > MANY_VALUES and len(column.labels):
        candidates = candidates[_may_be_placeholder(column, candidates)]
    for level in candidates.tolist():
        if is_placeholder(column, level) and not _could_be_meant(tally, level):
            found[cells[levels == level]] = True
    return found


def _may_be_placeholder(column: Column, levels: np.ndarray) -> np.ndarray:
    """Rules out most labels at once. To Arrow every letter outside ASCII is no letter."""
    places = levels - 1 - len(column.numbers)
    labels = column.labels.take(np.maximum(places, 0))
    return (places < 0) | matches(labels, f"^(?i:{PLACEHOLDER_TEXT.pattern})$")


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
    if level <= len(column.numbers):
        return bool(_numeric_placeholders(column)[level])
    label = column.label(level)
    return len(label) <= LONGEST_PLACEHOLDER and bool(PLACEHOLDER_TEXT.fullmatch(label))


def _numeric_placeholders(column: Column) -> np.ndarray:
    """A mask of the column's levels."""

    def find() -> np.ndarray:
        known = PLACEHOLDER_DAYS if column.kind is DATE else PLACEHOLDER_NUMBERS
        known = narrow(known) if column.narrowed else known
        mask = np.zeros(column.levels, bool)
        if len(column.numbers):
            places = np.minimum(column.numbers.searchsorted(known), len(column.numbers) - 1)
            mask[1 + places[column.numbers[places] == known]] = True
        return mask

    return column.remembered("placeholders", find)


def _could_be_meant(tally: Tally, level: int) -> bool:
    """Whether the number is an ordinary one here: 99 among prices, or 0 beside the codes 1 to 5."""
    numbers, known, incoming = tally.numbers()
    if level > len(numbers) or tally.column.kind is DATE:
        return False
    if not known.any():
        return True
    value, (low, high) = numbers[level - 1], numbers[known > 0][[0, -1]]
    if value == 0:
        return bool(low <= 0 < high) or _reaches_down_to_zero(tally)
    # A column that has moved passes through 99 as through the new numbers next to it.
    is_near = (known == 0) & (np.abs(numbers / 2 - value / 2) <= abs(value) / 2)
    if incoming @ is_near > STANDS_OUT / 2 * incoming[level - 1]:
        return True
    return bool(low - 1 <= value <= high + 1 and (value > 0 or low < 0))


def _reaches_down_to_zero(tally: Tally) -> bool:
    """Whether zero is the next value in line below the baseline's, and about as common."""
    numbers, known, incoming = tally.numbers()
    least = numbers[known > 0][:MANY_VALUES]
    if not tally.is_varied or len(least) < 2:
        return bool(len(least) and 0 < least[0] <= 1)
    median = numbers[known.cumsum().searchsorted(known.sum() / 2)]
    is_near = 0 < least[0] <= min(2 * np.diff(least).max(), median / NEAR_ZERO)
    return bool(is_near and incoming @ (numbers == 0) <= incoming @ np.isin(numbers, least))
