"""Where the same entities have a row in every period, each is its own baseline.

Each entity's change since the period before becomes a column, which the other detectors judge.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER
from advval_dagster.engine.detect import history, values
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.series import share_series
from advval_dagster.engine.history.walk import past_incidents
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.patterns.unseen import FAR
from advval_dagster.engine.sample.marginals import NOTABLE_SHARE
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.result.wording import COMMON


@dataclass(frozen=True, kw_only=True)
class EntityChange(Pattern):
    """Some entities' values changed as no entity's did before.

    Attributes:
        entities: How many did, of those that were sampled in both periods.
        is_fixed: Whether the column is one that does not change at all, as a name is.
        ratio: The median of their new values over their old ones, if that can be said.
        rows: Those entities' rows in the sample.
        run: A mask of the past periods that had it too.
    """

    entities: int
    is_fixed: bool
    ratio: float | None
    rows: np.ndarray
    run: np.ndarray


def entity_changes(baseline: Baseline, broken: set[str]) -> Iterator[Evidence]:
    """`broken` columns have a defect already."""
    timeline = baseline.timeline
    if timeline is None or not timeline.is_panel:
        return
    for name, own in baseline.histories.items():
        column = baseline.columns[name]
        if name in broken or column.contents:
            continue
        sound, change, before = _sound_changes(column, timeline, own.sound)
        counts = LevelCounts(change, timeline)
        known = sound & (counts.filled > 0)
        if not known.any() or not counts.filled[timeline.past :].any():
            continue
        sides = timeline.between(change, known, ~timeline.is_past).filled()
        for found in values.unseen_values(baseline, sides, [FAR]):
            if not found.strength:
                continue
            assert found.hit is not None
            rows = np.flatnonzero(found.hit[change.codes] & timeline.sample.is_test)
            pattern = EntityChange(
                share=found.share,
                entities=len(rows),
                is_fixed=bool(np.isinf(change.values()[rows]).all()),
                ratio=_ratio(column, rows, before[rows]),
                rows=rows,
                run=own.eligible & ~sound,
            )
            yield Evidence(Signal.UNSEEN_VALUES, baseline.sides[name], pattern)
        yield from _not_updated(baseline, counts, known)


def _sound_changes(
    column: Column, timeline: Timeline, sound: np.ndarray
) -> tuple[np.ndarray, Column, np.ndarray]:
    """The periods in which no large part of the entities jumped, and the changes since those. A
    period after a jump is set beside the one before the jump, so lasting does not excuse it."""
    while True:
        before = timeline.rows_before(sound)
        change = _change(column, timeline, before, sound)
        counts = LevelCounts(change, timeline)
        periods = sound & (counts.filled > 0)
        jumped = next((found for _, found in past_incidents(counts, [FAR], periods)), None)
        if jumped is None or not (periods & ~jumped).any():
            return sound, change, before
        hits = counts.hits(FAR.picks(counts.tally(periods & ~jumped, periods)))
        jumped &= hits >= np.minimum(COMMON, NOTABLE_SHARE * counts.filled)
        jumped &= (periods & ~jumped).cumsum() >= MIN_PERIODS  # fewer show no rule to break
        if not jumped.any():
            return sound, change, before
        sound = sound & (np.arange(len(sound)) != jumped.argmax())


def _change(column: Column, timeline: Timeline, before: np.ndarray, sound: np.ndarray) -> Column:
    """Each row's change since its row `before`. In a column that does not change as a rule, any
    change is infinitely large."""
    old, new, period = column.codes[before], column.codes, timeline.period
    is_known = (before >= 0) & (old != MISSING) & (new != MISSING)
    has_changed = is_known & (old != new)
    periods = sound & (np.bincount(period, is_known) > 0)
    has_changes = np.bincount(period, has_changed)[periods] > 0
    if column.kind is LABEL or 2 * has_changes.sum() < len(has_changes):
        change = np.where(has_changed, np.inf, 0.0)
        return Column.of_values(column.name, NUMBER, np.where(is_known, change, np.nan))
    by_level = _on_common_scale(column)
    change = np.where(is_known, by_level[new] - by_level[old], np.nan)
    # Over several periods, the usual steps add up, and the noise grows as their square root.
    elapsed = np.maximum(timeline.numbers[period] - timeline.numbers[period[before]], 1)
    steps = (change / elapsed)[periods[period] & ~np.isnan(change)]
    step = np.median(steps) if len(steps) else 0.0
    change = np.where(has_changed, step + (change - elapsed * step) / np.sqrt(elapsed), change)
    return Column.of_values(column.name, NUMBER, change)


def _on_common_scale(column: Column) -> np.ndarray:
    """Each level's value, so that a difference is relative for large values and absolute for small
    ones: 1 to 3 cases is then no tripling."""
    by_level = column.level_values()
    by_level[np.abs(by_level) > 1e150] = np.nan  # so that nothing overflows
    sizes = np.abs(by_level[column.codes])
    if column.kind is DATE or not (sizes > 0).any():
        return by_level
    return np.arcsinh(by_level / max(np.median(sizes[sizes > 0]), 1e-150))


def _ratio(column: Column, rows: np.ndarray, before: np.ndarray) -> float | None:
    new, old = column.values()[rows], column.values()[before]
    usable = (new * old > 0) & np.isfinite(new * old)
    if column.kind is not NUMBER or usable.sum() < COMMON:
        return None
    return float(np.median(new[usable] / old[usable]))


def _not_updated(baseline: Baseline, counts: LevelCounts, known: np.ndarray) -> Iterator[Evidence]:
    """Far more entities than usual have the value that they had before."""
    timeline, change = counts.timeline, counts.column
    unchanged = counts.total(counts.count * (change.level_values()[counts.level] == 0))
    phrase = f"unchanged since the {timeline.grid.unit} before for {{}} of entities"
    series = share_series(
        "share of entities unchanged", phrase, unchanged, counts.filled, known, timeline
    )
    is_stale = series.values >= history.STALE
    lasting = is_stale[timeline.past] & ((known & ~is_stale)[::-1].cumsum()[::-1] == 0)
    series = replace(series, sound=known & ~lasting, direction=1, kind="frozen", is_marginal=False)
    for departure in baseline.judge([series]):
        if departure.severity:
            yield history.evidence_of(baseline, change.name, departure)
