"""Fit the classifier in every fold, on any subset of the columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from advval_dagster.engine.auc import Auc, combine, fold_auc
from advval_dagster.engine.classifier import Classifier, Learner, Lesson
from advval_dagster.engine.columns import Column
from advval_dagster.engine.encoding import Codes, Feature
from advval_dagster.engine.features import Encoding, FoldFeatures
from advval_dagster.engine.folds import Rows, deal_folds
from advval_dagster.engine.sample import Sample
from advval_dagster.engine.workers import Workers


class FoldModel:
    """One fold's classifier, and its scores for the rows that it never saw."""

    def __init__(self, classifier: Classifier, features: list[Feature], held: Rows) -> None:
        self.classifier, self.held, self._width = classifier, held, len(features)
        self.used = {place: features[place] for place in classifier.used()}
        self.columns = list(dict.fromkeys(c for one in self.used.values() for c in one.columns))
        self.codes = {column: column.codes[held.positions] for column in self.columns}
        self.bins = self.encode(self.codes, len(held.positions))
        self.scores = classifier.log_odds(self.bins)
        self.auc = fold_auc(self.scores, held.is_test, held.units)

    def encode(self, codes: Codes, rows: int) -> np.ndarray:
        bins = np.zeros((rows, self._width), np.uint8)
        for place, feature in self.used.items():
            bins[:, place] = feature.bins(codes)
        return bins


@dataclass(frozen=True)
class Fit:
    columns: Sequence[Column]
    folds: list[FoldModel]
    auc: Auc


class Adversary:
    def __init__(
        self, sample: Sample, learner: Learner, seed: int, workers: Workers, thorough: bool = False
    ) -> None:
        """`thorough` fits on as many rows as it can, where a ranking is not enough."""
        self.sample, self.seed, self.workers = sample, seed, workers
        rng = np.random.default_rng(seed)
        folds = deal_folds(sample, rng, thorough)
        self.encoding = Encoding(sample, rng)
        self.cells = len(folds[0][0].positions) * len(sample.columns)  # fitted on, in each fold
        threads = workers.threads_within(len(folds), self.cells)
        self._folds = [_Fold(self.encoding, *rows, learner, threads) for rows in folds]

    def fit(self, columns: Sequence[Column]) -> Fit:
        if not columns:
            return Fit(columns, [], Auc(0.5, (0.5, 0.5), 1.0))
        models = self.workers.map(lambda fold: fold.fit(columns), self._folds, self.cells)
        auc = combine([model.auc for model in models], self.sample.effective_rows)
        return Fit(columns, models, auc)

    def relation_changes(self, columns: Sequence[Column]) -> Counter[Column]:
        return sum((fold.features.relation_changes(columns) for fold in self._folds), Counter())


class _Fold:
    def __init__(
        self, encoding: Encoding, fitting: Rows, held: Rows, learner: Learner, threads: int
    ) -> None:
        self.features = FoldFeatures(encoding, fitting)
        self._held, self._learner = held, learner
        self._lesson = partial(
            Lesson, is_test=fitting.is_test, rows_per_unit=encoding.rows_per_unit, threads=threads
        )
        self._places: dict[Feature, int] = {}

    def fit(self, columns: Sequence[Column]) -> FoldModel:
        features = self.features.of(columns)
        if not features.keys() <= self._places.keys():
            self._places = {feature: place for place, feature in enumerate(features)}
            self._fit_on = self._learner(self._lesson(np.array(list(features.values())).T))
        classifier = self._fit_on([self._places[feature] for feature in features])
        return FoldModel(classifier, list(self._places), self._held)
