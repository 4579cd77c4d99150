"""A pandas frame as a table."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from advval_dagster.tables.table import Answer, Batch, Table

BATCH_ROWS = 2**18


class PandasTable(Table):
    in_memory = True

    def __init__(self, frame: pd.DataFrame, side: str) -> None:
        super().__init__(side, frame.columns)
        self._frame = frame

    def __len__(self) -> int:
        return len(self._frame)

    def derive(self, work: Callable[[Batch], np.ndarray], names: Sequence[str]) -> pd.Series:
        return super().derive(work, names).set_axis(self._frame.index)

    def _take(self, positions: np.ndarray) -> list[pd.Series]:
        frame = self._frame if len(positions) == len(self) else self._frame.take(positions)
        return [series for _, series in frame.items()]

    def _map(self, work: Callable[[Batch], Answer], places: list[int]) -> Iterator[Answer]:
        columns = dict(
            zip(self.stored_names, (series for _, series in self._frame.items()), strict=True)
        )
        for start in range(0, len(self), BATCH_ROWS):
            yield work(_batch(columns, start, min(BATCH_ROWS, len(self) - start)))


def _batch(columns: dict[str, pd.Series], start: int, size: int) -> Batch:
    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        # A slice first, since taking from text in several chunks copies all of it.
        series = (
            columns[name]
            if size == len(columns[name])
            else columns[name].iloc[start : start + size]
        )
        return series if rows is None else series.take(rows)

    return Batch(start, size, column)
