"""One column's two distributions, and whether they match."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from advval_dagster.engine.columns.column import MISSING, Column, ranked
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.sample.sample import Sample, effective_count
from advval_dagster.engine.stats.distances import chi_square, ks_distance, shares_of
from advval_dagster.engine.stats.significance import chi_square_z, excess_p_value, ks_limit, z_limit

# A difference in shares this small is no reason to say that the sides differ.
NEGLIGIBLE = 0.025
# Sides that match are said not to about once in 100 by distance, and far more rarely by shares.
DISTANCE_LIMIT, SHARES_Z, ONE_SHARE_Z = ks_limit(0.01), z_limit(0.0005), z_limit(0.001)
LEAST_CHANGE = 0.02  # in one level's share, to be worth a word
MEAN_ABSOLUTE_Z = np.sqrt(2 / np.pi)
# Where the values themselves prove a fault, the rest may have drifted by this distance.
ROUGHLY = 0.15
# How often any cause, in any column, may take chance for a surplus.
FALSE_SURPLUSES, CAUSES_A_COLUMN = 0.002, 5
MIN_HIT_ROWS = 12  # with sides of equal size, fewer are never beyond chance
NEW_RATIO = 10  # a value is new if it is this many times commoner on its side
FEW_VALUES, MANY_VALUES = 8, 12  # codes have no more; and small counts seldom have more
NEARLY_ALL, NOTABLE_SHARE = 0.99, 0.05
SIDES = ("train", "test")


@dataclass(frozen=True)
class Marginals:
    """How many rows of each side hold each of a column's levels.

    Attributes:
        counts: By side and level.
        rows: Those of `sample` that are counted, ascending; None for all.
        usual: For a column that moves with time, the distance by which periods usually differ.
    """

    column: Column
    counts: np.ndarray
    sample: Sample
    rows: np.ndarray | None = None
    usual: float | None = None

    @classmethod
    def of(
        cls,
        column: Column,
        sample: Sample,
        rows: np.ndarray | None = None,
        usual: float | None = None,
    ) -> "Marginals":
        codes, is_test = (
            own if rows is None else own.take(rows) for own in (column.codes, sample.is_test)
        )
        cells = codes + column.levels * is_test.astype(codes.dtype)
        counts = np.bincount(cells, minlength=2 * column.levels).reshape(2, -1)
        return cls(column, counts, sample, rows, usual)

    @cached_property
    def rows_by_side(self) -> list[np.ndarray]:
        rows = np.arange(len(self.sample.is_test)) if self.rows is None else self.rows
        is_test = self.sample.is_test[rows]
        return [rows[~is_test], rows[is_test]]

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.counts / np.maximum(self.sizes, 1)[:, None]

    @property
    def design_effect(self) -> float:
        return self.sample.design_effect

    @cached_property
    def noise(self) -> float:
        """The scale of chance differences between the sides' shares."""
        return math.sqrt(self.design_effect * sum(1 / max(size, 1) for size in self.sizes.tolist()))

    @property
    def sampling_tolerance(self) -> float:
        return DISTANCE_LIMIT * self.noise + NEGLIGIBLE

    @property
    def tolerance(self) -> float:
        """The Kolmogorov-Smirnov distance up to which the sides match."""
        return self.sampling_tolerance + (self.usual or 0)

    @property
    def singletons(self) -> np.ndarray:
        """A mask of the values that one record of train has, with its duplicates."""
        train = self.counts[0]
        return (train > 0) & (train <= math.ceil(self.design_effect - 0.5))

    @cached_property
    def singleton_share(self) -> float:
        """The share of rows whose value train is bound to lack (Good, 1953)."""
        train = self.counts[0, 1:]
        return train @ self.singletons[1:] / max(train.sum(), 1)

    @property
    def false_alarms(self) -> float:
        """One cause's share, in one column, of the budget for false defects."""
        return FALSE_SURPLUSES / (CAUSES_A_COLUMN * len(self.sample.columns))

    def is_varied(self, side: int) -> bool:
        return bool(np.count_nonzero(self.counts[side, 1:]) > MANY_VALUES)

    def only(self, *levels: int | np.ndarray) -> np.ndarray:
        """A mask of these levels."""
        mask = np.zeros(self.column.levels, bool)
        for level in levels:
            mask[level] = True
        return mask

    def has_surplus(self, levels: np.ndarray, side: int = 1, tries: int = 1) -> bool:
        """Whether the side has more rows at these levels, the best of `tries`, than by chance."""
        counts = self.counts @ levels
        own, other = counts[side], counts[1 - side]
        limit = self.false_alarms / tries
        share = self.sizes[side] / max(self.sizes.sum(), 1)
        if not own or excess_p_value(own, other, share) > limit:
            return False
        rows = self.rows_by_side[side]
        clusters = self.sample.clusters[rows[levels[self.column.codes[rows]]]]
        effect = len(clusters) / effective_count(clusters)
        return bool(excess_p_value(own / effect, other / effect, share) <= limit)

    def filled(self) -> "Marginals":
        """Of the rows that have a value. Unlike `without`, it changes `rows` too."""
        if not self.counts[:, MISSING].any():
            return self
        rows = np.concatenate(self.rows_by_side)
        return replace(self.without(MISSING), rows=rows[self.column.codes[rows] != MISSING])

    def regrouped(self, merged: np.ndarray) -> "Marginals":
        """With each level's rows moved to the level that `merged` gives it."""
        levels = self.column.levels
        return replace(
            self, counts=np.array([np.bincount(merged, own, levels) for own in self.counts])
        )

    def without(self, *levels: int | np.ndarray) -> "Marginals":
        if not any(self.counts[:, level].any() for level in levels):
            return self
        counts = self.counts.copy()
        for level in levels:
            counts[:, level] = 0
        return replace(self, counts=counts)

    def values(self, by_level: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each side's finite numbers, or those that `by_level` gives it, ascending."""
        if by_level is None:
            by_level = self.column.level_values()
        levels = np.flatnonzero(np.isfinite(by_level))
        levels = levels[np.argsort(by_level[levels], kind="stable")]
        train, test = (np.repeat(by_level[levels], side[levels]) for side in self.counts)
        return train, test

    @cached_property
    def order_distance(self) -> float:
        return ks_distance(self.counts)

    def distance_in(self, by_level: np.ndarray) -> float:
        """The Kolmogorov-Smirnov distance in a value that `by_level` derives."""
        places = ranked(by_level)[1]
        return ks_distance(np.array([np.bincount(places, side)[1:] for side in self.counts]))

    def most_changed_derived(self) -> tuple[str | None, float]:
        """The derived value in which the sides differ most, if any varies, and by what distance."""
        distances = ((name, self.distance_in(own)) for name, own in self.column.derived.items())
        return max(distances, key=lambda item: item[1], default=(None, 0.0))

    def total_variation(self) -> float:
        """The share of test that would have to change its value, beyond what chance moves."""
        pooled = shares_of(self.counts.sum(axis=0))
        errors = self.noise * np.sqrt(pooled * (1 - pooled))
        by_chance = np.minimum(MEAN_ABSOLUTE_Z * errors, 2 * pooled)
        return float(max(0, np.sum(np.abs(self.shares[1] - self.shares[0]) - by_chance) / 2))

    def share_moved(self, level: int) -> bool:
        """Whether the level's share differs by more than chance, and enough to matter."""
        pooled = self.counts[:, level].sum() / max(self.sizes.sum(), 1)
        change = abs(self.shares[1, level] - self.shares[0, level])
        by_chance = ONE_SHARE_Z * self.noise * np.sqrt(pooled * (1 - pooled))
        return bool(change > max(LEAST_CHANGE, by_chance))

    def shares_match(self) -> bool:
        statistic, cells = chi_square(self.counts)
        if cells < 2:
            return True
        statistic /= self.design_effect
        # Cohen's w. Moving a negligible share between two even levels gives twice that share.
        slight = (statistic - cells) * self.noise**2 < (3 * (NEGLIGIBLE + (self.usual or 0))) ** 2
        return bool(slight or chi_square_z(statistic, cells - 1) < SHARES_Z)

    def roughly_match(self) -> bool:
        distance = self.total_variation() if self.column.kind is LABEL else self.order_distance
        return not self.sizes.all() or distance <= self.tolerance + ROUGHLY

    def match(self) -> bool:
        """Whether nothing tells the sides apart. An empty side matches any."""
        return not self.sizes.all() or (
            self.order_distance <= self.tolerance
            and self.shares_match()
            and self.most_changed_derived()[1] <= self.tolerance
        )
