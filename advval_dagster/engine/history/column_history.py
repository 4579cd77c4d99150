"""What the past says about one column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.history.departures import Departure, worst_departure
from advval_dagster.engine.history.forecast import Forecast
from advval_dagster.engine.sample.timeline import Timeline

# A material change is a distance of about 0.3, and periods stray up to twice their noise.
DISTANCE_OF_NOISE, MOST_USUAL = 0.6, 0.4
NEAREST_PERIODS = 7  # like test's, to which its values are compared


@dataclass(frozen=True)
class ColumnHistory:
    """Each mask is over the timeline's periods.

    Attributes:
        eligible: The past periods since the column's `new_normal`.
        sound: Those of them that hold no defect.
        current: Those of them that count for its band: after a lasting drift, only the later.
        forecasts: For each statistic that has enough such periods, the most telling first.
        moves: Whether the column differs from period to period.
        before_drift: After a lasting drift, the forecasts from all sound periods.
    """

    timeline: Timeline
    eligible: np.ndarray
    sound: np.ndarray
    current: np.ndarray
    forecasts: Sequence[Forecast]
    moves: bool
    before_drift: Sequence[Forecast] = ()

    @cached_property
    def departure(self) -> Departure | None:
        """The statistic that shows best that test lies outside the history, if any does."""
        # The few periods since a drift show too little of how the column swings to alarm alone.
        if self.before_drift and not worst_departure(self.before_drift, self.timeline):
            return None
        return worst_departure(self.forecasts, self.timeline)

    @property
    def ends_in_defect(self) -> bool:
        last = self.timeline.past - 1
        return bool(self.eligible[last] and not self.sound[last])

    @cached_property
    def usual_distance(self) -> float:
        """The Kolmogorov-Smirnov distance by which its periods usually differ."""
        noises = [
            one.noise / one.series.material if one.series.material else np.inf
            for one in self.forecasts
            if one.series.is_marginal
        ]
        return min(DISTANCE_OF_NOISE * max(noises, default=np.inf), MOST_USUAL)

    def nearest_periods(self, period: int) -> np.ndarray:
        """A mask of the past periods whose values were most like those expected in this one."""
        distance = np.zeros(len(self.current))
        for one in (one for one in self.forecasts if one.series.is_marginal):
            away = np.abs(one.series.scale.to(one.series.values) - one.scaled[period]) / one.noise
            distance += np.nan_to_num(away)
        candidates = np.flatnonzero(self.current)[::-1]
        nearest = candidates[np.argsort(distance[candidates], kind="stable")[:NEAREST_PERIODS]]
        return np.isin(np.arange(len(distance)), nearest)
