"""What a Series' own type says about its values."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from advval_dagster.engine.columns.kinds import DATE, DURATION, NUMBER, Quantity
from advval_dagster.engine.columns.parsing import seconds

KIND_OF_DTYPE: dict[str, Quantity] = {**dict.fromkeys("iuf", NUMBER), "M": DATE, "m": DURATION}
FAMILY_OF_OBJECTS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], NUMBER.name),
    **dict.fromkeys(["date", "datetime", "datetime64"], DATE.name),
    **dict.fromkeys(["timedelta", "timedelta64"], DURATION.name),
    "string": "text",
}


def type_family(series: pd.Series) -> str | None:
    """What a model would take the column for; None if it is empty."""
    series = unwrapped(series)
    if is_empty(series):
        return None
    if series.dtype.kind == "b":
        return "flag"
    if kind := KIND_OF_DTYPE.get(series.dtype.kind):
        return kind.name
    return FAMILY_OF_OBJECTS.get(infer_dtype(series), "mixed")


def is_empty(series: pd.Series) -> bool:
    # The first row nearly always settles it.
    return bool(np.all(series.array[:1].isna()) and np.all(series.array.isna()))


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
    if (
        dtype == np.dtype(object)
        and not starts_with_text(series)
        and infer_dtype(series) == "boolean"
    ):
        return series.astype("boolean")
    return series


def starts_with_text(series: pd.Series) -> bool:
    """A quick hint, where looking at every cell would cost as much as reading them."""
    return len(series) > 0 and isinstance(series.array[0], str)


def typed_values(series: pd.Series) -> np.ndarray:
    if series.dtype.kind in "Mm":
        return seconds(series)
    if series.dtype.kind in "biuf":
        if isinstance(series.dtype, np.dtype):
            return series.to_numpy().astype(np.float64, copy=False)
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.full(len(series), np.nan)  # an empty side
