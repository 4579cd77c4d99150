"""Deal the rows into folds, so that each row is scored by a classifier that never saw it."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.sample.sample import Sample

FOLDS = INNER_FOLDS = 4
# With this many rows a side, half of them are enough to fit on.
ENOUGH_FOR_TWO_FOLDS = 500
# With this many, the other half are enough to score.
ENOUGH_FOR_A_HOLDOUT = 1000
# With this many, a quarter teaches nearly as much, and more scored rows narrow the interval.
ENOUGH_TO_QUARTER = 8000


@dataclass(frozen=True)
class Rows:
    """Some rows of the sample, train rows first."""

    positions: np.ndarray
    is_test: np.ndarray
    clusters: np.ndarray
    inner_fold: np.ndarray


def deal_folds(sample: Sample, rng: np.random.Generator, thorough: bool) -> list[tuple[Rows, Rows]]:
    """The rows to fit on and the rows held out, for each fold.

    As scikit-learn's `StratifiedGroupKFold` does, which loops over groups and takes seconds here.
    """
    sizes = np.bincount(sample.clusters)
    test_rows = np.bincount(sample.clusters, sample.is_test)
    sides = (test_rows > 0).astype(np.int8) + (test_rows == sizes)
    shuffled = rng.permutation(len(sizes))
    turn = np.empty_like(shuffled)
    turn[shuffled[np.argsort(sides[shuffled], kind="stable")]] = np.arange(len(sizes))
    turn = turn[sample.clusters]
    fold, inner_fold = turn % FOLDS, turn // FOLDS % INNER_FOLDS

    def rows(chosen: np.ndarray) -> Rows:
        at = np.flatnonzero(chosen)
        return Rows(at, sample.is_test[at], sample.clusters[at], inner_fold[at])

    smaller_side = min(sample.effective_rows)
    if sample.is_timeline:  # each past period is scored the same way, so it must be cheap
        return [(rows(fold < FOLDS // 2), rows(fold >= FOLDS // 2))]
    if thorough or smaller_side < ENOUGH_FOR_TWO_FOLDS:
        return [(rows(fold != held), rows(fold == held)) for held in range(FOLDS)]
    fits = fold < (2 if smaller_side < ENOUGH_TO_QUARTER else 1)
    pair = rows(fits), rows(~fits)
    return [pair, pair[::-1]] if smaller_side < ENOUGH_FOR_A_HOLDOUT else [pair]
