"""A table without some of its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from advval_dagster.tables.parts import sample_by_batch
from advval_dagster.tables.table import Answer, Batch, RowSample, Selection, Table


@dataclass(frozen=True, kw_only=True, eq=False)
class FilteredTable(Table):
    """The rows of `source` but those at the positions `left_out`, which are ascending."""

    source: Table
    rows: int
    left_out: np.ndarray

    @classmethod
    def of(
        cls, source: Table, marking: Callable[[Batch], np.ndarray], columns: Selection
    ) -> "FilteredTable":
        """Without the rows to which `marking` gives a number other than 0, from these `columns`."""
        sizes, positions = zip(*source.map(partial(_marked, marking), columns), strict=True)
        left_out = np.concatenate(positions)
        return cls(
            side=source.side,
            header=source.header,
            dialect=source.dialect,
            is_file=source.is_file,
            source=source,
            rows=sum(sizes) - len(left_out),
            left_out=left_out,
        )

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        return sample_by_batch(self, self.rows, columns, size, seed)

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        for answers in self.source.map(partial(_on_the_rest, work, self.left_out), columns):
            yield from answers


def _marked(marking: Callable[[Batch], np.ndarray], batch: Batch) -> tuple[int, np.ndarray]:
    return batch.size, batch.start + np.flatnonzero(marking(batch))


def _on_the_rest(
    work: Callable[[Batch], Answer], left_out: np.ndarray, batch: Batch
) -> list[Answer]:
    """Empty if no row of the batch is left."""
    first, last = left_out.searchsorted([batch.start, batch.start + batch.size]).tolist()
    kept = np.delete(np.arange(batch.size), left_out[first:last] - batch.start)

    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        return batch.column(name, kept if rows is None else kept[rows])

    return [work(Batch(batch.start - first, len(kept), column))] if len(kept) else []
