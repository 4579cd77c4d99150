"""The target, which the classifier never sees: has it shifted, and does a column give it away?"""

from collections.abc import Callable

import numpy as np

from advval_dagster.engine.alone import balanced_accuracy, deal, explained_variance
from advval_dagster.engine.auc import wilson_interval
from advval_dagster.engine.columns import GAP, Column
from advval_dagster.engine.diagnosis import describe_shift
from advval_dagster.engine.marginals import Marginals
from advval_dagster.engine.reading import read_column
from advval_dagster.engine.sample import Draw, Sample
from advval_dagster.result import TargetLeak, TargetShift
from advval_dagster.settings import MIN_ROWS, Settings

# Honest strong predictors, such as a tumour's size or a flight's distance, stay below these.
LEAK_ACCURACY = 0.93
LEAK_VARIANCE = 0.985
MAX_CLASSES = 50
MAX_NUMBERED_CLASSES = 20
MIN_CLASS_ROWS = 10

Scorer = Callable[[Column], float | None]  # the score, if it is a leak's


def target_shift(draw: Draw, sample: Sample, settings: Settings) -> TargetShift | None:
    name = settings.target
    if name is None or name not in draw.train or name not in draw.test:
        return None
    sides = Marginals.of(read_column(name, draw.train[name], draw.test[name]), sample).without(GAP)
    if sides.counts.sum(axis=1).min() < MIN_CLASS_ROWS:
        return None
    # A rare class can double with no share moving far.
    pooled = sides.counts.sum(axis=0) / sides.counts.sum()
    change = np.abs(sides.shares[1] - sides.shares[0])
    moved = (change > 4.5 * sides.noise * np.sqrt(pooled * (1 - pooled))) & (change > 0.25 * pooled)
    if sides.match() and not (moved & (sides.counts.sum(axis=0) >= MIN_ROWS)).any():
        return None
    return TargetShift(column=name, explanation=describe_shift(sides))


def target_leaks(
    draw: Draw, sample: Sample, settings: Settings
) -> tuple[list[TargetLeak], str | None]:
    """The leaks, strongest first; or else why the search could not run."""
    name = settings.target
    if name is None:
        return [], "no target is set"
    if name not in draw.train:
        return [], "train lacks the target"
    target = read_column(name, draw.train[name])
    folds = deal(sample.units[~sample.is_test], settings.seed)
    numeric = len(target.numbers) > MAX_NUMBERED_CLASSES
    score = _variance_scorer(target, folds) if numeric else _accuracy_scorer(target, folds)
    if score is None:
        return [], f"train's sample has no two target values with {MIN_CLASS_ROWS} rows each"
    columns = [
        column
        for column in draw.columns.values()
        if column.name in settings.accept or column.name not in draw.set_aside
    ]
    leaks = [
        TargetLeak(column=column.name, score=found)
        for column in columns
        if (found := score(column))
    ]
    return sorted(leaks, key=lambda leak: -leak.score), None


def _accuracy_scorer(target: Column, folds: np.ndarray) -> Scorer | None:
    counts = np.where(np.arange(target.levels) == GAP, 0, target.counts)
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
        return accuracy if at_least >= LEAK_ACCURACY or accuracy > 0.999 else None

    return score


def _variance_scorer(target: Column, folds: np.ndarray) -> Scorer:
    values = target.values()
    rows = np.flatnonzero(np.isfinite(values))
    ranks = (np.cumsum(target.counts) - target.counts / 2)[target.codes[rows]]
    tamed = _tamed(values[rows])

    def score(column: Column) -> float | None:
        column = column.take(rows)
        explained = explained_variance(column, ranks, folds[rows])
        # Noise scrambles the ranks of a skewed target's many small values; a line still fits.
        own = column.values()
        if explained > 0.2 and np.isfinite(own).mean() > LEAK_VARIANCE:
            known = np.isfinite(own)
            explained = max(
                explained, _line_fit(_tamed(own[known]), tamed[known], folds[rows][known] % 2 == 0)
            )
        return explained if explained >= LEAK_VARIANCE else None

    return score


def _tamed(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, with the extremes pulled in so that no few rows decide a fit."""
    low, high = np.quantile(values, [0.005, 0.995], method="nearest") / 2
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
