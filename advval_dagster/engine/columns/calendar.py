"""The time column, and the columns that only restate it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import DATE, LABEL, MONTHS
from advval_dagster.engine.columns.parsing import as_dates
from advval_dagster.engine.columns.precision import DAY

AGREEMENT = 0.99
PROBE_ROWS = 200  # of each side
TOLERANCE = 0.005  # of a part's range in the data: sines are often rounded
# A column must follow a part this closely in one of the zones. Its own zone may lie between them.
MIN_CORRELATION = 0.7
MIN_STEPS = 6  # distinct values, from which a column can be seen to count with time
ZONE_OFFSETS = np.array([0, -12 * 3600, 14 * 3600])  # the parts may be local where time is UTC
CYCLES = {"month": 12, "weekday": 7, "week": 52, "day of year": 365.25, "day": 31, "quarter": 4}
NAMES = (
    pa.array([month.lower() for month in MONTHS]),
    pa.array(["mon", "tue", "wed", "thu", "fri", "sat", "sun"]),
    pa.array(["q1", "q2", "q3", "q4"]),
    pa.array(["fal", "tru"]),
)


def time_problems(time: Column, is_test: np.ndarray) -> list[str]:
    """Times that are missing in test are a fault of its load, and no problem of the input."""
    known = np.isfinite(time.values()) | (is_test & (time.codes == MISSING))
    return [
        f"time_column {time.name!r} holds no clear date or number in most of {side}'s rows. "
        "Fill it, or convert it with pd.to_datetime(..., format=...)."
        for side, rows in (("train", ~is_test), ("test", is_test))
        if rows.any() and known[rows].mean() < 0.5
    ]


def clock(time: Column) -> tuple[np.ndarray, bool]:
    """The time of each level, and whether those are dates: numbers may stand for them."""
    known = np.isfinite(time.numbers)
    dates = time.numbers[known] if time.kind is DATE else as_dates(time.numbers[known])
    times = np.full(len(known), np.nan)
    times[known] = time.numbers[known] if dates is None else dates
    return time.by_level(times, np.nan, np.nan), dates is not None


def calendar_functions(
    columns: Sequence[Column], time: Column, is_test: np.ndarray
) -> list[Column]:
    """The columns that vary as a part of the time does, at any scale, and on both sides alike.

    Being determined by the date is not enough: a broken daily price is that too.
    """
    by_level, is_dates = clock(time)
    timed = np.abs(by_level[time.codes]) < 1e15
    sides = [np.flatnonzero(timed & side) for side in (~is_test, is_test)]
    rows = np.concatenate([side[:: 1 + len(side) // PROBE_ROWS] for side in sides])
    if not all(map(len, sides)):
        return []
    times = by_level[time.codes[rows]] + (ZONE_OFFSETS[:, None] if is_dates else np.zeros((1, 1)))
    parts = np.array([times, *(_parts(times) if is_dates else ())], float)  # by part, zone and row
    parts = parts[np.ptp(parts, axis=(1, 2)) > 0]
    centred = parts - parts.mean(axis=2, keepdims=True)
    directions = centred / np.maximum(np.linalg.norm(centred, axis=2, keepdims=True), 1e-300)
    found = []
    for column in columns:
        values = _calendar_values(column)[column.codes[rows]]
        known = np.abs(values) < 1e100
        if known.mean() < AGREEMENT or not np.ptp(values[known]):
            continue
        away = np.where(known, values - values[known].mean(), 0)
        follows = np.abs(directions @ away).max(axis=1) > MIN_CORRELATION * np.linalg.norm(away)
        if any(_restates(values, part, is_test[rows]) for part in parts[follows]):
            found.append(column)
    return found


def _restates(values: np.ndarray, part: np.ndarray, is_test: np.ndarray) -> bool:
    """Whether the values equal the part, in some zone, or train's straight line from it."""
    guesses = [(part, 0.0)]
    fitting = ~is_test & np.isfinite(values)
    distinct = np.unique(values[fitting])
    if len(distinct) > 1 and np.ptp(part[0, fitting]):
        centred = part - part[0, fitting].mean()
        slope = centred[0, fitting] @ values[fitting] / (centred[0, fitting] @ centred[0, fitting])
        # A count of days or weeks lies up to one of its steps off the line.
        step = min(np.median(np.diff(distinct)), np.ptp(distinct) / MIN_STEPS)
        line = values[fitting].mean() + slope * centred[:1]
        guesses.append((line, step if len(distinct) > MIN_STEPS else 0.0))
    for guess, step in guesses:
        tolerance = max(step, TOLERANCE * min(np.ptp(guess), np.ptp(distinct) or np.inf))
        agrees = (np.abs(guess - values) <= tolerance).any(axis=0)
        if min(agrees[~is_test].mean(), agrees[is_test].mean()) >= AGREEMENT:
            return True
    return False


def _parts(seconds: np.ndarray) -> Iterator[np.ndarray]:
    count = (seconds // DAY).astype(np.int64)
    days, weekday = count.astype("M8[D]"), (count + 3) % 7 + 1
    months, years = days.astype("M8[M]"), days.astype("M8[Y]")
    thursdays = (count + 4 - weekday).astype("M8[D]")  # an ISO week belongs to its Thursday's year
    year, month = years.astype(int) + 1970, months.astype(int) % 12 + 1
    parts = {
        "month": month,
        "weekday": weekday,
        "week": (thursdays - thursdays.astype("M8[Y]")).astype(int) // 7 + 1,
        "day of year": (days - years).astype(int) + 1,
        "day": (days - months).astype(int) + 1,
        "quarter": (month + 2) // 3,
    }
    for name, part in parts.items():
        for numbered in (part, part - 1):
            angle = (2 * np.pi / CYCLES[name] * numbered).astype(np.float32)
            yield from (numbered, np.sin(angle), np.cos(angle))
    yield from (year, year % 100, thursdays.astype("M8[Y]").astype(int) + 1970, year * 100 + month)
    yield from (year * 10_000 + month * 100 + parts["day"], year * 10 + parts["quarter"])
    yield from (
        weekday % 7,
        weekday % 7 + 1,
        weekday > 5,
        (weekday > 5) + 1,
        (parts["day of year"] + 6) // 7,
    )
    yield from (year * 12 + month, seconds // 3600 % 24)
    quarters = (months.astype(int) // 3 * 3).astype("M8[M]")
    for start in (days, months, years, quarters, (count + 1 - weekday).astype("M8[D]")):
        yield start.astype("M8[s]").astype(np.int64)


def _calendar_values(column: Column) -> np.ndarray:
    """Each level as a number, the names of months and days included."""
    if column.kind is not LABEL or len(column.labels) > len(MONTHS):
        return column.level_values()
    starts = pc.utf8_lower(pc.utf8_slice_codeunits(column.labels, 0, 3))
    numbers = pc.coalesce(*(pc.index_in(starts, names) for names in NAMES))
    return column.by_level(np.nan, numbers.to_numpy(zero_copy_only=False) + 1, np.nan)
