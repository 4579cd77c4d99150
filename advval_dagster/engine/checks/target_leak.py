"""A column that gives the target away. It does so on both sides, so the AUC cannot see it."""

from collections.abc import Callable

import numpy as np

from advval_dagster.engine.checks.check import Comparison, Outcome, listed
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.model.target_model import is_amount
from advval_dagster.engine.model.univariate import balanced_accuracy, deal, explained_variance
from advval_dagster.engine.stats.auc import wilson_interval
from advval_dagster.result import TargetLeak

# Honest strong predictors, such as a tumour's size or a flight's distance, stay below these.
LEAK_ACCURACY = 0.93
LEAK_VARIANCE = 0.985
PERFECT = 0.999  # a leak even where the rows are too few to be sure of the accuracy
MAX_CLASSES = 50  # the commonest, which settle it
MIN_CLASS_ROWS = 10
WORTH_A_LINE = 0.2  # of the ranks' variance; with less, no line comes near a leak's
TRIMMED = 0.005

Scorer = Callable[[Column], float | None]  # the score, if it is a leak's


def run(comparison: Comparison) -> Outcome:
    splits = comparison.splits
    assert splits.target is not None
    train = np.flatnonzero(~splits.sample.is_test)
    target = splits.target.take(train)
    folds = deal(splits.sample.clusters[train], comparison.settings.seed)
    score = (_variance_scorer if is_amount(target) else _accuracy_scorer)(target, folds)
    if score is None:
        why = f"train's sample has no two target values with {MIN_CLASS_ROWS} rows each"
        why = why if target.name in splits.train.names else "train lacks the target"
        text = f"Leaks of the target were not sought: {why}."
        return Outcome("warn", text, facts={"target_not_scanned": why})
    scores = {column.name: score(column) for column in (*splits.sample.columns, *splits.waived)}
    leaks = [TargetLeak(column=name, score=found) for name, found in scores.items() if found]
    leaks.sort(key=lambda leak: -leak.score)
    text = "No column alone predicts the target nearly perfectly."
    if leaks:
        found = listed([f"{leak.column!r} scores {leak.score:.3f}" for leak in leaks])
        text = (
            f"One column alone gives the target away: {found} on held-out rows. "
            "Drop it, unless it is known at prediction time."
        )
    facts = {"target_leaks": tuple(leaks), "target_not_scanned": None}
    return Outcome("warn" if leaks else "pass", text, [leak.column for leak in leaks], facts=facts)


def _accuracy_scorer(target: Column, folds: np.ndarray) -> Scorer | None:
    counts = np.where(np.arange(target.levels) == MISSING, 0, target.counts)
    levels = np.argsort(-counts, kind="stable")[:MAX_CLASSES]
    levels = np.sort(levels[counts[levels] >= MIN_CLASS_ROWS])
    if len(levels) < 2:
        return None
    rows = np.flatnonzero(np.isin(target.codes, levels))
    classes = np.searchsorted(levels, target.codes[rows])
    trials = len(levels) ** 2 / np.sum(1 / counts[levels])

    def score(column: Column) -> float | None:
        accuracy = balanced_accuracy(column.take(rows), classes, folds[rows])
        at_least, _ = wilson_interval(accuracy, trials)
        return accuracy if at_least >= LEAK_ACCURACY or accuracy > PERFECT else None

    return score


def _variance_scorer(target: Column, folds: np.ndarray) -> Scorer:
    values = target.values()
    rows = np.flatnonzero(np.isfinite(values))
    ranks = (np.cumsum(target.counts) - target.counts / 2)[target.codes[rows]]
    winsorized = _winsorized(values[rows])

    def score(column: Column) -> float | None:
        column = column.take(rows)
        explained = explained_variance(column, ranks, folds[rows])
        # Noise scrambles the ranks of a skewed target's many small values; a line still fits.
        own = column.values()
        if explained > WORTH_A_LINE and np.isfinite(own).mean() > LEAK_VARIANCE:
            known = np.isfinite(own)
            explained = max(
                explained,
                _line_fit(_winsorized(own[known]), winsorized[known], folds[rows][known] % 2 == 0),
            )
        return explained if explained >= LEAK_VARIANCE else None

    return score


def _winsorized(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, with the extremes pulled in so that no few rows decide a fit."""
    low, high = np.quantile(values, [TRIMMED, 1 - TRIMMED], method="nearest") / 2
    return np.clip((values / 2 - low) / ((high - low) or 1), 0, 1)


def _line_fit(values: np.ndarray, target: np.ndarray, half: np.ndarray) -> float:
    design = np.column_stack([values, np.ones(len(values))])
    errors = np.concatenate(
        [
            target[~side] - design[~side] @ np.linalg.lstsq(design[side], target[side])[0]
            for side in (half, ~half)
        ]
    )
    return float(1 - np.mean(errors**2) / target.var()) if target.var() else 0.0
