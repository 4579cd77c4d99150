"""Whether a column always moves with time. The AUC leaves such a column to its history."""

from collections.abc import Sequence

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.history.forecast import Forecast
from advval_dagster.engine.history.series import LOG, Series
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import median

# A column moves if this many past periods lie off its median, by these sampling errors and this
# part of what would matter; or if this share of recent rows has other values than earlier ones.
MOVING_PERIODS, MOVING_ERRORS, MOVING_PART, MOVING_SHARE = 2, 3.5, 0.2, 0.08
CHANCE_PERIODS = 0.025  # of a long history may lie that far off by chance


def moves(
    column: Column, forecasts: Sequence[Forecast], sound: np.ndarray, timeline: Timeline
) -> bool:
    marginal = [one for one in forecasts if one.series.is_marginal]
    if not marginal:  # with too few values for a history it stays in the AUC, the stricter test
        return False
    return (
        any(_varies(one.series) for one in marginal)
        or is_due_to_move(marginal, timeline.past)
        or _turns_over(column, sound, timeline)
    )


def is_due_to_move(forecasts: Sequence[Forecast], past: int) -> bool:
    """As on a holiday, test may be expected to lie where the past seldom did."""
    return any(
        one.excludes(median(one.series.past_values), slice(past, None))
        for one in forecasts
        if one.series.is_marginal
    )


def _varies(series: Series) -> bool:
    values = series.past_values
    centre = median(values)
    away = np.abs(series.scale.to(values) - series.scale.to(np.array(centre)))
    change = away if series.scale is LOG else np.abs(values - centre)
    off = (away > MOVING_ERRORS * series.errors) & (change > MOVING_PART * series.material)
    periods = np.count_nonzero(series.sound)
    return bool(
        off.sum() >= max(min(MOVING_PERIODS, periods // MIN_PERIODS), CHANCE_PERIODS * periods, 1)
    )


def _turns_over(column: Column, sound: np.ndarray, timeline: Timeline) -> bool:
    """Whether recent periods have other values than earlier ones, as with labels that rotate."""
    if column.contents:  # vectors and lists are always new, whether or not what they hold is
        return False
    is_recent = sound.cumsum() > sound.sum() - min(MIN_PERIODS, sound.sum() // 3)
    parts = (column.codes[(sound & own)[timeline.period]] for own in (~is_recent, is_recent))
    counts = np.array([np.bincount(codes, minlength=column.levels) for codes in parts])
    return Marginals(column, counts, timeline.sample).total_variation() > MOVING_SHARE
