"""All of a quantity moved: by a factor, by a constant, or in its width."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from advval_dagster.engine.causes.factors import (
    LEAST_FACTOR,
    UNSEEN_SURPLUS,
    factor_error,
    factor_text,
    is_unit_sized,
    unseen_surplus,
    was_recomputed,
)
from advval_dagster.engine.causes.finding import SIDES, Finding, Proof
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE, DURATION, NUMBER, Quantity
from advval_dagster.engine.sample.marginals import DISTANCE_LIMIT, NEGLIGIBLE, Marginals
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.engine.stats.significance import ks_limit

QUANTILES = np.linspace(0.05, 0.95, 37)
MIN_VALUES = 10
# Undoing must leave little of the distance: the first share is enough, the second the most.
LITTLE_LEFT, MOST_LEFT = 0.1, 0.6
# Codes that were swapped for others move the order a little too, and it means nothing.
PLAIN_DISTANCE = 0.1
# Choosing rows by their size cannot keep the shape and move the sides this far apart.
APART = 0.8
SLACK = 0.02  # of the interquartile range: values that were multiplied are often rounded again
LEAST_WIDENING = 1.15
# Around zero a factor and a wider spread are the same thing. This large, it is a unit.
CENTRED, LEAST_CENTRED_FACTOR = 0.1, 5


def rescaled(sides: Marginals) -> Finding | None:
    filled = sides.without(MISSING)
    before = filled.order_distance
    if before <= DISTANCE_LIMIT * filled.noise:
        return None
    train, test = filled.values()
    finite = np.array([len(train), len(test)]) / filled.sizes
    if min(len(train), len(test)) < MIN_VALUES or np.ptp(finite) > filled.sampling_tolerance:
        return None
    if before < min(PLAIN_DISTANCE, filled.total_variation() / 2):
        return None
    old, new = (side[(QUANTILES * (len(side) - 1)).round().astype(int)] for side in (train, test))
    with np.errstate(all="ignore"):  # a guess that overflows simply fails to match
        slack = SLACK * (old[27] - old[9]) + 1e-6 * (old[-1] - old[0])
        guesses = [
            (value_distance(train, undone, slack), found)
            for undone, found in _undoings(filled, train, test, old, new)
        ]
    left = min(left for left, _ in guesses)
    if left <= min(max(filled.tolerance, LITTLE_LEFT * before), MOST_LEFT * before):
        # The first of those that fit about equally well is the plainest.
        equally = LITTLE_LEFT * (filled.noise + NEGLIGIBLE)
        found = next(found for own, found in guesses if own <= left + equally)
        return replace(found, share=1 - sides.shares[1, MISSING])
    if sides.column.kind is DATE and before > APART:  # past and future, of unequal lengths
        return _later(float(np.median(test) - np.median(train)))
    return None


def _undoings(
    sides: Marginals, train: np.ndarray, test: np.ndarray, old: np.ndarray, new: np.ndarray
) -> Iterator[tuple[np.ndarray, Finding]]:
    """Each guess at what happened to test, after test's values with it undone. `old` and `new`
    are the sides' quantiles."""
    kind = sides.column.kind
    assert isinstance(kind, Quantity)
    shift = float(np.median(new - old))
    if kind is DATE:
        yield test - shift, _later(shift)
        return
    old_centre, new_centre = old[len(old) // 2], new[len(new) // 2]
    centred = old[0] < 0 < old[-1] and abs(old_centre) < CENTRED * np.ptp(old)
    widening = _median_ratio(new - new_centre, old - old_centre)
    widest = np.log(LEAST_CENTRED_FACTOR) if centred else np.inf
    if old[0] < old_centre < old[-1] and np.log(LEAST_WIDENING) < abs(np.log(widening)) < widest:
        text = f"test has the same centre, and is {float(f'{widening:.2g}'):g} times as wide."
        yield (test - old_centre) / widening + old_centre, Finding("spread", text)
    text = f"test is train {'plus' if shift > 0 else 'minus'} about {kind.format(abs(shift))}."
    yield test - shift, Finding("offset", text)
    flipped = np.sign(new.mean()) != np.sign(old.mean()) and not centred
    factor = _median_ratio(new[::-1] if flipped else new, old)
    least = LEAST_CENTRED_FACTOR if centred else LEAST_FACTOR
    if factor and np.isfinite(factor) and not 1 / least <= factor <= least:
        yield np.sort(test / factor), _unit(sides, factor, train, test, old)
    if kind is NUMBER:
        for side, undone in ((1, (test - 32) / 1.8), (0, test * 1.8 + 32)):
            if value_distance(train, undone, SLACK * np.ptp(old)) < sides.tolerance / 2:
                text = (
                    f"{SIDES[side]} is about 1.8 times {SIDES[1 - side]} plus 32, as Fahrenheit "
                    "is to Celsius."
                )
                yield undone, Finding("unit", text, _proof(sides))


def _unit(
    sides: Marginals, factor: float, train: np.ndarray, test: np.ndarray, old: np.ndarray
) -> Finding:
    error = factor_error(old, sides.noise, sides.usual)
    text = f"test is {factor_text(factor, error, train, test)}."
    proof = _proof(sides)
    # Values that train has too, where a product would have left them, are only other rows'.
    repeat_train = sides.singleton_share < 0.5 and unseen_surplus(sides) < UNSEEN_SURPLUS / 3
    if proof is Proof.POSSIBLE and repeat_train and _is_sparse(sides):
        return Finding("distribution", text.replace("test is", "test's values are"))
    is_plain = proof is Proof.CERTAIN or (proof is Proof.LIKELY and is_unit_sized(factor))
    return Finding("unit", text, proof, novel=is_plain)


def _is_sparse(sides: Marginals) -> bool:
    """Whether train favours a few values, such as round ones, over their neighbours."""
    counts = sides.counts[0, 1:]
    counts = counts[counts > 0]
    steps = np.diff(sides.column.numbers[sides.counts[0, 1 : 1 + len(sides.column.numbers)] > 0])
    uneven = len(steps) > 1 and np.median(steps) > 2 * steps.min()
    return bool(uneven and counts.max() > 5 * np.median(counts))


def _proof(sides: Marginals) -> Proof:
    if was_recomputed(sides):
        return Proof.CERTAIN
    if sides.order_distance < ks_limit(sides.false_alarms) * sides.noise:
        return Proof.NONE
    if sides.order_distance > APART or unseen_surplus(sides) > UNSEEN_SURPLUS:
        return Proof.LIKELY
    return Proof.POSSIBLE


def _median_ratio(new: np.ndarray, old: np.ndarray) -> float:
    """Among the larger values, where noise matters least."""
    usable = (np.abs(old) >= np.median(np.abs(old))) & (old != 0)
    return float(np.median(new[usable] / old[usable])) if usable.any() else 0.0


def _later(shift: float) -> Finding:
    direction = "later" if shift > 0 else "earlier"
    return Finding("time", f"test's dates lie about {DURATION.format(abs(shift))} {direction}.")
