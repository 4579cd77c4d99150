"""What each series should be in each period, going by those before, and how far off that may be.

After Auto-Validate-by-History (Tu and others, KDD 2023): take out trend and seasons, and bound what
is left within one false-alarm budget.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtrit

from advval_dagster.engine.history.habits import HABIT_RUNS, recurs
from advval_dagster.engine.history.seasons import MAD_TO_SD, seasonal_effects, seasons_of
from advval_dagster.engine.history.series import LOG, Series
from advval_dagster.engine.sample.periods import YEAR
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import medians

WINDOW = 13  # the level is the median of this many periods
# Real series have long tails: their errors are taken to follow Student's t with at most this many
# degrees of freedom. These are the chances that some series lies far, or somewhat, outside. Most
# such changes are too small to matter, so the gate stops and warns far less often.
TAIL_FREEDOM, FAR_OUTSIDE, SOMEWHAT_OUTSIDE = 8, 0.01, 0.1
WARNING_PART = 0.4  # of a material change
INCIDENT = 6  # robust standard deviations, beyond which a past period sets no expectation
LASTING = 3  # periods, from which an incident is a change of level, which a median cannot ignore
# Far ahead of train, the band is at most this many times as wide as the history has shown.
MOST_WIDENING = 1.5
AS_GOOD = 1.25  # a forecast this much noisier than the best may still explain a period
LONGEST_CYCLE = 7  # periods over which the trend is measured, where no season says otherwise


class Severity(IntEnum):
    """How far outside its band a period lies."""

    WITHIN = 0
    SOMEWHAT = 1
    FAR = 2


@dataclass(frozen=True)
class Forecast:
    """For one series, by period.

    Attributes:
        scaled: The forecast, on the series' scale.
        reach: On that scale, how far from it a value lies somewhat outside.
        far: How many times further it lies far outside.
        deviations: Of the values from the forecast, in units of `reach`.
        noise: The usual error of the forecast for test, on the series' scale.
        course: What trend and seasons add, on that scale.
        jumps: For each past incident, its distance from the level before it. Elsewhere 0.
    """

    series: Series
    scaled: np.ndarray
    reach: np.ndarray
    far: float
    deviations: np.ndarray
    noise: float
    course: np.ndarray
    jumps: np.ndarray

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
        """Each period's `Severity`."""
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

    def lasting_changes(self, past: int) -> Iterator[tuple[np.ndarray, bool]]:
        """Each stretch of past periods that lay at another level, as a mask; and whether test
        lies there too. Stretches that keep coming are a habit, and are not given."""
        series = self.series
        if np.count_nonzero(self.jumps) < LASTING or not series.is_marginal:
            return
        plain, found = series.scale.to(series.values) - self.course, []
        numbers, covered = np.arange(len(plain)), np.zeros(len(plain), bool)
        for onset in np.flatnonzero(self.jumps):
            jump = self.jumps[onset]
            before = series.scale.back(plain[onset] - jump + self.course[onset])
            ratio = np.log(series.values[onset] / before) if series.scale is LOG else None
            if covered[onset] or abs(ratio or series.values[onset] - before) < series.material:
                continue
            is_back = (numbers > onset) & ((plain - plain[onset]) / jump < -1 / 2)
            is_back &= series.sound | (numbers >= past)
            end = is_back.argmax() if is_back.any() else len(plain)
            stretch = (numbers >= onset) & (numbers < min(end, past))
            covered |= stretch
            found.append((stretch, bool(end > past)))
        if not recurs(covered[:past]):
            yield from (one for one in found if one[0].sum() >= LASTING)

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
    series = [one for one in series if one.has_history]
    if not series:
        return []
    values = np.array([one.scale.to(one.values) for one in series])
    errors = np.array([one.errors for one in series]) + 1e-12 * np.abs(values) + 1e-100
    is_used = np.array([one.sound for one in series]) | ~timeline.is_past
    used = np.where(is_used, values, np.nan)
    known = np.sum(~np.isnan(used[:, :past]), axis=1, keepdims=True)
    freedom = np.minimum(known - 1, TAIL_FREEDOM)
    periods = len(timeline.sizes) - past
    far, somewhat = (
        -stdtrit(freedom, rate / (2 * tests * periods)) for rate in (FAR_OUTSIDE, SOMEWHAT_OUTSIDE)
    )
    material = np.array([[one.material or np.inf] for one in series])
    expected, noise, course, jumps = _forecasts(used, errors, material, timeline, somewhat)
    reach = somewhat * noise
    deviations, ratios = np.nan_to_num((values - expected) / reach), (far / somewhat)[:, 0].tolist()
    parts = series, expected, reach, ratios, deviations, noise[:, past], course, jumps
    return [Forecast(*own) for own in zip(*parts, strict=True)]


