"""The rows and columns that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advval_dagster.engine.columns.column import Column


@dataclass(frozen=True)
class Sample:
    """Rows of both sides, train's first.

    Attributes:
        is_test: Each row's side.
        clusters: A number for each row, from 0. Rows that share one, as duplicates or as one
            entity's rows, are not independent: they stay in one fold and count once.
        is_timeline: Whether train is the past, and test the present.
    """

    columns: Sequence[Column]
    is_test: np.ndarray
    clusters: np.ndarray
    is_timeline: bool = False

    @cached_property
    def effective_rows(self) -> tuple[float, float]:
        train, test = (
            effective_count(self.clusters[side]) for side in (~self.is_test, self.is_test)
        )
        return train, test

    @cached_property
    def design_effect(self) -> float:
        """By how much clusters inflate the evidence of a test that takes rows as independent."""
        return max(
            np.count_nonzero(self.is_test == side) / rows
            for side, rows in enumerate(self.effective_rows)
        )

    def take(self, rows: np.ndarray) -> "Sample":
        columns = [column.take(rows) for column in self.columns]
        return Sample(
            columns, self.is_test[rows], renumbered(self.clusters[rows]), self.is_timeline
        )


def effective_count(clusters: np.ndarray) -> float:
    """How many independent rows these are worth, at the least (Kish, 1965)."""
    return len(clusters) ** 2 / float(np.square(np.bincount(clusters)).sum())


def renumbered(clusters: np.ndarray) -> np.ndarray:
    """The same clusters, numbered from 0 with none left out."""
    return (np.cumsum(np.bincount(clusters) > 0) - 1)[clusters]


def one_row_each(clusters: np.ndarray) -> np.ndarray:
    """The position of one row of each cluster."""
    positions = np.full(clusters.max() + 1, -1)
    positions[clusters] = np.arange(len(clusters))
    return positions[positions >= 0]
