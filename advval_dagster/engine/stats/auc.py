"""The AUC of held-out scores, its interval, and whether chance explains it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from advval_dagster.engine.stats.significance import z_limit

INTERVAL_Z = z_limit(0.025)
# Each fold is fitted on the others' rows, so their AUCs move together: at worst, twice the
# variance of independent ones. So has a single holdout of half the rows.
FOLD_OVERLAP = 2.0
TRUSTED_BELOW = 0.05  # the p-value under which scores are taken to hold more than ties and noise


@dataclass(frozen=True)
class FoldAuc:
    value: float
    variance: float
    chance_variance: float  # if the sides were interchangeable


@dataclass(frozen=True)
class Auc:
    value: float
    interval: tuple[float, float]
    p_value: float


CHANCE = Auc(0.5, (0.5, 0.5), 1.0)  # with no column to go by


def placements(scores: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """For each row, the share of the other side's rows that it is ranked correctly against."""
    return _placements(*_count_scores(scores, is_test))


def _count_scores(scores: np.ndarray, is_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each side's count of each distinct score, and each row's cell in that table."""
    distinct, places = np.unique(scores, return_inverse=True)
    cells = places + len(distinct) * is_test
    return np.bincount(cells, minlength=2 * len(distinct)).reshape(2, -1), cells


def _placements(counts: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.concatenate([1 - _share_below(counts[1]), _share_below(counts[0])]).take(cells)


def variance(deviations: np.ndarray, is_test: np.ndarray, clusters: np.ndarray) -> float:
    """DeLong's variance of a mean of placements, with each cluster's rows taken together."""
    tests = np.count_nonzero(is_test)
    weighted = deviations / np.where(is_test, tests, len(is_test) - tests)
    return float(np.square(np.bincount(clusters, weighted)).sum())


def fold_auc(scores: np.ndarray, is_test: np.ndarray, clusters: np.ndarray) -> FoldAuc:
    counts, cells = _count_scores(scores, is_test)
    placed = _placements(counts, cells)
    value = float(placed[is_test].mean())
    ranks = np.tile(_share_below(counts.sum(axis=0)) - 0.5, 2).take(cells)
    # Under chance every cluster's rank is drawn from the pooled ranks, whichever side it is on.
    spread = np.sqrt(np.mean(np.square(ranks))) * np.where(is_test, 1, -1)
    chance = max(
        variance(spread, is_test, clusters), variance(ranks * np.sign(spread), is_test, clusters)
    )
    return FoldAuc(value, variance(placed - value, is_test, clusters), chance)


def combine(folds: Sequence[FoldAuc], effective_rows: tuple[float, float]) -> Auc:
    """Average the folds: pooling their scores would pull a clean AUC below 0.5."""
    value = float(np.mean([fold.value for fold in folds]))
    scale = FOLD_OVERLAP / len(folds) ** 2 if len(folds) > 1 else 1
    chance = np.sqrt(scale * sum(fold.chance_variance for fold in folds))
    p_value = float(ndtr((0.5 - value) / chance)) if chance else 1.0
    # Tied or perfectly separated scores show no variance, though the sample is no larger for it.
    spread = value * (1 - value)
    measured = scale * sum(fold.variance for fold in folds)
    trials = 0.25 / chance_error(effective_rows) ** 2
    if measured and spread and p_value < TRUSTED_BELOW:
        trials = spread / measured
    return Auc(value, wilson_interval(value, trials), p_value)


def chance_error(effective_rows: tuple[float, float]) -> float:
    """The standard error of the AUC on interchangeable splits of this size, at most."""
    return float(np.sqrt(FOLD_OVERLAP * sum(1 / rows for rows in effective_rows) / 12))


def _share_below(counts: np.ndarray) -> np.ndarray:
    return (np.cumsum(counts) - counts / 2) / counts.sum()


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    pull = INTERVAL_Z**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))
