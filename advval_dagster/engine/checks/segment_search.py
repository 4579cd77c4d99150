"""Seek a segment in which a column differs between the sides, though it matches elsewhere."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import LABEL, NUMBER
from advval_dagster.engine.sample.duplicates import NOTABLE_DUPLICATES
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.segments import MAX_LABELS, Segment, coarse_cells, has_ranges
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.result.wording import COMMON

FALSE_ALARMS = 0.002  # for every column in every segment together
# Columns that may name a segment; those with labels or dates first. Each costs a pass over all.
MAX_KEYS, MAX_NUMERIC_KEYS = 32, 16
BLOCK = 128  # measures that are summed at once
# The screen goes by a measure's variance over all rows, and a segment's own may be far lower.
SCREEN_Z, CANDIDATES = 4, 6
JOINING_Z, ADJOINING_Z = 4, 2  # for a label, or a neighbouring range, to join a segment
MAX_SHARE = 0.6
ELSEWHERE = 0.25  # of the segment's difference, at most, may the other rows show
CHANCE_Z = z_limit(0.0005)
RARE_LABELS = 1  # their cell, which names nothing


@dataclass(frozen=True)
class Difference:
    """`column` differs in `segment`, by `z` standard errors of a measure that each level has, in
    train and in test. It is the most unusual of this many `tests`."""

    column: Column
    segment: Segment
    measures: tuple[np.ndarray, np.ndarray]
    z: float
    tests: int


class SegmentSearch:
    """Sums every measure of every column in every segment, once; then examines the most unusual."""

    def __init__(self, columns: Sequence[Marginals], keys: Sequence[Marginals], seed: int) -> None:
        """All count the same rows. `keys` are the columns that may name a segment."""
        rng = np.random.default_rng(seed)
        self._measures = [(sides, *one) for sides in columns for one in _measures(sides, rng)]
        self._keys = [
            (sides.column, coarse_cells(sides.column, sides.counts.sum(axis=0)))
            for sides in _chosen(keys)
        ]
        self._z = np.zeros((len(self._keys), len(self._measures)))
        if self._z.size:
            self._rows = np.concatenate(columns[0].rows_by_side)
            self._is_test = columns[0].sample.is_test[self._rows]
            self._design_effect = columns[0].design_effect
            self._fewest = COMMON * self._design_effect  # rows on each side of a segment
            self._screen()

    def strongest(self, left_out: Collection[str]) -> Iterator[Difference]:
        """Beyond chance, and confined to their segments, strongest first."""
        z = self._z.copy()
        z[[key.name in left_out for key, _ in self._keys]] = 0
        z[:, [sides.column.name in left_out for sides, *_ in self._measures]] = 0
        best = np.argsort(-z, axis=None, kind="stable")[:CANDIDATES]
        found = (self._examine(*divmod(at, z.shape[1])) for at in best if z.flat[at] > SCREEN_Z)
        return iter(sorted(filter(None, found), key=lambda one: -one.z))

    def _values(self, measure: int) -> np.ndarray:
        sides, of_train, of_test = self._measures[measure]
        codes = sides.column.codes if sides.rows is None else sides.column.codes[self._rows]
        if of_train is of_test:
            return of_train.take(codes)
        train, test = np.split(codes, [sides.sizes[0]])
        return np.concatenate([of_train.take(train), of_test.take(test)])

    def _screen(self) -> None:
        starts = np.cumsum([0, *(cells.max() + 1 for _, cells in self._keys)])
        slots = np.empty((len(self._rows), len(self._keys)), np.int32)
        for at, (key, cells) in enumerate(self._keys):
            slots[:, at] = (2 * (cells + starts[at])).take(key.codes[self._rows])
        slots += self._is_test[:, None]
        membership = sparse.csc_array(
            (
                np.ones(slots.size, np.float32),
                slots.ravel(),
                np.arange(0, slots.size + 1, slots.shape[1], dtype=np.int32),
            ),
            shape=(2 * starts[-1], len(slots)),
        )
        counts = np.bincount(slots.ravel(), minlength=2 * starts[-1]).reshape(-1, 2, 1)
        usable = counts.min(axis=1) >= self._fewest
        usable[starts[:-1] + RARE_LABELS] = False
        counts = np.maximum(counts, 1)
        scale = usable / np.sqrt(self._design_effect * (1 / counts).sum(axis=1))
        self._tests = max(int(usable.sum()), 1) * len(self._measures)
        self._limit = z_limit(FALSE_ALARMS / (2 * self._tests))
        train_rows = np.count_nonzero(~self._is_test)
        for start in range(0, len(self._measures), BLOCK):
            own = range(start, min(start + BLOCK, len(self._measures)))
            values = np.array([self._values(at) for at in own], np.float32)
            overall = values[:, train_rows:].mean(axis=1) - values[:, :train_rows].mean(axis=1)
            means = (membership @ np.ascontiguousarray(values.T)).reshape(-1, 2, len(own)) / counts
            z = np.abs(means[:, 1] - means[:, 0] - overall) * scale
            self._z[:, own] = np.maximum.reduceat(z, starts[:-1])
        for at, (key, _) in enumerate(self._keys):
            self._z[at, [sides.column is key for sides, *_ in self._measures]] = 0

    def _examine(self, key_at: int, measure: int) -> Difference | None:
        (key, cell_of_level), values = self._keys[key_at], self._values(measure).astype(float)
        slots = 2 * cell_of_level[key.codes[self._rows]] + self._is_test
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
        inside = _grown(z, has_ranges(key))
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
        opposed = (z * np.sign(change - elsewhere) < -self._limit).any()
        is_range = has_ranges(key) and not inside[MISSING]
        if (
            strength < self._limit
            or not confined
            or opposed
            or (not is_range and inside.sum() > MAX_LABELS)
        ):
            return None
        if _is_the_other_way_round(rows, sums, squares, inside, self._design_effect):
            return None
        sides, of_train, of_test = self._measures[measure]
        return Difference(
            sides.column,
            Segment(key, inside[cell_of_level], is_range),
            (of_train, of_test),
            strength,
            self._tests,
        )


def _measures(
    sides: Marginals, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Numbers for each level, of unit variance, in train and in test: its rank or a random code,
    whether it is missing, and whether the rest of train lacks it."""
    column, counts = sides.column, sides.counts.sum(axis=0)
    filled = counts[1:]
    order = rng.permutation(len(filled)) if column.kind is LABEL else slice(None)
    ranks = np.zeros(column.levels)
    ranks[1:][order] = np.cumsum(filled[order]) - filled[order] / 2 - filled.sum() / 2
    found = [(ranks, ranks)]
    if counts[MISSING] >= COMMON:
        found.append((missing := sides.only(MISSING), missing))
    # A row's duplicates would make its value seem known in train.
    repeats = sides.singleton_share < 0.5 and sides.design_effect < NOTABLE_DUPLICATES
    if repeats and sides.counts[1, 1:] @ (sides.counts[0, 1:] == 0) >= COMMON:
        found.append(
            (
                (sides.counts[0] == 1) & ~sides.only(MISSING),
                (sides.counts[0] == 0) & ~sides.only(MISSING),
            )
        )
    for of_train, of_test in found:
        mean = (sides.counts[0] @ of_train + sides.counts[1] @ of_test) / counts.sum()
        squares = (sides.counts[0] @ of_train**2 + sides.counts[1] @ of_test**2) / counts.sum()
        if (variance := squares - mean**2) > 0:
            scaled = (of_train / np.sqrt(variance)).astype(np.float32)
            yield (
                scaled,
                scaled if of_test is of_train else (of_test / np.sqrt(variance)).astype(np.float32),
            )