def _forecasts(
    values: np.ndarray,
    errors: np.ndarray,
    material: np.ndarray,
    timeline: Timeline,
    limit: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Each value's forecast and its noise, by the recent level or by the last value; and the
    `course` and `jumps` of a `Forecast`."""
    past = timeline.past
    usual_error = medians(errors[:, :past])[:, None]
    course = _trend_and_seasons(values, usual_error[:, 0], timeline)
    plain = values - course
    # Past periods are forecast from as far back as test is, where the history allows it.
    lag = min(timeline.horizon, past // 2)
    source = np.arange(values.shape[1]) - np.where(timeline.is_past, lag, 1)
    level = _looking_back(plain, source, WINDOW)
    typical = np.fmax(MAD_TO_SD * medians(np.abs(plain - level)[:, :past])[:, None], usual_error)
    is_incident = np.abs(plain - level) > INCIDENT * np.fmax(typical, errors)
    last = _looking_back(np.where(is_incident, level, plain), source, 1)
    guesses = np.array([level, np.where(np.isnan(last), level, last)])
    jumps = np.where(is_incident & timeline.is_past, plain - level, 0)

    # An incident that mattered must not hide the next. A lesser one widens the band a little,
    # and so does any in a short history, which cannot tell incidents from a column's usual swings.
    misses = np.clip(plain - guesses, -INCIDENT * typical, INCIDENT * typical)
    is_long = np.sum(~np.isnan(plain[:, :past]), axis=1, keepdims=True) > WINDOW
    misses = np.where(is_long & (np.abs(jumps) > material), np.nan, misses)[..., :past]
    counted = np.maximum(np.sum(~np.isnan(misses), axis=-1, keepdims=True), 1)
    upward, downward = (
        np.nansum(misses**2 * (side * misses > 0), axis=-1, keepdims=True) / counted
        for side in (1, -1)
    )
    variance = upward + downward
    # Many series stray further one way than the other, as delays do.
    own = np.maximum(2 * np.where(plain > guesses, upward, downward), variance)
    own *= np.minimum(_periods_ahead(plain, timeline) / lag, MOST_WIDENING**2)
    # A period with fewer rows than usual is noisier; one with more, only partly less so.
    surplus = errors**2 - usual_error**2
    noise = np.sqrt(np.fmax(own + np.fmax(surplus, surplus / 2), errors**2))
    noise = np.fmax(noise, np.where(np.isnan(errors), usual_error, 0))
    noise = np.fmax(noise, _habitual_jump(jumps) / limit)

    guesses = _toward_last_year(guesses, plain, timeline)
    distance = np.nan_to_num(np.abs(plain - guesses) / noise) + np.isnan(plain) * variance
    distance[variance[..., 0] > AS_GOOD**2 * variance[..., 0].min(axis=0)] = np.inf
    by_last = distance[1] < distance[0]
    return (
        np.where(by_last, *guesses[::-1]) + course,
        np.where(by_last, *noise[::-1]),
        course,
        jumps,
    )


def _looking_back(values: np.ndarray, source: np.ndarray, window: int) -> np.ndarray:
    """For each period, the median of the last `window` known values up to its `source` period."""
    is_known = ~np.isnan(values)
    packed = np.take_along_axis(values, np.argsort(~is_known, axis=1, kind="stable"), axis=1)
    padded = np.pad(packed, ((0, 0), (window, 0)), constant_values=np.nan)
    so_far = np.where(source >= 0, is_known.cumsum(axis=1)[:, source], 0)
    return np.take_along_axis(medians(sliding_window_view(padded, window, axis=1)), so_far, axis=1)


def _periods_ahead(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    """How far test lies ahead of each series' last known value."""
    unknown_at_end = np.argmax(~np.isnan(values[:, timeline.past - 1 :: -1]), axis=1)
    return timeline.horizon + unknown_at_end[:, None]


def _habitual_jump(jumps: np.ndarray) -> np.ndarray:
    """A little more than the size that incidents have reached often enough to be normal."""
    at_onsets = np.abs(jumps) * np.diff(jumps != 0, prepend=False)
    return AS_GOOD * np.sort(at_onsets, axis=1)[:, -HABIT_RUNS, None]


def _trend_and_seasons(values: np.ndarray, errors: np.ndarray, timeline: Timeline) -> np.ndarray:
    past, seasons = timeline.past, seasons_of(timeline)
    # Over a whole cycle, so that its seasons cancel.
    lag = int(np.bincount(seasons[0][0]).max()) if seasons else LONGEST_CYCLE
    lag = max(1, min(lag, past // 3))
    places = np.arange(values.shape[1])
    elapsed = places + timeline.skipped
    changes = values[:, lag:past] - values[:, : past - lag]
    slopes = np.nan_to_num(medians(changes / (elapsed[lag:past] - elapsed[: past - lag])))[:, None]
    # A trend is carried across a gap, within train or before test, only if it never turned.
    is_steady = ~(changes * slopes < 0).any(axis=1, keepdims=True)
    course = slopes * np.where(is_steady, elapsed, places)
    for season in seasons:
        course += seasonal_effects(values - course, errors, season, past)
    return course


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
