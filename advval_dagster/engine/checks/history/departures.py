"""A series that left its band in test: in which periods, and how to say and draw that."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.checks.history.forecast import Forecast
from advval_dagster.engine.columns.kinds import DATE, NUMBER
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.result import History as HistoryChart
from advval_dagster.result import Verdict

# In a long test one odd period, such as a holiday, only warns. This many, or this share, fail.
LASTING_PERIODS, LASTING_SHARE = 3, 0.25
CHARTED_PERIODS = 60


@dataclass(frozen=True)
class Departure:
    forecast: Forecast
    timeline: Timeline

    @cached_property
    def verdict(self) -> Verdict:
        severity = self.forecast.severity[self.timeline.past :]
        needed = min(LASTING_PERIODS, math.ceil(LASTING_SHARE * len(severity)))
        if np.count_nonzero(severity == 2) >= needed:
            return "fail"
        return "warn" if severity.max() == 2 or np.count_nonzero(severity) >= needed else "pass"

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
        series, past, at = self.forecast.series, self.timeline.past, self.first
        value, earlier = series.values[at], series.values[:past]
        low, high = np.nanmin(earlier), np.nanmax(earlier)
        periods = f"the last {past} {self.timeline.grid.unit}s"
        usual = f"{periods} had"
        # Their range says it best, unless a trend, a season or an incident has widened it.
        if (
            min(abs(value - low), abs(value - high)) < abs(value - self.forecast.expected[at]) / 2
            or low <= value <= high
        ):
            low, high = _band(self.forecast)[:, at]
            usual = f"{periods} lead to"
        ends = " to ".join(dict.fromkeys(map(series.show, (low, high))))
        return f"{series.phrase.format(series.show(value))}; {usual} {ends}."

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
            periods=tuple(_period_names(timeline)[shown]),
            test_periods=len(timeline.sizes) - timeline.past,
            values=values,
            low=low,
            high=high,
        )


def _band(forecast: Forecast) -> np.ndarray:
    """As it is shown: a share stays within 0 and 1, and what never was negative above 0."""
    series = forecast.series
    lowest = 0 if np.nanmin(series.values) >= 0 else -np.inf
    return np.clip(forecast.band, lowest, 1 if series.unit == "share" else np.inf)


def _period_names(timeline: Timeline) -> list[str]:
    """By a time near the middle of each."""
    length = timeline.grid.length
    if not timeline.grid.is_dates:
        return [NUMBER.format(centre, length / 10).replace(",", "") for centre in timeline.centres]
    return [
        DATE.format(centre, length)[: None if length < 60 else 16] for centre in timeline.centres
    ]
