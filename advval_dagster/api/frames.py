"""Any table as a typed pandas frame, for code that needs the rows themselves."""

import pandas as pd

from advval_dagster.engine.scores.frames import typed
from advval_dagster.tables.normalizing import infer_normalizers
from advval_dagster.tables.opening import open_table
from advval_dagster.tables.warehouses.connections import sharing_connections

EVERY_ROW = 2**40  # more than any table has


def read_frame(source: object, side: str, rows: int = EVERY_ROW) -> pd.DataFrame:
    """At most `rows` rows, drawn uniformly. `attrs["is_sample"]` says if the table has more."""
    with sharing_connections():
        table = open_table(source, side)
        sample = table.sample(table.places, rows, seed=[0])
    (normalizers,) = infer_normalizers([table], [sample.columns], table.places)
    columns = sample.columns | {
        name: typed(name, normalize(sample.columns[name]))
        for name, normalize in normalizers.items()
    }
    frame = pd.DataFrame({name: series.reset_index(drop=True) for name, series in columns.items()})
    frame.attrs["is_sample"] = sample.rows > rows
    return frame
