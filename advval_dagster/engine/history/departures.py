"""A series that left its band in test: in which periods, and how to say and draw that."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.history.forecast import Forecast, Severity
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.result import History as HistoryChart
from advval_dagster.result import Statistic

# In a long test one odd period, such as a holiday, only warns. This many, or this share, fail.
LASTING_PERIODS, LASTING_SHARE = 3, 0.25
CHARTED_PERIODS = 60


@dataclass(frozen=True, eq=False)
class Departure:
    forecast: Forecast
    timeline: Timeline

    @cached_property
    def severity(self) -> Severity:
        by_period = self.forecast.severity[self.timeline.past :]
        needed = min(LASTING_PERIODS, math.ceil(LASTING_SHARE * len(by_period)))
        if np.count_nonzero(by_period == Severity.FAR) >= needed:
            return Severity.FAR
        if by_period.max() == Severity.FAR or np.count_nonzero(by_period) >= needed:
            return Severity.SOMEWHAT
        return Severity.WITHIN

    @cached_property
    def first(self) -> int:
        """The first of test's periods that lies as far outside as any."""
        return self.timeline.past + int(self.forecast.severity[self.timeline.past :].argmax())

    @cached_property
    def periods(self) -> np.ndarray:
        """A mask of those that are hit: the first, and the later ones that have not come back."""
        scaled = self.forecast.series.scale.to
        away = scaled(self.forecast.series.values) - scaled(self.forecast.expected[self.first])
        return (np.arange(len(away)) >= self.first) & (
            away * away[self.first] >= away[self.first] ** 2 / 2
        )

    @property
    def strength(self) -> float:
        return float(np.abs(self.forecast.deviations[self.timeline.past :]).max())

    def explanation(self) -> str:
        series, at = self.forecast.series, self.first
        value, earlier = series.values[at], series.past_values
        low, high = np.nanmin(earlier), np.nanmax(earlier)
        count, past, unit = np.sum(~np.isnan(earlier)), self.timeline.past, self.timeline.grid.unit
        periods = f"{'' if count == past else f'{count} of '}the last {past} {unit}s"
        # Their range says it best, unless a trend, a season or an incident has widened it.
        beyond = max(low - value, value - high)
        usual = f"in {'each of ' if count == past else ''}{periods} it was {{}}"
        if beyond < abs(value - self.forecast.expected[at]) / 2:
            low, high = _band(self.forecast)[:, at]
            usual = f"{{}} was expected, judging from {periods}"
        ends = " to ".join(dict.fromkeys(map(series.show, (low, high))))
        return f"{series.phrase.format(series.show(value))}; {usual.format(ends)}."

    def chart(self) -> HistoryChart:
        series, timeline = self.forecast.series, self.timeline
        shown = slice(max(timeline.past - CHARTED_PERIODS, 0), None)
        values, low, high = (
            tuple(
                float(f"{value:.12g}") if math.isfinite(value) else None
                for value in own[shown].tolist()
            )
            for own in (series.values, *_band(self.forecast))
        )
        return HistoryChart(
            statistic=series.name,
            unit=series.unit,
            periods=tuple(timeline.period_names[shown]),
            test_periods=len(timeline.sizes) - timeline.past,
            values=values,
            low=low,
            high=high,
            period=timeline.grid.unit,
        )

    def statistic(self) -> Statistic | None:
        """In the first of test's periods that lies as far outside as any, if it is known there."""
        series, at = self.forecast.series, self.first
        figures = [series.values[at], *_band(self.forecast)[:, at]]
        if not all(map(math.isfinite, figures)):
            return None
        value, low, high = (float(f"{one:.12g}") for one in figures)
        return Statistic(name=series.name, unit=series.unit, value=value, low=low, high=high)


def worst_departure(forecasts: Iterable[Forecast], timeline: Timeline) -> Departure | None:
    """The first of those that lie furthest outside, if any lies outside."""
    outside = [Departure(one, timeline) for one in forecasts if one.severity[timeline.past :].any()]
    worst = max(outside, key=lambda one: one.severity, default=None)
    return worst if worst and worst.severity else None


def _band(forecast: Forecast) -> np.ndarray:
    """As it is shown: within the statistic's limits, and above 0 for what never was negative."""
    lowest, highest = forecast.series.limits
    if np.nanmin(forecast.series.values) >= 0:
        lowest = max(lowest, 0)
    return np.clip(forecast.band, lowest, highest)
