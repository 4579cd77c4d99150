"""A column that was rescaled, rounded, cut, frozen, swapped or relabelled."""

from collections.abc import Iterator

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.detect.values import located
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import is_habit, recurs
from advval_dagster.engine.history.turnover import is_turnover
from advval_dagster.engine.patterns.alterations import (
    Emptied,
    FilledGaps,
    Frozen,
    Relabelled,
    filled_gaps,
    relabelled,
)
from advval_dagster.engine.patterns.pattern import Pattern, Strength
from advval_dagster.engine.patterns.related import are_added_rows, is_altered
from advval_dagster.engine.patterns.rescaling import Rescaled, rescaled_tail
from advval_dagster.engine.patterns.search import find_alteration
from advval_dagster.engine.patterns.swaps import Swapped, has_moved, swaps
from advval_dagster.engine.sample.marginals import NEARLY_ALL, Marginals

Suspect = tuple[Marginals, Pattern]


def suspect(baseline: Baseline, name: str) -> Suspect | None:
    """The column's plainest pattern of alteration, and the rows that show it."""
    sides = _like_for_like(baseline, name)
    found = sides and find_alteration(sides)
    if sides and found and not _is_usual(baseline, sides, found):
        return sides, found
    sides = baseline.sides[name]
    if sides.column.contents:
        return None
    # A column that moves with time crowds one tail or the other in most periods.
    found = relabelled(sides) or (None if sides.usual else rescaled_tail(sides))
    return (sides, found) if found and not _is_usual(baseline, sides, found) else None


def swapped(baseline: Baseline) -> Iterator[tuple[str, Swapped]]:
    moved = [sides for sides in baseline.sides.values() if has_moved(sides)]
    found = dict(swaps(moved))
    for name, swap in found.items():
        pair = (baseline.histories.get(own) for own in (name, swap.partner))
        if any(not one or one.departure or one.ends_in_defect for one in pair):
            yield name, swap


def is_plainly_broken(sides: Marginals, pattern: Pattern) -> bool:
    """Such a column says nothing about the others: one bug often spoils several."""
    is_gone = isinstance(pattern, Emptied) or (isinstance(pattern, Frozen) and sides.is_varied(0))
    return is_gone or pattern.strength is Strength.CONCLUSIVE or isinstance(pattern, Swapped)


def evidence_of(baseline: Baseline, found: Suspect, broken: set[str]) -> Evidence | None:
    """None if other rows explain the pattern as well."""
    sides, pattern = found
    others = baseline.others(broken)
    if not is_altered(pattern, sides, others):
        return None
    if (
        isinstance(pattern, Rescaled)
        and pattern.hit is not None
        and are_added_rows(pattern, sides, others)
    ):
        return None
    signal = Signal.RELABELLED if isinstance(pattern, Relabelled) else Signal.ALTERED_COLUMN
    evidence = Evidence(signal, sides, pattern)
    return evidence if isinstance(pattern, Relabelled) else located(baseline, evidence, broken)


def _like_for_like(baseline: Baseline, name: str) -> Marginals | None:
    """With a history, the periods most like test; and None if the column is within its band."""
    history, timeline = baseline.histories.get(name), baseline.timeline
    if history is None or timeline is None:
        return baseline.sides[name]
    departure = history.departure
    if filled_gaps(baseline.sides[name]):  # shares of gaps swing so much that no band shows this
        return baseline.sides[name]
    if departure is None and history.forecasts and not history.ends_in_defect:
        return None
    return baseline.like_for_like(name, departure.periods if departure else ~timeline.is_past)


def _is_usual(baseline: Baseline, sides: Marginals, pattern: Pattern) -> bool:
    """Whether past periods often show the same, as dry days and rotating labels do."""
    timeline = baseline.timeline
    if timeline is None or pattern.hit is None:
        return False
    counts, periods = LevelCounts(sides.column, timeline), timeline.is_past
    sound = baseline.histories[sides.column.name].sound
    if isinstance(pattern, Frozen | Emptied):
        shows = counts.filled == 0
        if isinstance(pattern, Frozen):
            shows = ~shows & (counts.greatest(counts.count) >= NEARLY_ALL * counts.filled)
        return recurs(shows[periods]) or 2 * shows[sound].sum() > sound.sum()
    if isinstance(pattern, Relabelled):
        return is_turnover(counts, pattern, sound)
    if isinstance(pattern, FilledGaps):
        return recurs((counts.filled == timeline.sizes)[periods])
    if not pattern.side:
        return False
    hits = counts.total(counts.rows * pattern.hit[counts.level])
    return is_habit(hits[periods], timeline.sizes[periods], pattern.share)
