"""One column's two distributions, and whether they match."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.derived import derived_values
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.stats.distances import chi_square, ks_distance, shares_of
from advval_dagster.engine.stats.significance import chi_square_z, ks_limit, z_limit

# A difference in shares this small is no reason to say that the sides differ.
NEGLIGIBLE = 0.025
# Sides that match are said not to about once in 100 by distance, and far more rarely by shares.
DISTANCE_LIMIT, SHARES_Z, ONE_SHARE_Z = ks_limit(0.01), z_limit(0.0005), z_limit(0.001)
LEAST_CHANGE = 0.02  # in one level's share, to be worth a word
MEAN_ABSOLUTE_Z = np.sqrt(2 / np.pi)


@dataclass(frozen=True)
class Marginals:
    """How many rows of each side hold each of a column's levels.

    Attributes:
        counts: By side and level.
        design_effect: The sample's.
    """

    column: Column
    counts: np.ndarray
    design_effect: float

    @classmethod
    def of(cls, column: Column, sample: Sample) -> "Marginals":
        test = np.bincount(column.codes[sample.is_test], minlength=column.levels)
        return cls(column, np.array([column.counts - test, test]), sample.design_effect)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @cached_property
    def shares(self) -> np.ndarray:
        return shares_of(self.counts)

    @cached_property
    def derived(self) -> dict[str, np.ndarray]:
        return derived_values(self.column)

    @cached_property
    def noise(self) -> float:
        """The scale of chance differences between the sides' shares."""
        return float(np.sqrt(self.design_effect * (1 / np.maximum(self.rows, 1)).sum()))

    @property
    def tolerance(self) -> float:
        """The Kolmogorov-Smirnov distance up to which the sides match."""
        return DISTANCE_LIMIT * self.noise + NEGLIGIBLE

    def without(self, *levels: int | np.ndarray) -> "Marginals":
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

    def order_distance(self) -> float:
        return ks_distance(self.counts)

    def distance_in(self, by_level: np.ndarray) -> float:
        """The Kolmogorov-Smirnov distance in a value that `by_level` derives."""
        known = np.isfinite(by_level)
        places = np.unique(by_level[known], return_inverse=True)[1]
        return ks_distance(np.array([np.bincount(places, side[known]) for side in self.counts]))

    def most_changed_derived(self) -> tuple[str | None, float]:
        """The derived value in which the sides differ most, if any varies, and by what distance."""
        distances = ((name, self.distance_in(own)) for name, own in self.derived.items())
        return max(distances, key=lambda item: item[1], default=(None, 0.0))

    def total_variation(self) -> float:
        """The share of test that would have to change its value, beyond what chance moves."""
        pooled = shares_of(self.counts.sum(axis=0))
        errors = self.noise * np.sqrt(pooled * (1 - pooled))
        by_chance = np.minimum(MEAN_ABSOLUTE_Z * errors, 2 * pooled)
        return float(max(0, np.sum(np.abs(self.shares[1] - self.shares[0]) - by_chance) / 2))

    def share_moved(self, level: int) -> bool:
        """Whether the level's share differs by more than chance, and enough to matter."""
        pooled = self.counts[:, level].sum() / max(self.rows.sum(), 1)
        change = abs(self.shares[1, level] - self.shares[0, level])
        by_chance = ONE_SHARE_Z * self.noise * np.sqrt(pooled * (1 - pooled))
        return bool(change > max(LEAST_CHANGE, by_chance))

    def shares_match(self, merged: np.ndarray | None = None) -> bool:
        """Whether the levels' shares agree, once levels of equal `merged` number count as one."""
        counts = self.counts
        if merged is not None:
            counts = np.array([np.bincount(merged, side) for side in counts])
        statistic, cells = chi_square(counts)
        if cells < 2:
            return True
        statistic /= self.design_effect
        # Cohen's w. Moving a negligible share between two even levels gives twice that share.
        slight = (statistic - cells) * self.noise**2 < (3 * NEGLIGIBLE) ** 2
        return bool(slight or chi_square_z(statistic, cells - 1) < SHARES_Z)

    def match(self) -> bool:
        """Whether nothing tells the sides apart. An empty side matches any."""
        return not self.rows.all() or (
            self.order_distance() <= self.tolerance
            and self.shares_match()
            and self.most_changed_derived()[1] <= self.tolerance
        )
