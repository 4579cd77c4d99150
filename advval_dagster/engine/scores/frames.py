"""The sampled rows in the types that the user's own code expects."""

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.settings import Settings
from advval_dagster.tables.sampled import SampledTable


def model_columns(splits: Splits, settings: Settings) -> list[str]:
    """In train's order. `group` and `time_column` are among them only if `features` names them."""
    wanted = {settings.group, settings.time_column} & set(settings.features or ())
    left_out = (settings.role_columns - wanted) | set(settings.ignore)
    shared = splits.train.columns.keys() & splits.test.columns.keys()
    return [name for name in splits.train.columns if name in shared - left_out]


def model_frames(splits: Splits, settings: Settings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both sides, as pandas would have read them. Train's categorical columns stay so in both."""
    names = model_columns(splits, settings)
    train, test = (
        pd.DataFrame({name: own_series(table, name) for name in names})
        for table in (splits.train, splits.test)
    )
    for name in names:
        is_category = isinstance(train[name].dtype, pd.CategoricalDtype)
        if is_category or name in splits.train.table.header.categorical:
            known = train[name].astype("category").cat
            new = pd.Index(test[name].dropna().tolist()).difference(known.categories, sort=False)
            shared = known.add_categories(new).dtype
            train[name], test[name] = (pd.Categorical(s[name], dtype=shared) for s in (train, test))
    return train, test


def own_series(table: SampledTable, name: str) -> pd.Series:
    series = table.columns[name].reset_index(drop=True)
    is_arrow_text = isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind == "U"
    if table.is_text:
        return typed(name, series)
    return _as_objects(series) if is_arrow_text else series


def typed(name: str, series: pd.Series) -> pd.Series:
    """A column of a text file, as numbers, dates or texts."""
    if series.dtype.kind == "b":
        return series
    column = read_column(name, series)
    if len(column.labels) or column.kind is LABEL:
        return _as_objects(series)
    if column.kind is NUMBER:
        return pd.to_numeric(series.astype(object).where(column.codes != MISSING, np.nan))
    convert = pd.to_datetime if column.kind is DATE else pd.to_timedelta
    return pd.Series(convert(column.values(), unit="s"))


def _as_objects(series: pd.Series) -> pd.Series:
    return series.astype(object).where(series.notna(), None)
