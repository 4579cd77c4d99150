"""Labels that are new or gone, and missing values that have become commoner."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import recurs
from advval_dagster.engine.history.turnover import are_new_labels_usual
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.patterns.placeholders import is_placeholder
from advval_dagster.engine.sample.marginals import LEAST_CHANGE, NOTABLE_SHARE, Marginals
from advval_dagster.result.wording import COMMON


@dataclass(frozen=True, kw_only=True)
class NewLabels(Pattern):
    """Test has common labels that the baseline lacks."""


@dataclass(frozen=True, kw_only=True)
class GoneLabel(Pattern):
    """The baseline has a common label that test lacks."""


@dataclass(frozen=True, kw_only=True)
class MoreGaps(Pattern):
    """A missing value, or a placeholder that the baseline has too, has become commoner."""


def changed_shares(baseline: Baseline, name: str) -> Iterator[Evidence]:
    sides = baseline.sides[name]
    if gaps := _more_gaps(baseline, sides):
        yield Evidence(Signal.MORE_GAPS, sides, gaps)
    is_coded = sides.column.kind is LABEL or not sides.is_varied(0)
    if is_coded and sides.counts[:, 1:].any(axis=1).all() and not sides.column.contents:
        found = _new_labels(baseline, sides) or _gone_label(baseline, sides)
        yield from [Evidence(Signal.SMALL_SHIFT, sides, found)] if found else []


def _more_gaps(baseline: Baseline, sides: Marginals) -> MoreGaps | None:
    train, test = sides.shares
    for level in np.flatnonzero(test - train > LEAST_CHANGE).tolist():
        hit = sides.only(level)
        # Zero is too often a real value to be taken for a gap.
        is_zero = level != MISSING and sides.column.level_values()[level] == 0
        is_gap = is_placeholder(sides.column, level) and not is_zero
        if is_gap and sides.has_surplus(hit) and not _is_usual_rise(baseline, sides, hit):
            return MoreGaps(share=test[level], hit=hit)
    return None


def _is_usual_rise(baseline: Baseline, sides: Marginals, hit: np.ndarray) -> bool:
    if (timeline := baseline.timeline) is None:
        return False
    shares = np.bincount(timeline.period, hit[sides.column.codes]) / timeline.sizes
    return recurs(shares[timeline.is_past] > np.mean(sides.shares @ hit))


def _new_labels(baseline: Baseline, sides: Marginals) -> NewLabels | None:
    train, test = sides.counts
    hit = (train == 0) & (test >= COMMON) & ~sides.only(MISSING)
    share = sides.shares[1] @ hit
    if share < NOTABLE_SHARE + sides.singleton_share or not sides.has_surplus(hit):
        return None
    timeline = baseline.timeline
    if timeline and are_new_labels_usual(
        LevelCounts(sides.column, timeline), share, timeline.is_past
    ):
        return None
    return NewLabels(share=share, hit=hit)


def _gone_label(baseline: Baseline, sides: Marginals) -> GoneLabel | None:
    # Over time, some of many shops or teams are always leaving.
    train, test = sides.counts
    gone = np.where((test == 0) & ~sides.only(MISSING), train, 0)
    if gone.max() < COMMON or (baseline.timeline and sides.is_varied(0)):
        return None
    hit = sides.only(int(gone.argmax()))
    share, tries = sides.shares[0] @ hit, int(np.count_nonzero(train >= COMMON))
    if share < LEAST_CHANGE or not sides.has_surplus(hit, 0, tries):
        return None
    if (timeline := baseline.timeline) is not None:
        held = np.bincount(timeline.period, hit[sides.column.codes])
        if not held[timeline.is_past].all():
            return None
    return GoneLabel(share=share, hit=hit, side=0)
