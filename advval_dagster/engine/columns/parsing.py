"""Numbers, dates and durations that arrive as text."""

import contextlib
import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from advval_dagster.engine.columns.precision import DAY
from advval_dagster.tables.missing_markers import ANY_MARKER

BLANK = rf"^\s*{ANY_MARKER}?\s*$"
NUMBER_TEXT = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|inf)$"
ISO_DATE = r"^\d{4}-\d\d(-\d\d([T ]\d.*)?)?$"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
OTHER_DATE = (
    r"^(\d{1,4}[/-]\d\d?[/-]\d{1,4}|\d\d(\d\d)?\.\d\d\.\d\d|\d\d?\.\d\d?\.\d{4}"
    rf"|([A-Za-z]+, )?(\d\d?[ -])?{MONTH}[ -]\d)"
)
DATE_TEXT = f"{ISO_DATE}|{OTHER_DATE}"
CLOCK_TEXT = r"^\d\d?:\d\d:\d\d$"
DURATION_TEXT = (
    r"^-?(\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?$|^-?P(\d+[WD])?(T(\d+[HMS])+)?$"
    r"|^(\d+(\.\d+)? ?(days?|hours?|h|minutes?|min|seconds?|sec|ms|s) ?)+$"
)
# Whole numbers are taken for Unix time from 2001 to 2039, and for YYYYMMDD in two centuries.
UNIX_TIMES, COMPACT_DAYS = (1.001e9, 2.2e9), (1900_01_01, 2100_01_01)
ISO_PROBES, LAYOUT_PROBES = 60, 16  # texts that are looked at to choose a parser


class AmbiguousDatesError(Exception):
    """Some dates read as well day-first as month-first, and others are spelled another way."""


def seconds(times: pd.Series | pd.Index) -> np.ndarray:
    """Durations in seconds, or dates in seconds since 1970. Dates with no zone count as UTC."""
    unit = "timedelta64[us]" if times.dtype.kind == "m" else "datetime64[us]"
    if times.dtype.kind == "M":
        times = pd.DatetimeIndex(times)
        times = times if times.tz is None else times.tz_convert(None)
    else:
        times = pd.TimedeltaIndex(times)
    ticks = times.to_numpy().astype(unit)
    return np.where(np.isnat(ticks), np.nan, ticks.view(np.int64) / 1e6)


def as_dates(numbers: np.ndarray) -> np.ndarray | None:
    """These ascending numbers in seconds, if they read as YYYYMMDD or as Unix time."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if numbers[0] > UNIX_TIMES[0] * per_second and numbers[-1] < UNIX_TIMES[1] * per_second:
            return numbers / per_second
    if numbers[0] < COMPACT_DAYS[0] or numbers[-1] > COMPACT_DAYS[1]:
        return None
    days = _dates_as(pa.array(numbers.astype(int).astype(str)), "%Y%m%d")
    return None if np.isnan(days).any() else days


def parse_numbers(texts: pa.Array) -> np.ndarray:
    readable = pc.if_else(pc.match_substring_regex(texts, NUMBER_TEXT), texts, None)
    return readable.cast(pa.float64()).to_numpy(zero_copy_only=False)


def plain_numbers(texts: pa.Array) -> np.ndarray | None:
    """The quick way, if each text is a finite number with nothing around it."""
    try:
        numbers = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return numbers if np.count_nonzero(~np.isfinite(numbers)) == texts.null_count else None


def parse_durations(texts: pa.Array) -> np.ndarray:
    if len(texts) and matches(texts, CLOCK_TEXT).all():  # far quicker than pandas
        parts = pc.split_pattern(texts, ":").flatten().cast(pa.float64()).to_numpy()
        return parts.reshape(-1, 3) @ [3600, 60, 1]
    readable = pc.if_else(pc.match_substring_regex(texts, DURATION_TEXT), texts, None)
    return seconds(pd.to_timedelta(readable.to_pylist(), errors="coerce"))


def all_iso(texts: pa.Array) -> bool:
    return all(re.match(ISO_DATE, text) for text in evenly_spaced(texts, ISO_PROBES).to_pylist())


def parse_dates(texts: pa.Array) -> np.ndarray:
    if len(texts) and all_iso(texts):
        # Arrow is far quicker than pandas, but reads all or none.
        zone = "UTC" if re.search(r"(Z|:\d\d(\.\d+)?[+-][\d:]+)$", texts[0].as_py()) else None
        with contextlib.suppress(pa.ArrowInvalid):
            return texts.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6
    values = np.full(len(texts), np.nan)
    iso = matches(texts, ISO_DATE)
    values[iso] = _dates_as(texts.filter(iso), "ISO8601")
    unread = np.flatnonzero(~iso)
    unread = unread[matches(texts.take(unread), OTHER_DATE)]
    readings = [_dates_as(texts.take(unread), layout) for layout in _layouts(texts.take(unread))]
    # The layout that reads most goes first, so one 31/01 settles what 02/01 means.
    while readings and (pending := np.isnan(values[unread])).any():
        readings.sort(key=lambda reading: np.isnan(reading[pending]).sum())
        best, *readings = readings
        if any(_rivals(best[pending], other[pending]) for other in readings):
            if np.isnan(values).all():
                break  # one spelling throughout compares as well as labels, with no guess
            raise AmbiguousDatesError
        values[unread[pending]] = best[pending]
    return values


def _rivals(reading: np.ndarray, other: np.ndarray) -> bool:
    same_texts = np.array_equal(np.isnan(reading), np.isnan(other))
    return same_texts and not np.array_equal(reading, other, equal_nan=True)


def _dates_as(texts: pa.Array, layout: str) -> np.ndarray:
    strings = texts.to_numpy(zero_copy_only=False)
    return seconds(pd.to_datetime(strings, format=layout, utc=True, errors="coerce", cache=False))


def _layouts(texts: pa.Array) -> list[str]:
    layouts = set()
    for text in evenly_spaced(texts, LAYOUT_PROBES).to_pylist():
        # pandas guesses only four-digit years.
        widened, short_year = re.subn(r"^(\d\d?[-/.]\w+[-/.])(\d\d)\b", r"\g<1>20\2", text)
        for day_first in (False, True):
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                layout = guess_datetime_format(widened, dayfirst=day_first)
            if layout and "%Y" in layout and not re.match(r"%Y.%d", layout):
                layouts.add(layout.replace("%Y", "%y") if short_year else layout)
    return sorted(layouts)


def evenly_spaced(texts: pa.Array, count: int) -> pa.Array:
    if len(texts) <= count:
        return texts
    return texts.take(np.linspace(0, len(texts) - 1, count, dtype=int))


def filled(places: pa.Array, missing: int) -> np.ndarray:
    """With `missing` for each null. Arrow's call is slow even where there is none."""
    return (places.fill_null(missing) if places.null_count else places).to_numpy()


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def numbered_like(seconds: np.ndarray, example: float) -> np.ndarray:
    """What `as_dates` undoes: these moments, rounded up, in the numbering that `example` has."""
    if example > COMPACT_DAYS[1]:
        return seconds * 1000 ** round(np.log10(example / UNIX_TIMES[0]) / 3)
    days = np.ceil(seconds / DAY).astype(np.int64).astype("M8[D]").astype(str)
    return np.char.replace(days, "-", "").astype(float)
