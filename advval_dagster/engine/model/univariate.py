"""How well one column alone predicts something, on rows that the prediction never saw."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.binning import BINS, binned_features

FOLDS = 4
NEIGHBOUR_WEIGHT = 0.05  # just enough for an empty bin to take after the nearest
_BORROWING = NEIGHBOUR_WEIGHT ** np.abs(np.arange(BINS) - np.arange(BINS)[:, None])


def deal(clusters: np.ndarray, seed: int) -> np.ndarray:
    return (np.random.default_rng(seed).permutation(clusters.max() + 1) % FOLDS)[clusters]


def balanced_accuracy(column: Column, classes: np.ndarray, folds: np.ndarray) -> float:
    """The mean, over the classes, of the share of their rows that are classed rightly."""
    sizes = np.bincount(classes)
    best = 0.0
    for cells, count, ordered in _groupings(column):
        slots = (folds * count + cells) * len(sizes) + classes
        shares = (
            np.bincount(slots, minlength=FOLDS * count * len(sizes)).reshape(FOLDS, count, -1)
            / sizes
        )
        guesses = _from_other_folds(shares, ordered).argmax(axis=2)
        best = max(best, np.take_along_axis(shares, guesses[:, :, None], axis=2).sum() / len(sizes))
    return min(float(best), 1.0)


def explained_variance(column: Column, target: np.ndarray, folds: np.ndarray) -> float:
    centred = target - target.mean()
    best = 0.0
    for cells, count, ordered in _groupings(column):
        slots = folds * count + cells
        totals = np.stack(
            [np.bincount(slots, part, FOLDS * count) for part in (centred, None)], axis=1
        )
        sums, rows = _from_other_folds(totals.reshape(FOLDS, count, 2), ordered).reshape(-1, 2).T
        errors = centred - (sums / np.maximum(rows, 1e-300))[slots]
        best = max(best, 1 - (errors @ errors) / (centred @ centred))
    return float(best)


def _groupings(column: Column) -> Iterator[tuple[np.ndarray, int, bool]]:
    """Each row's cell, the number of cells, and whether neighbouring cells are alike."""
    for feature in binned_features(column):
        yield feature.bin_of_level[column.codes], BINS, True
    present = column.counts > 0
    if np.count_nonzero(present) < len(column.codes) / 2:
        yield (np.cumsum(present) - 1)[column.codes], int(present.sum()), False


def _from_other_folds(by_fold: np.ndarray, ordered: bool) -> np.ndarray:
    others = np.array([np.delete(by_fold, fold, axis=0).sum(axis=0) for fold in range(FOLDS)])
    return _BORROWING @ others if ordered else others
