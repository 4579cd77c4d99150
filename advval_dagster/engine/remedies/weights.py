"""Weights that make train resemble test, for a shift that is real."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from advval_dagster.engine.compare import compare
from advval_dagster.engine.model.adversary import Adversary
from advval_dagster.engine.model.estimators import chosen_learner
from advval_dagster.engine.model.thresholds import Thresholds
from advval_dagster.engine.model.workers import Workers, start_workers
from advval_dagster.engine.remedies.density_ratio import (
    DensityRatio,
    learn_density_ratio,
    probability,
)
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.scores.ratios import MAX_UNREACHED, clipped, unreached_share
from advval_dagster.engine.stats.auc import Auc
from advval_dagster.engine.stats.balancing import drawn_by_weight
from advval_dagster.errors import InputError
from advval_dagster.result import Result, WeightsSummary
from advval_dagster.result.wording import percent, quoted
from advval_dagster.settings import MIN_ROWS, Settings
from advval_dagster.tables.sampled import SampledTable

# Weights must leave this share of train effective, within these bounds.
MIN_EFFECTIVE_SHARE, FEWEST_NEEDED, MOST_NEEDED = 0.05, MIN_ROWS / 2, 10_000


@dataclass(frozen=True)
class Reweighting(WeightsSummary):
    """A weight for each training row, and how well the weights make train resemble test.

    Attributes:
        weights: On train's index, with mean 1. Pass them to a model as `sample_weight`.
        test_probability: How likely each row is to be test's, had the sides been equally large.
        effective_rows: How many unweighted rows the weighted ones are worth.
        min_effective_rows: The fewest with which the verdict can pass.
        auc_after: A fresh classifier's held-out AUC on the weighted splits.
        verdict: "pass", "warn" or "fail", on `effective_rows` and `auc_after`.
        result: The comparison before weighting.
    """

    weights: pd.Series
    test_probability: pd.Series


@dataclass(frozen=True)
class Weigher:
    train: SampledTable
    ratio: DensityRatio
    result: Result
    auc_after: Auc

    def log_ratios(self) -> Iterator[np.ndarray]:
        """Of every training row, batch by batch."""
        return self.train.map(self.ratio, self.ratio.names)

    def summary(self, total: float, total_of_squares: float) -> WeightsSummary:
        effective = total**2 / total_of_squares
        needed = min(max(FEWEST_NEEDED, MIN_EFFECTIVE_SHARE * self.train.rows), MOST_NEEDED)
        verdict = (
            "fail" if effective < needed else Thresholds.of(self.result).verdict(self.auc_after)
        )
        return WeightsSummary(verdict, effective, needed, self.auc_after.value, self.result)

    def weigh_all(self) -> Reweighting:
        log_ratios = self.train.derive(self.ratio, self.ratio.names)
        weights = clipped(log_ratios)
        total, squares = self.train.totals(weights, weights**2)
        return Reweighting(
            **vars(self.summary(total, squares)),
            weights=(weights * (self.train.rows / total)).rename("weight"),
            test_probability=probability(log_ratios).rename("test_probability"),
        )


def learn_weights(splits: Splits, settings: Settings) -> Weigher:
    result = compare(splits, settings)
    if problems := list(_defects_to_mend(result)):
        raise InputError(*problems)
    moving = result.periods.moving_columns if result.periods else ()
    steady = [column for column in splits.sample.columns if column.name not in moving]
    if not steady:
        raise InputError(
            "Every column moves with time, so no weights can help. Train without them."
        )
    sample = replace(splits.sample, columns=steady)
    with start_workers(settings.threads) as workers:
        ratio, log_ratios = learn_density_ratio(splits, sample, settings, workers)
        _refuse_without_overlap(log_ratios[sample.is_test], result)
        auc_after = _auc_after(sample, clipped(log_ratios[~sample.is_test]), settings, workers)
    return Weigher(splits.train, ratio, result, auc_after)


def _defects_to_mend(result: Result) -> Iterator[str]:
    """Those that stop a run. Weights may be learned beside a few broken rows."""
    for fault in (one for one in result.load_faults if one.verdict == "fail"):
        yield (
            f"Mend the load first, for weights would hide its fault: {fault.explanation} "
            f"{fault.remedy}"
        )
    for culprit in (one for one in result.culprits if one.is_failing_defect):
        yield (
            f"Mend {culprit.column!r} first, for weights would hide a defect: "
            f"{culprit.explanation} {culprit.remedy}"
        )


def _refuse_without_overlap(test_log_ratios: np.ndarray, result: Result) -> None:
    unreached = unreached_share(test_log_ratios)
    if unreached > MAX_UNREACHED:
        columns = quoted([culprit.column for culprit in result.culprits])
        raise InputError(
            f"The splits hardly overlap: {percent(unreached)} of test lies where train has almost "
            f"no rows to weigh. Mend or drop {columns or 'the columns that differ'} first."
        )


def _auc_after(sample: Sample, weights: np.ndarray, settings: Settings, workers: Workers) -> Auc:
    """A fresh classifier's, on training rows drawn in proportion to their weights."""
    drawn = drawn_by_weight(weights, len(weights), np.random.default_rng(settings.seed))
    weighted = sample.take(np.concatenate([drawn, np.flatnonzero(sample.is_test)]))
    return (
        Adversary(weighted, chosen_learner(settings), settings.seed, workers)
        .fit(weighted.columns)
        .auc
    )
