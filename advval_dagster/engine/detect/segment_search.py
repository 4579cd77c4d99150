"""Seek a segment in which a column differs between the sides, though it matches elsewhere."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import LABEL, NUMBER
from advval_dagster.engine.sample.duplicates import NOTABLE_DUPLICATES
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.segments import (
    MAX_LABELS,
    Segment,
    best_cells,
    coarse_cells,
    has_ranges,
)
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.result.wording import COMMON

FALSE_ALARMS = 0.002  # for every column in every segment together
# Columns that may name a segment; those with labels or dates first. Each costs a pass over all.
MAX_KEYS, MAX_NUMERIC_KEYS = 32, 16
BLOCK = 64  # columns whose measures are summed at once
# The screen goes by a measure's variance over all rows, and a segment's own may be far lower.
SCREEN_Z, CANDIDATES = 4, 6
JOINING_Z, ADJOINING_Z = 4, 2  # for a label, or a neighbouring range, to join a segment
MAX_SHARE = 0.6
ELSEWHERE = 0.25  # of the segment's difference, at most, may the other rows show
CHANCE_Z = z_limit(0.0005)
RARE_LABELS = 1  # their cell, which names nothing


class Measure(NamedTuple):
    """A number for each level. `is_novelty` if it says whether the rest of train lacks it."""

    train: np.ndarray
    test: np.ndarray
    is_novelty: bool = False


@dataclass(frozen=True)
class SegmentDifference:
    """`column` differs in `segment`, by `z` standard errors of `measure`. It is the most unusual of
    this many `tests`."""

    column: Column
    segment: Segment
    measure: Measure
    z: float
    tests: int


class SegmentSearch:
    """Sums every measure of every column in every segment, once; then examines the most unusual."""

    def __init__(
        self,
        keys: Sequence[Column],
        columns: Sequence[Column],
        sides: Mapping[str, Marginals],
        is_steady: Callable[[Marginals], bool],
        seed: int,
    ) -> None:
        """All `sides` count the same rows. Only a steady one of the `keys` may name a segment."""
        self._sides, self._seed = sides, seed
        self._keys = [
            (key.column, coarse_cells(key.column, key.counts.sum(axis=0)))
            for key in _keys(keys, sides, is_steady)
        ]
        self._measures: list[tuple[Column, int]] = []  # each one's place among its column's
        self._z = np.zeros((0, 0))
        if self._keys:
            first = sides[self._keys[0][0].name]
            self._is_test = np.repeat([False, True], first.sizes)
            self._design_effect = first.design_effect
            self._fewest = COMMON * self._design_effect  # rows on each side of a segment
            self._screen(columns)

    def strongest(self, left_out: Collection[str]) -> Iterator[SegmentDifference]:
        """Beyond chance, and confined to their segments, strongest first."""
        z = self._z.copy()
        z[[key.name in left_out for key, _ in self._keys]] = 0
        z[:, [column.name in left_out for column, _ in self._measures]] = 0
        best = np.argsort(-z, axis=None, kind="stable")[:CANDIDATES]
        found = (self._examine(*divmod(at, z.shape[1])) for at in best if z.flat[at] > SCREEN_Z)
        return iter(sorted(filter(None, found), key=lambda one: -one.z))

    def _screen(self, columns: Sequence[Column]) -> None:
        starts = np.cumsum([0, *(cells.max() + 1 for _, cells in self._keys)])
        by_key = [
            (2 * (cells + start)).astype(np.int32).take(_counted_codes(self._sides[key.name]))
            for (key, cells), start in zip(self._keys, starts, strict=False)
        ]
        slots = np.ascontiguousarray(np.array(by_key).T)
        slots += self._is_test[:, None]
        membership = sparse.csc_array(
            (
                np.ones(slots.size, np.float32),
                slots.ravel(),
                np.arange(0, slots.size + 1, slots.shape[1], dtype=np.int32),
            ),
            shape=(2 * starts[-1], len(slots)),
        )
        counts = (membership @ np.ones(len(slots), np.float32)).astype(int).reshape(-1, 2, 1)
        usable = counts.min(axis=1) >= self._fewest
        usable[starts[:-1] + RARE_LABELS] = False
        counts = np.maximum(counts, 1)
        scale = usable / np.sqrt(self._design_effect * (1 / counts).sum(axis=1))
        train_rows, blocks = np.count_nonzero(~self._is_test), [np.zeros((len(self._keys), 0))]
        for start in range(0, len(columns), BLOCK):
            measured = []
            for column in columns[start : start + BLOCK]:
                sides = self._sides[column.name]
                for place, by_level in enumerate(_measures(sides, self._seed)):
                    self._measures.append((column, place))
                    measured.append(_by_row(sides, by_level))
            if not measured:
                continue
            values = np.array(measured)
            overall = values[:, train_rows:].mean(axis=1) - values[:, :train_rows].mean(axis=1)
            sums = membership @ np.ascontiguousarray(values.T)
            means = sums.reshape(-1, 2, len(values)) / counts
            z = np.abs(means[:, 1] - means[:, 0] - overall) * scale
            blocks.append(np.maximum.reduceat(z, starts[:-1]))
        self._z = np.hstack(blocks)
        for at, (key, _) in enumerate(self._keys):
            self._z[at, [column is key for column, _ in self._measures]] = 0
        self._tests = max(int(usable.sum()) * len(self._measures), 1)
        self._limit = z_limit(FALSE_ALARMS / (2 * self._tests))

    def _examine(self, key_at: int, measure: int) -> SegmentDifference | None:
        (key, cell_of_level), (column, place) = self._keys[key_at], self._measures[measure]
        sides = self._sides[column.name]
        by_level = list(_measures(sides, self._seed))[place]
        values = _by_row(sides, by_level).astype(float)
        slots = 2 * cell_of_level[_counted_codes(self._sides[key.name])] + self._is_test
        rows, sums, squares = (
            np.bincount(slots, part, 2 * cell_of_level.max() + 2).reshape(-1, 2).T
            for part in (None, values, values**2)
        )
        usable = rows.min(axis=0) >= self._fewest
        rows = np.maximum(rows, 1)
        changes = sums[1] / rows[1] - sums[0] / rows[0]
        variances = (
            squares.sum(axis=0) / rows.sum(axis=0) - (sums.sum(axis=0) / rows.sum(axis=0)) ** 2
        )
        # As if a few rows of the smaller side were extreme, for rare events are far from normal.
        variances += np.ptp(values) ** 2 * self._design_effect / rows.min(axis=0) / 2
        weights = usable / (self._design_effect * variances * (1 / rows).sum(axis=0))
        z = (changes - _weighted_median(changes, weights)) * np.sqrt(weights)
        z[RARE_LABELS] = 0
        inside = _segment_cells(z, usable, has_ranges(key))
        outside = usable & ~inside
        if (
            not (outside.any() and weights[inside].any())
            or rows[1, inside].sum() > MAX_SHARE * rows[1].sum()
        ):
            return None
        change, elsewhere = (
            np.average(changes[part], weights=weights[part]) for part in (inside, outside)
        )
        error = np.sqrt(1 / weights[inside].sum() + 1 / weights[outside].sum())
        strength = min(abs(change - elsewhere), abs(change)) / error
        # What the other cells show beyond chance. A shift of all rows shows in them too.
        freedom = outside.sum()
        excess = (
            weights[outside] @ changes[outside] ** 2 - freedom - CHANCE_Z * np.sqrt(2 * freedom)
        )
        confined = excess <= (ELSEWHERE * change) ** 2 * weights[outside].sum()
        is_range = has_ranges(key) and not inside[MISSING]
        # Where another segment moved as surely the other way, rows were reshuffled among them.
        is_offset = (z * np.sign(change - elsewhere) < -self._limit).any()
        is_simple = is_range or inside.sum() <= MAX_LABELS
        if strength < self._limit or is_offset or not (confined and is_simple):
            return None
        levels = inside[cell_of_level]
        segment = Segment.spanning(key, levels) if is_range else Segment(key, levels)
        return SegmentDifference(column, segment, by_level, strength, self._tests)


def _measures(sides: Marginals, seed: int) -> Iterator[Measure]:
    """Of unit variance: a level's rank or a random code, whether it is missing, and whether the
    rest of train lacks it."""
    column, (train, test) = sides.column, sides.counts
    counts = train + test
    filled = counts[1:]
    order = (
        np.random.default_rng(seed).permutation(len(filled))
        if column.kind is LABEL
        else slice(None)
    )
    ranks = np.zeros(column.levels)
    ranks[1:][order] = 2 * np.cumsum(filled[order]) - filled[order] - filled.sum()
    if (squares := counts @ ranks**2) > 0:  # their mean is zero
        scaled = (ranks * math.sqrt(counts.sum() / squares)).astype(np.float32)
        yield Measure(scaled, scaled)
    flags = [(sides.only(MISSING),) * 2] if counts[MISSING] >= COMMON else []
    # A row's duplicates would make its value seem known in train.
    repeats = sides.singleton_share < 0.5 and sides.design_effect < NOTABLE_DUPLICATES
    if repeats and test[1:] @ (train[1:] == 0) >= COMMON:
        flags.append(((train == 1) & ~sides.only(MISSING), (train == 0) & ~sides.only(MISSING)))
    for of_train, of_test in flags:
        if 0 < (share := (train @ of_train + test @ of_test) / counts.sum()) < 1:
            height = np.float32(1 / math.sqrt(share * (1 - share)))
            yield Measure(of_train * height, of_test * height, is_novelty=of_train is not of_test)


def _counted_codes(sides: Marginals) -> np.ndarray:
    return sides.column.codes if sides.rows is None else sides.column.codes.take(sides.rows)


def _by_row(sides: Marginals, measure: Measure) -> np.ndarray:
    codes, train_rows = _counted_codes(sides), sides.sizes[0]
    return np.append(measure.train.take(codes[:train_rows]), measure.test.take(codes[train_rows:]))


def _keys(
    columns: Sequence[Column],
    sides: Mapping[str, Marginals],
    is_steady: Callable[[Marginals], bool],
) -> list[Marginals]:
    def is_amount(column: Column) -> bool:
        return column.kind is NUMBER and has_ranges(column)

    def usable(among: Iterable[Column]) -> Iterator[Marginals]:
        for own in (sides[column.name] for column in among if column.levels > 2):
            has_cells = has_ranges(own.column) or own.counts[:, 1:].min(axis=0).max() >= COMMON
            if has_cells and is_steady(own):
                yield own

    others = sorted(filterfalse(is_amount, columns), key=lambda column: column.kind is NUMBER)
    amounts = islice(usable(filter(is_amount, columns)), MAX_NUMERIC_KEYS)
    return list(islice(chain(usable(others), amounts), MAX_KEYS))


def _segment_cells(z: np.ndarray, usable: np.ndarray, is_range: bool) -> np.ndarray:
    """The cell that differs most, and those that differ with it."""
    strongest = int(np.abs(z).argmax())
    if is_range and strongest == MISSING:
        return np.arange(len(z)) == MISSING
    # A cell with too few rows to judge neither joins a segment nor ends a range.
    gains = (z * np.sign(z[strongest]) - (ADJOINING_Z if is_range else JOINING_Z)) * usable
    gains[MISSING] *= not is_range
    return best_cells(gains, is_range)


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    return values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]
