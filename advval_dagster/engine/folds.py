"""Deal the rows into folds, so that each row is scored by a classifier that never saw it."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.sample import Sample

INNER_FOLDS = 4
# With this many rows a side, half of them teach the classifier nearly as much as all.
ENOUGH_TO_HALVE = 1000


@dataclass(frozen=True)
class Rows:
    """Some rows of the sample, train rows first."""

    positions: np.ndarray
    is_test: np.ndarray
    units: np.ndarray
    inner_fold: np.ndarray


def deal_folds(
    sample: Sample, rng: np.random.Generator, count: int | None = None
) -> list[tuple[Rows, Rows]]:
    """The rows to fit on and the rows held out, for each fold."""
    count = count or (2 if min(sample.effective_rows) >= ENOUGH_TO_HALVE else 4)
    sizes = np.bincount(sample.units)
    test_rows = np.bincount(sample.units, sample.is_test)
    sides = (test_rows > 0).astype(np.int8) + (test_rows == sizes)
    shuffled = rng.permutation(len(sizes))
    turn = np.empty_like(shuffled)
    turn[shuffled[np.argsort(sides[shuffled], kind="stable")]] = np.arange(len(sizes))
    inner_fold, fold = np.divmod(turn[sample.units] % (count * INNER_FOLDS), count)

    def rows(chosen: np.ndarray) -> Rows:
        at = np.flatnonzero(chosen)
        return Rows(at, sample.is_test[at], sample.units[at], inner_fold[at])

    return [(rows(fold != held), rows(fold == held)) for held in range(count)]
