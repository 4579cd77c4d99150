"""Fit the classifier in every fold, on any subset of the columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.auc import Auc, combine, fold_auc
from advval_dagster.engine.classifier import Classifier, FitClassifier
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
        self,
        sample: Sample,
        fit_classifier: FitClassifier,
        seed: int,
        workers: Workers,
        folds: int | None = None,
    ) -> None:
        self.sample, self.seed, self.workers = sample, seed, workers
        self._fit_classifier = fit_classifier
        rng = np.random.default_rng(seed)
        self._folds = deal_folds(sample, rng, folds)
        self.encoding = Encoding(sample, rng)
        self._features = workers.map(lambda fold: FoldFeatures(self.encoding, fold[0]), self._folds)

    def fit(self, columns: Sequence[Column]) -> Fit:
        if not columns:
            return Fit(columns, [], Auc(0.5, (0.5, 0.5), 1.0))
        threads = max(1, self.workers.count // len(self._folds))

        def fit_fold(fold: int) -> FoldModel:
            fitting, held = self._folds[fold]
            features = self._features[fold].of(columns)
            bins = np.array(list(features.values())).T
            classifier = self._fit_classifier(
                bins, fitting.is_test, self.encoding.rows_per_unit, threads
            )
            return FoldModel(classifier, list(features), held)

        models = self.workers.map(fit_fold, range(len(self._folds)))
        return Fit(
            columns, models, combine([model.auc for model in models], self.sample.effective_rows)
        )

    def relation_changes(self, columns: Sequence[Column]) -> Counter[Column]:
        return sum((fold.relation_changes(columns) for fold in self._features), Counter())
