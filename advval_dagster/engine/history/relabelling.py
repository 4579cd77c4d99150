"""Labels that took over the rows of others, in test or in a past period."""

import numpy as np

from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import is_habit
from advval_dagster.engine.patterns.alterations import Relabelled
from advval_dagster.engine.sample.periods import MIN_PERIODS


def is_turnover(counts: LevelCounts, pattern: Relabelled, before: np.ndarray) -> bool:
    """Whether labels come and go in the periods `before` anyway, as campaigns do. So it is with a
    label that has been there for only a few periods."""
    was_held = counts.total(np.isin(counts.level, pattern.gone)) == len(pattern.gone)
    if was_held.sum() < MIN_PERIODS or not was_held[before].all():
        return True
    return before.sum() > 1 and are_new_labels_usual(counts, pattern.share, before)


def are_new_labels_usual(counts: LevelCounts, share: float, before: np.ndarray) -> bool:
    """Whether those periods often have this share of labels that no earlier one has."""
    is_first = counts.period == counts.first_periods(before)[counts.level]
    later = before & (before.cumsum() > 1)
    return is_habit(
        counts.total(counts.count * is_first)[later], counts.timeline.sizes[later], share
    )
