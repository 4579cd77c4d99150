"""A table that arrives as Arrow batches, of which only a sample is ever kept."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.tables.arrow_types import concatenate, is_container, read_cells, take
from advval_dagster.tables.extremes import Extremes, Gathering
from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.table import Answer, Batch, RowSample, Selection, Table

BATCH_CELLS = 2_000_000  # 16 MB as floats
MIN_BATCH_ROWS = 1000  # with fewer, the cost of each call outweighs the work
MAX_BATCH_ROWS = 2**17  # bounds a batch of a few long texts
# Rows that have left the sample are dropped once the kept ones reach this multiple of its size.
MAX_OVERFILL = 1.5

Item = TypeVar("Item")
log = logging.getLogger(__name__)


class Chunk(NamedTuple):
    """Consecutive rows, and how many empty ones were skipped among them."""

    cells: pa.Table
    empty_rows: int = 0


def read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Each item is made on another thread, while the one before is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def batch_rows(columns: int) -> int:
    return int(np.clip(BATCH_CELLS // max(columns, 1), MIN_BATCH_ROWS, MAX_BATCH_ROWS))


@dataclass(frozen=True, kw_only=True, eq=False)
class StreamedTable(Table):
    """`read` takes the places of some columns, and makes one pass over those, in that order."""

    read: Callable[[list[int]], Iterator[Chunk]]

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        reservoir, positions, rows, empty_rows = Reservoir(size, seed), np.empty(0, int), 0, 0
        kept = {name: [pa.chunked_array([], pa.null())] for name in columns}
        extremes, waiting = Gathering(), []
        for start, chunk in self.chunks(columns):
            rows, empty_rows = start + len(chunk.cells), empty_rows + chunk.empty_rows
            waiting.append(chunk.cells)
            if rows > size and sum(map(len, waiting)) >= batch_rows(len(columns)):
                extremes.add(self._extremes(waiting, columns))
            entering = reservoir.entering(start, rows)
            if len(entering):
                positions = np.append(positions, entering)
                for name, cells in zip(columns, chunk.cells.columns, strict=False):
                    kept[name].append(take(cells, entering - start, self.side, name))
            if len(positions) > MAX_OVERFILL * size:
                held = reservoir.held_after(rows)
                kept, positions = self._only(np.searchsorted(positions, held), kept), held
        if rows > size and waiting:  # a table that is sampled whole needs none
            extremes.add(self._extremes(waiting, columns))
        held = reservoir.held_after(rows)
        sampled = {
            name: read_cells(cells, None, self.side, name)
            for name, (cells,) in self._only(np.searchsorted(positions, held), kept).items()
        }
        return RowSample(rows, held, sampled, empty_rows, extremes.joined())

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        chunks = self.chunks(columns)
        for start, chunk in read_ahead(chunks) if self.is_file else chunks:
            if len(chunk.cells):
                yield work(self._batch(start, chunk.cells, columns))

    def chunks(self, columns: Selection) -> Iterator[tuple[int, Chunk]]:
        """One pass over the table: each chunk, after the position of its first row."""
        if not self.header.names:
            return
        start = 0
        # Without any column, some libraries report no rows.
        for chunk in self.read(list(columns.values()) or [min(self.header.names)]):
            yield start, chunk
            start += len(chunk.cells)
            log.debug("Read %s rows of %s", f"{start:,}", self.side)

    def _extremes(self, waiting: list[pa.Table], columns: Selection) -> dict[str, Extremes]:
        """Of these chunks together, since a text file's are small. It empties the list."""
        joined = {
            name: concatenate([cells.column(at) for cells in waiting], self.side, name)
            for at, name in enumerate(columns)
            if not any(is_container(cells.field(at).type) for cells in waiting)
        }
        waiting.clear()
        return {
            name: Extremes.of(read_cells(cells, None, self.side, name))
            for name, cells in joined.items()
        }

    def _only(
        self, rows: np.ndarray, kept: dict[str, list[pa.ChunkedArray]]
    ) -> dict[str, list[pa.ChunkedArray]]:
        return {
            name: [concatenate(parts, self.side, name).take(rows)] for name, parts in kept.items()
        }

    def _batch(self, start: int, cells: pa.Table, columns: Selection) -> Batch:
        by_name = dict(zip(columns, cells.columns, strict=False))

        def column(name: str, rows: np.ndarray | None) -> pd.Series:
            return read_cells(by_name[name], rows, self.side, name)

        return Batch(start, len(cells), column)
