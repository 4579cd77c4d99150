"""Weights that make train resemble test, for a shift that is real."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from advval_dagster.engine.adversary import Adversary, Fit, FoldModel
from advval_dagster.engine.auc import Auc
from advval_dagster.engine.classifier import TreeLearner
from advval_dagster.engine.columns import Column
from advval_dagster.engine.estimators import chosen_learner
from advval_dagster.engine.lookup import read_cells, sampled_identities
from advval_dagster.engine.overlap import key_columns
from advval_dagster.engine.records import renumbered, row_hashes
from advval_dagster.engine.sample import Sample
from advval_dagster.engine.validation import Comparison, compare
from advval_dagster.engine.workers import Workers, start_workers
from advval_dagster.errors import InputError
from advval_dagster.result import Result, WeightsSummary
from advval_dagster.result.wording import percent, quoted
from advval_dagster.settings import MIN_ROWS, Settings
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.table import Batch

MAX_RATIO = 20.0
MIN_RATIO = 0.01
MAX_UNREACHED = 0.25  # the share of test where the ratio may lie above the clip
MIN_EFFECTIVE_SHARE = 0.05


@dataclass(frozen=True)
class Reweighting(WeightsSummary):
    weights: pd.Series  # on train's index, with mean 1
    test_probability: pd.Series  # had the sides been equally large


@dataclass(frozen=True)
class DensityRatio:
    """Scores any training row with a fold's classifier that saw neither it nor a copy."""

    folds: list[FoldModel]
    calibration: np.ndarray  # intercept and slope
    keys: list[Column]
    held_hashes: np.ndarray  # of the sampled training rows, ascending
    held_folds: np.ndarray

    @property
    def names(self) -> list[str]:
        return list(
            {column.name: 0 for fold in self.folds for column in (*fold.columns, *self.keys)}
        )

    def __call__(self, batch: Batch) -> np.ndarray:
        used = {column for fold in self.folds for column in fold.columns}
        cells = {c: read_cells(c, batch.column(c.name, None)) for c in {*used, *self.keys}}
        hashes = row_hashes(cells[key].identities() for key in self.keys)
        places = np.minimum(np.searchsorted(self.held_hashes, hashes), len(self.held_hashes) - 1)
        sampled = self.held_hashes[places] == hashes
        fold_of = np.where(
            sampled, self.held_folds[places], (hashes >> 40).astype(int) % len(self.folds)
        )
        codes = {column: cells[column].nearest_codes() for column in used}
        scores = np.empty(batch.size)
        for place, fold in enumerate(self.folds):
            if len(rows := np.flatnonzero(fold_of == place)):
                bins = fold.encode(
                    {column: codes[column][rows] for column in fold.columns}, len(rows)
                )
                scores[rows] = fold.classifier.log_odds(bins)
        return self.calibration[0] + self.calibration[1] * scores


@dataclass(frozen=True)
class Weigher:
    train: SampledTable
    ratio: DensityRatio
    comparison: Comparison
    auc_after: Auc

    def log_ratios(self) -> Iterator[np.ndarray]:
        """Of every training row, batch by batch."""
        return self.train.map(self.ratio, self.ratio.names)

    def summary(self, total: float, total_of_squares: float) -> WeightsSummary:
        effective = total**2 / total_of_squares
        needed = min(max(MIN_ROWS / 2, MIN_EFFECTIVE_SHARE * self.train.rows), 10_000)
        verdict = (
            "fail" if effective < needed else self.comparison.thresholds.verdict(self.auc_after)
        )
        return WeightsSummary(
            verdict, effective, needed, self.auc_after.value, self.comparison.result
        )

    def weigh_all(self) -> Reweighting:
        log_ratios = self.train.derive(self.ratio, self.ratio.names)
        weights = clipped(log_ratios)
        total, squares = self.train.totals(weights, weights**2)
        return Reweighting(
            **vars(self.summary(total, squares)),
            weights=(weights * (self.train.rows / total)).rename("weight"),
            test_probability=probability(log_ratios).rename("test_probability"),
        )


