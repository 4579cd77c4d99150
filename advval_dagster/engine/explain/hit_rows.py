"""Which rows a defect concerns, and whether they can be told from the sound ones."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.columns.value_sets import FILLED, TINY, ValueSet
from advval_dagster.engine.detect.entities import EntityChange
from advval_dagster.engine.detect.evidence import Evidence
from advval_dagster.engine.detect.schema import LostColumn
from advval_dagster.engine.patterns.alterations import Emptied, FilledGaps, Relabelled, Truncated
from advval_dagster.engine.patterns.rescaling import Rescaled
from advval_dagster.engine.patterns.search import within
from advval_dagster.engine.patterns.swaps import Swapped
from advval_dagster.engine.patterns.unseen import Unseen
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.periods import STRAYS
from advval_dagster.engine.sample.segments import Segment

MIXED = 0.03  # of the rows that are taken may be sound, and they still count as told apart
SLACK = 0.05  # the factor is an estimate
NONZERO = ValueSet(((-np.inf, -TINY), (TINY, np.inf)))  # zero is the same in every unit


@dataclass(frozen=True)
class HitRows:
    """The rows of a `segment`, or of all of test, in which the column has one of the `values`.

    Attributes:
        values: None for any, a missing one too.
        mixed_share: Their share of test, if sound rows are among them.
        is_by_rule: Whether they are just those that a rule for unseen values picked.
    """

    values: ValueSet | None
    segment: Segment | None
    mixed_share: float | None = None
    is_by_rule: bool = False


def hit_rows(evidence: Evidence) -> HitRows:
    """All that may be hit, as far as the pattern tells."""
    pattern, column, segment = evidence.pattern, evidence.column, evidence.segment
    match pattern:
        case Unseen() | Relabelled() | FilledGaps() | Emptied() if pattern.hit is not None:
            values = ValueSet.exactly(column, pattern.hit)
            return _by_value(evidence, values, segment if evidence.is_within else None, pattern.hit)
        case Rescaled(hit=np.ndarray(), factor=factor):
            values = _multiples(evidence.sides, factor)
            return _by_value(evidence, values, segment, values.levels(column))
        case Rescaled() if not column.contents:
            return HitRows(NONZERO, segment)
        case Truncated():
            return HitRows(FILLED, segment, evidence.segment_share)
        case None | Swapped() | LostColumn() | EntityChange():
            return HitRows(None, segment)
    return HitRows(FILLED, segment)


def _by_value(
    evidence: Evidence, values: ValueSet, segment: Segment | None, levels: np.ndarray
) -> HitRows:
    sides = (segment and within(evidence.sides, segment)) or evidence.sides
    sound, taken = (sides.shares @ levels).tolist()
    share = taken * (evidence.segment_share if segment else 1)
    is_by_rule = isinstance(evidence.pattern, Unseen)
    return HitRows(values, segment, share if sound > MIXED * taken else None, is_by_rule)


def _multiples(sides: Marginals, factor: float) -> ValueSet:
    """Wherever the baseline's values would lie, were they multiplied."""
    train, ranges = sides.values()[0], []
    for own in (train[train < 0], train[train > 0]):
        if len(own):
            inner, outer = np.quantile(np.abs(own), [STRAYS, 1]) * (1 - SLACK, 1 + SLACK)
            ends = np.sign(own[0]) * factor * np.array([inner, outer])
            ranges.append((float(min(ends)), float(max(ends))))
    return ValueSet(tuple(ranges))
