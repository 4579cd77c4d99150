"""Any table as a typed pandas frame, for code that needs the rows themselves."""

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.tables.opening import open_table
from advval_dagster.tables.spellings import choose_cleaners

EVERY_ROW = 2**40


def read_frame(source: object, side: str, rows: int = EVERY_ROW) -> pd.DataFrame:
    """At most `rows` rows, drawn uniformly."""
    table = open_table(source, side)
    columns = table.take(table.draw(rows, [0]))
    if table.is_text:
        choose_cleaners([table], [columns])
        columns |= {
            name: _typed(name, clean(columns[name])) for name, clean in table.cleaners.items()
        }
    return pd.DataFrame({name: series.reset_index(drop=True) for name, series in columns.items()})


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
