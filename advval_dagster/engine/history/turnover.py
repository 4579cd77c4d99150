"""Whether a column's labels come and go as a rule, so that new ones are no fault."""

import numpy as np

from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import HABIT_RUNS, SHORTEST_START, is_habit
from advval_dagster.engine.patterns.alterations import Relabelled
from advval_dagster.engine.sample.marginals import NEW_RATIO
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


def is_open_set(counts: LevelCounts) -> bool:
    """Whether the labels name places or members, which have a row or two in a period and keep
    arriving. New ones that occur once are then no noise."""
    timeline = counts.timeline
    past = timeline.is_past
    is_early = past & (past.cumsum() <= max(SHORTEST_START * timeline.past, 2))
    rare_rows = counts.total(counts.count * (counts.count <= 2))
    is_first = counts.period == counts.first_periods(past)[counts.level]
    arrivals = np.count_nonzero(counts.total(counts.count * is_first)[past][1:])
    are_rare = NEW_RATIO * rare_rows[is_early].sum() > counts.filled[is_early].sum()
    return bool(are_rare and arrivals >= HABIT_RUNS)
