"""The objects and lists in a column's cells, in whatever form a source gives them."""

import ast
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

LISTS = (list, tuple, np.ndarray, set, frozenset)
CONTAINERS = (dict, *LISTS)
# Text holds JSON if this share of so many cells does. The rest, such as a cut-off one, stay text.
JSON_SHARE, PROBED_CELLS = 0.8, 40
LONG_LIST = 32  # from this length, floats are kept as an array, in a quarter of the memory


def is_nested(series: pd.Series) -> bool:
    """Whether any cell is an object or a list, or nearly all are one as text."""
    if series.dtype.kind not in "OU":
        return False
    if holds_containers(series):
        return True
    texts = _probed_texts(series)
    if len(texts) < PROBED_CELLS / 2:
        texts = _probed_texts(series.dropna())
    parsed = [cell for cell in map(_parsed, texts) if cell is not None]
    found = sum(isinstance(cell, CONTAINERS) for cell in parsed)
    return found > 0 and found >= JSON_SHARE * len(parsed)


def holds_containers(series: pd.Series) -> bool:
    is_mixed = series.dtype == object and pd.api.types.infer_dtype(series).startswith("mixed")
    return is_mixed and any(isinstance(cell, CONTAINERS) for cell in series)


def decoded(series: pd.Series) -> list[Any]:
    """Each cell, with None for a missing one and JSON text parsed."""
    cells = np.where(series.isna(), None, series.astype(object))
    return [_parsed(cell) if isinstance(cell, str) else cell for cell in cells]


def as_object(cell: Any) -> Mapping[str, Any] | None:
    """A dict, or the pairs that Arrow makes of a map, with its keys as text."""
    if isinstance(cell, list) and cell and all(map(_is_entry, cell)):
        entries = dict(cell)
        cell = entries if len(entries) == len(cell) else cell
    if not isinstance(cell, dict):
        return None
    # A struct has every key in every row, so a null is the same as no key.
    return {str(key): value for key, value in cell.items() if not is_null(value)}


def objects_in(cell: Any) -> Iterator[Mapping[str, Any]]:
    """The cell's object, or those in its list."""
    if (found := as_object(cell)) is not None:
        yield found
    elif may_hold_objects(cell):
        for item in cell:
            yield from objects_in(item)


def may_hold_objects(cell: Any) -> bool:
    """Whether it is a list, and plainly none of numbers."""
    if isinstance(cell, np.ndarray):
        return cell.dtype == object and cell.ndim > 0
    return isinstance(cell, list | tuple) and not (cell and isinstance(cell[0], float))


def is_null(value: Any) -> bool:
    is_nan = isinstance(value, float | np.floating) and value != value
    return bool(is_nan) or value is None or value is pd.NA or value is pd.NaT


def as_series(cells: list[Any]) -> pd.Series:
    """In the type that a column of these values would have."""
    series = pd.Series(np.fromiter(cells, object, len(cells)), dtype=object)
    held = pd.api.types.infer_dtype(series)
    with suppress(OverflowError, TypeError, ValueError):  # too long for the type
        if held == "integer":
            return series.astype("Int64")
        if held in ("floating", "mixed-integer-float"):
            return series.astype(float)
    return series.infer_objects() if held in ("datetime", "timedelta") else series


def _probed_texts(series: pd.Series) -> list[str]:
    probe = series.array[:: 1 + len(series) // PROBED_CELLS].to_numpy(object)
    return [cell for cell in probe if isinstance(cell, str) and cell]


def _is_entry(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str | int)


def _parsed(text: str) -> Any:
    """The object or list that the text spells; or else the text."""
    if not (bare := text.strip()) or bare == "null":
        return None
    if bare[0] + bare[-1] not in ("{}", "[]"):
        return text
    # pandas writes such cells to CSV as Python does.
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = parse(bare)
            is_long = isinstance(cell, list) and len(cell) >= LONG_LIST
            return np.array(cell) if is_long and set(map(type, cell)) == {float} else cell
    return text
