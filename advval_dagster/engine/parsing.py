"""Numbers, dates and durations that arrive as text."""

import contextlib
import re
import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

Kind = Literal["number", "date", "duration", "label"]

# Of distinct values. The rest, such as "n/a" among prices, stay labels of their own.
READABLE_SHARE = 0.8

BLANK = r"^\s*(?i:nan|nat|none|null|na|n/a|#n/a|<na>)?\s*$"
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|inf)$"
ISO_DATE = r"^\d{4}-\d\d(-\d\d([T ]\d.*)?)?$"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
OTHER_DATE = (
    r"^(\d{1,4}[/-]\d\d?[/-]\d{1,4}|\d\d(\d\d)?\.\d\d\.\d\d|\d\d?\.\d\d?\.\d{4}"
    rf"|([A-Za-z]+, )?(\d\d?[ -])?{MONTH}[ -]\d)"
)
DURATION = (
    r"^-?(\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?$|^-?P(\d+[WD])?(T(\d+[HMS])+)?$"
    r"|^(\d+(\.\d+)? ?(days?|hours?|h|minutes?|min|seconds?|sec|ms|s) ?)+$"
)


class AmbiguousDatesError(Exception):
    """Some dates read as well day-first as month-first, and others are spelled another way."""


def parse(texts: pa.Array) -> tuple[Kind, np.ndarray]:
    """What these distinct texts are, and the number or seconds of each: NaN if it has none."""
    # Arrow compiles a pattern on every call, which costs more than matching a few texts.
    probe = [text[:100].strip() for text in spread(texts, 40).to_pylist()]
    for kind, (pattern, _) in PARSERS.items():
        if sum(bool(re.match(pattern, text)) for text in probe) > len(probe) * READABLE_SHARE / 2:
            values = parse_as(kind, texts)
            if np.mean(~np.isnan(values)) >= READABLE_SHARE and not _are_codes(kind, texts, values):
                return kind, values
    return "label", np.full(len(texts), np.nan)


def parse_as(kind: Kind, texts: pa.Array) -> np.ndarray:
    return PARSERS[kind][1](pc.utf8_trim_whitespace(texts))


def _are_codes(kind: Kind, texts: pa.Array, values: np.ndarray) -> bool:
    """Whether numbers would lose something: 007 is not 7, and float64 merges long serials."""
    if kind != "number":
        return False
    merged = (abs(values) > 2**53).any() and len(np.unique(values)) < 0.9 * len(values)
    return bool(merged or matches(texts, r"^\s*0\d+\s*$").any())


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
    """These ascending numbers in seconds, if they read as YYYYMMDD or as Unix time (2001-2039)."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if numbers[0] > 1.001e9 * per_second and numbers[-1] < 2.2e9 * per_second:
            return numbers / per_second
    if numbers[0] < 1900_01_01 or numbers[-1] > 2100_01_01:
        return None
    days = _dates_as(pa.array(numbers.astype(int).astype(str)), "%Y%m%d")
    return None if np.isnan(days).any() else days


def _numbers(texts: pa.Array) -> np.ndarray:
    readable = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, None)
    return readable.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _durations(texts: pa.Array) -> np.ndarray:
    readable = pc.if_else(pc.match_substring_regex(texts, DURATION), texts, None)
    return seconds(pd.to_timedelta(readable.to_pylist(), errors="coerce"))


def all_iso(texts: pa.Array) -> bool:
    return all(re.match(ISO_DATE, text) for text in spread(texts, 60).to_pylist())


def _dates(texts: pa.Array) -> np.ndarray:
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
    for text in spread(texts, 16).to_pylist():
        # pandas guesses only four-digit years.
        widened, short_year = re.subn(r"^(\d\d?[-/.]\w+[-/.])(\d\d)\b", r"\g<1>20\2", text)
        for day_first in (False, True):
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                layout = guess_datetime_format(widened, dayfirst=day_first)
            if layout and "%Y" in layout and not re.match(r"%Y.%d", layout):
                layouts.add(layout.replace("%Y", "%y") if short_year else layout)
    return sorted(layouts)


def spread(texts: pa.Array, count: int) -> pa.Array:
    return texts.take(np.linspace(0, len(texts) - 1, min(count, len(texts)), dtype=int))


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


PARSERS: dict[Kind, tuple[str, Callable[[pa.Array], np.ndarray]]] = {
    "number": (NUMBER, _numbers),
    "date": (f"{ISO_DATE}|{OTHER_DATE}", _dates),
    "duration": (DURATION, _durations),
}