def _chosen(keys: Sequence[Marginals]) -> list[Marginals]:
    amounts = [sides for sides in keys if sides.column.kind is NUMBER and has_ranges(sides.column)]
    others = [
        sides
        for sides in keys
        if sides.column.levels > 2
        and not (sides.column.kind is NUMBER and has_ranges(sides.column))
        and (has_ranges(sides.column) or sides.counts[:, 1:].min(axis=0).max() >= COMMON)
    ]
    others.sort(key=lambda sides: sides.column.kind is NUMBER)
    return [*others, *amounts[:MAX_NUMERIC_KEYS]][:MAX_KEYS]


def _is_the_other_way_round(
    rows: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    inside: np.ndarray,
    design_effect: float,
) -> bool:
    """Whether rows have moved into or out of the segment, more surely than the measure has changed
    over all rows. Then the column that names the segment is the one that was altered."""
    sizes = rows.sum(axis=1)
    noise = np.sqrt(design_effect * (1 / sizes).sum())
    shares, means = rows[:, inside].sum(axis=1) / sizes, sums.sum(axis=1) / sizes
    spread = np.sqrt(squares.sum() / sizes.sum() - means.mean() ** 2)
    moved = np.ptp(shares) / np.sqrt(shares.mean() * (1 - shares.mean())) / noise
    return bool(moved > max(CHANCE_Z, np.ptp(means) / spread / noise))


def _grown(z: np.ndarray, is_range: bool) -> np.ndarray:
    """The cell that differs most, and those that differ with it."""
    seed = int(np.abs(z).argmax())
    along = z * np.sign(z[seed])
    if not is_range or seed == MISSING:
        return (np.arange(len(z)) == seed) | (along > JOINING_Z) & (not is_range)
    # Ranges that hold no rows join their neighbours.
    runs = np.cumsum((along <= ADJOINING_Z) & (z != 0) | (np.arange(len(z)) <= RARE_LABELS))
    return (runs == runs[seed]) & (along > ADJOINING_Z) | (np.arange(len(z)) == seed)


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    return values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]]
