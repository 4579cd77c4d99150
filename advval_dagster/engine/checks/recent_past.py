"""What each column of test is set beside, where it has a history: the past periods like it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from advval_dagster.engine.causes.catalogue import find_cause
from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.causes.terms import changed_terms
from advval_dagster.engine.checks.blame import Blame
from advval_dagster.engine.checks.history.departures import Departure
from advval_dagster.engine.checks.history.history import History
from advval_dagster.engine.checks.history.statistics import LevelCounts, Series, share_series
from advval_dagster.engine.checks.inquiry import Inquiry
from advval_dagster.engine.checks.reference import Reference
from advval_dagster.engine.checks.segment_search import Difference
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.on_demand import OnDemand
from advval_dagster.engine.sample.segments import Segment
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS
from advval_dagster.result import worst

# A material change is a distance of about 0.3, and periods stray up to twice their noise.
DISTANCE_OF_NOISE, MOST_USUAL = 0.6, 0.4
NEARLY_ALL = 0.9
STALE = 0.98  # of entities, or of values, are as they were
SEARCHED_RATIO = 3  # past rows for each of test's, in the search of segments
LEAST_SEARCHED = 3000


class RecentPast(Reference):
    def __init__(self, splits: Splits, history: History) -> None:
        super().__init__(splits)
        self._history, self._timeline = history, history.timeline
        self.columns, self._sample = history.timeline.columns, history.timeline.sample
        self._is_present = np.arange(len(self._timeline.sizes)) >= self._timeline.past
        self._near: dict[str, Marginals] = {}
        self._shown: dict[str, Departure] = {}

    def examine(self, name: str) -> tuple[Marginals, Finding | None]:
        """A fault in all rows shows beside the periods most like test, and only where a statistic
        has left its band. One in a few rows shows beside the whole past."""
        departure, whole = self._history.departures.get(name), None
        if departure is not None:
            alike = self._history.nearest_periods(name, departure.first) | departure.periods
            near = self._near[name] = self._in_periods(name, alike, self._usual(name))
            cause = find_cause(near)
            # A daily rate has one value in every period.
            is_usual = cause and cause.kind == "frozen" and not self._history.is_concentrated(name)
            whole = near, None if is_usual else cause
            found = whole[1]
            if found and (found.hit is None or (found.proof and found.share > NEARLY_ALL)):
                return whole
        sides = self.sides[name]
        finding = find_cause(sides, partial_only=True)
        if not finding or not finding.proof or finding.hit is None:
            return whole or (sides, None)
        if departure or self._is_unusual(name, self._hit_series(sides, finding)):
            return sides, finding
        return whole or (sides, None)

    def completed(self, blames: dict[str, Blame]) -> dict[str, Blame]:
        # In a few rows, what is not proven is the ordinary passing of time.
        completed = {
            name: replace(
                blame, departure=self._shown.get(name), verdict="fail" if blame.defect else "pass"
            )
            for name, blame in blames.items()
        }
        for name, departure in self._history.departures.items():
            completed[name] = self._departed(name, departure, blames.get(name))
        return completed

    def searched(self) -> Mapping[str, Marginals]:
        return self._searched

    def is_steady(self, sides: Marginals) -> bool:
        return sides.column.name not in self._history.moving and super().is_steady(sides)

    def blame_in(self, difference: Difference, inquiry: Inquiry) -> Blame | None:
        """Segments differ from day to day, so this one's gap to the rest must be unusual."""
        period, column = self._timeline.period, difference.column
        cells, values = 2 * period + difference.segment.rows, self._measured(difference)
        rows, sums = (
            np.bincount(cells, part, 2 * period[-1] + 2).reshape(-1, 2).T for part in (None, values)
        )
        rows = np.where(rows >= MIN_PERIOD_ROWS / 4, rows, np.nan)
        gaps, errors = np.diff(sums / rows, axis=0)[0], np.sqrt((1 / rows).sum(axis=0))
        name = "the segment against the rest, in standard deviations"
        if not self._is_unusual(
            column.name, Series(name, "{}", gaps, errors, material=0), difference.tests
        ):
            return None
        blame = super().blame_in(difference, inquiry)
        departure = self._shown[column.name]
        # Real segments have their bad days, so with no proven cause it must be far outside,
        # on a day that is ordinary for the other rows.
        is_calm = Reference.is_steady(self, self._searched[column.name])
        if blame is None or not (blame.defect or (is_calm and departure.verdict == "fail")):
            return None
        return replace(blame, departure=departure)

    @cached_property
    def _searched(self) -> Mapping[str, Marginals]:
        timeline = self._timeline
        present = timeline.sizes[timeline.past :].sum()
        each = max(SEARCHED_RATIO * present, LEAST_SEARCHED) / timeline.past
        rows = np.flatnonzero(timeline.sample.is_test | (timeline.rank < each))

        def counted(name: str) -> Marginals:
            usual = self._usual(name) if name in self._history.moving else 0.0
            return Marginals.of(self.columns[name], timeline.sample, rows, usual)

        return OnDemand(self.sides, counted)

    def _sides_of(self, name: str) -> Marginals:
        periods = self._history.ordinary_periods(name) | self._is_present
        return self._in_periods(name, periods, self._any_usual(name))

    def _departed(self, name: str, departure: Departure, blame: Blame | None) -> Blame:
        """What the history holds against the column, joined with what its values do."""
        series, past = departure.forecast.series, departure.explanation()
        segment, share = self._stretch(departure)
        if blame is not None and (blame.defect or (blame.segment and blame.verdict != "pass")):
            finding = blame.finding
            if blame.segment is None and blame.sides is self._near.get(name):
                blame = replace(blame, segment=segment, segment_share=share)
                text = f"{finding.explanation} {past[0].upper()}{past[1:]}"
                finding = replace(finding, explanation=past if finding.kind == "missing" else text)
            verdict = worst([blame.verdict, departure.verdict])
            return replace(blame, finding=finding, verdict=verdict, departure=departure)
        kind = series.kind
        if blame is not None and kind == "distribution" and blame.finding.kind != "missing":
            kind = blame.finding.kind
        value, expected = (
            own[departure.first] for own in (series.values, departure.forecast.expected)
        )
        is_stale = series.kind == "frozen" and value >= STALE
        finding = Finding(
            kind, past, share=abs(value - expected) if series.unit == "share" else 1.0
        )
        sides = blame.sides if blame else self.sides[name]
        if kind == "distribution" and (terms := changed_terms(self.sides[name])):
            finding = replace(finding, explanation=f"{terms}. {past[0].upper()}{past[1:]}")
        defect = is_stale and departure.verdict == "fail"
        return Blame(sides, finding, departure.verdict, defect, segment, share, departure=departure)

    def _stretch(self, departure: Departure) -> tuple[Segment | None, float]:
        """The part of a long test that is hit, and its share of test."""
        timeline, time = self._timeline, self._timeline.time
        hit = np.flatnonzero(departure.periods)
        if len(hit) == self._is_present.sum():
            return None, 1.0
        codes = time.codes[(timeline.period >= hit[0]) & (timeline.period <= hit[-1])]
        # Rows with a stray time, or none, are in the first period.
        start = max(codes.min(), time.codes[~timeline.sample.is_test].max() + 1)
        levels = (np.arange(time.levels) >= start) & (np.arange(time.levels) <= codes.max())
        segment = Segment(time, levels, is_range=True)
        return segment, float(segment.rows[timeline.sample.is_test].mean())

    def _measured(self, difference: Difference) -> np.ndarray:
        """The difference's measure, in every row."""
        column, measure, timeline = difference.column, difference.measure, self._timeline
        of_train = measure.train
        if measure.is_novelty:
            # New as test's values are: no other period has them, however many of its own rows do.
            cells = LevelCounts(column, timeline)
            held = cells.level[(cells.period < timeline.past) & (cells.count > 0)]
            of_train = (np.bincount(held, minlength=column.levels) == 1) * measure.test.max()
        return np.where(timeline.sample.is_test, measure.test[column.codes], of_train[column.codes])

    def _hit_series(self, sides: Marginals, finding: Finding) -> Series:
        assert finding.hit is not None
        timeline = self._timeline
        hits = np.bincount(timeline.period, finding.hit[sides.column.codes])
        return replace(share_series("share of such rows", "{}", hits, timeline.sizes), material=0)

    def _is_unusual(self, name: str, series: Series, tests: int = 0) -> bool:
        """Notes the series for the column's chart."""
        if (departure := self._history.judge(series, tests)) is None:
            return False
        self._shown[name] = departure
        return bool(departure.forecast.severity[self._timeline.past :].any())

    def _in_periods(self, name: str, periods: np.ndarray, usual: float) -> Marginals:
        rows = None if periods.all() else np.flatnonzero(periods[self._timeline.period])
        return Marginals.of(self.columns[name], self._timeline.sample, rows, usual)

    def _any_usual(self, name: str) -> float:
        """Beside the whole past, a moving column may lie anywhere."""
        return 1.0 if name in self._history.moving or name in self._splits.set_aside else 0.0

    def _usual(self, name: str) -> float:
        noises = [
            one.noise / one.series.material if one.series.material else np.inf
            for one in self._history.forecasts.get(name, ())
            if one.series.is_marginal
        ]
        return min(DISTANCE_OF_NOISE * max(noises, default=0), MOST_USUAL)
