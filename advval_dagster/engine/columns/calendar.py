"""The time column, and the columns that only restate it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.columns.parsing import as_dates
from advval_dagster.engine.columns.precision import DAY

AGREEMENT = 0.99
PROBE_ROWS = 1000
ZONE_OFFSETS = (0, -12 * 3600, 14 * 3600)  # the parts may be local where the time is UTC
MONTHS = pa.array("jan feb mar apr may jun jul aug sep oct nov dec".split())  # noqa: SIM905
WEEKDAYS = pa.array("mon tue wed thu fri sat sun".split())  # noqa: SIM905
CYCLES = {"month": 12, "weekday": 7, "week": 52, "day of year": 365.25, "day": 31, "quarter": 4}


def time_problems(time: Column, is_test: np.ndarray) -> list[str]:
    known = np.isfinite(time.values())
    return [
        f"time_column {time.name!r} holds no clear date or number in most of {side}'s rows. "
        "Fill it, or convert it with pd.to_datetime(..., format=...)."
        for side, rows in (("train", ~is_test), ("test", is_test))
        if known[rows].mean() < 0.5
    ]


def calendar_functions(
    columns: Sequence[Column], time: Column, is_test: np.ndarray
) -> list[Column]:
    """The columns that equal a part of the time, or count steadily with it, on both sides alike.

    Being determined by the date is not enough: a broken daily price is that too.
    """
    times = time.values()
    rows = np.flatnonzero(np.isfinite(times))
    rows = rows[:: 1 + len(rows) // PROBE_ROWS]
    dates = time.numbers if time.kind is DATE else as_dates(time.numbers)
    parts = np.empty((0, len(ZONE_OFFSETS), len(rows)))
    if dates is not None:
        times = time.by_level(dates, np.nan, np.nan)[time.codes]
        parts = np.stack([list(_parts(times[rows] + offset)) for offset in ZONE_OFFSETS], axis=1)
    found = []
    for column in columns:
        values, sides = (
            _calendar_values(column)[column.codes[rows]],
            (~is_test[rows], is_test[rows]),
        )
        agrees = (np.abs(parts - values) < 0.02).any(axis=1)
        agreement = np.min([agrees[:, side].mean(axis=1) for side in sides], axis=0)
        restates = (agreement >= AGREEMENT).any() and len(np.unique(values)) > 1
        if restates or _counts_with(values, times[rows], is_test[rows]):
            found.append(column)
    return found


def _parts(seconds: np.ndarray) -> Iterator[np.ndarray]:
    days = pd.DatetimeIndex((seconds // DAY).astype("int64").astype("datetime64[D]"))
    year, iso = days.year.to_numpy(), days.isocalendar()
    parts = {
        "month": days.month.to_numpy(),
        "weekday": days.day_of_week.to_numpy() + 1,
        "week": iso["week"].to_numpy(int),
        "day of year": days.day_of_year.to_numpy(),
        "day": days.day.to_numpy(),
        "quarter": days.quarter.to_numpy(),
    }
    for name, part in parts.items():
        for numbered in (part, part - 1):
            angle = 2 * np.pi * numbered / CYCLES[name]
            yield from (numbered, np.sin(angle), np.cos(angle))
    month, weekday = parts["month"], parts["weekday"]
    yield from (year, year % 100, iso["year"].to_numpy(int), year * 100 + month)
    yield from (year * 10_000 + month * 100 + parts["day"], year * 10 + parts["quarter"])
    yield from (weekday % 7, weekday % 7 + 1, weekday > 5, (parts["day of year"] + 6) // 7)
    yield from (year * 12 + month, seconds // 3600 % 24)
    quarter_starts = (year - 1970) * 12 + 3 * (parts["quarter"] - 1)
    starts = [days.to_numpy().astype(unit) for unit in ("M8[D]", "M8[M]", "M8[Y]")]
    for start in (*starts, quarter_starts.astype("M8[M]"), starts[0] - (weekday - 1)):
        yield start.astype("M8[s]").astype(float)


def _calendar_values(column: Column) -> np.ndarray:
    """Each level as a number, the names of months and days included."""
    if column.kind is not LABEL or len(column.labels) > 12:
        return column.level_values()
    starts = pc.utf8_lower(pc.utf8_slice_codeunits(column.labels, 0, 3))
    vocabularies = MONTHS, WEEKDAYS, pa.array(["q1", "q2", "q3", "q4"])
    numbers = pc.coalesce(
        *(pc.add(pc.index_in(starts, names), 1) for names in vocabularies),
        pc.index_in(starts, pa.array(["fal", "tru"])),
    )
    return column.by_level(np.nan, numbers.to_numpy(zero_copy_only=False), np.nan)


def _counts_with(values: np.ndarray, times: np.ndarray, is_test: np.ndarray) -> bool:
    """Whether train's straight line from time to value also predicts test, up to rounding."""
    fitting = ~is_test & (np.abs(values) < 1e20)
    distinct = np.unique(values[fitting])
    if len(distinct) < 4 or not np.ptp(times[fitting]):
        return False
    elapsed = (times - times[fitting].mean()) / np.ptp(times[fitting])
    slope, level = np.polyfit(elapsed[fitting], values[fitting], 1)
    step = min(np.median(np.diff(distinct)), abs(slope) / 10)
    close = np.abs(values - level - slope * elapsed) <= max(step, 1e-4 * abs(slope))
    return bool(min(close[~is_test].mean(), close[is_test].mean()) >= AGREEMENT)
