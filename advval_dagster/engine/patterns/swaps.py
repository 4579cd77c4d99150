"""Two columns that traded places."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.columns.parsing import filled
from advval_dagster.engine.patterns.pattern import Pattern, Strength
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.stats.distances import value_distance

LEAST_DISTANCE = 0.2  # columns that are more alike could not be seen to trade places
LITTLE_LEFT, MOST_LEFT = 0.3, 0.5  # of the distance, once they are swapped back: enough, and most
APART = 0.6  # choosing rows can mirror two opposed columns, but seldom moves both this far
MAX_SUSPECTS = 20  # every pair of them is tried


@dataclass(frozen=True, kw_only=True)
class Swapped(Pattern):
    partner: str


def has_moved(sides: Marginals) -> bool:
    """Whether the column has changed enough to have been swapped."""
    return sides.order_distance > max(LEAST_DISTANCE, sides.sampling_tolerance)


def swaps(moved: Sequence[Marginals]) -> Iterator[tuple[str, Swapped]]:
    """Both columns of each pair in which one's test values are the other's in train."""
    taken: set[str] = set()
    for one, other in combinations(moved[:MAX_SUSPECTS], 2):
        first, second = one.column.name, other.column.name
        if taken.isdisjoint((first, second)) and (strength := _strength(one, other)):
            taken |= {first, second}
            yield first, Swapped(partner=second, strength=strength)
            yield second, Swapped(partner=first, strength=strength)


def _strength(one: Marginals, other: Marginals) -> Strength:
    # Two flags that exclude each other trade their shares whenever one of them drifts.
    distinct = [np.count_nonzero(sides.counts[0, 1:]) for sides in (one, other)]
    are_flags = one.column.kind is not LABEL and max(distinct) == 2
    if one.column.kind is not other.column.kind or min(distinct) < 2 or are_flags:
        return Strength.NONE
    before = min(_distance(one, one), _distance(other, other))
    allowed = min(max(one.tolerance, other.tolerance, LITTLE_LEFT * before), MOST_LEFT * before)
    if before < LEAST_DISTANCE or max(_distance(one, other), _distance(other, one)) > allowed:
        return Strength.NONE
    if before > 1 - LEAST_DISTANCE / 2:
        return Strength.CONCLUSIVE
    # Time does not choose rows, so there no mirroring is to be feared.
    return Strength.STRONG if before > APART or one.sample.is_timeline else Strength.WEAK


def _distance(train: Marginals, test: Marginals) -> float:
    """Between one column's values in train and another's, or its own, in test."""
    if train.column.kind is LABEL:
        places = filled(pc.index_in(test.column.labels, train.column.labels), -1)
        known = np.append(train.counts[0, 1:] > 0, False)[places]
        unseen = test.without(MISSING).shares[1, 1:][~known].sum()
        return float(unseen - train.singleton_share)
    old, new = train.values()[0], test.values()[1]
    if not len(old) or not len(new):
        return 1.0
    if train is test or not train.usual:
        return value_distance(old, new)
    # A column that moves with time may be at any level that it has had.
    level = np.clip(np.median(new), old[0], old[-1])
    return min(value_distance(own, new) for own in (old, old + level - np.median(old)))
