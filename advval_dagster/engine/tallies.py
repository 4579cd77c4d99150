"""Features that count: how much more often test than train has this label, word or pair.

Trees split on an order, and labels have none. A tally gives them one.
"""

from abc import ABC, abstractmethod

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from advval_dagster.engine.columns import Column
from advval_dagster.engine.encoding import BINS, Codes
from advval_dagster.engine.folds import INNER_FOLDS, Rows

MAX_CELLS = 65_521
WORDS_READ = 1000  # characters of each text


def log_odds_bins(log_odds: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(BINS / 2 + 8 * log_odds, 0), BINS - 1).astype(np.uint8)


def chi_square(counts: np.ndarray) -> tuple[float, int]:
    """Pearson's statistic for counts by side and cell, and the number of cells that it rests on:
    those that hold more than one row, and none if a side is empty."""
    share = counts[1].sum() / max(counts.sum(), 1)
    if not 0 < share < 1:
        return 0.0, 0
    totals = counts.sum(axis=0)
    tests, totals = counts[1][totals > 1], totals[totals > 1]
    return np.sum((tests - totals * share) ** 2 / totals) / (share * (1 - share)), len(totals)


def excess(statistic: np.ndarray | float, freedom: np.ndarray | float) -> np.ndarray:
    """A chi-square statistic as a normal one, after Wilson and Hilferty."""
    spread = 2 / (9 * np.maximum(freedom, 1))
    return (np.cbrt(statistic / np.maximum(freedom, 1)) - 1 + spread) / np.sqrt(spread)


class Tally(ABC):
    """A feature learned from the fitting rows."""

    columns: tuple[Column, ...]
    size: int

    @abstractmethod
    def cells(self, codes: Codes) -> np.ndarray:
        """Each row's cell, under `size`."""

    def evidence(self, codes: Codes, rows: Rows) -> float:
        """How far, in standard errors, the sides' counts differ beyond chance."""
        counts = np.bincount(self.cells(codes) + self.size * rows.is_test, minlength=2 * self.size)
        statistic, cells = chi_square(self._pooled(counts.reshape(2, -1)))
        return float(excess(statistic, cells - 1)) if cells else 0.0

    def fit(self, codes: Codes, rows: Rows) -> np.ndarray:
        """Learn the tally. Returns the rows' bins, each learned without its inner fold, for a
        row that counted itself would make a rare label look like a giveaway."""
        cells = self.cells(codes)
        slots = (rows.inner_fold * 2 + rows.is_test) * self.size + cells
        counts = np.bincount(slots, minlength=INNER_FOLDS * 2 * self.size).reshape(-1, 2, self.size)
        total = counts.sum(axis=0)
        self._bin_of_cell = self._learned(total)
        return np.array([self._learned(total - own) for own in counts])[rows.inner_fold, cells]

    def bins(self, codes: Codes) -> np.ndarray:
        return self._bin_of_cell[self.cells(codes)]

    def _learned(self, counts: np.ndarray) -> np.ndarray:
        sizes = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        train, test = np.log(self._pooled(counts) / sizes + 1 / sizes.min())
        return log_odds_bins(self._summed(test - train))

    def _pooled(self, counts: np.ndarray) -> np.ndarray:
        return counts

    def _summed(self, log_odds: np.ndarray) -> np.ndarray:
        return log_odds


class LevelTally(Tally):
    def __init__(self, column: Column) -> None:
        self.columns, self.size = (column,), column.levels

    def cells(self, codes: Codes) -> np.ndarray:
        return codes[self.columns[0]]


class WordTally(LevelTally):
    """Counts words in place of whole texts, and scores a text by its words."""

    def __init__(self, column: Column, words: sparse.csr_array) -> None:
        super().__init__(column)
        self._words = words

    def _pooled(self, counts: np.ndarray) -> np.ndarray:
        return counts @ self._words

    def _summed(self, log_odds: np.ndarray) -> np.ndarray:
        return self._words @ log_odds


class PairTally(Tally):
    """Counts the combinations of two columns' coarse values."""

    def __init__(self, cell_of_level: dict[Column, np.ndarray]) -> None:
        self.columns = tuple(cell_of_level)
        first, self._second = cell_of_level.values()
        self._first = first * (self._second.max() + 1)
        self.size = min(int(self._first.max() + self._second.max()) + 1, MAX_CELLS)

    def cells(self, codes: Codes) -> np.ndarray:
        first, second = self.columns
        return (self._first[codes[first]] + self._second[codes[second]]) % self.size


def word_counts(column: Column) -> sparse.csr_array | None:
    """How often each level holds each word; None unless the column is free text."""
    if column.kind != "label" or len(column.labels) <= BINS:
        return None
    if pc.mean(pc.match_substring(column.labels, " ")).as_py() < 0.2:
        return None
    split = pc.ascii_split_whitespace(pc.utf8_slice_codeunits(column.labels, 0, WORDS_READ))
    words = split.flatten().dictionary_encode()
    return sparse.csr_array(
        (np.ones(len(words), np.float32), words.indices.to_numpy(), np.append(0, split.offsets)),
        shape=(column.levels, len(words.dictionary)),
    )
