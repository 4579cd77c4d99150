"""A column that differs within one segment, and matches elsewhere."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.detect.segment_search import SegmentDifference, SegmentSearch
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.departures import Departure
from advval_dagster.engine.history.forecast import Severity
from advval_dagster.engine.history.habits import run_up_to_test
from advval_dagster.engine.history.series import Series
from advval_dagster.engine.patterns.pattern import Strength
from advval_dagster.engine.patterns.related import is_altered
from advval_dagster.engine.patterns.search import find_alteration, within
from advval_dagster.engine.sample.marginals import DISTANCE_LIMIT, Marginals
from advval_dagster.engine.sample.on_demand import OnDemand
from advval_dagster.engine.sample.segments import Segment
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS, Timeline

MAX_FINDINGS = 5
STEADY_KEY = 0.1  # a column that moved by more than this distance names no segment
SEARCHED_RATIO, LEAST_SEARCHED = 3, 3000  # past rows for each of test's, and in all


def segment_differences(baseline: Baseline, known: set[str], seed: int) -> Iterator[Evidence]:
    """The strongest first, since a broken column makes others seem to differ in its own ranges.
    The `known` columns have a defect already."""
    periods, apart = baseline.shared_periods
    names = [name for name in baseline.sides if name not in known]
    keys = [name for name in names if name not in apart]
    if baseline.timeline and baseline.splits.group:
        keys.append(baseline.splits.group.name)
    searches = [(periods, [name for name in names if name not in apart])]
    searches += [(one.sound, [n]) for n, one in baseline.histories.items() if n in apart - known]
    for own_periods, own in searches:
        if own and own_periods.any():
            sides = _searched(baseline, own_periods, [*keys, *own])
            yield from _search(baseline, sides, keys, own, known, seed)


def _search(
    baseline: Baseline,
    sides: Mapping[str, Marginals],
    keys: list[str],
    names: list[str],
    known: set[str],
    seed: int,
) -> Iterator[Evidence]:
    def is_steady(own: Marginals) -> bool:
        return not own.usual and _is_calm(own)

    keyed, columns = ([baseline.columns[name] for name in own] for own in (keys, names))
    search = SegmentSearch(keyed, columns, sides, is_steady, seed)
    found: set[str] = set()
    for _ in range(MAX_FINDINGS):
        candidates = (
            _evidence(baseline, sides[one.column.name], one, known)
            for one in search.strongest(found)
        )
        if (evidence := next(filter(None, candidates), None)) is None:
            return
        found.add(evidence.column.name)
        yield evidence


def _searched(baseline: Baseline, periods: np.ndarray, names: list[str]) -> Mapping[str, Marginals]:
    """The same rows of every column."""
    if (timeline := baseline.timeline) is None:
        return baseline.sides
    present = timeline.sizes[timeline.past :].sum()
    each = max(SEARCHED_RATIO * present, LEAST_SEARCHED) / periods.sum()
    rows = np.flatnonzero(
        timeline.sample.is_test | periods[timeline.period] & (timeline.rank < each)
    )

    def counted(name: str) -> Marginals:
        history = baseline.histories.get(name)
        usual = history.usual_distance if history and history.moves else 0.0
        return Marginals.of(baseline.columns[name], timeline.sample, rows, usual)

    return OnDemand(names, counted)


def _is_calm(sides: Marginals) -> bool:
    return sides.order_distance <= sides.sampling_tolerance + STEADY_KEY


def _evidence(
    baseline: Baseline, sides: Marginals, difference: SegmentDifference, broken: set[str]
) -> Evidence | None:
    segment, timeline = difference.segment, baseline.timeline
    departure, has_lasted = None, False
    if timeline is not None:
        # Segments differ from day to day, so this one's gap to the other rows must be unusual.
        departure = _unusual_gap(baseline, timeline, difference)
        if departure is None:
            return None
        sound = departure.forecast.series.sound
        has_lasted = not sound[timeline.past - 1]
        sides = timeline.between(sides.column, sound, ~timeline.is_past, sides.usual or 0)
    if (inner := within(sides, segment)) is None:
        return None
    pattern = find_alteration(inner)
    if pattern and pattern.strength is Strength.WEAK and _is_confined(baseline, sides, segment):
        pattern = replace(pattern, strength=Strength.STRONG)
    evidence = Evidence(Signal.ALTERED_COLUMN, inner, pattern, segment, True, departure)
    if pattern and is_altered(pattern, inner, baseline.others({*broken, segment.column.name})):
        return evidence
    if timeline and timeline.is_panel:  # there a segment differs as entities come and go
        return None
    if inner.match() and inner.order_distance < DISTANCE_LIMIT * inner.noise:
        return None
    # Real segments have their bad days, so with no defect it must lie far outside, on a day that
    # is ordinary for the other rows. It is said once, and not again on the next day.
    if departure and (has_lasted or departure.severity < Severity.FAR or not _is_calm(sides)):
        return None
    return replace(evidence, signal=Signal.SMALL_SHIFT, pattern=None)


def _is_confined(baseline: Baseline, sides: Marginals, segment: Segment) -> bool:
    """Whether nothing else has changed. A choice of rows by their size would show outside the
    segment, or in other columns. Time makes no such choice."""
    if baseline.timeline is not None:
        return True
    outside = within(sides, replace(segment, levels=~segment.levels))
    return outside is not None and outside.match() and all(map(_is_calm, baseline.sides.values()))


def _unusual_gap(
    baseline: Baseline, timeline: Timeline, difference: SegmentDifference
) -> Departure | None:
    cells, count = 2 * timeline.period + difference.segment.rows, 2 * len(timeline.sizes)
    rows, sums = (
        np.bincount(cells, part, count).reshape(-1, 2).T
        for part in (None, _measured(timeline, difference))
    )
    rows = np.where(rows >= MIN_PERIOD_ROWS / 4, rows, np.nan)
    gaps, errors = np.diff(sums / rows, axis=0)[0], np.sqrt((1 / rows).sum(axis=0))
    sound = baseline.histories[difference.column.name].sound
    sound = sound & ~run_up_to_test(gaps, sound, timeline.past)
    name = "the segment against the rest, in standard deviations"
    found = baseline.judge([Series(name, "{}", gaps, errors, sound, material=0)], difference.tests)
    return next((one for one in found if one.forecast.severity[timeline.past :].any()), None)


def _measured(timeline: Timeline, difference: SegmentDifference) -> np.ndarray:
    """The difference's measure, in every row."""
    column, measure = difference.column, difference.measure
    of_train = measure.train
    if measure.is_novelty:
        # New as test's values are: no other period has them, however many of its own rows do.
        cells = LevelCounts(column, timeline)
        held = cells.level[(cells.period < timeline.past) & (cells.count > 0)]
        of_train = (np.bincount(held, minlength=column.levels) == 1) * measure.test.max()
    return np.where(timeline.sample.is_test, measure.test[column.codes], of_train[column.codes])
