"""Read one column of both samples, whatever its types, into a single form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.parsing import AmbiguousDatesError, Kind, parse, seconds
from advval_dagster.errors import InputError

GAP = 0
NO_LABELS = pa.array([], pa.large_string())
KIND_OF_DTYPE: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "M": "date",
    "m": "duration",
}


@dataclass(frozen=True, eq=False)
class Column:
    """Each row's level, train rows first. Levels run: the gap, `numbers`, then `labels`.

    Work on levels costs one step for each distinct value, however many rows hold it.
    """

    name: str
    kind: Kind
    codes: np.ndarray
    numbers: np.ndarray  # ascending; dates and durations in seconds
    labels: pa.Array  # ascending

    @property
    def levels(self) -> int:
        return 1 + len(self.numbers) + len(self.labels)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=self.levels)

    def by_level(
        self, numbers: np.ndarray | float, labels: np.ndarray | float, gap: float
    ) -> np.ndarray:
        """One value for each level, ready to be indexed by `codes`."""
        values = np.full(self.levels, gap, dtype=float)
        values[1 : 1 + len(self.numbers)] = numbers
        values[1 + len(self.numbers) :] = labels
        return values

    def values(self) -> np.ndarray:
        """Each row's number, or NaN."""
        return self.by_level(self.numbers, np.nan, np.nan)[self.codes]


def read_column(name: str, *sides: pd.Series) -> Column:
    """Decide once, for all sides, what the column holds, so that types alone never differ."""
    sides = tuple(map(_unwrapped, sides))
    filled = [side for side in sides if side.dtype.kind in "fiu" or side.notna().any()]
    dtypes = {side.dtype.kind for side in filled}
    kinds = {KIND_OF_DTYPE.get(dtype) for dtype in (dtypes - {"b"} or dtypes)}
    if len(kinds) == 1 and (kind := kinds.pop()) and not ("b" in dtypes and kind != "number"):
        values = np.concatenate([_typed_values(side) for side in sides])
        if not _loses_digits(sides, values):
            return Column(name, kind, *_ranked(values, kind), NO_LABELS)
    return _read_text(name, sides)


def _unwrapped(series: pd.Series) -> pd.Series:
    """The series in the plainest type that holds its values."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = _unwrapped(dtype.categories.to_series()).convert_dtypes()
        return pd.Series(categories.array.take(series.cat.codes.to_numpy(), allow_fill=True))
    if isinstance(dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if isinstance(dtype, pd.SparseDtype):
        return series.sparse.to_dense()
    if dtype == np.dtype(object) and pd.api.types.infer_dtype(series) == "boolean":
        return series.astype("boolean")
    return series


def _typed_values(series: pd.Series) -> np.ndarray:
    if series.dtype.kind in "Mm":
        return seconds(series)
    if series.dtype.kind in "biuf":
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.full(len(series), np.nan)  # an empty side


def _loses_digits(sides: tuple[pd.Series, ...], values: np.ndarray) -> bool:
    """Whether these are whole numbers so long that float64 merges many of them."""
    if any(side.dtype.kind not in "iu" for side in sides) or not (abs(values) > 2**53).any():
        return False
    return len(pd.unique(values)) < 0.9 * max(side.nunique() for side in sides)


def _ranked(values: np.ndarray, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """The code of each value, and the distinct values."""
    present = ~np.isnan(values)
    known = values if present.all() else values[present]
    numbers, places = np.unique(
        _narrowed(known) if kind == "number" else known, return_inverse=True
    )
    codes = np.zeros(len(values), np.intp)
    codes[present] = places + 1
    return codes, numbers


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Drop the digits past float32's where they are noise: 0.23 is 0.23 however it was stored."""
    size = np.abs(values)
    narrowable = (size < 2**20) & (size > 1e-30)
    probe = np.unique(values[narrowable][:: 1 + len(values) // 200])
    if len(probe) > 4:
        low, middle, high = probe[np.array([1, 2, 3]) * len(probe) // 4]
        if high - low < 1e-4 * abs(middle):  # the signal is in the last digits
            return values
    return np.where(narrowable, np.where(narrowable, values, 0).astype(np.float32), values)


def _read_text(name: str, sides: tuple[pd.Series, ...]) -> Column:
    encoded = pa.concat_arrays([_texts(side) for side in sides]).dictionary_encode()
    texts = encoded.dictionary
    try:
        kind, values = parse(texts) if len(texts) else ("label", np.empty(0))
    except AmbiguousDatesError:
        raise InputError(
            f"{name!r} spells dates in several ways, and some could be day-first or month-first. "
            "Convert it with pd.to_datetime(..., format=...)."
        ) from None
    if kind == "number" and (abs(values) > 2**53).any() and len(set(values)) < 0.9 * len(values):
        kind, values = "label", np.full(len(values), np.nan)
    codes, numbers = _ranked(values, kind)
    is_label = np.isnan(values)
    if kind != "label":  # among numbers and dates, a blank is a gap
        is_label &= ~pc.match_substring_regex(texts, r"^\s*(nan|NaT|None|<NA>)?\s*$").to_numpy(
            zero_copy_only=False
        )
    places = np.flatnonzero(is_label)
    places = places[pc.array_sort_indices(texts.take(places)).to_numpy()]
    codes[places] = 1 + len(numbers) + np.arange(len(places))
    rows = encoded.indices.fill_null(len(texts)).to_numpy()
    return Column(name, kind, np.append(codes, GAP)[rows], numbers, texts.take(places))


def _texts(series: pd.Series) -> pa.Array:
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
