"""A column's values in the forms in which a database may store them."""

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


def as_sought(column: Column, rows: np.ndarray, stored: pd.Series) -> Sought:
    """Of these sampled rows. `stored` are cells of the table that is to be searched."""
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


def _are_integers_as_text(cells: pd.Series) -> bool:
    """Other numbers have many spellings."""
    is_text = pd.api.types.infer_dtype(cells) == "string"
    return is_text and bool(matches(as_text(cells).drop_null(), PLAIN_INTEGER).all())
