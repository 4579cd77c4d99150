"""Rules for numbers and dates that the baseline never holds, and that do not continue it."""

import numpy as np

from advval_dagster.engine.columns.kinds import DATE
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.sample.marginals import FEW_VALUES, MANY_VALUES, NEW_RATIO
from advval_dagster.engine.sample.periods import DATE_MARGIN, STRAYS

# An honest tail thins out. Values are cut off from the baseline by a stretch that holds this many
# times fewer rows than lie beyond it. A small number is cut off if it is as many times smaller.
THINNING = 4
CONSTANT_MARGIN = 100  # times its value: a constant has no range to go by


def far_beyond(tally: Tally) -> np.ndarray:
    """Further outside the baseline's range than that range is wide, or far nearer to zero."""
    numbers, known, incoming = tally.numbers()
    if not known.any():
        return tally.nothing
    known = _without_stand_in(numbers, known)
    low, high, margin = _usual_range(tally, known)
    far = np.isinf(numbers)
    with np.errstate(over="ignore", invalid="ignore"):
        if margin and (numbers[0] < low - margin or numbers[-1] > high + margin):
            far |= _cut_off((numbers - high) / margin, incoming)
            far |= _cut_off((low - numbers) / margin, incoming)
    least, factor = _least_amount(tally, known, low), THINNING * tally.leeway
    first = numbers.searchsorted(0, "right")
    if least and numbers[first] < least / factor:
        distances = (np.log(least) - np.log(numbers[first:])) / np.log(factor)
        far[first:] |= _cut_off(distances, incoming[first:])
    return tally.with_numbers(far)


def usual_range(tally: Tally) -> tuple[float, float, float]:
    """The baseline's ends, and how far beyond one a value must lie to be far."""
    numbers, known, _ = tally.numbers()
    return _usual_range(tally, _without_stand_in(numbers, known))


def far_smaller_than(tally: Tally) -> float:
    """The amount below which a positive value is far nearer to zero than the baseline's."""
    numbers, known, _ = tally.numbers()
    known = _without_stand_in(numbers, known)
    return _least_amount(tally, known, _ends(numbers, known)[0]) / (THINNING * tally.leeway)


def _usual_range(tally: Tally, known: np.ndarray) -> tuple[float, float, float]:
    low, high = _ends(tally.column.numbers, known)
    return low, high, tally.leeway * _margin(tally, low, high)


def another_sign(tally: Tally) -> np.ndarray:
    """Negative where the baseline never is, or positive where it is always negative."""
    numbers, known, incoming = tally.numbers()
    if not known.any() or tally.column.kind is DATE or numbers[0] >= 0 or numbers[-1] < 0:
        return tally.nothing
    known = _without_stand_in(numbers, known)
    low, high = _ends(numbers, known)
    if low >= 0:
        return tally.with_numbers(_below_zero(numbers, known, incoming))
    if high <= 0 and tally.is_varied:
        return tally.with_numbers(_below_zero(-numbers[::-1], known[::-1], incoming[::-1])[::-1])
    return tally.nothing


def _without_stand_in(numbers: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A baseline may have a few rows of a code such as -200. It is no part of the range if it lies
    far below all other values, or is their only negative one."""
    if numbers[0] >= 0 or len(held := np.flatnonzero(known)) <= MANY_VALUES:
        return known
    code, low, high = numbers[held[[0, 1, -1]]]
    is_apart = code < 0 < low or code / 2 < low - high / 2
    if not is_apart or NEW_RATIO * known[held[0]] > known.sum():
        return known
    return known * (np.arange(len(known)) != held[0])


def _ends(numbers: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The range without its few most extreme rows, which may be faults themselves."""
    low, high = _quantiles(numbers, counts, STRAYS, 1 - STRAYS)
    return (low, high) if low < high else tuple(numbers[counts > 0][[0, -1]].tolist())


def _quantiles(numbers: np.ndarray, counts: np.ndarray, *shares: float) -> list[float]:
    below = counts.cumsum()
    places = [round(share * (below[-1] - 1)) for share in shares]
    return numbers[below.searchsorted(places, "right")].tolist()


def _margin(tally: Tally, low: float, high: float) -> float:
    if tally.column.kind is DATE:
        return max(high - low, DATE_MARGIN)
    if low == high:
        return CONSTANT_MARGIN * abs(high)
    if tally.is_varied:
        return high - low
    # A few codes or small counts say little about where the next one may lie.
    return max(THINNING * (high - low), abs(low), abs(high))


def _cut_off(distances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The values beyond the first nearly empty stretch. `distances` are from the range's end, in
    margins. The first stretch is one margin wide, and each further one twice as wide."""
    outside = (distances > 0) & np.isfinite(distances)
    stretch = np.log2(1 + distances[outside]).astype(np.intp)
    rows = np.bincount(stretch, counts[outside])
    gaps = np.flatnonzero(THINNING * rows < rows.sum() - rows.cumsum())
    outside[outside] = stretch > gaps[0] if len(gaps) else False
    return outside


def _least_amount(tally: Tally, known: np.ndarray, low: float) -> float:
    """The baseline's lower end above zero, or 0 if the column holds no amounts.

    Division leaves amounts close to the range's lower end, and far from it on a log scale.
    """
    numbers = tally.column.numbers
    first = numbers.searchsorted(0, "right")
    if low < 0 or not tally.is_varied or tally.column.kind is DATE or not known[first:].any():
        return 0.0
    return _quantiles(numbers[first:], known[first:], STRAYS)[0]


def _below_zero(numbers: np.ndarray, known: np.ndarray, incoming: np.ndarray) -> np.ndarray:
    """The negative numbers, unless the column has only slid a little way across zero, as a
    temperature does in autumn."""
    negative = numbers < 0
    crossed, stayed = incoming * negative, incoming * ~negative
    if not crossed.any():
        return negative
    q1, median = _quantiles(numbers, known, 0.25, 0.5)
    is_slight = -_quantiles(numbers, crossed, 0.5)[0] < median / 2
    are_measurements = np.count_nonzero(crossed) > FEW_VALUES or crossed @ (
        numbers != np.round(numbers)
    )
    # Whole numbers may be codes, unless the other rows have come down to meet them.
    just_above = stayed @ (numbers / 2 <= -numbers[crossed > 0][0])
    rest_moved_too = (
        THINNING * just_above >= crossed.sum() and _quantiles(numbers, stayed, 0.5)[0] < q1
    )
    return negative & (not (is_slight and (are_measurements or rest_moved_too)))
