"""Target encoding: how much more often test than train has this label, word or pair.

Trees split on an order, and labels have none. This gives them one. scikit-learn's
`TargetEncoder` can neither keep a cluster in one inner fold nor pool the words of a text.
"""

from abc import ABC, abstractmethod

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.model.binning import BINS, Codes, log_odds_bins
from advval_dagster.engine.model.folds import INNER_FOLDS, Rows
from advval_dagster.engine.stats.distances import chi_square
from advval_dagster.engine.stats.significance import chi_square_z

MAX_CELLS = 65_521  # a prime, so that combinations which are folded together are unrelated
MIN_SHARE_OF_PHRASES = 0.2  # with fewer, the labels are names, and their words say nothing more
WORDS_READ = 1000  # characters of each text


class TargetEncoder(ABC):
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
        return float(chi_square_z(statistic, cells - 1)) if cells else 0.0

    def fit(self, codes: Codes, rows: Rows) -> np.ndarray:
        """Learn the encoding. Returns the rows' bins, each learned without its inner fold, for a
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


class LevelEncoder(TargetEncoder):
    def __init__(self, column: Column) -> None:
        self.columns, self.size = (column,), column.levels

    def cells(self, codes: Codes) -> np.ndarray:
        return codes[self.columns[0]]


class WordEncoder(LevelEncoder):
    """Counts words in place of whole texts, and scores a text by its words."""

    def __init__(self, column: Column, words: sparse.csr_array) -> None:
        super().__init__(column)
        self._words = words

    def _pooled(self, counts: np.ndarray) -> np.ndarray:
        return counts @ self._words

    def _summed(self, log_odds: np.ndarray) -> np.ndarray:
        return self._words @ log_odds


class PairEncoder(TargetEncoder):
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
    words = split_words(column)
    return None if words is None else words[0]


def split_words(column: Column) -> tuple[sparse.csr_array, pa.Array] | None:
    """The counts by level and word, and the words; None unless the column is free text."""
    if column.kind is not LABEL or column.contents or len(column.labels) <= BINS:
        return None
    if pc.mean(pc.match_substring(column.labels, " ")).as_py() < MIN_SHARE_OF_PHRASES:
        return None
    split = pc.ascii_split_whitespace(pc.utf8_slice_codeunits(column.labels, 0, WORDS_READ))
    words = split.flatten().dictionary_encode()
    counts = sparse.csr_array(
        (
            np.ones(len(words), np.float32),
            words.indices.to_numpy(),
            np.insert(split.offsets.to_numpy(), 0, 0),
        ),
        shape=(column.levels, len(words.dictionary)),
    )
    return counts, words.dictionary


def words_held(column: Column) -> tuple[sparse.csr_array, pa.Array] | None:
    """For free text, a 1 for each word that a level holds, however often; and the words."""
    if (words := split_words(column)) is None:
        return None
    held = words[0].copy()  # its indices are Arrow's, and cannot be sorted in place
    held.sum_duplicates()
    return held.sign(), words[1]
