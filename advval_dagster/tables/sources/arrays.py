"""NumPy arrays and SciPy sparse matrices, whose columns are named "0", "1" and so on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from advval_dagster.errors import InputError
from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.sources import pandas_frame
from advval_dagster.tables.table import Answer, Batch, Header, RowSample, Selection, Table

BATCH_ROWS = 2**14  # bounds the columns that the work holds dense at once


def open_source(source: Any, side: str) -> Table | None:
    if not (isinstance(source, np.ndarray) or sparse.issparse(source)):
        return None
    if source.ndim not in (1, 2) or (source.ndim == 2 and source.dtype.names):
        raise InputError(
            f"{side} is an array of shape {source.shape}. Reshape it to a row for each record and "
            "a column for each feature."
        )
    if sparse.issparse(source):
        matrix = sparse.csr_array(source.reshape(-1, 1) if source.ndim == 1 else source)
        return SparseTable(side=side, header=Header.of(range(matrix.shape[1])), matrix=matrix)
    if not source.dtype.isnative:  # pandas cannot take rows from these
        source = source.astype(source.dtype.newbyteorder("="))
    if names := source.dtype.names:
        source = {n: list(source[n]) if source[n].ndim > 1 else source[n] for n in names}
    return pandas_frame.open_source(pd.DataFrame(source, copy=False), side)


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseTable(Table):
    """Only one column of one batch is made dense at a time."""

    in_memory = True

    matrix: sparse.csr_array

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        rows = self.matrix.shape[0]
        positions = Reservoir(size, seed).held_after(rows)
        batch, zero = _batch(self.matrix[positions], columns, 0), self.matrix.dtype.type(0).item()
        sampled = {
            name: pd.Series(pd.arrays.SparseArray(batch.column(name, None), fill_value=zero))
            for name in columns
        }
        return RowSample(rows, positions, sampled)

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        for start in range(0, self.matrix.shape[0], BATCH_ROWS):
            yield work(_batch(self.matrix[start : start + BATCH_ROWS], columns, start))


def _batch(part: sparse.csr_array, columns: Selection, start: int) -> Batch:
    by_column = part.tocsc()
    by_column.sum_duplicates()

    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        stored = slice(*by_column.indptr[columns[name] : columns[name] + 2])
        values = np.zeros(part.shape[0], part.dtype)
        values[by_column.indices[stored]] = by_column.data[stored]
        return pd.Series(values if rows is None else values[rows])

    return Batch(start, part.shape[0], column)
