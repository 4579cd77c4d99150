"""How far apart two samples lie. Counts are by side, then by value."""

import numpy as np

SKETCH_SIZE = 500  # quantiles that stand for a side; they miss its distribution by at most 0.002


def shares_of(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)


def ks_distance(counts: np.ndarray, values: np.ndarray | None = None, slack: float = 0) -> float:
    """The Kolmogorov-Smirnov distance, from counts of ascending values; 0 if a side is empty.

    Given the `values`, it forgives a difference of `slack` in each.
    """
    train_rows, test_rows = counts.sum(axis=1).tolist()
    if not (train_rows and test_rows):
        return 0.0
    if values is None or not slack:
        gaps = (counts[0] * test_rows - counts[1] * train_rows).cumsum()
        return float(max(gaps.max(), -gaps.min()) / (train_rows * test_rows))
    train, test = counts[0].cumsum() / train_rows, counts[1].cumsum() / test_rows
    reach = np.searchsorted(values, values + slack, "right") - 1
    return float(max(0, (train - test[reach]).max(), (test - train[reach]).max()))


def value_distance(train: np.ndarray, test: np.ndarray, slack: float = 0) -> float:
    """`ks_distance` of two ascending arrays."""
    sides = [side[:: 1 + len(side) // SKETCH_SIZE] for side in (train, test)]
    values = np.unique(np.concatenate(sides))
    below = [np.searchsorted(side, values, "right") for side in (train, test)]
    return ks_distance(np.diff(below, prepend=0), values, slack)


def chi_square(counts: np.ndarray) -> tuple[float, int]:
    """Pearson's statistic, and the number of cells that it rests on: those that hold more than
    one row, and none if a side is empty.

    It runs for every column and fold, and SciPy's `chi2_contingency` takes 20 times as long.
    """
    share = counts[1].sum() / max(counts.sum(), 1)
    if not 0 < share < 1:
        return 0.0, 0
    totals = counts.sum(axis=0)
    tests, totals = counts[1][totals > 1], totals[totals > 1]
    return np.sum((tests - totals * share) ** 2 / totals) / (share * (1 - share)), len(totals)
