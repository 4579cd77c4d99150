"""A quantity that was multiplied or moved, in all of its rows or in some.

Each guess is undone, and is believed only if the sides then match.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE, NUMBER
from advval_dagster.engine.patterns.alterations import precision_change
from advval_dagster.engine.patterns.pattern import Pattern, Strength
from advval_dagster.engine.sample.marginals import (
    DISTANCE_LIMIT,
    MIN_HIT_ROWS,
    NEGLIGIBLE,
    Marginals,
)
from advval_dagster.engine.sample.segments import FEW_NUMBERS
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.engine.stats.significance import ks_limit

QUANTILES = np.linspace(0.05, 0.95, 37)
# A smaller factor is as likely real growth, which weights can mend, as a change of unit.
LEAST_FACTOR = 1.5
UNIT_SIZED = 8  # real populations of one shape seldom differ by more
# Undoing must leave little of the distance: the first share is enough, the second the most.
LITTLE_LEFT, MOST_LEFT = 0.1, 0.6
# Choosing rows by their size cannot keep the shape and move the sides this far apart.
APART = 0.8
# Richer customers give rounder figures, but not this much rounder; nor this many unseen ones.
RECOMPUTED = 0.4
SLACK = 0.02  # of the interquartile range: values that were multiplied are often rounded again
MOST_USUAL_IN_PART = 0.2  # however much a column moves, a guess must fit some of its rows this well
TAILS = (0.0, 0.002, 0.01)  # the shares of train, at either end, in which test's rows are counted
TAIL_RATIO = 3  # a crowded tail holds at least this many times its share of test
# Of the multiplied rows, the share that may have left the usual range. The others hide within it.
VISIBLE_SHARES = (1.0, 0.9, 0.8, 0.65, 0.5)


@dataclass(frozen=True, kw_only=True)
class Rescaled(Pattern):
    """Test is train times `factor`, whose logarithm may be off by `error`."""

    factor: float
    error: float

    @property
    def is_unit(self) -> bool:
        return not 1 / LEAST_FACTOR <= self.factor <= LEAST_FACTOR


@dataclass(frozen=True, kw_only=True)
class Fahrenheit(Pattern):
    """`side` is in degrees Fahrenheit, and the other in Celsius."""


@dataclass(frozen=True, kw_only=True)
class Moved(Pattern):
    offset: float


@dataclass(frozen=True, kw_only=True)
class Widened(Pattern):
    """Around the same centre."""

    factor: float


def transformed(sides: Marginals) -> Pattern | None:
    """What turns all of train's values into test's, if a factor or a constant does."""
    filled = sides.without(MISSING)
    before = filled.order_distance
    if not len(sides.column.numbers) or before <= DISTANCE_LIMIT * filled.noise:
        return None
    train, test = filled.values()
    finite = np.array([len(train), len(test)]) / filled.sizes
    if min(len(train), len(test)) < MIN_HIT_ROWS or np.ptp(finite) > filled.sampling_tolerance:
        return None
    with np.errstate(all="ignore"):  # a guess that overflows simply fails to match
        guesses = [
            (value_distance(train, undone, _slack(train)), found)
            for undone, found in _guesses(filled, train, test)
        ]
    left = min(left for left, _ in guesses)
    if left > min(max(filled.tolerance, LITTLE_LEFT * before), MOST_LEFT * before):
        return None
    # The first of those that fit about equally well is the plainest.
    equally = LITTLE_LEFT * (filled.noise + NEGLIGIBLE)
    found = next(found for own, found in guesses if own <= left + equally)
    return replace(found, share=1 - sides.shares[1, MISSING], strength=_strength(filled))


def partly_rescaled(sides: Marginals, hit: np.ndarray) -> Rescaled | None:
    """Whether test's rows at these levels, which lie at one end, are train's times a factor."""
    outer = replace(sides, counts=np.array([sides.counts[0], sides.counts[1] * hit]))
    train, test = (own[own != 0] for own in outer.values())
    # Any few values are some multiple of train's.
    if sides.column.kind is DATE or min(len(np.unique(own)) for own in (train, test)) <= 3:
        return None
    is_larger = abs(np.median(test)) > abs(np.median(train))
    outermost_first = train[np.argsort(-np.abs(train) if is_larger else np.abs(train))]
    noise = math.sqrt(sides.design_effect * (1 / len(test) + 1 / len(train)))
    honest = sides.shares[0] @ hit / (sides.shares[1] @ hit)
    fits = []
    for visible in VISIBLE_SHARES:
        source = np.sort(outermost_first[: math.ceil(visible * len(train))])
        with np.errstate(all="ignore"):
            factor = _factor(source, test)
            distance = value_distance(source, np.sort(test / factor), _slack(source))
        fits.append((distance + (1 - visible) * noise, visible, factor))
    distance, visible, factor = min(fits)
    if not distance <= DISTANCE_LIMIT * noise + NEGLIGIBLE + honest + min(
        sides.usual or 0, MOST_USUAL_IN_PART
    ):
        return None
    return Rescaled(
        factor=factor,
        error=_error(train, noise, sides.usual) / visible**2,
        share=min(sides.shares[1] @ hit * (1 - honest) / visible, 1),
        hit=hit,
        strength=Strength.CONCLUSIVE if precision_change(outer) > RECOMPUTED else Strength.STRONG,
    )


def rescaled_tail(sides: Marginals) -> Rescaled | None:
    """Some rows in another unit, in a column so wide that they do not leave its range."""
    tail = _crowded_tail(sides)
    if tail is None or not sides.without(MISSING, tail).roughly_match():
        return None
    found = partly_rescaled(sides, tail)
    return found if found and not 1 / UNIT_SIZED < abs(found.factor) < UNIT_SIZED else None


def _guesses(
    sides: Marginals, train: np.ndarray, test: np.ndarray
) -> Iterator[tuple[np.ndarray, Pattern]]:
    """Each guess at what happened to test, after test's values with it undone."""
    old, new = _quantiles(train), _quantiles(test)
    offset = float(np.median(new - old))
    yield test - offset, Moved(offset=offset)
    if sides.column.kind is DATE:
        return
    old_centre, new_centre = np.median(old), np.median(new)
    widening = _median_ratio(new - new_centre, old - old_centre)
    # Around zero a factor and a wider spread are the same thing. Only a large one is a unit.
    if old[0] < old_centre < old[-1] and 2 / UNIT_SIZED < widening < UNIT_SIZED / 2:
        yield (test - old_centre) / widening + old_centre, Widened(factor=widening)
    factor = _factor(train, test)
    if factor and np.isfinite(factor):
        error = _error(old, sides.noise, sides.usual)
        yield np.sort(test / factor), Rescaled(factor=factor, error=error)
    if sides.column.kind is NUMBER:
        for side, undone in ((1, (test - 32) / 1.8), (0, test * 1.8 + 32)):
            if value_distance(train, undone, SLACK * np.ptp(old)) < sides.tolerance / 2:
                yield undone, Fahrenheit(side=side)


