"""Tell copies of one record from separate observations that happen to be alike."""

from collections.abc import Iterable, Sequence

import numpy as np

from advval_dagster.engine.columns import GAP, Column
from advval_dagster.settings import MIN_ROWS

# Identical rows are a coincidence if independent columns would give the row this often.
COINCIDENCE = 0.05
FINE_LEVELS = 50
MAX_HIDDEN_COPIES = 6  # so that a real change in combinations still shows


def row_patterns(columns: Sequence[Column]) -> np.ndarray:
    """A number for each row, from 0, equal for rows that are equal in every column."""
    rows = len(columns[0].codes)
    if any(column.levels > rows for column in columns):
        return np.arange(rows)
    return np.unique(row_hashes(column.codes for column in columns), return_inverse=True)[1]


def row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A hash of each row of these 64-bit columns."""
    hashes: np.ndarray = np.zeros(1, np.uint64)
    for values in columns:
        hashes = hashes + values.view(np.uint64)
        hashes ^= hashes >> 32  # a float's low bits are often all zero
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> 29
    return hashes * np.uint64(0xBF58476D1CE4E5B9)


def entity_units(group: Column) -> np.ndarray:
    """Like `independent_units`, by entity. A row that names none stands alone."""
    alone = group.levels + np.arange(len(group.codes))
    return renumbered(np.where(group.codes == GAP, alone, group.codes))


def one_row_each(units: np.ndarray) -> np.ndarray:
    """The position of one row of each unit."""
    positions = np.full(units.max() + 1, -1)
    positions[units] = np.arange(len(units))
    return positions[positions >= 0]


def independent_units(
    columns: Sequence[Column],
    patterns: np.ndarray,
    is_test: np.ndarray,
    identifiers: Sequence[Column] = (),
) -> np.ndarray:
    """A number for each row, from 0. Rows that share one stay in one fold and count once."""
    count = patterns.max() + 1
    if count == len(patterns):
        return np.arange(count)
    if identifiers and (named := row_patterns([*columns, *identifiers])).max() + 1 < len(named):
        return named  # the IDs repeat too, and so say which rows are copies
    sides = np.bincount(patterns + count * is_test, minlength=2 * count).reshape(2, -1)
    repeated = np.flatnonzero(sides.sum(axis=0) > 1)
    fan_outs = np.array([_fan_out(side) for side in sides])
    sides //= fan_outs[:, None]
    separate = sides.min(axis=0) >= 2
    separate[repeated] |= _could_coincide(columns, one_row_each(patterns), repeated)
    for side in sides:
        # One row that floods a side, such as a row of defaults, is a finding.
        if (floods := side > 0.02 * side.sum()).any():
            separate |= floods & (side > 10 * np.median(side[side > 0]))
    if not separate.any():
        return patterns
    if fan_outs.max() == 1:
        fan_outs[:] = _hidden_copies(columns, patterns, sides)
    # Among identical rows of one side, each run of as many as the fan-out makes a record.
    rows = np.flatnonzero(separate[patterns])
    rows = rows[np.argsort((2 * patterns + is_test)[rows], kind="stable")]
    runs, places = (2 * patterns + is_test)[rows], np.arange(len(rows))
    units = patterns.copy()
    units[rows] = count + places - (places - np.searchsorted(runs, runs)) % fan_outs[runs % 2]
    return renumbered(units)


def renumbered(units: np.ndarray) -> np.ndarray:
    """The same units, numbered from 0 with none left out."""
    return (np.cumsum(np.bincount(units) > 0) - 1)[units]


def effective_count(units: np.ndarray) -> float:
    """How many independent rows these are worth, at the least."""
    return len(units) ** 2 / float(np.square(np.bincount(units)).sum())


def _fan_out(counts: np.ndarray) -> int:
    """k, if every row stands a multiple of k times: a join's doing, even in a coarse table."""
    factor = 1 if (counts == 1).any() else int(np.gcd.reduce(counts))
    beyond_chance = float(factor) ** -np.count_nonzero(counts) < 1e-3
    return factor if beyond_chance and counts.sum() >= factor * MIN_ROWS else 1


def _hidden_copies(columns: Sequence[Column], patterns: np.ndarray, sides: np.ndarray) -> int:
    """How many identical rows to take for one record, where copies hide among coincidences.

    A shift moves whole values of some column. Copies scatter the counts of single combinations
    beyond that, and beyond chance.
    """
    rows, totals, tests = one_row_each(patterns), sides.sum(axis=0), sides[1]
    if np.count_nonzero(totals > 1) < 0.1 * len(rows):
        return 1
    effects = [cells for column in columns if (cells := _few_cells(column, rows)) is not None]
    freedom = len(rows) - 1 - sum(len(np.unique(cells)) - 1 for cells in effects)
    if freedom < 8:
        return 1
    expected = np.array([side.sum() * totals / totals.sum() for side in sides])
    for cells in effects * 5:  # iterative proportional fitting
        for side, fitted in zip(sides, expected, strict=True):
            fitted *= ((np.bincount(cells, side) + 0.1) / (np.bincount(cells, fitted) + 0.1))[cells]
        expected *= totals / expected.sum(axis=0)
    scatter = (
        np.sum((tests - expected[1]) ** 2 * totals / np.prod(expected + 0.05, axis=0)) / freedom
    )
    # Scatter far beyond what copies give is a change in the combinations themselves.
    if not 1 + 2.5 * np.sqrt(2 / freedom) < scatter < 2 * MAX_HIDDEN_COPIES:
        return 1
    return int(
        min(np.ceil(2 * scatter), MAX_HIDDEN_COPIES, max(1, sides.sum(axis=1).min() // MIN_ROWS))
    )


def _few_cells(column: Column, rows: np.ndarray) -> np.ndarray | None:
    codes = np.unique(column.codes[rows], return_inverse=True)[1]
    levels = codes.max() + 1
    if column.kind != "label" and levels > 4:
        return codes * 4 // levels
    return codes if levels <= max(4, len(rows) / 4) else None


def _could_coincide(
    columns: Sequence[Column], distinct_rows: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """For the `asked` ones of the distinct rows, whether independent columns would give them."""
    expected = np.full(len(asked), float(len(distinct_rows)))
    for column in sorted(columns, key=lambda column: -column.levels):
        codes = column.codes[distinct_rows]
        # A fine measurement that no other record has is no coincidence.
        own = len(column.numbers) > FINE_LEVELS
        expected *= (np.bincount(codes)[codes[asked]] - own) / len(distinct_rows)
        if expected.max() < COINCIDENCE:
            break
    return expected >= COINCIDENCE
