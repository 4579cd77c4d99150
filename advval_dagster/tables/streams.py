"""A table that arrives as Arrow batches, of which only a sample is ever kept."""

import logging
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.table import Answer, Batch, Table

BATCH_CELLS = 2_000_000

# From the places of the wanted columns, batches of just those, in that order.
Stream = Callable[[list[int]], Iterator[pa.Table]]

log = logging.getLogger(__name__)


def batch_rows(columns: int) -> int:
    return int(np.clip(BATCH_CELLS // max(columns, 1), 1000, 2**17))


class StreamedTable(Table):
    def __init__(self, side: str, names: Sequence[str], stream: Stream) -> None:
        super().__init__(side, names)
        self._stream = stream
        self._rows = 0
        self._positions = np.empty(0, int)
        self._kept = pa.table([pa.nulls(0)] * len(names), names=list(map(str, range(len(names)))))

    def __len__(self) -> int:
        """Known once the table has been drawn from."""
        return self._rows

    def draw(self, rows: int, seed: Sequence[int]) -> np.ndarray:
        reservoir, parts, positions = Reservoir(rows, seed), [], np.empty(0, int)
        self._rows = 0
        for start, batch in self._batches(list(range(len(self.stored_names)))):
            self._rows = start + len(batch)
            entering = reservoir.entering(start, self._rows)
            if len(entering):
                parts.append(batch.take(entering - start).rename_columns(self._kept.column_names))
                positions = np.append(positions, entering)
            if len(positions) > 1.5 * rows:
                parts, positions = _held(parts, positions, reservoir.held_after(self._rows))
        if parts:
            (self._kept,), self._positions = _held(
                parts, positions, reservoir.held_after(self._rows)
            )
        return self._positions

    def _take(self, positions: np.ndarray) -> list[pd.Series]:
        kept = (
            self._kept.take(np.searchsorted(self._positions, positions))
            if len(positions)
            else self._kept
        )
        return [to_series(column) for column in kept.columns]

    def _map(self, work: Callable[[Batch], Answer], places: list[int]) -> Iterator[Answer]:
        for start, batch in self._batches(places):
            yield work(
                _batch(batch.rename_columns([self.stored_names[at] for at in places]), start)
            )

    def _batches(self, places: list[int]) -> Iterator[tuple[int, pa.Table]]:
        start = 0
        for batch in self._stream(places):
            if len(batch):
                yield start, _without_views(batch)
                start += len(batch)
                log.debug("Read %s rows of %s", f"{start:,}", self.side)


def to_series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object)
    return column.to_pandas(date_as_object=False)


def _batch(table: pa.Table, start: int) -> Batch:
    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        return to_series(table[name] if rows is None else table[name].take(rows))

    return Batch(start, len(table), column)


def _held(
    parts: list[pa.Table], positions: np.ndarray, held: np.ndarray
) -> tuple[list[pa.Table], np.ndarray]:
    # Each batch's dictionary would otherwise be kept whole.
    plain = [
        pa.table([_decoded(column) for column in part.columns], names=part.column_names)
        for part in parts
    ]
    whole = pa.concat_tables(plain, promote_options="permissive")
    return [whole.take(np.searchsorted(positions, held))], held


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _without_views(table: pa.Table) -> pa.Table:
    """Arrow cannot take rows from the view types that Polars writes."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    for place, field in enumerate(table.schema):
        if field.type in plain:
            table = table.set_column(place, field.name, table.column(place).cast(plain[field.type]))
        elif pa.types.is_dictionary(field.type) and field.type.value_type in plain:
            kind = pa.dictionary(field.type.index_type, plain[field.type.value_type])
            table = table.set_column(place, field.name, table.column(place).cast(kind))
    return table
