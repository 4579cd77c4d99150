"""What the sides have in common, searched over all of train: whole rows, and entities."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import betainc

from advval_dagster.engine.columns import GAP, Column
from advval_dagster.engine.identifiers import has_id_name
from advval_dagster.engine.lookup import read_cells, sampled_identities
from advval_dagster.engine.marginals import Marginals
from advval_dagster.engine.records import one_row_each, row_hashes, row_patterns
from advval_dagster.engine.sample import Draw, Sample
from advval_dagster.result import Groups, SharedRows
from advval_dagster.settings import MIN_ROWS
from advval_dagster.tables.table import Batch, Table

TOLERATED_SHARE = 0.005
FALSE_ALARMS = 0.001
MAX_KEYS = 6
SIEVE_BITS = 20


def shared_rows(train: Table, draw: Draw) -> SharedRows:
    """If the split is honest, a test row has a twin in train as often as a train row has."""
    has_twin = _has_twin_in_train(train, draw, draw.compared)
    share, expected = (float(has_twin[side].mean()) for side in (draw.is_test, ~draw.is_test))
    rows, twins = np.bincount(draw.is_test), np.bincount(draw.is_test, has_twin)
    # Two training rows that are twins count as one pair.
    chance = betainc(twins[1], twins[0] / 2 + 1, rows[1] / (rows[1] + rows[0] / 2))
    excessive = share - expected > TOLERATED_SHARE and chance < FALSE_ALARMS
    return SharedRows(share=share, expected=expected, excessive=excessive)


def shared_groups(train: Table, draw: Draw, group: Column) -> Groups:
    named = group.codes != GAP
    train_rows, test_rows = (
        np.flatnonzero(named & (draw.is_test == side)) for side in (False, True)
    )
    entities = test_rows[np.unique(group.codes[test_rows], return_index=True)[1]]
    return Groups(
        column=group.name,
        train=len(np.unique(group.codes[train_rows])),
        test=len(entities),
        shared=_has_twin_in_train(train, draw, [group])[entities].sum() / max(len(entities), 1),
    )


def recommended_group(draw: Draw, sample: Sample, broken: Collection[str]) -> str | None:
    """An ID column whose values repeat within each side and hardly ever across."""
    for column in sorted([*draw.compared, *draw.identifiers], key=lambda column: column.levels):
        if column.levels <= 2 * MIN_ROWS or column.kind not in ("label", "number"):
            continue
        if column.name in broken or column.counts.max() < 2:
            continue
        train, test = (
            np.bincount(column.codes[draw.is_test == side], minlength=column.levels)[1:]
            for side in (False, True)
        )
        repeating, across = train[train > 1].sum(), test[train > 0].sum()
        enough = min(np.count_nonzero(train), np.count_nonzero(test)) >= MIN_ROWS
        if enough and repeating >= 40 and across / test.sum() < 0.1 * repeating / train.sum():
            patterns = row_patterns(list(draw.columns.values()))
            mere_copies = np.bincount(column.codes[one_row_each(patterns)])[1:].max() == 1
            if not mere_copies and _could_name_entities(column, sample):
                return column.name
    return None


def _could_name_entities(column: Column, sample: Sample) -> bool:
    if column.kind == "label" or has_id_name(column):
        return True
    sides = Marginals.of(column, sample)
    # Other whole numbers in the same range are other entities; in another range, a shift.
    return not (column.numbers != np.floor(column.numbers)).any() and sides.order_distance() < 0.25


def _has_twin_in_train(train: Table, draw: Draw, columns: Sequence[Column]) -> np.ndarray:
    """For each sampled row, whether another row of train equals it in `columns`."""
    patterns = row_patterns(columns)
    in_sample = np.bincount(patterns[~draw.is_test], minlength=patterns.max() + 1)
    has_twin = in_sample[patterns] > ~draw.is_test
    if np.sum(~draw.is_test) == len(train) or has_twin.all():
        return has_twin
    open_rows = np.flatnonzero(~has_twin)
    keys = key_columns(columns)
    key_hashes = row_hashes(sampled_identities(column, open_rows) for column in keys)
    # A few columns rule out nearly every twin, so most tables need no pass over the rest.
    suspect = _count(train, _Search(keys, key_hashes, [], key_hashes)) > ~draw.is_test[open_rows]
    if not suspect.any():
        return has_twin
    open_rows, key_hashes = open_rows[suspect], key_hashes[suspect]
    rest = [column for column in columns if column not in keys]
    hashes = row_hashes(
        (sampled_identities(column, open_rows) for column in rest), key_hashes.copy()
    )
    has_twin[open_rows] = (
        _count(train, _Search(keys, key_hashes, rest, hashes)) > ~draw.is_test[open_rows]
    )
    return has_twin


def key_columns(columns: Sequence[Column]) -> list[Column]:
    """A few columns that between them nearly identify a row. Text is slower to look up."""

    def entropy(column: Column) -> float:
        return -np.log(np.square(column.counts / len(column.codes)).sum())

    keys, total = [], 0.0
    for column in sorted(columns, key=lambda c: -entropy(c) / (3 if c.kind == "label" else 1)):
        keys.append(column)
        total += entropy(column)
        if len(keys) == MAX_KEYS or total > 28:
            break
    return keys


class _Search:
    """Finds the rows of a batch that have one of `hashes`, looking at the keys first."""

    def __init__(
        self,
        keys: Sequence[Column],
        key_hashes: np.ndarray,
        rest: Sequence[Column],
        hashes: np.ndarray,
    ) -> None:
        self.names = [column.name for column in (*keys, *rest)]
        self._keys, self._rest = keys, rest
        self.wanted, self.places = np.unique(hashes, return_inverse=True)
        self._sieve = np.zeros(2**SIEVE_BITS, bool)
        self._sieve[key_hashes >> 64 - SIEVE_BITS] = True

    def __call__(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The places in `wanted` that were found, and how often."""
        hashes = row_hashes(_identities(batch, key, None) for key in self._keys)
        rows = np.flatnonzero(self._sieve[(hashes >> 64 - SIEVE_BITS).view(np.int64)])
        rest = self._rest if len(rows) else ()
        hashes = np.sort(
            row_hashes((_identities(batch, column, rows) for column in rest), hashes[rows])
        )
        places = np.searchsorted(self.wanted, hashes)
        return np.unique(
            places[self.wanted.take(places, mode="clip") == hashes], return_counts=True
        )


def _count(train: Table, search: _Search) -> np.ndarray:
    """How many rows of train have each of the search's hashes."""
    counts = np.zeros(len(search.wanted), int)
    for places, found in train.map(search, search.names):
        counts[places] += found
    return counts[search.places]


def _identities(batch: Batch, column: Column, rows: np.ndarray | None) -> np.ndarray:
    return read_cells(column, batch.column(column.name, rows)).identities()