def probability(log_ratios: Any) -> Any:
    return 1 / (1 + np.exp(-log_ratios.clip(-30, 30)))


def clipped(log_ratios: Any) -> Any:
    """Weights, yet to be scaled, from an array or a Series of any library."""
    return np.exp(log_ratios.clip(np.log(MIN_RATIO), np.log(MAX_RATIO)))


def learn_weights(train: SampledTable, test: SampledTable, settings: Settings) -> Weigher:
    # scikit-learn's linear models take a while to import, and only weights need them.
    from advval_dagster.engine.smooth import logistic, smooth_learner

    comparison = compare(train, test, settings)
    result = comparison.result
    if defects := [culprit for culprit in result.culprits if culprit.defect]:
        raise InputError(
            *(
                f"Mend {c.column!r} first, for weights would hide a defect: "
                f"{c.explanation} {c.remedy}"
                for c in defects
            )
        )
    moving = result.periods.moving_columns if result.periods else ()
    steady = [column for column in comparison.sample.columns if column.name not in moving]
    if not steady:
        raise InputError(
            "Every column moves with time, so no weights can help. Train without them."
        )
    sample = replace(comparison.sample, columns=steady)
    learner = chosen_learner(settings)
    with start_workers(settings.threads) as workers:
        adversary = Adversary(
            sample,
            smooth_learner if learner is TreeLearner else learner,
            settings.seed,
            workers,
            thorough=True,
        )
        fit = adversary.fit(steady)
        scores, fold_of = _out_of_fold(fit, len(sample.is_test))
        calibration = logistic(scores[:, None], sample.is_test)[0] - [
            logit(sample.is_test.mean()),
            0,
        ]
        if calibration[1] <= 0:  # the scores hold nothing
            calibration = np.zeros(2)
        log_ratios = calibration[0] + calibration[1] * scores
        _refuse_without_overlap(log_ratios[sample.is_test], result)
        auc_after = _auc_after(sample, clipped(log_ratios[~sample.is_test]), settings, workers)
    rows = np.flatnonzero(~sample.is_test)
    keys = (
        key_columns(steady) if settings.group is None else [comparison.draw.columns[settings.group]]
    )
    hashes = row_hashes(sampled_identities(key, rows) for key in keys)
    order = np.argsort(hashes, kind="stable")
    ratio = DensityRatio(fit.folds, calibration, keys, hashes[order], fold_of[order])
    return Weigher(train, ratio, comparison, auc_after)


def _out_of_fold(fit: Fit, rows: int) -> tuple[np.ndarray, np.ndarray]:
    scores, fold_of = np.empty(rows), np.empty(rows, int)
    for place, fold in enumerate(fit.folds):
        scores[fold.held.positions], fold_of[fold.held.positions] = fold.scores, place
    return scores, fold_of


def _refuse_without_overlap(test_log_ratios: np.ndarray, result: Result) -> None:
    unreached = float(np.mean(test_log_ratios > np.log(MAX_RATIO)))
    if unreached > MAX_UNREACHED:
        columns = quoted([culprit.column for culprit in result.culprits])
        raise InputError(
            f"The splits hardly overlap: {percent(unreached)} of test lies where train has almost "
            f"no rows to weigh. Mend or drop {columns or 'the columns that differ'} first."
        )


def _auc_after(sample: Sample, weights: np.ndarray, settings: Settings, workers: Workers) -> Auc:
    """A fresh classifier's, on training rows drawn in proportion to their weights."""
    marks = (np.arange(len(weights)) + 0.5) * weights.mean()
    order = np.random.default_rng(settings.seed).permutation(len(weights))
    drawn = order[np.searchsorted(np.cumsum(weights[order]), marks)]
    rows = np.concatenate([drawn, np.flatnonzero(sample.is_test)])
    units = renumbered(sample.units[rows])
    weighted = Sample([column.take(rows) for column in sample.columns], sample.is_test, units)
    return (
        Adversary(weighted, chosen_learner(settings), settings.seed, workers)
        .fit(weighted.columns)
        .auc
    )
