"""Tell copies of one record from separate observations that happen to be alike."""

from collections.abc import Iterable, Sequence

import numpy as np

from advval_dagster.engine.columns import GAP, Column
from advval_dagster.settings import MIN_ROWS

# Identical rows are a coincidence if independent columns would give the row this often.
COINCIDENCE = 0.05
FINE_LEVELS = 50


def row_patterns(columns: Sequence[Column]) -> np.ndarray:
    """A number for each row, from 0, equal for rows that are equal in every column."""
    rows = len(columns[0].codes)
    if any(column.levels > rows for column in columns):
        return np.arange(rows)
    return np.unique(row_hashes(column.codes for column in columns), return_inverse=True)[1]


def row_hashes(columns: Iterable[np.ndarray], hashes: np.ndarray | None = None) -> np.ndarray:
    """A hash of each row of these 64-bit columns, continuing from `hashes`."""
    for values in columns:
        bits = values.view(np.uint64)
        hashes = bits ^ (bits >> 32) if hashes is None else hashes + (bits ^ (bits >> 32))
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
    assert hashes is not None
    return hashes


def entity_units(group: Column) -> np.ndarray:
    """Like `independent_units`, by entity. A row that names none stands alone."""
    alone = group.levels + np.arange(len(group.codes))
    return np.unique(np.where(group.codes == GAP, alone, group.codes), return_inverse=True)[1]


def one_row_each(units: np.ndarray) -> np.ndarray:
    """The position of one row of each unit."""
    positions = np.full(units.max() + 1, -1)
    positions[units] = np.arange(len(units))
    return positions[positions >= 0]


def independent_units(columns: Sequence[Column], is_test: np.ndarray) -> np.ndarray:
    """A number for each row, from 0. Rows that share one stay in one fold and count once."""
    patterns = row_patterns(columns)
    count = patterns.max() + 1
    if count == len(patterns):
        return np.arange(count)
    sides = np.array([np.bincount(patterns[side], minlength=count) for side in (~is_test, is_test)])
    fan_outs = np.array([[_fan_out(side)] for side in sides])
    sides //= fan_outs
    separate = _could_coincide(columns, patterns) | (sides.min(axis=0) >= 2)
    for side in sides:
        # One row that floods a side, such as a row of defaults, is a finding.
        separate |= side > max(0.02 * side.sum(), 10 * np.median(side[side > 0]))
    order = np.argsort(2 * patterns + is_test, kind="stable")
    records = np.empty_like(patterns)
    for side, fan_out, start in zip((False, True), fan_outs, (0, len(order)), strict=True):
        rows = order[is_test[order] == side]
        records[rows] = start + np.arange(len(rows)) // fan_out
    return np.unique(np.where(separate[patterns], count + records, patterns), return_inverse=True)[
        1
    ]


def effective_count(units: np.ndarray) -> float:
    """How many independent rows these are worth, at the least."""
    return len(units) ** 2 / float(np.square(np.bincount(units)).sum())


def _fan_out(counts: np.ndarray) -> int:
    """k, if every row stands a multiple of k times: a join's doing, even in a coarse table."""
    factor = int(np.gcd.reduce(counts))
    beyond_chance = float(factor) ** -np.count_nonzero(counts) < 1e-3
    return factor if beyond_chance and counts.sum() >= factor * MIN_ROWS else 1


def _could_coincide(columns: Sequence[Column], patterns: np.ndarray) -> np.ndarray:
    rows = one_row_each(patterns)
    expected = np.full(len(rows), float(len(rows)))
    for column in columns:
        codes = column.codes[rows]
        # A fine measurement that no other record has is no coincidence.
        own = len(column.numbers) > FINE_LEVELS
        expected *= (np.bincount(codes)[codes] - own) / len(rows)
    return expected >= COINCIDENCE
