"""Cut time into periods like test's."""

import math
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.columns.precision import DAY
from advval_dagster.settings import MIN_ROWS, PERIOD_SECONDS

YEAR = PERIOD_SECONDS["year"]
UNEVEN = 1.05  # months, and days that change the clocks, are up to this much longer than usual
# Test is a whole day or week if train has this share of its rows in the same hours or days.
SAME_PHASE = 0.85
MIN_PERIODS = 5  # fewer give no estimate of the noise
# Where test is so long that train has fewer periods like it, both are cut to give this many.
ENOUGH_PERIODS, WANTED_PERIODS = 6, 20
MAX_PERIODS = 400  # the latest; a year of days
MAX_TEST_PERIODS = 100
STRAYS = 0.001  # of the rows, at either end of a side, whose times are not to be trusted
DATE_MARGIN = 20 * YEAR  # a test that is merely later or earlier than train stays within this
MOST_ASTRAY = 0.05  # of the rows, at either end, may have a time that is far from all others
MOST_MISSED = 0.25  # of a period, where train begins or ends within it


class NoHistoryError(Exception):
    """Train cannot serve as test's history. The message says why."""


@dataclass(frozen=True)
class Grid:
    """Periods of one length, numbered from 0 for test's first.

    Attributes:
        first, last: The numbers of train's periods, which are negative.
        test_periods: The last of them takes in whatever remains of test.
        is_dates: Whether times are seconds since 1970, and not plain numbers.
    """

    origin: float
    length: float
    first: int
    last: int
    test_periods: int
    is_dates: bool

    @property
    def past_edges(self) -> np.ndarray:
        return self.origin + self.length * np.arange(self.first, self.last + 2)

    @property
    def unit(self) -> str:
        """What to call one period."""
        named = (name for name, length in PERIOD_SECONDS.items() if length == self.length)
        return next(named, "period") if self.is_dates else "period"

    def test_period(self, times: np.ndarray) -> np.ndarray:
        """A row with no time, or a stray one, is judged with the nearest period."""
        periods = np.floor(np.nan_to_num((times - self.origin) / self.length))
        return np.clip(periods, 0, self.test_periods - 1).astype(np.intp)


def cut_into_periods(
    past: np.ndarray, present: np.ndarray, is_dates: bool, train_rows: int, length: float | None
) -> Grid:
    """From the sampled times of train and of test. `length` is a period's, if it is known."""
    present, past = present[is_plausible(present, past, is_dates)], trusted(past)
    if not len(present := trusted(present, past[-1] - past[0])):
        raise NoHistoryError("test has no times")
    start, end = _ends(past)
    if present[len(present) // 2] <= past[int(0.99 * (len(past) - 1))] or present[-1] <= end:
        raise NoHistoryError("test is not later than train")
    first, last = _ends(present[present > end])
    steps = np.diff(np.unique(np.concatenate([past, present])))
    tick = float(np.quantile(steps, 0.25, method="lower"))  # surveys skip years, and shops days
    span = last - first + tick

    def grid(length: float) -> Grid:
        count = max(1, round(span / length))
        margin = max(length - span, 0) / 2 if count == 1 else 0
        origin = first - tick / 2 - margin
        # A load that was cut short still starts where a whole one would.
        start_of_day = first // min(length, DAY) * min(length, DAY)
        has_clock_times = is_dates and tick < MOST_MISSED * length
        if has_clock_times and margin and end < start_of_day and last < start_of_day + length:
            origin, margin = start_of_day, margin / 2
        elif is_given and margin:
            origin = first - tick / 2
        slack = margin + MOST_MISSED * length
        # Train's sample may lack its last rows, where it is sparse.
        newest = min(math.floor((end + tick / 2 + slack - origin) / length) - 1, -1)
        oldest = max(
            math.ceil((start - tick / 2 - slack - origin) / length), newest + 1 - MAX_PERIODS
        )
        return Grid(origin, length, oldest, newest, count, is_dates)

    def periods(of: Grid) -> int:
        return int(np.count_nonzero(np.diff(np.searchsorted(past, of.past_edges))))

    is_given = length is not None
    best = grid(length or (_whole_length(past, first, span, tick) if is_dates else span))
    if is_dates and not is_given and _is_part_of_a_day(end, first, last, len(present)):
        best = max(grid(DAY), best, key=lambda one: (periods(one) >= MIN_PERIODS, one.length))
    if periods(best) < ENOUGH_PERIODS and not is_given:
        rows_a_second = min(len(present) / span, train_rows / (end - start + tick))
        shortest = max(tick / UNEVEN, MIN_ROWS / rows_a_second, span / MAX_TEST_PERIODS)
        halves = (tick * math.ceil(span / tick / 2**power) for power in range(1, 8))
        for shorter in reversed(PERIOD_SECONDS.values()) if is_dates else halves:
            if shortest <= shorter < best.length and periods(best) < WANTED_PERIODS:
                best = grid(shorter)
    if best.last - best.first + 1 < MIN_PERIODS:
        raise too_few_periods(periods(best), best)
    return best


def _is_part_of_a_day(end: float, first: float, last: float, rows: int) -> bool:
    """Whether test starts the day after train's `end`, or after a weekend, and stays within it.
    The first hour of a day is taken for a period of its own, unless it has hardly any rows."""
    midnight = first // DAY * DAY
    is_next_day = midnight - 3 * DAY <= end < midnight and last < midnight + DAY
    return is_next_day and (last - first > PERIOD_SECONDS["hour"] or rows < MIN_ROWS)


def is_plausible(times: np.ndarray, past: np.ndarray, is_dates: bool) -> np.ndarray:
    """A mask of the times that are known and, if they are dates, within decades of the past."""
    start, end = trusted(past)[[0, -1]]
    reach = max(DATE_MARGIN, end - start) if is_dates else np.inf
    return np.isfinite(times) & (times >= start - reach) & (times <= end + reach)


def trusted(times: np.ndarray, least_width: float = 0) -> np.ndarray:
    """The known times, ascending, without the few that lie far from all others, as 2099 does."""
    times = np.sort(times[np.isfinite(times)])
    if not len(times):
        return times
    low, high = np.quantile(times, [MOST_ASTRAY, 1 - MOST_ASTRAY], method="nearest")
    reach = max(high - low, least_width) or np.inf
    return times[(times >= low - reach) & (times <= high + reach)]


def too_few_periods(count: int, grid: Grid) -> NoHistoryError:
    return NoHistoryError(
        f"train holds {count} {grid.unit}{'s' * (count != 1)} with enough rows to set beside "
        f"test's, and {MIN_PERIODS} are needed"
    )


def _ends(times: np.ndarray) -> tuple[float, float]:
    strays = int(STRAYS * len(times))
    return float(times[strays]), float(times[-1 - strays])


def _whole_length(past: np.ndarray, first: float, span: float, tick: float) -> float:
    """The unit of the calendar that test fills, such as a day from opening to closing; or else
    its span, in whole days, hours or minutes."""
    for length in PERIOD_SECONDS.values():
        if span <= UNEVEN * length:
            reach = span + (UNEVEN - 1) * length
            phases = (past - first + (reach - span + tick) / 2) % length
            if np.mean(phases <= reach) >= SAME_PHASE:
                return length
    step = next(
        (
            PERIOD_SECONDS[name]
            for name in ("day", "hour", "minute")
            if PERIOD_SECONDS[name] <= span
        ),
        span,
    )
    return step * math.ceil(span / step - (UNEVEN - 1))