def _factor(train: np.ndarray, test: np.ndarray) -> float:
    """The ratio of the sides' quantiles. Both are ascending."""
    old, new = _quantiles(train), _quantiles(test)
    is_centred = abs(old.mean()) < LITTLE_LEFT * np.ptp(old)
    is_flipped = np.sign(new.mean()) != np.sign(old.mean()) and not is_centred
    return _median_ratio(new[::-1] if is_flipped else new, old)


def _median_ratio(new: np.ndarray, old: np.ndarray) -> float:
    """Among the larger values, where noise matters least."""
    usable = (np.abs(old) >= np.median(np.abs(old))) & (old != 0)
    return float(np.median(new[usable] / old[usable])) if usable.any() else 0.0


def _error(train: np.ndarray, noise: float, usual: float | None) -> float:
    """Three standard errors of a quantile of the logarithms, the column's usual move, and a little
    for rounding."""
    spread = np.log(np.abs(train[train != 0])).std()
    return float(spread * (4.5 * noise + 2.5 * (usual or 0)) + 0.005)


def _quantiles(ascending: np.ndarray) -> np.ndarray:
    return ascending[(QUANTILES * (len(ascending) - 1)).round().astype(int)]


def _slack(ascending: np.ndarray) -> float:
    q1, q3 = ascending[[len(ascending) // 4, 3 * len(ascending) // 4]]
    return float(SLACK * (q3 - q1) + 1e-6 * (ascending[-1] - ascending[0]))


def _strength(filled: Marginals) -> Strength:
    if precision_change(filled) > max(RECOMPUTED, filled.sampling_tolerance):
        return Strength.CONCLUSIVE
    if filled.order_distance < ks_limit(filled.false_alarms) * filled.noise:
        return Strength.NONE
    is_beyond_choice = filled.order_distance > APART or _unseen_within_range(filled) > RECOMPUTED
    return Strength.STRONG if is_beyond_choice else Strength.WEAK


def _unseen_within_range(sides: Marginals) -> float:
    """Within train's range, the share of test whose value train lacks, beyond the usual share."""
    train, test = sides.counts[:, 1:]
    seen = np.flatnonzero(train)
    inside = slice(seen[0], seen[-1] + 1)
    if test[inside].sum() < MIN_HIT_ROWS:
        return 0.0
    return test[inside][train[inside] == 0].sum() / test[inside].sum() - sides.singleton_share


def _crowded_tail(sides: Marginals) -> np.ndarray | None:
    """The levels at one end of train's range in which test has far too many rows, if any."""
    numbers = sides.column.numbers
    # A small count has a long tail of its own, which any factor fits.
    if np.count_nonzero(sides.counts[0, 1 : 1 + len(numbers)]) <= FEW_NUMBERS:
        return None
    # Zero stays zero in any unit, and would hide the small values behind it.
    counts = sides.counts[:, 1 : 1 + len(numbers)] * ((numbers != 0) & np.isfinite(numbers))
    below = counts.cumsum(axis=1)
    train_rows, test_rows = below[:, -1].tolist()
    if min(train_rows, test_rows) < MIN_HIT_ROWS:
        return None
    best, most = None, 0.0
    for tail in TAILS:
        # Whole numbers, since a search for a float would convert all the counts.
        first = below[0].searchsorted(math.floor(tail * train_rows), "right")
        last = below[0].searchsorted(math.ceil((1 - tail) * train_rows))
        ends = {
            (0, first): below[:, first] - counts[:, first],
            (last + 1, None): below[:, -1] - below[:, last],
        }
        for (start, stop), rows in ends.items():
            train, test = rows.tolist()
            surplus = test - TAIL_RATIO * train * test_rows / train_rows
            if test >= MIN_HIT_ROWS and surplus > most:
                levels = np.zeros(sides.column.levels, bool)
                levels[1 : 1 + len(numbers)][start:stop] = counts[:, start:stop].any(axis=0)
                if sides.has_surplus(levels, tries=2 * len(TAILS)):
                    best, most = levels, surplus
    return best
