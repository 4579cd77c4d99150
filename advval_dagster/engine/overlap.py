"""What the sides have in common, searched over all of train: whole rows, and entities."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import betainc

from advval_dagster.engine.columns import GAP, Column
from advval_dagster.engine.identifiers import Support, name_support, reads_as_names
from advval_dagster.engine.lookup import read_cells, sampled_identities
from advval_dagster.engine.marginals import Marginals
from advval_dagster.engine.records import one_row_each, row_hashes, row_patterns
from advval_dagster.engine.sample import Draw, Sample
from advval_dagster.result import Groups, SharedRows
from advval_dagster.settings import MIN_ROWS
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.table import Batch

TOLERATED_SHARE = 0.005
FALSE_ALARMS = 0.001
TRAIN_ROWS_ASKED = 2000  # enough to tell how often train repeats itself
MAX_KEYS, SIFTED_KEYS = 6, 3
SIEVE_BITS = 20
SLICE_ROWS = 2**16  # small enough to be worked on in cache


def shared_rows(train: SampledTable, draw: Draw) -> SharedRows:
    """If the split is honest, a test row has a twin in train as often as a train row has."""
    train_rows = np.flatnonzero(~draw.is_test)
    asked = np.append(
        train_rows[:: -(-len(train_rows) // TRAIN_ROWS_ASKED)], np.flatnonzero(draw.is_test)
    )
    has_twin = _has_twin_in_train(train, draw, draw.compared, draw.patterns, asked)
    rows, twins = np.bincount(draw.is_test[asked]), np.bincount(draw.is_test[asked], has_twin)
    expected, share = twins / rows
    # Two training rows that are twins count as one pair.
    chance = betainc(twins[1], twins[0] / 2 + 1, rows[1] / (rows[1] + rows[0] / 2))
    excessive = share - expected > TOLERATED_SHARE and chance < FALSE_ALARMS
    return SharedRows(share=share, expected=expected, excessive=excessive)


def shared_groups(train: SampledTable, draw: Draw, group: Column) -> Groups:
    named = group.codes != GAP
    train_rows, test_rows = (
        np.flatnonzero(named & (draw.is_test == side)) for side in (False, True)
    )
    entities = test_rows[np.unique(group.codes[test_rows], return_index=True)[1]]
    return Groups(
        column=group.name,
        train=len(np.unique(group.codes[train_rows])),
        test=len(entities),
        shared=_has_twin_in_train(train, draw, [group], row_patterns([group]), entities).sum()
        / max(len(entities), 1),
    )


def recommended_group(draw: Draw, sample: Sample, broken: Collection[str]) -> str | None:
    """An ID column whose values repeat within each side and hardly ever across."""
    for column in sorted([*draw.compared, *draw.identifiers], key=lambda column: column.levels):
        if column.levels <= 2 * MIN_ROWS or column.kind not in ("label", "number"):
            continue
        if column.name in broken or column.counts.max() < 2:
            continue
        sides = Marginals.of(column, sample)
        train, test = sides.counts[:, 1:]
        repeating, across = train[train > 1].sum(), test[train > 0].sum()
        enough = min(np.count_nonzero(train), np.count_nonzero(test)) >= MIN_ROWS
        if enough and repeating >= 40 and across / test.sum() < 0.1 * repeating / train.sum():
            patterns = row_patterns(list(draw.columns.values()))
            mere_copies = np.bincount(column.codes[one_row_each(patterns)])[1:].max() == 1
            if not mere_copies and _could_name_entities(sides):
                return column.name
    return None


def _could_name_entities(sides: Marginals) -> bool:
    column = sides.column
    if name_support(column.name) == Support.STRONG:
        return True
    if column.kind == "label":
        return reads_as_names(column)
    # Other whole numbers in the same range are other entities; in another range, a shift.
    return not (column.numbers != np.floor(column.numbers)).any() and sides.order_distance() < 0.25


def _has_twin_in_train(
    train: SampledTable,
    draw: Draw,
    columns: Sequence[Column],
    patterns: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """For these sampled rows, whether another row of train equals each in `columns`."""
    in_sample = np.bincount(patterns[~draw.is_test], minlength=len(patterns))
    itself = ~draw.is_test[rows]
    has_twin = in_sample[patterns[rows]] > itself
    if np.sum(~draw.is_test) == train.rows:
        return has_twin
    keys, suspects = key_columns(columns), np.flatnonzero(~has_twin)
    # A few columns rule out nearly every twin, so most files need no pass over the rest.
    for compared in [columns] if train.in_memory or len(keys) == len(columns) else [keys, columns]:
        if len(suspects):
            found = _count(train, _Search(rows[suspects], keys[:SIFTED_KEYS], compared))
            suspects = suspects[found > itself[suspects]]
    has_twin[suspects] = True
    return has_twin


def key_columns(columns: Sequence[Column]) -> list[Column]:
    """A few columns that between them nearly identify a row. Text is slower to look up."""

    def entropy(column: Column) -> float:
        return -np.log(np.square(column.counts / len(column.codes)).sum())

    keys, total = [], 0.0
    for column in sorted(
        columns, key=lambda c: -entropy(c) / (3 if c.kind == "label" or len(c.spellings) else 1)
    ):
        keys.append(column)
        total += entropy(column)
        if len(keys) == MAX_KEYS or total > 28:
            break
    return keys


class _Search:
    """Finds the rows of a batch that equal one of the sampled `rows` in `compared`.

    It looks at `sifted`, some of those columns, first.
    """

    def __init__(
        self, rows: np.ndarray, sifted: Sequence[Column], compared: Sequence[Column]
    ) -> None:
        self.names = [column.name for column in compared]
        self._sifted, self._compared = sifted, compared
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
        parts = [self._sift(sifted, start) for start in range(0, batch.size, SLICE_ROWS)]
        rows, hashes = map(np.concatenate, zip(*parts, strict=True))
        if len(rows) and len(self._compared) > len(self._sifted):
            hashes = row_hashes(_identities(batch, column, rows) for column in self._compared)
        hashes.sort()
        found = hashes[_among(hashes, self.wanted)]
        return np.unique(np.searchsorted(self.wanted, found), return_counts=True)

    def _sift(
        self, columns: list[tuple[Column, pd.Series]], start: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of one slice that match in the sifted columns, and their hashes."""
        hashes = row_hashes(
            read_cells(column, series.iloc[start : start + SLICE_ROWS]).identities()
            for column, series in columns
        )
        rows = np.flatnonzero(self._sieve.take((hashes >> 64 - SIEVE_BITS).view(np.int64)))
        rows = rows[_among(hashes[rows], self._sifted_hashes)]
        return start + rows, hashes[rows]


def _among(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    return ascending.take(np.searchsorted(ascending, values), mode="clip") == values


def _count(train: SampledTable, search: _Search) -> np.ndarray:
    """How many rows of train have each of the search's hashes."""
    counts = np.zeros(len(search.wanted), int)
    for places, found in train.map(search, search.names):
        counts[places] += found
    return counts[search.places]


def _identities(batch: Batch, column: Column, rows: np.ndarray | None) -> np.ndarray:
    return read_cells(column, batch.column(column.name, rows)).identities()
