"""A part of the rows, named by one column: some of its labels, or a range of its values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.result.wording import COMMON

MAX_CELLS = 64  # labels that get a cell of their own: the commonest
RANGES = 12  # of equal size, for a column with more numbers than
FEW_NUMBERS = 32
MAX_LABELS = 5  # in one segment; a longer list locates nothing
# A segment holds nearly all of the hit rows, and is far denser in them than chance would make it.
COVERED, MAX_SHARE, LEAST_EVIDENCE = 0.9, 0.8, 15


@dataclass(frozen=True)
class Segment:
    """The rows in which `column` has one of the `levels`, a mask.

    Attributes:
        is_range: Whether those are all of its numbers between two ends.
    """

    column: Column
    levels: np.ndarray
    is_range: bool

    @property
    def rows(self) -> np.ndarray:
        return self.levels[self.column.codes]


def coarse_cells(column: Column, counts: np.ndarray) -> np.ndarray:
    """A cell for each level: 0 if missing, 1 for rare labels, then labels or ranges by `counts`."""
    cells = np.ones(column.levels, np.intp)
    cells[MISSING] = 0
    if has_ranges(column):
        own = counts[1 : 1 + len(column.numbers)]
        middles = (np.cumsum(own) - own / 2) * (RANGES / max(own.sum(), 1))
        cells[1 : 1 + len(own)] = 2 + np.minimum(middles.astype(np.intp), RANGES - 1)
        return cells
    common = 1 + np.flatnonzero(counts[1:] >= COMMON)
    common = np.sort(common[np.argsort(-counts[common], kind="stable")[:MAX_CELLS]])
    cells[common] = 2 + np.arange(len(common))
    return cells


def has_ranges(column: Column) -> bool:
    return len(column.numbers) > FEW_NUMBERS


def locate(columns: Sequence[Column], rows: np.ndarray, hit: np.ndarray) -> Segment | None:
    """The simplest segment that holds the `hit` ones of these rows, if they are not scattered."""
    best, most = None, float(LEAST_EVIDENCE)
    hit_rows = rows[hit]
    for column in columns:
        totals = np.bincount(column.codes[rows], minlength=column.levels)
        hits = np.bincount(column.codes[hit_rows], minlength=column.levels)
        for segment, choices in _proposals(column, totals, hits):
            inside, found = totals[segment.levels].sum(), hits[segment.levels].sum()
            if found < COVERED * len(hit_rows) or not COMMON <= inside <= MAX_SHARE * len(rows):
                continue
            evidence = (
                _log_likelihood(found, inside)
                + _log_likelihood(len(hit_rows) - found, len(rows) - inside)
                - _log_likelihood(len(hit_rows), len(rows))
                - choices * np.log(column.levels)
            )
            if evidence > most:
                best, most = segment, evidence
    return best


def _proposals(
    column: Column, totals: np.ndarray, hits: np.ndarray
) -> Iterator[tuple[Segment, int]]:
    """The column's best labels and its best range, each with the number of choices made."""
    base = hits.sum() / totals.sum()
    # A level belongs if its rate is nearer to the hit rows' usual surroundings than to none.
    held = hits > 0
    usual = np.sum(hits[held] * (hits[held] - 1) / np.maximum(totals[held] - 1, 1)) / hits.sum()
    dense = held & (hits >= usual / 4 * totals) & (column.counts >= COMMON)
    if 0 < dense.sum() <= (1 if has_ranges(column) else MAX_LABELS):
        yield Segment(column, dense, False), int(dense.sum())
    if column.kind is not LABEL and len(column.numbers) > 2:
        own, rate = slice(1, 1 + len(column.numbers)), min(1.5 * base, (1 + base) / 2)
        for _ in range(2):  # the range with the greatest sum (Kadane), at a rate that it refines
            sums = np.append(0, np.cumsum(hits[own] - rate * totals[own]))
            stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
            start = stop - int(np.argmin(sums[stop::-1]))
            rate = hits[own][start:stop].sum() / max(totals[own][start:stop].sum(), 1) / 3
        levels = np.zeros(column.levels, bool)
        # With no rows beyond an end, the range is open there.
        before, after = totals[own][:start].any(), totals[own][stop:].any()
        levels[own][start if before else 0 : stop if after else None] = True
        yield Segment(column, levels, True), 2


def _log_likelihood(hits: int, rows: int) -> float:
    return float(xlogy(hits, hits / rows) + xlogy(rows - hits, 1 - hits / rows))
