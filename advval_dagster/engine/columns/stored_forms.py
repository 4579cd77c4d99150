"""A column's values in the forms in which a database may store them."""

from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL, NUMBER
from advval_dagster.engine.columns.parsing import matches
from advval_dagster.engine.columns.precision import FLOAT32_ERROR, FLOAT32_RANGE
from advval_dagster.engine.columns.reading import as_text, parse_as
from advval_dagster.tables.sought import Sought

FLAGS = pa.array(["False", "True"], pa.large_string())
PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,14})$"  # 15 digits fit a float


def as_sought(column: Column, rows: np.ndarray, stored: pd.Series, test: pd.Series) -> Sought:
    """Of these sampled rows. `stored` and `test` are the cells that the column was read from."""
    if column.contents is not None:
        return _largest_numbers(column.name, pd.concat([stored, test]).iloc[rows])
    codes = column.codes[rows]
    if column.kind is LABEL:
        flags = pc.index_in(column.labels, FLAGS).to_numpy(zero_copy_only=False)
        by_level = column.by_level(np.nan, np.fmax(parse_as(NUMBER, column.labels), flags), np.nan)
        texts = pa.concat_arrays([pa.nulls(1, column.labels.type), column.labels]).take(codes)
        return Sought(column.name, by_level[codes], texts=texts.to_pylist())
    numbers = column.level_values()[codes]
    is_rounded = column.narrowed & (np.abs(numbers) < FLOAT32_RANGE)
    tolerances = np.where(is_rounded, np.abs(numbers) * FLOAT32_ERROR, 0)
    if column.kind is NUMBER and not len(column.labels) and _are_integers_as_text(stored):
        spelled = [None if np.isnan(number) else f"{number:.0f}" for number in numbers]
        return Sought(column.name, numbers, tolerances, spelled)
    return Sought(column.name, numbers, tolerances)


def _largest_numbers(name: str, cells: pd.Series) -> Sought:
    if not all(isinstance(cell, list | np.ndarray) for cell in cells.dropna()):
        return Sought(name)  # lists on one side, and their text on the other
    numbers = cells.map(_largest, na_action="ignore").to_numpy(float, na_value=np.nan)
    return Sought(name, numbers, np.abs(numbers) * FLOAT32_ERROR)


def _largest(items: list[object] | np.ndarray) -> float:
    if isinstance(items, list):
        items = np.array([one for one in items if isinstance(one, Real | Decimal)], float)
    return float(items.max()) if items.size and items.dtype.kind in "iuf" else np.nan


def _are_integers_as_text(cells: pd.Series) -> bool:
    """Other numbers have many spellings."""
    is_text = pd.api.types.infer_dtype(cells) == "string"
    return is_text and bool(matches(as_text(cells).drop_null(), PLAIN_INTEGER).all())
