"""One column's two distributions, and whether they match."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.columns import Column
from advval_dagster.engine.encoding import aspects
from advval_dagster.engine.sample import Sample
from advval_dagster.engine.tallies import chi_square, excess

# A difference in shares this small is no reason to say that the sides differ.
NEGLIGIBLE = 0.025


@dataclass(frozen=True)
class Marginals:
    column: Column
    counts: np.ndarray  # by side and level
    rows_per_unit: float

    @classmethod
    def of(cls, column: Column, sample: Sample) -> "Marginals":
        test = np.bincount(column.codes[sample.is_test], minlength=column.levels)
        return cls(column, np.array([column.counts - test, test]), sample.rows_per_unit)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    @cached_property
    def aspects(self) -> dict[str, np.ndarray]:
        return aspects(self.column)

    @property
    def noise(self) -> float:
        """The scale of chance differences between the sides' shares."""
        return float(
            np.sqrt(self.rows_per_unit * (1 / np.maximum(self.counts.sum(axis=1), 1)).sum())
        )

    @property
    def tolerance(self) -> float:
        """The Kolmogorov-Smirnov distance up to which the sides match."""
        return 1.6 * self.noise + NEGLIGIBLE

    def without(self, *levels: int | np.ndarray) -> "Marginals":
        counts = self.counts.copy()
        for level in levels:
            counts[:, level] = 0
        return Marginals(self.column, counts, self.rows_per_unit)

    def values(self, aspect: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each side's finite numbers, or values of an aspect, ascending."""
        if aspect is None:
            aspect = self.column.level_values()
        levels = np.flatnonzero(np.isfinite(aspect))
        levels = levels[np.argsort(aspect[levels], kind="stable")]
        train, test = (np.repeat(aspect[levels], side[levels]) for side in self.counts)
        return train, test

    def order_distance(self) -> float:
        return float(np.abs(np.cumsum(self.shares[1] - self.shares[0])).max())

    def turnover(self) -> float:
        """The share of test that would have to change its value, beyond what chance moves."""
        pooled = self.counts.sum(axis=0) / max(self.counts.sum(), 1)
        by_chance = np.minimum(0.8 * self.noise * np.sqrt(pooled * (1 - pooled)), 2 * pooled)
        return float(max(0, np.sum(np.abs(self.shares[1] - self.shares[0]) - by_chance) / 2))

    def aspect_distances(self) -> dict[str, float]:
        return {name: distance(*self.values(aspect)) for name, aspect in self.aspects.items()}

    def most_changed_aspect(self) -> tuple[str | None, float]:
        """The aspect in which the sides differ most, if any varies, and by what distance."""
        return max(self.aspect_distances().items(), key=lambda item: item[1], default=(None, 0.0))

    def share_moved(self, level: int) -> bool:
        """Whether the level's share differs by more than chance, and enough to matter."""
        pooled = self.counts[:, level].sum() / max(self.counts.sum(), 1)
        change = abs(self.shares[1, level] - self.shares[0, level])
        return bool(change > max(0.02, 3 * self.noise * np.sqrt(pooled * (1 - pooled))))

    def shares_match(self, merged: np.ndarray | None = None) -> bool:
        """Whether the levels' shares agree, once levels of equal `merged` number count as one."""
        counts = self.counts
        if merged is not None:
            counts = np.array([np.bincount(merged, side) for side in counts])
        statistic, cells = chi_square(counts)
        if cells < 2:
            return True
        statistic /= self.rows_per_unit
        slight = (statistic - cells) * self.noise**2 < (3 * NEGLIGIBLE) ** 2
        return bool(slight or excess(statistic, cells - 1) < 3.3)

    def match(self) -> bool:
        """Whether nothing tells the sides apart. An empty side matches any."""
        if not self.counts.sum(axis=1).all():
            return True
        distances = [self.order_distance(), *self.aspect_distances().values()]
        return max(distances) <= self.tolerance and self.shares_match()


def distance(train: np.ndarray, test: np.ndarray, slack: float = 0) -> float:
    """The Kolmogorov-Smirnov distance of two ascending arrays, forgiving `slack` in each value."""
    if not len(train) or not len(test):
        return 0.0
    leads = []
    for one, other in ((train, test), (test, train)):
        probes = one[:: 1 + len(one) // 500]
        below = np.searchsorted(one, probes, "right") / len(one)
        leads.append((below - np.searchsorted(other, probes + slack, "right") / len(other)).max())
    return float(max(0, *leads))
