"""Fit the classifier in every fold, on any subset of the columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.binning import Codes, Feature
from advval_dagster.engine.model.features import Encoding, FoldFeatures
from advval_dagster.engine.model.folds import Rows, deal_folds
from advval_dagster.engine.model.learner import Classifier, Learner, TrainingSet
from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.stats.auc import CHANCE, Auc, combine, fold_auc


class FoldModel:
    """One fold's classifier, and its scores for the rows that it never saw.

    Attributes:
        used: The features that can change a score, by their place in the matrix.
        columns: The columns of those features.
        codes, bins, scores: Of the `held` rows.
    """

    def __init__(
        self, classifier: Classifier, features: list[Feature], held: Rows, codes: Codes
    ) -> None:
        self.classifier, self.held, self._width = classifier, held, len(features)
        self.used = {place: features[place] for place in classifier.used()}
        self.columns = list(dict.fromkeys(c for one in self.used.values() for c in one.columns))
        self.codes = {column: codes[column][held.positions] for column in self.columns}
        self.bins = self.encode(self.codes, len(held.positions))
        self.scores = classifier.log_odds(self.bins)
        self.auc = fold_auc(self.scores, held.is_test, held.clusters)

    def encode(
        self, codes: Codes, rows: int, known: Mapping[Feature, np.ndarray] | None = None
    ) -> np.ndarray:
        """`known` are the bins of features that need no codes."""
        bins = np.zeros((rows, self._width), np.uint8)
        for place, feature in self.used.items():
            bins[:, place] = known[feature] if known and feature in known else feature.bins(codes)
        return bins


@dataclass(frozen=True)
class Fit:
    columns: Sequence[Column]
    folds: list[FoldModel]
    auc: Auc

    def out_of_fold(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Each sampled row's log odds of test, and the fold that held it out. A row that was only
        fitted on has NaN and -1."""
        scores, fold_of = np.full(rows, np.nan), np.full(rows, -1)
        for place, fold in enumerate(self.folds):
            scores[fold.held.positions], fold_of[fold.held.positions] = fold.scores, place
        return scores, fold_of


class Adversary:
    def __init__(
        self, sample: Sample, learner: Learner, seed: int, workers: Workers, thorough: bool = False
    ) -> None:
        """`thorough` scores every row, and fits on as many as it can."""
        self.sample, self.seed, self.workers, self._learner = sample, seed, workers, learner
        rng = np.random.default_rng(seed)
        folds = deal_folds(sample, rng, thorough)
        self.encoding = Encoding(sample, rng)
        self.cells = len(folds[0][0].positions) * len(sample.columns)  # fitted on, in each fold
        self._threads = workers.threads_within(len(folds), self.cells)
        codes = {column: column.codes for column in sample.columns}
        self._folds = [
            (FoldFeatures(self.encoding, codes, fitting), held, codes)
            for fitting, held in folds
            if codes
        ]

    def fit(self, columns: Sequence[Column]) -> Fit:
        if not columns:
            return Fit(columns, [], CHANCE)
        models = self.workers.map(lambda fold: self._fit(*fold, columns), self._folds, self.cells)
        auc = combine([model.auc for model in models], self.sample.effective_rows)
        return Fit(columns, models, auc)

    def auc_of(self, other: Sample) -> Auc:
        """On other rows of the same columns."""
        pairs = zip(self.sample.columns, other.columns, strict=True)
        codes = {column: own.codes for column, own in pairs}
        models = [
            self._fit(FoldFeatures(self.encoding, codes, fitting), held, codes, self.sample.columns)
            for fitting, held in deal_folds(other, np.random.default_rng(self.seed), thorough=False)
        ]
        return combine([model.auc for model in models], other.effective_rows)

    def changed_relations(self, columns: Sequence[Column]) -> Counter[tuple[Column, Column]]:
        """The pairs of these columns whose relation changed, each with how surely it did."""
        changes: Counter[tuple[Column, Column]] = Counter()
        for features, *_ in self._folds:
            changes.update({one.columns: round(one.z) for one in features.pairs_among(columns)})
        return changes

    def _fit(
        self, fold: FoldFeatures, held: Rows, codes: Codes, columns: Sequence[Column]
    ) -> FoldModel:
        features = fold.of(columns)
        bins = np.array(list(features.values())).T
        rows = TrainingSet(bins, fold.rows.is_test, self.sample.design_effect, self._threads)
        return FoldModel(self._learner(rows), list(features), held, codes)
