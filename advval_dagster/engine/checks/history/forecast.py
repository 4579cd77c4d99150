"""What each series should be in each period, going by those before, and how far off that may be.

After Auto-Validate-by-History (Tu and others, KDD 2023): take out trend and seasons, and bound what
is left within one false-alarm budget.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtrit

from advval_dagster.engine.checks.history.seasons import MAD_TO_SD, seasonal_effects, seasons_of
from advval_dagster.engine.checks.history.statistics import LOG, Series
from advval_dagster.engine.sample.periods import YEAR
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import medians

# The level is the median of this many periods. So a change is normal once it has lasted seven.
WINDOW = 13
# Real series have long tails: their errors are taken to follow Student's t with at most this many
# degrees of freedom. These are the chances that some series lies far, or somewhat, outside. Most
# such changes are too small to matter, so the gate stops and warns far less often.
TAIL_FREEDOM, FAR_OUTSIDE, SOMEWHAT_OUTSIDE = 8, 0.01, 0.1
WARNING_PART = 0.4  # of a material change
INCIDENT = 6  # robust standard deviations, beyond which a past period sets no expectation
HABIT = 4  # separate incidents of a size, from which on they are the column's way
AS_GOOD = 1.25  # a forecast this much noisier than the best may still explain a period
LONGEST_CYCLE = 7  # periods over which the trend is measured, where no season says otherwise


@dataclass(frozen=True)
class Forecast:
    """For one series, by period.

    Attributes:
        scaled: The forecast, on the series' scale.
        reach: On that scale, how far from it a value lies somewhat outside.
        far: How many times further it lies far outside.
        deviations: Of the values from the forecast, in units of `reach`.
        noise: The usual error of the forecast for test, on the series' scale.
    """

    series: Series
    scaled: np.ndarray
    reach: np.ndarray
    far: float
    deviations: np.ndarray
    noise: float

    @cached_property
    def expected(self) -> np.ndarray:
        return self.series.scale.back(self.scaled)

    @cached_property
    def band(self) -> np.ndarray:
        """The low and high ends, outside which a period warns."""
        return np.array(
            [self._bound(side, WARNING_PART * self.series.material) for side in (-1, 1)]
        )

    @cached_property
    def severity(self) -> np.ndarray:
        """0 within the band, 1 somewhat outside, 2 far outside."""
        series, severity = self.series, np.zeros(len(self.scaled), int)
        for side in (-1, 1):
            if side * series.direction >= 0 and (side * self.deviations).max() > 1:
                is_telling = series.is_telltale and side == (series.direction or 1)
                times = side if is_telling else side * self.far
                for bound in (self.band[int(side > 0)], self._bound(times, series.material)):
                    severity += side * (series.values - bound) > 0
        return severity

    def excludes(self, value: float, periods: slice) -> bool:
        """Whether the value lies outside the band of any of these periods."""
        away = np.abs(self.scaled[periods] - self.series.scale.to(np.array(value)))
        if not (away > self.reach[periods]).any():
            return False
        low, high = self.band[:, periods]
        return bool(((value < low) | (value > high)).any())

    def _bound(self, times: float, material: float) -> np.ndarray:
        """A period must be outside both the noise and what is too small to matter."""
        scale, step = self.series.scale, math.copysign(material, times)
        small = self.expected * math.exp(step) if scale is LOG else self.expected + step
        with np.errstate(over="ignore"):
            by_noise = scale.back(self.scaled + times * self.reach)
        return np.maximum(by_noise, small) if times > 0 else np.minimum(by_noise, small)


def forecast(series: Sequence[Series], timeline: Timeline, tests: int) -> list[Forecast]:
    """Of those series that have enough history. `tests` is how many share the budget."""
    past = timeline.past
    series = [one for one in series if one.has_history(past)]
    if not series:
        return []
    values = np.array([one.scale.to(one.values) for one in series])
    errors = np.array([one.errors for one in series]) + 1e-12 * np.abs(values) + 1e-100
    known = np.sum(~np.isnan(values[:, :past]), axis=1, keepdims=True)
    freedom = np.minimum(known - 1, TAIL_FREEDOM)
    periods = len(timeline.sizes) - past
    far, somewhat = (
        -stdtrit(freedom, rate / (2 * tests * periods)) for rate in (FAR_OUTSIDE, SOMEWHAT_OUTSIDE)
    )
    expected, noise = _forecasts(values, errors, timeline, somewhat)
    reach = somewhat * noise
    deviations, ratios = np.nan_to_num((values - expected) / reach), (far / somewhat)[:, 0].tolist()
    return [
        Forecast(*own)
        for own in zip(series, expected, reach, ratios, deviations, noise[:, past], strict=True)
    ]


def _forecasts(
    values: np.ndarray, errors: np.ndarray, timeline: Timeline, limit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's forecast and its noise, by the recent level or by the last value."""
    past, count = timeline.past, values.shape[1]
    usual_error = medians(errors[:, :past])
    course = _trend_and_seasons(values, usual_error, timeline)
    plain = values - course
    # Past periods are forecast from as far back as test is, where the history allows it.
    lag = min(timeline.horizon, past // 2)
    source = np.where(np.arange(count) < past, np.arange(count) - lag, np.arange(count) - 1)
    padded = np.pad(plain, ((0, 0), (WINDOW - 1, 0)), constant_values=np.nan)
    level = medians(sliding_window_view(padded, WINDOW, axis=1))[:, np.maximum(source, 0)]
    level[:, source < 0] = np.nan
    misses = np.abs(plain - level)
    typical = np.fmax(MAD_TO_SD * medians(misses[:, :past]), usual_error)[:, None]
    incidents = misses > INCIDENT * np.fmax(typical, errors)
    last = np.where(incidents | np.isnan(plain), level, plain)[:, np.maximum(source, 0)]
    last[:, source < 0] = np.nan

    guesses = np.array([level, np.where(np.isnan(last), level, last)])
    sizes = np.where(incidents, np.abs(plain - level), 0)[:, :past]
    onsets = np.diff(sizes > 0, prepend=False) & (sizes > 0)
    misses = (plain - guesses)[..., :past]
    if past > 2 * WINDOW:  # a shorter history cannot tell an incident from the column's way
        misses[:, _worst_incident(sizes, onsets)] = np.nan
    # Any other incident counts as the least that is one: it widens the band a little, and no more.
    squares = np.minimum(np.abs(misses), INCIDENT * typical) ** 2
    variance = np.nansum(squares, axis=-1) / np.maximum(np.sum(~np.isnan(misses), axis=-1), 1)
    # Many series stray further one way than the other, as delays do.
    upward = np.nansum(squares * (misses > 0), axis=-1) / np.maximum(
        np.sum(~np.isnan(misses), axis=-1), 1
    )
    one_way = 2 * np.where(plain > guesses, upward[..., None], (variance - upward)[..., None])
    own = np.maximum(one_way, variance[..., None]) * (timeline.horizon / lag)
    habit = np.sort(sizes * onsets, axis=1)[:, -HABIT, None] / limit
    # A period with fewer rows than usual is noisier; one with more, only partly less so.
    surplus = errors**2 - usual_error[:, None] ** 2
    noise = np.sqrt(np.fmax(own + np.fmax(surplus, surplus / 2), errors**2))
    noise = np.fmax(np.fmax(noise, habit), np.where(np.isnan(errors), usual_error[:, None], 0))
    guesses = _toward_last_year(guesses, plain, timeline)
    distance = np.abs(plain - guesses) / noise
    distance[variance > AS_GOOD**2 * variance.min(axis=0)] = np.inf
    by_last = np.where(
        np.isnan(plain), (variance[1] < variance[0])[:, None], distance[1] < distance[0]
    )
    return np.where(by_last, *guesses[::-1]) + course, np.where(by_last, *noise[::-1])


def _trend_and_seasons(values: np.ndarray, errors: np.ndarray, timeline: Timeline) -> np.ndarray:
    past, seasons = timeline.past, seasons_of(timeline)
    steps = np.arange(values.shape[1])
    steps[past:] += timeline.horizon - 1
    # Over a whole cycle, so that its seasons cancel.
    lag = int(np.bincount(seasons[0][0]).max()) if seasons else LONGEST_CYCLE
    lag = max(1, min(lag, past // 3))
    slopes = np.nan_to_num(medians(values[:, lag:past] - values[:, : past - lag])) / lag
    course = slopes[:, None] * steps
    for season in seasons:
        course += seasonal_effects(values - course, errors, season, past)
    return course


def _worst_incident(sizes: np.ndarray, onsets: np.ndarray) -> np.ndarray:
    """For each series, a mask of its largest incident's periods, unless that still goes on."""
    numbers = np.where(sizes > 0, onsets.cumsum(axis=1), 0)
    worst = np.take_along_axis(numbers, sizes.argmax(axis=1, keepdims=True), axis=1)
    own = np.pad((numbers == worst) & (worst > 0) & (worst != numbers[:, -1:]), ((0, 0), (1, 1)))
    return own[:, :-2] | own[:, 1:-1] | own[:, 2:]  # it began and ended within a period


def _toward_last_year(guesses: np.ndarray, plain: np.ndarray, timeline: Timeline) -> np.ndarray:
    """A test period may be off by as much as the same one was a year ago, as holidays are."""
    grid, centres, past = timeline.grid, timeline.centres, timeline.past
    if not grid.is_dates or grid.length > YEAR / 2:
        return guesses
    apart = np.abs(centres[past:, None] - YEAR - centres[:past])
    has_match = np.flatnonzero(apart.min(axis=1) <= grid.length / 2)
    now, then = past + has_match, apart.argmin(axis=1)[has_match]
    misses = np.nan_to_num(plain - guesses)
    guesses = guesses.copy()
    guesses[..., now] += np.clip(
        misses[..., now], np.minimum(misses[..., then], 0), np.maximum(misses[..., then], 0)
    )
    return guesses
