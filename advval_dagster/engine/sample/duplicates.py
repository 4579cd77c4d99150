"""Tell duplicates of one record from separate observations that happen to be alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.sample.sample import Sample, one_row_each, renumbered
from advval_dagster.engine.stats.hashing import row_hashes
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.settings import MIN_ROWS

# Identical rows are a coincidence if independent columns would give the row this often.
COINCIDENCE = 0.05
FINE_LEVELS = 50  # a column with more numbers measures, and two records seldom share one
# One row that holds this share of a side, and this many times the usual count, is a finding (a
# row of defaults), not a record that a join repeated.
FLOOD_SHARE, FLOOD_RATIO = 0.02, 10
CHANCE_FAN_OUT = 1e-3  # how often counts may all be multiples of k by chance

# In a coarse table, duplicates show only as overdispersion of the rows' counts.
MIN_REPEATED_SHARE = 0.1  # of distinct rows; with fewer, duplicates are plain to see
MIN_FREEDOM = 8  # a dispersion rests on fewer counts too loosely
OVERDISPERSION_Z = z_limit(0.006)
MAX_HIDDEN_COPIES = 6  # so that a real change in combinations still shows
FITTING_ROUNDS = 5
QUARTERS = 4
NOTABLE_DUPLICATES = 1.3  # a design effect from which they matter


def row_patterns(columns: Sequence[Column]) -> np.ndarray:
    """A number for each row, from 0, equal for rows that are equal in every column."""
    rows = len(columns[0].codes)
    if any(column.levels > rows and column.counts.max() == 1 for column in columns):
        return np.arange(rows)
    hashes = row_hashes(column.codes.astype(np.int64) for column in columns)
    return np.unique(hashes, return_inverse=True)[1]


def entity_clusters(group: Column) -> np.ndarray:
    """A cluster for each entity. A row that names none stands alone."""
    alone = group.levels + np.arange(len(group.codes))
    return renumbered(np.where(group.codes == MISSING, alone, group.codes))


def duplicate_clusters(
    columns: Sequence[Column],
    patterns: np.ndarray,
    is_test: np.ndarray,
    identifiers: Sequence[Column] = (),
) -> np.ndarray:
    """A cluster for each record, with its duplicates."""
    count = patterns.max() + 1
    if count == len(patterns):
        return np.arange(count)
    if identifiers and (named := row_patterns([*columns, *identifiers])).max() + 1 < len(named):
        return named  # the IDs repeat too, and so say which rows are duplicates
    sides = np.bincount(patterns + count * is_test, minlength=2 * count).reshape(2, -1)
    repeated = np.flatnonzero(sides.sum(axis=0) > 1)
    fan_outs = np.array([_fan_out(side) for side in sides])
    sides //= fan_outs[:, None]
    separate = sides.min(axis=0) >= 2
    separate[repeated] |= _could_coincide(columns, one_row_each(patterns), repeated)
    for side in sides:
        if (floods := side > FLOOD_SHARE * side.sum()).any():
            separate |= floods & (side > FLOOD_RATIO * np.median(side[side > 0]))
    if not separate.any():
        return patterns
    if fan_outs.max() == 1:
        fan_outs[:] = _hidden_copies(columns, patterns, sides)
    # Among identical rows of one side, each run of as many as the fan-out makes a record.
    rows = np.flatnonzero(separate[patterns])
    rows = rows[np.argsort((2 * patterns + is_test)[rows], kind="stable")]
    runs, places = (2 * patterns + is_test)[rows], np.arange(len(rows))
    clusters = patterns.copy()
    clusters[rows] = count + places - (places - np.searchsorted(runs, runs)) % fan_outs[runs % 2]
    return renumbered(clusters)


def without_made_duplicates(sample: Sample) -> Sample:
    """For a test with a broken column: one that lost its values makes duplicates of other rows."""
    train, test = np.bincount(sample.is_test) / sample.effective_rows
    if test < NOTABLE_DUPLICATES * train:
        return sample
    alone = sample.clusters.max() + 1 + np.arange(len(sample.clusters))
    return replace(sample, clusters=renumbered(np.where(sample.is_test, alone, sample.clusters)))


def _fan_out(counts: np.ndarray) -> int:
    """k, if every row occurs a multiple of k times: a join's doing, even in a coarse table."""
    factor = 1 if (counts == 1).any() else int(np.gcd.reduce(counts))
    beyond_chance = float(factor) ** -np.count_nonzero(counts) < CHANCE_FAN_OUT
    return factor if beyond_chance and counts.sum() >= factor * MIN_ROWS else 1


def _hidden_copies(columns: Sequence[Column], patterns: np.ndarray, sides: np.ndarray) -> int:
    """How many identical rows to take for one record, where duplicates hide among coincidences.

    A shift moves whole values of some column. Duplicates scatter the counts of single
    combinations beyond that, and beyond chance.
    """
    rows, totals, tests = one_row_each(patterns), sides.sum(axis=0), sides[1]
    if np.count_nonzero(totals > 1) < MIN_REPEATED_SHARE * len(rows):
        return 1
    effects = [cells for column in columns if (cells := _few_cells(column, rows)) is not None]
    freedom = len(rows) - 1 - sum(len(np.unique(cells)) - 1 for cells in effects)
    if freedom < MIN_FREEDOM:
        return 1
    expected = _main_effects(sides, effects)
    variances = np.prod(expected + COINCIDENCE, axis=0) / totals
    dispersion = np.sum((tests - expected[1]) ** 2 / variances) / freedom
    # Far more than duplicates give is a change in the combinations themselves.
    if not 1 + OVERDISPERSION_Z * np.sqrt(2 / freedom) < dispersion < 2 * MAX_HIDDEN_COPIES:
        return 1
    affordable = max(1, sides.sum(axis=1).min() // MIN_ROWS)
    return int(min(np.ceil(2 * dispersion), MAX_HIDDEN_COPIES, affordable))


def _main_effects(sides: np.ndarray, effects: list[np.ndarray]) -> np.ndarray:
    """The counts that shifts of single columns explain, by iterative proportional fitting."""
    totals, prior = sides.sum(axis=0), 0.1  # the prior keeps an empty cell from dividing by zero
    expected = np.array([side.sum() * totals / totals.sum() for side in sides])
    for cells in effects * FITTING_ROUNDS:
        for side, fitted in zip(sides, expected, strict=True):
            seen, so_far = np.bincount(cells, side), np.bincount(cells, fitted)
            fitted *= ((seen + prior) / (so_far + prior))[cells]
        expected *= totals / expected.sum(axis=0)
    return expected


def _few_cells(column: Column, rows: np.ndarray) -> np.ndarray | None:
    codes = np.unique(column.codes[rows], return_inverse=True)[1]
    levels = codes.max() + 1
    if column.kind is not LABEL and levels > QUARTERS:
        return codes * QUARTERS // levels
    return codes if levels <= max(QUARTERS, len(rows) / QUARTERS) else None


def _could_coincide(
    columns: Sequence[Column], distinct_rows: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """For the `asked` ones of the distinct rows, whether independent columns would give them."""
    expected = np.full(len(asked), float(len(distinct_rows)))
    for column in sorted(columns, key=lambda column: -column.levels):
        codes = column.codes[distinct_rows]
        own = len(column.numbers) > FINE_LEVELS
        expected *= (np.bincount(codes)[codes[asked]] - own) / len(distinct_rows)
        if expected.max() < COINCIDENCE:
            break
    return expected >= COINCIDENCE
