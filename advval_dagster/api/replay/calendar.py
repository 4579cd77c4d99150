"""Cut a table's time into the periods in which it is loaded."""

import math
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.parsing import seconds
from advval_dagster.engine.sample.periods import MIN_PERIODS, UNEVEN
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS
from advval_dagster.errors import InputError
from advval_dagster.result.replay import Start
from advval_dagster.settings import PERIOD_SECONDS, Settings

MONTHS = {"month": 1, "quarter": 3, "year": 12}
FIRST_MONDAY = pd.Timestamp("1970-01-05")
# The sample may lack the table's first and last rows. Periods are added at either end, for this
# many times the usual gap between sampled rows.
MARGIN = 10
SPARSEST = 10  # periods are sought in a span this many times their number: shops close at night
MAX_EDGES = 20_000  # a warehouse gets each in its query


@dataclass(frozen=True)
class Calendar:
    """Consecutive periods.

    Attributes:
        period: Their length, as the setting gives it. None if the times are no dates.
        starts: Of each period, and of the one after the last.
        edges: The same as numbers. Dates are in seconds since 1970.
    """

    period: str | None
    starts: list[Start]
    edges: np.ndarray


def of_dates(
    times: np.ndarray, rows: float, zone: tzinfo | None, settings: Settings, wanted: int
) -> Calendar:
    """Enough periods to hold the latest `wanted` that have rows.

    `times` are a sample of the table's `rows`, ascending. Days begin at midnight in `zone`.
    """
    period = settings.period or _usual_period(times, rows)
    length = settings.updated(period=period).period_seconds
    assert length is not None
    first, last = (
        pd.Timestamp(end, unit="s", tz=zone).tz_localize(None)
        for end in _span(times, length, wanted)
    )
    unit = period.rpartition(" ")[2].removesuffix("s")
    if unit in MONTHS:
        step = round(length / PERIOD_SECONDS["month"])
        months = np.arange(*(12 * (end.year - 1970) + end.month - 1 for end in (first, last)))
        starts = pd.DatetimeIndex(months[months % step == 0].astype("M8[M]").astype("M8[s]"))
    else:
        # A table that is stamped every Sunday has weeks that begin on Sundays.
        is_stamped = unit == "week" and _tick(times) * UNEVEN >= length
        stamp = pd.Timestamp(times[-1], unit="s", tz=zone).tz_localize(None).normalize()
        origin, size = stamp if is_stamped else FIRST_MONDAY, pd.Timedelta(seconds=length)
        starts = pd.date_range(origin + (first - origin) // size * size, last, freq=size)
    if zone is not None:
        # Where the clocks change, an hour comes twice, or not at all.
        readings = (
            starts.tz_localize(zone, np.full(len(starts), is_summer), "shift_forward")
            for is_summer in ((True, False) if length <= PERIOD_SECONDS["hour"] else (True,))
        )
        starts = next(readings).append(list(readings)).unique().sort_values()
    return Calendar(period, list(starts.to_pydatetime()), seconds(starts))


def of_numbers(times: np.ndarray, settings: Settings, wanted: int) -> Calendar:
    """Each number, such as a year or a batch's, is a period."""
    if settings.period or (times % 1).any():
        raise InputError(
            f"time_column {settings.time_column!r} holds no dates. Convert it with "
            "pd.to_datetime(...), or give each period one whole number there and set no period."
        )
    step = max(int(np.gcd.reduce(np.diff(np.unique(times)).astype(np.int64))), 1)
    first, last = _span(times, step, wanted)
    edges = times[-1] + step * np.arange((first - times[-1]) // step, (last - times[-1]) // step)
    return Calendar(None, [int(edge) for edge in edges], edges)


def _span(times: np.ndarray, length: float, wanted: int) -> tuple[float, float]:
    margin = MARGIN * max(length, (times[-1] - times[0]) / len(times))
    first, last = max(times[0] - margin, times[-1] - SPARSEST * wanted * length), times[-1] + margin
    if (last - first) / length > MAX_EDGES:
        raise InputError(
            f"The table's time would have to be cut into over {MAX_EDGES:,} periods. Set a longer "
            "period=, or replay fewer periods."
        )
    return first, last


def _usual_period(times: np.ndarray, rows: float) -> str:
    """A day, unless the table spans too few of them, or has too few rows or stamps in one."""
    span, names = times[-1] - times[0], list(PERIOD_SECONDS)
    spanned = [name for name in names if span >= MIN_PERIODS * PERIOD_SECONDS[name] / UNEVEN]
    for name in spanned[min(names.index("day"), len(spanned) - 1) :]:
        length = PERIOD_SECONDS[name]
        filled = len(np.unique(times // length))
        if length * UNEVEN >= _tick(times) and rows / filled >= MIN_PERIOD_ROWS:
            return name
    return "day"


def _tick(times: np.ndarray) -> float:
    """The usual step between two of the table's times."""
    steps = np.diff(np.unique(times))
    return float(np.median(steps)) if len(steps) else math.inf
