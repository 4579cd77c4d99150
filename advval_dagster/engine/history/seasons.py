"""What the hour, the weekday, the day of the month and the time of year add to a series."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.columns.precision import DAY
from advval_dagster.engine.sample.periods import YEAR
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import medians, quantiles
from advval_dagster.settings import PERIOD_SECONDS

MAD_TO_SD = 1.4826
MIN_CYCLES, SURE_CYCLES = 2, 4  # fewer than the second agree by chance, unless the effect is large
MONTH_END = 32  # the last day is a season of its own, whatever its number

Season = tuple[np.ndarray, np.ndarray]  # for each period: its cycle, and its place in the cycle


def seasons_of(timeline: Timeline) -> list[Season]:
    """Those that come round in train at least twice."""
    found = (
        (cycle - cycle.min(), place.astype(np.intp)) for cycle, place in _calendar_seasons(timeline)
    )
    return [
        (cycle.astype(np.intp), place)
        for cycle, place in found
        if np.median(np.bincount(place[: timeline.past])[place[: timeline.past]]) >= MIN_CYCLES
    ]


def seasonal_effects(
    values: np.ndarray, errors: np.ndarray, season: Season, past: int
) -> np.ndarray:
    """By series and period. An effect counts only if nearly every cycle shows it, so that one
    incident makes no season."""
    cycle, place = season
    known = values[:, :past]
    residuals = known - medians(_grouped(known, cycle[:past], cycle.max() + 1))[:, cycle[:past]]
    by_place = _grouped(residuals, place[:past], place.max() + 1)
    effects, cycles = medians(by_place), np.sum(~np.isnan(by_place), axis=-1)
    left = np.abs(residuals - effects[:, place[:past]])
    # With an odd number of cycles one residual is the median itself, and shows no noise.
    noise = np.fmax(MAD_TO_SD * medians(np.where(left > 0, left, np.nan)), errors)
    # The quartile nearer to zero; of three cycles or fewer, the one nearest.
    low, high = (
        np.where(
            cycles >= SURE_CYCLES, quantiles(by_place, share), extreme.reduce(by_place, axis=-1)
        )
        for share, extreme in ((0.25, np.fmin), (0.75, np.fmax))
    )
    needed = np.maximum(SURE_CYCLES / np.maximum(cycles, 1), 1) ** 2
    shown = (np.maximum(low, -high) > needed * noise[:, None]) & (cycles >= MIN_CYCLES)
    return np.where(shown, effects, 0)[:, place]


def _calendar_seasons(timeline: Timeline) -> Iterator[Season]:
    length, centres = timeline.grid.length, timeline.centres
    if not timeline.grid.is_dates or np.abs(centres).max() > 1e4 * YEAR:
        return
    days = centres // DAY
    if length <= DAY / 2:
        yield days, centres % DAY // max(length, PERIOD_SECONDS["hour"])
    if length <= DAY:
        yield days // 7, days % 7
        dates = days.astype(np.int64).astype("M8[D]")
        months = dates.astype("M8[M]")
        is_last = (dates + np.timedelta64(1, "D")).astype("M8[M]") != months
        yield months.astype(np.int64), np.where(is_last, MONTH_END, (dates - months).astype(int))
    elif length <= YEAR / 2:
        count = round(YEAR / length)
        places = np.round((centres - centres[-1]) / YEAR * count)
        yield (places - 1) // count, places % count


def _grouped(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """By series, group and member, padded with NaN."""
    order = np.argsort(groups, kind="stable")
    member = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    padded = np.full((len(values), count, member.max() + 1), np.nan)
    padded[:, groups[order], member] = values[:, order]
    return padded
