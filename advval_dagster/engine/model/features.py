"""The features that one fold's classifier gets, chosen on its fitting rows alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.model.binning import BINS, Codes, Feature, bin_counts, binned_features
from advval_dagster.engine.model.content_features import content_features
from advval_dagster.engine.model.contrasts import ContrastMatrix, Contrasts
from advval_dagster.engine.model.discriminant import linear_discriminant
from advval_dagster.engine.model.folds import Rows
from advval_dagster.engine.model.interactions import BLOCK, ChangedPair, changed_pairs
from advval_dagster.engine.model.target_encoding import (
    LevelEncoder,
    PairEncoder,
    TargetEncoder,
    WordEncoder,
    word_counts,
)
from advval_dagster.engine.sample.on_demand import OnDemand
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.stats.distances import ks_distance
from advval_dagster.engine.stats.significance import ks_limit, z_limit

MAX_PAIRS = 4  # one broken column changes many pairs, and a few of them show it
# A feature let in by chance only costs time: the trees need their own evidence to use it.
DERIVED_LIMIT, ENCODER_Z = ks_limit(0.27), z_limit(0.00135)
# Trees can split this few levels apart by themselves; and levels that hardly repeat teach nothing.
FEW_LEVELS, MAX_DISTINCT_SHARE = 4, 0.9
# A pair of columns gets about 15 rows a cell.
ROWS_FOR_FINE_CELLS, FINE_STEPS, COARSE_STEPS = 1000, 8, 4
MAX_UNBINNED_LEVELS = 13  # months, and missing


class Encoding:
    """What every fold and every refit share."""

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self.binned = {column: binned_features(column) for column in sample.columns}
        self.contrasts = {column: Contrasts.of(own[0], rng) for column, own in self.binned.items()}
        self.words = {column: word_counts(column) for column in sample.columns}
        self.design_effect = sample.design_effect


class FoldFeatures:
    def __init__(self, encoding: Encoding, codes: Codes, rows: Rows) -> None:
        self._encoding, self.rows = encoding, rows
        self._codes = OnDemand(codes, lambda column: codes[column].take(rows.positions))
        self._pairs: list[ChangedPair] = []
        self._z_scores: dict[Column, np.ndarray] = {}
        columns = list(codes)
        for start in range(0, len(columns), BLOCK):
            matrix = self._matrix(columns[start : start + BLOCK])
            self._pairs += changed_pairs(matrix)
            z_scores = (matrix.shifts / matrix.noise).reshape(-1, 2)
            self._z_scores.update(zip(matrix.columns, z_scores, strict=True))
        self._pairs.sort(key=lambda pair: -pair.z)
        self._own = {column: dict(self._of_column(column)) for column in encoding.binned}

    def of(self, columns: Sequence[Column]) -> dict[Feature, np.ndarray]:
        """The features that use only `columns`, each with its bins on the fitting rows."""
        features = {one: bins for column in columns for one, bins in self._own[column].items()}
        for pair in self.pairs_among(columns)[:MAX_PAIRS]:
            encoder = PairEncoder({column: self._coarse(column) for column in pair.columns})
            features[encoder] = encoder.fit(self._codes, self.rows)
        z_scores = {column: self._z_scores[column] for column in columns}
        if discriminant := linear_discriminant(z_scores, self._matrix):
            features[discriminant] = discriminant.bins(self._codes)
        return features

    def _matrix(self, columns: Sequence[Column]) -> ContrastMatrix:
        contrasts = {column: self._encoding.contrasts[column] for column in columns}
        return ContrastMatrix(contrasts, self._codes, self.rows, self._encoding.design_effect)

    def _of_column(self, column: Column) -> Iterator[tuple[Feature, np.ndarray]]:
        """The column's order or length always; anything else only if it seems to differ."""
        first, *others = self._offered(column)
        yield first
        for feature, bins in others:
            counts = bin_counts(bins, self.rows.is_test)
            if ks_distance(counts) > DERIVED_LIMIT * np.sqrt(np.sum(1 / counts.sum(axis=1))):
                yield feature, bins
        for encoder in self._encoders(column):
            if encoder.evidence(self._codes, self.rows) > ENCODER_Z:
                yield encoder, encoder.fit(self._codes, self.rows)

    def _offered(self, column: Column) -> Iterator[tuple[Feature, np.ndarray]]:
        if column.contents is not None:
            return content_features(column, self._codes[column], self.rows)
        return ((one, one.bins(self._codes)) for one in self._encoding.binned[column])

    def _encoders(self, column: Column) -> Iterator[TargetEncoder]:
        # Numbers too: many are codes.
        if FEW_LEVELS < column.levels < MAX_DISTINCT_SHARE * len(column.codes):
            yield LevelEncoder(column)
        if (words := self._encoding.words[column]) is not None:
            yield WordEncoder(column, words)

    def pairs_among(self, columns: Sequence[Column]) -> list[ChangedPair]:
        allowed = set(columns)
        return [pair for pair in self._pairs if allowed.issuperset(pair.columns)]

    def _coarse(self, column: Column) -> np.ndarray:
        if column.kind is LABEL or column.levels <= MAX_UNBINNED_LEVELS:
            return np.arange(column.levels)
        steps = FINE_STEPS if len(self.rows.positions) >= ROWS_FOR_FINE_CELLS else COARSE_STEPS
        bins = self._encoding.binned[column][0].bin_of_level.astype(np.intp)
        return np.where(bins, 1 + bins * steps // BINS, 0)
