"""A Dask frame as a table. The work goes to the partitions; only its answers come back.

Dask is an extra, so it is imported only once a source is known to be its frame.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from advval_dagster.tables.failures import rows_changed, running_query
from advval_dagster.tables.parts import sample_by_batch
from advval_dagster.tables.sources.pandas_frame import frame_batch
from advval_dagster.tables.table import Answer, Batch, Header, RowSample, Selection, Table, labelled


def open_source(source: Any, side: str) -> Table | None:
    if not (type(source).__module__.startswith("dask") and hasattr(source, "columns")):
        return None
    import dask

    with running_query(side):
        sizes = dask.compute(*map(dask.delayed(len), _partitions(source, [0])))
    return DaskTable(side=side, header=Header.of(source.columns), frame=source, sizes=sizes)


@dataclass(frozen=True, kw_only=True, eq=False)
class DaskTable(Table):
    frame: Any
    sizes: tuple[int, ...]  # of its partitions

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        return sample_by_batch(self, sum(self.sizes), columns, size, seed)

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        answers = self._computed(self._tasks(_answer, work, columns))
        return (answer for answer, size in zip(answers, self.sizes, strict=True) if size)

    def derive(self, work: Callable[[Batch], np.ndarray], columns: Selection) -> Any:
        """A lazy Series, partitioned like the frame."""
        import dask.dataframe as dd

        return dd.from_delayed(
            self._tasks(_series, work, columns),
            meta=pd.Series(dtype=float, index=self.frame.head(0, compute=False)._meta.index),
            divisions=self.frame.divisions if self.frame.known_divisions else None,
        )

    def relabel(self, numbers: Any, labels: Sequence[str | None]) -> Any:
        import dask

        with dask.config.set({"dataframe.convert-string": False}):  # None stays as in pandas
            return numbers.map_partitions(labelled, labels, meta=numbers._meta.astype(object))

    def totals(self, *derived: Any) -> list[float]:
        return list(map(float, self._computed([series.sum() for series in derived])))

    def _computed(self, tasks: list[Any]) -> tuple[Any, ...]:
        import dask

        with running_query(self.side):
            return dask.compute(*tasks)

    def _tasks(
        self, apply: Callable[..., Any], work: Callable[[Batch], Any], columns: Selection
    ) -> list[Any]:
        import dask

        places = sorted(columns.values()) or [0]
        order = {place: at for at, place in enumerate(places)}
        job = _Job(work, {name: order[place] for name, place in columns.items()}, self.side)
        shared = dask.delayed(job, pure=False, traverse=False)  # sent once, not with each task
        starts = np.cumsum([0, *self.sizes[:-1]]).tolist()
        return [
            dask.delayed(apply)(shared, *partition)
            for partition in zip(_partitions(self.frame, places), starts, self.sizes, strict=True)
        ]


class _Job:
    """A plain object, which Dask does not look into for tasks."""

    def __init__(self, work: Callable[[Batch], Any], columns: Selection, side: str) -> None:
        self.work, self.columns, self.side = work, columns, side


def _partitions(frame: Any, places: list[int]) -> list[Any]:
    import dask

    if len(places) < len(frame.columns):
        frame = frame[list(frame.columns[places])]
    # Optimizing fuses small partitions, and differently for each choice of columns.
    with dask.config.set({"optimization.tune.active": False}):
        return frame.to_delayed()


def _answer(job: _Job, frame: pd.DataFrame, start: int, size: int) -> Any:
    if len(frame) != size:
        raise rows_changed(job.side)
    return job.work(frame_batch(frame, job.columns, start, job.side)) if size else None


def _series(job: _Job, frame: pd.DataFrame, start: int, size: int) -> pd.Series:
    return pd.Series(_answer(job, frame, start, size), frame.index, dtype=float)
