"""A Dask frame as a table. The work goes to the partitions; only its answers come back."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from advval_dagster.tables.table import Answer, Batch, Table


class DaskTable(Table):
    def __init__(self, frame: Any, side: str) -> None:
        super().__init__(side, frame.columns)
        self._frame = frame

    def __len__(self) -> int:
        return int(self._starts[-1])

    def derive(self, work: Callable[[Batch], np.ndarray], names: Sequence[str]) -> Any:
        """A lazy Series, partitioned like the frame."""
        named, places = self._by_place(work, names)
        parts = self._applied(_series_from, named, places)
        return dd.from_delayed(
            parts,
            meta=pd.Series(dtype=float, index=self._frame.head(0, compute=False)._meta.index),
            divisions=self._frame.divisions if self._frame.known_divisions else None,
        )

    def totals(self, *derived: Any) -> list[float]:
        return list(map(float, dask.compute(*(series.sum() for series in derived))))

    @cached_property
    def _starts(self) -> np.ndarray:
        sizes = dask.compute(
            *map(dask.delayed(len), self._partitions([0][: len(self.stored_names)]))
        )
        return np.cumsum([0, *sizes])

    def _partitions(self, places: Sequence[int]) -> list[Any]:
        every = list(places) == list(range(len(self.stored_names)))
        frame = self._frame if every else self._frame[list(self._frame.columns[list(places)])]
        # Optimizing fuses small partitions, and differently for each choice of columns.
        with dask.config.set({"optimization.tune.active": False}):
            return frame.to_delayed()

    def _take(self, positions: np.ndarray) -> list[pd.Series]:
        wanted = np.split(positions, np.searchsorted(positions, self._starts[1:-1]))
        parts = [
            dask.delayed(pd.DataFrame.take)(partition, rows - start)
            for partition, start, rows in zip(
                self._partitions(range(len(self.stored_names))), self._starts, wanted, strict=False
            )
            if len(rows) or not len(positions)
        ]
        return [series for _, series in pd.concat(dask.compute(*parts)).items()]

    def _map(self, work: Callable[[Batch], Answer], places: list[int]) -> Iterator[Answer]:
        answers = dask.compute(*self._applied(_answer_from, work, places))
        return (answer for answer in answers if answer is not None)

    def _applied(
        self, apply: Callable[..., Any], work: Callable[[Batch], Any], places: list[int]
    ) -> list[Any]:
        # Sent once, and not with each task.
        shared = dask.delayed(_Work(work), pure=False, traverse=False)
        return [
            dask.delayed(apply)(shared, partition, int(start))
            for partition, start in zip(self._partitions(places), self._starts[:-1], strict=True)
        ]


class _Work:
    """Hides a function from Dask, which would take it for a task."""

    def __init__(self, run: Callable[[Batch], Any]) -> None:
        self.run = run


def _answer_from(work: _Work, frame: pd.DataFrame, start: int) -> Any:
    columns = {str(name): series for name, series in frame.items()}

    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        return columns[name] if rows is None else columns[name].take(rows)

    return work.run(Batch(start, len(frame), column)) if len(frame) else None


def _series_from(work: _Work, frame: pd.DataFrame, start: int) -> pd.Series:
    return pd.Series(_answer_from(work, frame, start), frame.index, dtype=float)
