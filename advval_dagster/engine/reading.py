"""Read one column of both samples, whatever its types, into a single form."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns import GAP, NO_LABELS, Column
from advval_dagster.engine.parsing import (
    BLANK,
    AmbiguousDatesError,
    Kind,
    all_iso,
    matches,
    parse,
    parse_as,
    seconds,
    spread,
)
from advval_dagster.errors import InputError
from advval_dagster.tables.limits import MAX_ROW_BYTES

KIND_OF_DTYPE: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "M": "date",
    "m": "duration",
}


def read_column(name: str, *sides: pd.Series) -> Column:
    """Decide once, for all sides, what the column holds, so that types alone never differ."""
    sides = tuple(map(unwrapped, sides))
    filled = [side for side in sides if side.dtype.kind in "fiu" or not np.all(side.array.isna())]
    dtypes = {side.dtype.kind for side in filled}
    kinds = {KIND_OF_DTYPE.get(dtype) for dtype in (dtypes - {"b"} or dtypes)}
    if len(kinds) == 1 and (kind := kinds.pop()) and not ("b" in dtypes and kind != "number"):
        values = np.concatenate([typed_values(side) for side in sides])
        if not _loses_digits(sides, values):
            return Column.of_values(name, kind, values)
    if "b" in dtypes and any(map(_spells_flags_as_digits, filled)):
        sides = tuple(side.astype("Int8") if side.dtype.kind == "b" else side for side in sides)
    return _read_text(name, sides)


def _spells_flags_as_digits(series: pd.Series) -> bool:
    return any(str(value) in ("0", "1") for value in series.dropna().head(1))


def unwrapped(series: pd.Series) -> pd.Series:
    """The series in the plainest type that holds its values."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = unwrapped(dtype.categories.to_series()).convert_dtypes()
        return pd.Series(categories.array.take(series.cat.codes.to_numpy(), allow_fill=True))
    if isinstance(dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if isinstance(dtype, pd.SparseDtype):
        return series.sparse.to_dense()
    if dtype == np.dtype(object) and pd.api.types.infer_dtype(series) == "boolean":
        return series.astype("boolean")
    return series


def typed_values(series: pd.Series) -> np.ndarray:
    if series.dtype.kind in "Mm":
        return seconds(series)
    if series.dtype.kind in "biuf":
        if isinstance(series.dtype, np.dtype):
            return series.to_numpy().astype(np.float64, copy=False)
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.full(len(series), np.nan)  # an empty side


def _loses_digits(sides: tuple[pd.Series, ...], values: np.ndarray) -> bool:
    """Whether these are whole numbers so long that float64 merges many of them."""
    if any(side.dtype.kind not in "iu" for side in sides) or not (abs(values) > 2**53).any():
        return False
    return len(pd.unique(values)) < 0.9 * max(side.nunique() for side in sides)


def _read_text(name: str, sides: tuple[pd.Series, ...]) -> Column:
    spelled = [as_text(side) for side in sides]
    encoded = pa.concat_arrays(spelled).dictionary_encode()
    texts = encoded.dictionary
    if len(texts) and pc.max(pc.binary_length(texts)).as_py() > MAX_ROW_BYTES:
        raise InputError(
            f"{name!r} has a cell over the limit of {MAX_ROW_BYTES // 2**20} MB. Leave it "
            "out with ignore=."
        )
    try:
        kind, values = parse(texts)
    except AmbiguousDatesError:
        raise InputError(
            f"{name!r} spells dates in several ways, and some could be day-first or month-first. "
            "Convert it with pd.to_datetime(..., format=...)."
        ) from None
    if kind == "date" and not all_iso(texts) and (column := _read_dates_apart(name, spelled)):
        return column
    distinct = Column.of_values(name, kind, values)
    places = np.flatnonzero(np.isnan(values))
    if kind != "label" and len(places):  # among numbers and dates, a blank is a gap
        places = places[~matches(texts.take(places), BLANK)]
    places = places[pc.array_sort_indices(texts.take(places)).to_numpy()]
    codes = np.append(distinct.codes, GAP)
    codes[places] = 1 + len(distinct.numbers) + np.arange(len(places))
    return replace(
        distinct,
        codes=codes[encoded.indices.fill_null(len(texts)).to_numpy()],
        labels=texts.take(places),
        spellings=spread(texts, 200) if kind == "date" else NO_LABELS,
    )


def _read_dates_apart(name: str, sides: list[pa.Array]) -> Column | None:
    """One side may put the day first and the other the month. None unless each is clear alone."""
    values = []
    for side in sides:
        encoded = side.dictionary_encode()
        try:
            dates = parse_as("date", encoded.dictionary)
        except AmbiguousDatesError:
            return None
        if not matches(encoded.dictionary.filter(np.isnan(dates)), BLANK).all():
            return None
        values.append(np.append(dates, np.nan)[encoded.indices.fill_null(len(dates)).to_numpy()])
    column = Column.of_values(name, "date", np.concatenate(values))
    return replace(column, spellings=spread(sides[0].drop_null().unique(), 200))


def as_text(series: pd.Series) -> pa.Array:
    if pd.api.types.infer_dtype(series) == "string":
        try:
            texts = pa.array(series, pa.large_string(), from_pandas=True)
            return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        except (UnicodeError, pa.ArrowException):
            pass  # text that UTF-8 cannot hold, or a NaT among strings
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
