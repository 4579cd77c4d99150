"""A pandas frame as a table."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from advval_dagster.tables.table import Answer, Batch, Table

BATCH_ROWS = 2**16  # small enough for a batch's working arrays to stay in cache


class PandasTable(Table):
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
        columns = {self.stored_names[place]: self._frame.iloc[:, place] for place in places}
        # Each batch costs something for each column, however few of its rows are wanted.
        size = BATCH_ROWS * (1 if len(places) <= 8 else 8)
        for start in range(0, len(self), size):
            yield work(_batch(columns, start, min(size, len(self) - start)))


def _batch(columns: dict[str, pd.Series], start: int, size: int) -> Batch:
    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        return (
            columns[name].iloc[start : start + size]
            if rows is None
            else columns[name].take(start + rows)
        )

    return Batch(start, size, column)
