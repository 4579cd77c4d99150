"""Turn each column, once, into a few binned features. Nothing here looks at a row's side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from advval_dagster.engine.columns.column import Column, ranked

BINS = 64  # finer ones cost time and gain no AUC
BINS_PER_LOG_ODDS = 8  # so that the bins span odds of 1:50 to 50:1

Codes = Mapping[Column, np.ndarray]


class Feature(Protocol):
    """One input of the classifier."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    def bins(self, codes: Codes) -> np.ndarray:
        """A whole number under `BINS` for each row."""


@dataclass(frozen=True, eq=False)
class Binned:
    """A column's values, or something derived from them, in bins of about equal size."""

    columns: tuple[Column]
    bin_of_level: np.ndarray

    def bins(self, codes: Codes) -> np.ndarray:
        return self.bin_of_level.take(codes[self.columns[0]])


def binned_features(column: Column) -> list[Binned]:
    """The column's own order, then each derived value that varies."""
    found = [Binned((column,), quantile_bins(column.counts))]
    for derived in column.derived.values():
        places = ranked(derived)[1]
        found.append(Binned((column,), quantile_bins(np.bincount(places, column.counts))[places]))
    return found


def quantile_bins(counts: np.ndarray) -> np.ndarray:
    """Bins by rank, so that no scale or outlier matters. A missing value gets bin 0."""
    below = np.cumsum(counts[1:]) - counts[1:] / 2
    bins = np.zeros(len(counts), np.uint8)
    bins[1:] = np.minimum(1 + below * ((BINS - 1) / max(counts[1:].sum(), 1)), BINS - 1)
    return bins


def log_odds_bins(log_odds: np.ndarray) -> np.ndarray:
    bins = BINS / 2 + BINS_PER_LOG_ODDS * log_odds
    return np.minimum(np.maximum(bins, 0), BINS - 1).astype(np.uint8)


def bin_counts(bins: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """By side and bin."""
    return np.bincount(bins + np.uint8(BINS) * is_test, minlength=2 * BINS).reshape(2, -1)
