"""Seek sampled rows in all of train, not only in its sample."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.columns.rereading import read_cells, sampled_identities
from advval_dagster.engine.columns.stored_forms import as_sought
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.hashing import row_hashes
from advval_dagster.errors import ReadError
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.sought import SoughtColumns, collision_entropy
from advval_dagster.tables.table import Batch

# Two rows agree in keys of this entropy once in a trillion pairs.
MAX_KEYS, ENOUGH_ENTROPY = 6, 28
TEXT_COST = 3  # looking up a text takes about this many times as long as a number
SIFTED_KEYS, SIEVE_BITS = 3, 20
SLICE_ROWS = 2**16  # small enough to be worked on in cache
MOST_LOST = 0.5  # of train's sampled rows between two queries: a live table has a few updated


def occur_in_train(
    splits: Splits, columns: Sequence[Column], patterns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For these sampled rows, whether another row of train equals each in `columns`.

    `patterns` are the sample's `row_patterns` in those columns.
    """
    train, is_test = splits.train, splits.sample.is_test
    in_sample = np.bincount(patterns[~is_test], minlength=len(patterns))
    itself = ~is_test[rows]
    occurs = in_sample[patterns[rows]] > itself
    if len(train.positions) == train.rows:
        return occurs
    keys, suspects = key_columns(columns), np.flatnonzero(~occurs)
    # The sample is already searched, and in memory its rows are sure to have kept their places.
    skipped = train.positions if train.in_memory else None
    finds_itself = itself & (skipped is None)
    # A few columns rule out nearly every row, so most files need no pass over the rest.
    is_one_pass = train.in_memory or train.is_warehouse or len(keys) == len(columns)
    for compared in [columns] if is_one_pass else [keys, columns]:
        if len(suspects):
            search = _Search(rows[suspects], keys[:SIFTED_KEYS], compared, skipped)
            found = _count(train, search, _sought(splits, columns, rows[suspects]))
            if train.is_warehouse:
                _refuse_blind_search(found[itself[suspects]])
            suspects = suspects[found > finds_itself[suspects]]
    occurs[suspects] = True
    return occurs


def _refuse_blind_search(found_of_trains_own: np.ndarray) -> None:
    """Each sampled row of train must find itself, or finding none of test's would mean nothing."""
    if np.count_nonzero(found_of_trains_own == 0) > MOST_LOST * len(found_of_trains_own):
        raise ReadError(
            "train's database did not find again the rows that it gave as a sample. Store the "
            "result of a query that is random or reads the clock, and run when nothing "
            "is writing to it."
        )


def key_columns(columns: Sequence[Column]) -> list[Column]:
    """A few columns that between them nearly identify a row."""
    keys, total = [], 0.0
    for column in _by_worth(columns):
        keys.append(column)
        total += collision_entropy(column.counts)
        if len(keys) == MAX_KEYS or total > ENOUGH_ENTROPY:
            break
    return keys


def _by_worth(columns: Sequence[Column]) -> list[Column]:
    """First those that best tell rows apart, for their cost."""

    def worth(column: Column) -> float:
        is_text = column.kind is LABEL or len(column.date_examples)
        return collision_entropy(column.counts) / (TEXT_COST if is_text else 1)

    return sorted(columns, key=lambda column: -worth(column))


def _sought(splits: Splits, columns: Sequence[Column], rows: np.ndarray) -> SoughtColumns:
    for column in _by_worth(columns):
        cells = (side.columns[column.name] for side in (splits.train, splits.test))
        yield as_sought(column, rows, *cells)


class _Search:
    """Finds the rows of a batch that equal one of the sampled `rows` in `compared`.

    It looks at `sifted`, some of those columns, first, and passes over the `skipped` positions.
    """

    def __init__(
        self,
        rows: np.ndarray,
        sifted: Sequence[Column],
        compared: Sequence[Column],
        skipped: np.ndarray | None,
    ) -> None:
        self.names = [column.name for column in compared]
        self._sifted, self._compared, self._skipped = sifted, compared, skipped
        hashes = row_hashes(sampled_identities(column, rows) for column in sifted)
        self._sifted_hashes = np.sort(hashes)
        self._sieve = np.zeros(2**SIEVE_BITS, bool)
        self._sieve[hashes >> 64 - SIEVE_BITS] = True
        if len(compared) > len(sifted):
            hashes = row_hashes(sampled_identities(column, rows) for column in compared)
        self.wanted, self.places = np.unique(hashes, return_inverse=True)

    def __call__(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The places in `wanted` that were found, and how often."""
        sifted = [(column, batch.column(column.name, None)) for column in self._sifted]
        parts = [self._sift(sifted, at, batch.start) for at in range(0, batch.size, SLICE_ROWS)]
        rows, hashes = map(np.concatenate, zip(*parts, strict=True))
        if len(rows) and len(self._compared) > len(self._sifted):
            hashes = row_hashes(_identities(batch, column, rows) for column in self._compared)
        hashes.sort()
        found = hashes[_among(hashes, self.wanted)]
        return np.unique(np.searchsorted(self.wanted, found), return_counts=True)

    def _sift(
        self, columns: list[tuple[Column, pd.Series]], start: int, batch_start: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of one slice that match in the sifted columns, and their hashes."""
        hashes = row_hashes(
            read_cells(column, series.iloc[start : start + SLICE_ROWS]).identities()
            for column, series in columns
        )
        rows = np.flatnonzero(self._sieve.take((hashes >> 64 - SIEVE_BITS).view(np.int64)))
        if self._skipped is not None:
            rows = rows[~_among(batch_start + start + rows, self._skipped)]
        rows = rows[_among(hashes[rows], self._sifted_hashes)]
        return start + rows, hashes[rows]


def _among(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    return ascending.take(np.searchsorted(ascending, values), mode="clip") == values


def _count(train: SampledTable, search: _Search, sought: SoughtColumns) -> np.ndarray:
    """How many rows of train have each of the search's hashes: none, one, or at least two."""
    counts = np.zeros(len(search.wanted), int)
    for places, found in train.seek(search, search.names, sought):
        counts[places] += found
    return counts[search.places]


def _identities(batch: Batch, column: Column, rows: np.ndarray | None) -> np.ndarray:
    return read_cells(column, batch.column(column.name, rows)).identities()
