"""Two columns that traded places. Unlike other causes, it takes a pair."""

import numpy as np
import pyarrow.compute as pc

from advval_dagster.engine.causes.finding import Finding, Proof
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.columns.parsing import filled
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.stats.distances import value_distance

LEAST_DISTANCE = 0.2  # columns that are more alike could not be seen to trade places
LITTLE_LEFT, MOST_LEFT = 0.3, 0.5  # of the distance, once they are swapped back: enough, and most
APART = 0.6  # choosing rows can mirror two opposed columns, but seldom moves both this far


def swapped(one: Marginals, other: Marginals) -> tuple[Finding, Finding] | None:
    """A finding for each, if each one's test values are the other's in train."""
    # Two flags that exclude each other trade their shares whenever one of them drifts.
    if one.column.kind is not other.column.kind or min(map(_distinct, (one, other))) < 2:
        return None
    if one.column.kind is not LABEL and max(map(_distinct, (one, other))) == 2:
        return None
    before = min(_distance(one, one), _distance(other, other))
    if before < LEAST_DISTANCE:
        return None
    allowed = min(max(one.tolerance, other.tolerance, LITTLE_LEFT * before), MOST_LEFT * before)
    if max(_distance(one, other), _distance(other, one)) > allowed:
        return None
    proof = (
        Proof.CERTAIN
        if before > 1 - LEAST_DISTANCE / 2
        else Proof.LIKELY
        if before > APART
        else Proof.POSSIBLE
    )
    first, second = (
        Finding(
            "swapped",
            f"it has traded places with {sides.column.name!r}, whose values it has in test.",
            proof,
            novel=True,
        )
        for sides in (other, one)
    )
    return first, second


def _distinct(sides: Marginals) -> int:
    return int(np.count_nonzero(sides.counts[0, 1:]))


def _distance(train: Marginals, test: Marginals) -> float:
    """Between one column's values in train and another's, or its own, in test."""
    if train.column.kind is not LABEL:
        old, new = train.values()[0], test.values()[1]
        return value_distance(old, new) if len(old) and len(new) else 1.0
    places = filled(pc.index_in(test.column.labels, train.column.labels), -1)
    known = np.append(train.counts[0, 1:] > 0, False)[places]
    unseen = test.without(MISSING).shares[1, 1:][~known].sum()
    return float(unseen - train.singleton_share)
