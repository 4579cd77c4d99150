"""How much likelier each training row is under test than under train."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.rereading import read_cells, sampled_identities
from advval_dagster.engine.model.adversary import Adversary, FoldModel
from advval_dagster.engine.model.content_features import bins_of_cells
from advval_dagster.engine.model.estimators import chosen_learner
from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.sample.matching import key_columns
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.hashing import row_hashes
from advval_dagster.settings import Settings
from advval_dagster.tables.table import Batch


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
        series = {column: batch.column(column.name, None) for column in {*used, *self.keys}}
        cells = {column: read_cells(column, own) for column, own in series.items()}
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
                    {column: codes[column][rows] for column in fold.columns},
                    len(rows),
                    bins_of_cells(fold.used.values(), series, rows),
                )
                scores[rows] = fold.classifier.log_odds(bins)
        return self.calibration[0] + self.calibration[1] * scores


def learn_density_ratio(
    splits: Splits, sample: Sample, settings: Settings, workers: Workers
) -> tuple[DensityRatio, np.ndarray]:
    """The ratio in `sample`'s columns, and its logarithm for each sampled row."""
    # scikit-learn's linear models take a while to import, and only weights need them.
    from advval_dagster.engine.remedies.logistic_boosting import LogisticBoosting
    from advval_dagster.engine.scores.regression import logistic

    learner = LogisticBoosting if settings.classifier == "xgboost" else chosen_learner(settings)
    fit = Adversary(sample, learner, settings.seed, workers, thorough=True).fit(sample.columns)
    scores, fold_of = fit.out_of_fold(len(sample.is_test))
    calibration = logistic(scores[:, None], sample.is_test)[0] - [logit(sample.is_test.mean()), 0]
    if calibration[1] <= 0:  # the scores hold nothing
        calibration = np.zeros(2)
    rows = np.flatnonzero(~sample.is_test)
    keys = key_columns(sample.columns) if splits.group is None else [splits.group]
    hashes = row_hashes(sampled_identities(key, rows) for key in keys)
    order = np.argsort(hashes, kind="stable")
    ratio = DensityRatio(fit.folds, calibration, keys, hashes[order], fold_of[order])
    return ratio, calibration[0] + calibration[1] * scores


def probability(log_ratios: Any) -> Any:
    return 1 / (1 + np.exp(-log_ratios.clip(-30, 30)))
