"""A part of the rows, named by one column: some of its labels, or a range of its values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.columns.precision import TIME_STEPS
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
        ends: If those are all of its numbers within a range, the least and the greatest. None is
            an open end. A range of dates takes in all of its last day, hour or minute.
    """

    column: Column
    levels: np.ndarray
    ends: tuple[float | None, float | None] | None = None

    @classmethod
    def spanning(cls, column: Column, levels: np.ndarray) -> "Segment":
        """The range of these levels. Its ends are rounded, so that neither is one row's value."""
        numbers, own = column.numbers, slice(1, 1 + len(column.numbers))
        inside = np.repeat(numbers, column.counts[own] * (levels[own] & np.isfinite(numbers)))
        if not len(inside):
            return cls(column, levels)
        low, high = _round_end(inside), _round_end(inside[::-1])
        if column.kind is DATE:
            stretch = inside[-1] - inside[0]
            step = next((step for step in TIME_STEPS[:2] if stretch >= step), TIME_STEPS[2])
            numbers, (low, high) = numbers // step * step, inside[[0, -1]] // step * step
        held = column.numbers[(column.counts[own] > 0) & np.isfinite(numbers)]
        is_open = inside[0] <= held[0], inside[-1] >= held[-1]
        chosen = np.zeros(column.levels, bool)
        chosen[own] = ((numbers >= low) | is_open[0]) & ((numbers <= high) | is_open[1])
        return cls(column, chosen, (None if is_open[0] else low, None if is_open[1] else high))

    @property
    def rows(self) -> np.ndarray:
        return self.levels[self.column.codes]


def best_cells(gains: np.ndarray, is_range: bool) -> np.ndarray:
    """A mask of the cells whose `gains` have the greatest sum: any of them, or for a range a run
    of neighbours (Kadane's algorithm). Every search for a segment ends in this."""
    if not is_range:
        return gains > 0
    sums = np.append(0, np.cumsum(gains))
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    start = stop - int(np.argmin(sums[stop::-1]))
    return (np.arange(len(gains)) >= start) & (np.arange(len(gains)) < stop)


def _round_end(inward: np.ndarray) -> float:
    """The first of these values if many rows share it, and else a round number near it."""
    end, further = inward[0], inward[min(COMMON, len(inward)) - 1]
    return end if end == further else round(end, -math.floor(math.log10(abs(further - end))))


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
    if not 0 < len(hit_rows) <= MAX_SHARE * len(rows):
        return None
    for column in columns:
        totals = np.bincount(column.codes[rows], minlength=column.levels)
        hits = np.bincount(column.codes[hit_rows], minlength=column.levels)
        for levels, is_range in _proposals(column, totals, hits):
            inside, found = totals[levels].sum(), hits[levels].sum()
            if found < COVERED * len(hit_rows) or not COMMON <= inside <= MAX_SHARE * len(rows):
                continue
            choices = 2 if is_range else np.count_nonzero(levels)
            evidence = (
                _log_likelihood(found, inside)
                + _log_likelihood(len(hit_rows) - found, len(rows) - inside)
                - _log_likelihood(len(hit_rows), len(rows))
                - choices * np.log(column.levels)
            )
            if evidence > most:
                best, most = (column, levels, is_range), evidence
    if best is None:
        return None
    column, levels, is_range = best
    return Segment.spanning(column, levels) if is_range else Segment(column, levels)


def _proposals(
    column: Column, totals: np.ndarray, hits: np.ndarray
) -> Iterator[tuple[np.ndarray, bool]]:
    """The column's best labels and its best range, each with whether it is a range."""
    # A level belongs if its rate is nearer to the hit rows' usual surroundings than to none.
    usual = np.sum(hits * (hits - 1) / np.maximum(totals - 1, 1)) / hits.sum()
    dense = best_cells(hits - usual / 4 * totals, False) & (column.counts >= COMMON)
    if 0 < dense.sum() <= (1 if has_ranges(column) else MAX_LABELS):
        yield dense, False
    if column.kind is not LABEL and len(column.numbers) > 2:
        base = hits.sum() / totals.sum()
        own, rate = slice(1, 1 + len(column.numbers)), min(1.5 * base, (1 + base) / 2)
        levels = np.zeros(column.levels, bool)
        for _ in range(2):  # the second time at a rate that the first has shown
            levels[own] = best_cells(hits[own] - rate * totals[own], True)
            rate = hits @ levels / max(totals @ levels, 1) / 3
        # With no rows beyond an end, the range is open there.
        inside = np.flatnonzero(levels[own])
        if len(inside):
            levels[own][: inside[0]] = not totals[own][: inside[0]].any()
            levels[own][inside[-1] + 1 :] = not totals[own][inside[-1] + 1 :].any()
        yield levels, True


def _log_likelihood(hits: int, rows: int) -> float:
    return float(xlogy(hits, hits / rows) + xlogy(rows - hits, 1 - hits / rows))
