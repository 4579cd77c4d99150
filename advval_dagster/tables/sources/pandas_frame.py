"""A pandas frame as a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.tables.arrow_types import read_cells
from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.table import (
    Answer,
    Batch,
    Header,
    RowSample,
    Selection,
    Table,
    take_rows,
)

BATCH_ROWS = 2**18  # a batch is a view, so this bounds only what the work makes of it


def open_source(source: object, side: str) -> Table | None:
    if not isinstance(source, pd.DataFrame):
        return None
    return PandasTable(side=side, header=Header.of(source.columns), frame=source)


@dataclass(frozen=True, kw_only=True, eq=False)
class PandasTable(Table):
    in_memory = True

    frame: pd.DataFrame
    empty_rows: int = 0

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        rows = len(self.frame)
        positions = Reservoir(size, seed).held_after(rows)
        wanted = positions if size < rows else None
        sampled = {name: self._whole(columns).column(name, wanted) for name in columns}
        return RowSample(rows, positions, sampled, self.empty_rows)

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        if 0 < len(self.frame) <= BATCH_ROWS:
            yield work(self._whole(columns))
            return
        for start in range(0, len(self.frame), BATCH_ROWS):
            # A slice first, since taking from text in several chunks copies all of it.
            rows = self.frame.iloc[start : start + BATCH_ROWS]
            yield work(frame_batch(rows, columns, start, self.side))

    def derive(self, work: Callable[[Batch], np.ndarray], columns: Selection) -> pd.Series:
        return super().derive(work, columns).set_axis(self.frame.index)

    def _whole(self, columns: Selection) -> Batch:
        return _batch(self._stored, len(self.frame), columns, 0, self.side)

    @cached_property
    def _stored(self) -> list[pd.Series]:
        return [series for _, series in self.frame.items()]


def frame_batch(frame: pd.DataFrame, columns: Selection, start: int, side: str) -> Batch:
    return _batch([series for _, series in frame.items()], len(frame), columns, start, side)


def _batch(stored: list[pd.Series], size: int, columns: Selection, start: int, side: str) -> Batch:
    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        series = stored[columns[name]]
        if _needs_converting(series.dtype):
            return read_cells(series.array.__arrow_array__(), rows, side, name)
        return series if rows is None else take_rows(series, rows)

    return Batch(start, size, column)


def _needs_converting(dtype: object) -> bool:
    """Arrow's integers stay as they are: with missing values, NumPy would round long ones."""
    if not isinstance(dtype, pd.ArrowDtype):
        return False
    return not (pa.types.is_integer(dtype.pyarrow_dtype) or dtype.pyarrow_dtype == pa.bool_())
