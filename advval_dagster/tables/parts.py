"""A table in parts whose sizes are known, of which only one need be in memory at a time."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

import numpy as np
import pandas as pd

from advval_dagster.tables.extremes import Extremes, Gathering, extremes_in
from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.sources.pandas_frame import frame_batch
from advval_dagster.tables.streams import BATCH_CELLS
from advval_dagster.tables.table import Answer, Batch, Header, RowSample, Selection, Table


@dataclass(frozen=True, kw_only=True, eq=False)
class SpooledTable(Table):
    """Frames that wait in a temporary file, which has no name and so outlives no process.

    It reads as their concatenation would.

    Attributes:
        offsets: Where each frame starts in the `spool`.
        labels: The frames' own names for their columns, which need not be texts.
    """

    spool: IO[bytes]
    offsets: Sequence[int]
    rows: int
    labels: pd.Index

    @classmethod
    def of(cls, frames: Iterable[pd.DataFrame], side: str) -> "SpooledTable":
        """Each frame is let go before the next is asked for."""
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        offsets, rows, labels = [], 0, pd.Index([])
        for frame in frames:
            offsets.append(spool.tell())
            pickle.dump(frame, spool, pickle.HIGHEST_PROTOCOL)
            rows, labels = (
                rows + len(frame),
                labels.append(frame.columns.difference(labels, sort=False)),
            )
            del frame
        table = cls(
            side=side,
            header=Header.of(labels),
            spool=spool,
            offsets=offsets,
            rows=rows,
            labels=labels,
        )
        weakref.finalize(table, spool.close)
        return table

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        return sample_by_batch(self, self.rows, columns, size, seed)

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        start, waiting = 0, []
        for offset in self.offsets:
            self.spool.seek(offset)
            waiting.append(pickle.load(self.spool))
            # Small frames are joined, since each batch has a cost of its own.
            if offset == self.offsets[-1] or sum(one.size for one in waiting) >= BATCH_CELLS // 2:
                frame, waiting = (
                    pd.concat(waiting, ignore_index=True).reindex(columns=self.labels),
                    [],
                )
                if len(frame):
                    yield work(frame_batch(frame, columns, start, self.side))
                start += len(frame)
                del frame


def sample_by_batch(
    table: Table, rows: int, columns: Selection, size: int, seed: Sequence[int]
) -> RowSample:
    """In one `map` over a table of so many `rows`."""
    positions = Reservoir(size, seed).held_after(rows)
    parts, extremes = [], Gathering()
    for drawn, ends in table.map(partial(_rows_at, positions, list(columns), size < rows), columns):
        parts += [drawn] if drawn else []
        extremes.add(ends)
    sampled = {
        name: pd.concat([part[name] for part in parts] or [pd.Series()], ignore_index=True)
        for name in columns
    }
    return RowSample(rows, positions, sampled, extremes=extremes.joined())


def _rows_at(
    positions: np.ndarray, names: list[str], needs_extremes: bool, batch: Batch
) -> tuple[dict[str, pd.Series], dict[str, Extremes]]:
    """The batch's sampled rows, if it has any, and the extremes of all of its rows."""
    rows = positions[slice(*positions.searchsorted([batch.start, batch.start + batch.size]))]
    sampled = {name: batch.column(name, rows - batch.start) for name in names if len(rows)}
    return sampled, extremes_in(names if needs_extremes else [], batch)
