"""The features that one fold's classifier gets, chosen on its fitting rows alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from advval_dagster.engine.columns import Column
from advval_dagster.engine.encoding import BINS, Feature, side_distance, views
from advval_dagster.engine.folds import Rows
from advval_dagster.engine.moments import Contrasts, Moments
from advval_dagster.engine.sample import Sample
from advval_dagster.engine.tallies import LevelTally, PairTally, Tally, WordTally, word_counts

MAX_PAIRS = 4
TALLY_EVIDENCE = 3  # standard errors


class Encoding:
    """What every fold and every refit share."""

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self.views = {column: views(column) for column in sample.columns}
        self.contrasts = {column: Contrasts.of(own[0], rng) for column, own in self.views.items()}
        self.words = {column: word_counts(column) for column in sample.columns}
        self.rows_per_unit = sample.rows_per_unit


class FoldFeatures:
    def __init__(self, encoding: Encoding, rows: Rows) -> None:
        self._encoding, self._rows = encoding, rows
        self._codes = {column: column.codes[rows.positions] for column in encoding.views}
        self._moments = Moments(encoding.contrasts, self._codes, rows, encoding.rows_per_unit)
        self._pairs = self._moments.changed_pairs()
        self._paired: dict[tuple[Column, ...], dict[Feature, np.ndarray]] = {}
        self._single: dict[Feature, np.ndarray] = {}
        for column, own in encoding.views.items():
            for view in own:
                bins = view.bins(self._codes)
                # A column's order always goes in; its other aspects only if they differ.
                if view is own[0] or _differs(bins, rows):
                    self._single[view] = bins
            for tally in self._tallies(column):
                if tally.evidence(self._codes, rows) > TALLY_EVIDENCE:
                    self._single[tally] = tally.fit(self._codes, rows)

    def of(self, columns: Sequence[Column]) -> dict[Feature, np.ndarray]:
        """The features that use only `columns`, each with its bins on the fitting rows."""
        allowed = set(columns)
        features = {one: bins for one, bins in self._single.items() if one.columns[0] in allowed}
        for _, first, second in self._pairs_among(allowed)[:MAX_PAIRS]:
            features |= self._pair_tally(first, second)
        if blend := self._moments.blend(allowed):
            features[blend] = blend.bins(self._codes)
        return features

    def relation_changes(self, columns: Sequence[Column]) -> Counter[Column]:
        """How much each column's relations to the others changed, in all."""
        changes: Counter[Column] = Counter()
        for evidence, first, second in self._pairs_among(set(columns)):
            changes.update(dict.fromkeys((first, second), round(evidence)))
        return changes

    def _pair_tally(self, *pair: Column) -> dict[Feature, np.ndarray]:
        if pair not in self._paired:
            tally = PairTally({column: self._coarse(column) for column in pair})
            self._paired[pair] = {tally: tally.fit(self._codes, self._rows)}
        return self._paired[pair]

    def _pairs_among(self, columns: set[Column]) -> list[tuple[float, Column, Column]]:
        return [pair for pair in self._pairs if columns.issuperset(pair[1:])]

    def _tallies(self, column: Column) -> list[Tally]:
        tallies: list[Tally] = []
        if 4 < column.levels < 0.9 * len(column.codes):  # numbers too: many are codes
            tallies.append(LevelTally(column))
        if (words := self._encoding.words[column]) is not None:
            tallies.append(WordTally(column, words))
        return tallies

    def _coarse(self, column: Column) -> np.ndarray:
        if column.kind == "label" or column.levels <= 13:
            return np.arange(column.levels)
        steps = 8 if len(self._rows.positions) >= 1000 else 4
        bins = self._encoding.views[column][0].bin_of_level.astype(np.intp)
        return np.where(bins, 1 + bins * steps // BINS, 0)


def _differs(bins: np.ndarray, rows: Rows) -> bool:
    tests = np.count_nonzero(rows.is_test)
    return side_distance(bins, rows.is_test) > np.sqrt(1 / tests + 1 / (len(bins) - tests))
