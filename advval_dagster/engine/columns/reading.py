"""Read one column of both samples, whatever its types, into a single form."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import CODE, MISSING, NO_LABELS, Column
from advval_dagster.engine.columns.dtypes import (
    KIND_OF_DTYPE,
    is_empty,
    starts_with_text,
    typed_values,
    unwrapped,
)
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER, QUANTITIES, Kind, Quantity
from advval_dagster.engine.columns.parsing import (
    BLANK,
    AmbiguousDatesError,
    all_iso,
    evenly_spaced,
    filled,
    matches,
)
from advval_dagster.errors import InputError
from advval_dagster.tables.limits import MAX_ROW_BYTES

# Of distinct texts. The rest, such as "n/a" among prices, stay labels of their own.
READABLE_SHARE = 0.8
KEPT_BY_FLOATS = 0.9  # of distinct whole numbers; where float64 merges more, they are codes
KIND_PROBES, PROBE_LENGTH = 40, 100
DATE_EXAMPLES = 200


def read_column(name: str, *sides: pd.Series) -> Column:
    """Decide once, for all sides, what the column holds, so that types alone never differ."""
    sides = tuple(map(unwrapped, sides))
    used = [side for side in sides if side.dtype.kind in "fiu" or not is_empty(side)]
    dtypes = {side.dtype.kind for side in used}
    kinds = {KIND_OF_DTYPE.get(dtype) for dtype in (dtypes - {"b"} or dtypes)}
    if len(kinds) == 1 and (kind := kinds.pop()) and not ("b" in dtypes and kind is not NUMBER):
        values = np.concatenate([typed_values(side) for side in sides])
        if not _loses_digits(sides, values):
            return Column.of_values(name, kind, values)
    if "b" in dtypes and any(map(_spells_flags_as_digits, used)):
        sides = tuple(side.astype("Int8") if side.dtype.kind == "b" else side for side in sides)
    return _read_text(name, sides)


def _spells_flags_as_digits(series: pd.Series) -> bool:
    return any(str(value) in ("0", "1") for value in series.dropna().head(1))


def _loses_digits(sides: tuple[pd.Series, ...], values: np.ndarray) -> bool:
    """Whether these are whole numbers so long that float64 merges many of them."""
    if any(side.dtype.kind not in "iu" for side in sides) or not (abs(values) > 2**53).any():
        return False
    return len(pd.unique(values)) < KEPT_BY_FLOATS * max(side.nunique() for side in sides)


def _read_text(name: str, sides: tuple[pd.Series, ...]) -> Column:
    spelled = [as_text(side) for side in sides]
    encoded = pa.concat_arrays(spelled).dictionary_encode()
    texts = encoded.dictionary
    refuse_large_cells(name, texts)
    try:
        kind, values = _parse(texts)
    except AmbiguousDatesError:
        raise InputError(
            f"{name!r} spells dates in several ways, and some could be day-first or month-first. "
            "Convert it with pd.to_datetime(..., format=...)."
        ) from None
    if kind is DATE and not all_iso(texts) and (column := _read_dates_apart(name, spelled)):
        return column
    distinct = Column.of_values(name, kind, values)
    places = np.flatnonzero(np.isnan(values))
    if kind is not LABEL and len(places):  # among numbers and dates, a blank is missing
        places = places[~matches(texts.take(places), BLANK)]
    unread = texts if len(places) == len(texts) else texts.take(places)
    places = places[pc.array_sort_indices(unread).to_numpy()]
    codes = np.append(distinct.codes, CODE(MISSING))
    codes[places] = 1 + len(distinct.numbers) + np.arange(len(places))
    return replace(
        distinct,
        codes=codes.take(filled(encoded.indices, len(texts))),
        labels=texts.take(places),
        date_examples=evenly_spaced(texts, DATE_EXAMPLES) if kind is DATE else NO_LABELS,
    )


def refuse_large_cells(name: str, texts: pa.Array) -> None:
    if len(texts) and pc.max(pc.binary_length(texts)).as_py() > MAX_ROW_BYTES:
        raise InputError(
            f"{name!r} has a cell over the limit of {MAX_ROW_BYTES // 2**20} MB. Leave it "
            "out with ignore=."
        )


def _parse(texts: pa.Array) -> tuple[Kind, np.ndarray]:
    """What these distinct texts are, and the value of each: NaN if it has none."""
    # Arrow compiles a pattern on every call, which costs more than matching a few texts.
    probe = [text[:PROBE_LENGTH].strip() for text in evenly_spaced(texts, KIND_PROBES).to_pylist()]
    for kind in QUANTITIES:
        fitting = sum(bool(re.match(kind.pattern, text)) for text in probe)
        if fitting > len(probe) * READABLE_SHARE / 2:
            values = parse_as(kind, texts)
            readable = np.mean(~np.isnan(values)) >= READABLE_SHARE
            if readable and not (kind is NUMBER and _are_codes(texts, values)):
                return kind, values
    return LABEL, np.full(len(texts), np.nan)


def parse_as(kind: Quantity, texts: pa.Array) -> np.ndarray:
    return kind.parse(pc.utf8_trim_whitespace(texts))


def _are_codes(texts: pa.Array, values: np.ndarray) -> bool:
    """Whether numbers would lose something: 007 is not 7, and float64 merges long serials."""
    merged = (abs(values) > 2**53).any() and len(np.unique(values)) < KEPT_BY_FLOATS * len(values)
    return bool(merged or matches(texts, r"^\s*0\d+\s*$").any())


def _read_dates_apart(name: str, sides: list[pa.Array]) -> Column | None:
    """One side may put the day first and the other the month. None unless each is clear alone."""
    values = []
    for side in sides:
        encoded = side.dictionary_encode()
        try:
            dates = parse_as(DATE, encoded.dictionary)
        except AmbiguousDatesError:
            return None
        if not matches(encoded.dictionary.filter(np.isnan(dates)), BLANK).all():
            return None
        values.append(np.append(dates, np.nan)[filled(encoded.indices, len(dates))])
    column = Column.of_values(name, DATE, np.concatenate(values))
    return replace(
        column, date_examples=evenly_spaced(sides[0].drop_null().unique(), DATE_EXAMPLES)
    )


def as_text(series: pd.Series) -> pa.Array:
    if starts_with_text(series) or pd.api.types.infer_dtype(series) == "string":
        try:
            texts = pa.array(series, pa.large_string(), from_pandas=True)
            return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        except (UnicodeError, pa.ArrowException):
            pass  # text that UTF-8 cannot hold, or other cells among strings
    if series.dtype.kind in "biufMm":
        codes, distinct = pd.factorize(series)
    else:  # cells such as lists cannot be hashed
        codes, distinct = np.where(series.isna(), -1, np.arange(len(series))), series
    spelled = pa.array([_spelled(value) for value in distinct], pa.large_string())
    return spelled.take(pa.array(codes, mask=codes < 0))


def _spelled(value: object) -> bytes:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, np.ndarray):
        value = value.tolist()
    elif isinstance(value, set | frozenset):
        value = sorted(map(str, value))
    return str(value).encode(errors="backslashreplace")
