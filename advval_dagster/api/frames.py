"""Any table as a typed pandas frame, for code that needs the rows themselves."""

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.settings import Settings
from advval_dagster.tables.normalizing import infer_normalizers
from advval_dagster.tables.opening import open_table
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.warehouses.connections import sharing_connections

EVERY_ROW = 2**40  # more than any table has


def read_frame(source: object, side: str, rows: int = EVERY_ROW) -> pd.DataFrame:
    """At most `rows` rows, drawn uniformly. `attrs["is_sample"]` says if the table has more."""
    with sharing_connections():
        table = open_table(source, side)
        sample = table.sample(table.places, rows, seed=[0])
    (normalizers,) = infer_normalizers([table], [sample.columns], table.places)
    columns = sample.columns | {
        name: _typed(name, normalize(sample.columns[name]))
        for name, normalize in normalizers.items()
    }
    frame = pd.DataFrame({name: series.reset_index(drop=True) for name, series in columns.items()})
    frame.attrs["is_sample"] = sample.rows > rows
    return frame


def model_frames(
    train: SampledTable, test: SampledTable, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sampled rows, with the target and a model's columns in train's order.

    `group` and `time_column` are among those only if `features` names them.
    """
    roles = {settings.group, settings.time_column} - set(settings.features or ())
    left_out = (roles | set(settings.ignore)) - {settings.target}

    def frame(table: SampledTable) -> pd.DataFrame:
        own = {
            name: table.columns[name].reset_index(drop=True)
            for name in train.columns
            if name in table.columns and name not in left_out
        }
        return pd.DataFrame(
            {
                name: _typed(name, series) if table.is_text else series
                for name, series in own.items()
            }
        )

    return frame(train), frame(test)


def _typed(name: str, series: pd.Series) -> pd.Series:
    if series.dtype.kind == "b":
        return series
    column = read_column(name, series)
    if len(column.labels) or column.kind is LABEL:
        return series.astype(object).where(series.notna(), None)
    if column.kind is NUMBER:
        return pd.to_numeric(series.astype(object).where(column.codes != MISSING, np.nan))
    convert = pd.to_datetime if column.kind is DATE else pd.to_timedelta
    return pd.Series(convert(column.values(), unit="s"))
