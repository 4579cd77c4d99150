"""Labels that took over the rows of others, in test or in a past period."""

import numpy as np

from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import is_habit
from advval_dagster.engine.patterns.alterations import Relabelled


def is_turnover(counts: LevelCounts, pattern: Relabelled, before: np.ndarray) -> bool:
    """Whether labels come and go in the periods `before` anyway, as campaigns do."""
    was_held = counts.total(np.isin(counts.level, pattern.gone))[before]
    return bool((was_held < len(pattern.gone)).any()) or are_new_labels_usual(
        counts, pattern.share, before
    )


def are_new_labels_usual(counts: LevelCounts, share: float, before: np.ndarray) -> bool:
    """Whether those periods often have this share of labels that no earlier one has."""
    is_first = counts.period == counts.first_periods(before)[counts.level]
    later = before & (before.cumsum() > 1)
    return is_habit(
        counts.total(counts.count * is_first)[later], counts.timeline.sizes[later], share
    )
