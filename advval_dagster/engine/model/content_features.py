"""The features of a column of vectors or lists. Unlike others, they can score a value that the
sample lacks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.contents import LENGTH, Contents
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.model.binning import BINS, Codes, Feature, bin_counts
from advval_dagster.engine.model.folds import Rows
from advval_dagster.engine.model.vector_scores import fit_vector_scores
from advval_dagster.engine.stats.distances import ks_distance

# A score that parts the sides by less than this share of the best is mostly its noisy copy.
LEAST_OF_BEST = 0.6
PRIOR_ROWS = 2  # with each item on each side, so that a rare one says little
ROWS_AT_ONCE = 4096  # 25 MB of long embeddings

Scorer = Callable[[np.ndarray], np.ndarray]  # from rows of a matrix to their scores


@dataclass(frozen=True, eq=False)
class Describer:
    """Gives each level its measures, and then the scores that were learned for its matrix."""

    scorer: Scorer

    def __call__(self, contents: Contents) -> np.ndarray:
        return _described(contents, self.scorer(contents.matrix), slice(None))


@dataclass(frozen=True, eq=False)
class ContentFeature:
    """The number at `place` among those of `describer`, in bins between `edges`."""

    columns: tuple[Column]
    describer: Describer
    place: int
    edges: np.ndarray
    bin_of_level: np.ndarray

    def bins(self, codes: Codes) -> np.ndarray:
        return self.bin_of_level.take(codes[self.columns[0]])


def content_features(
    column: Column, codes: np.ndarray, rows: Rows
) -> Iterator[tuple[ContentFeature, np.ndarray]]:
    """Each with its bins on the fitting `rows`, whose levels are `codes`. The length is first."""
    contents = column.contents
    assert contents is not None
    fit = fit_vector_scores if isinstance(contents, Vectors) else _fit_item_odds
    scorer, scores = fit(contents.matrix[codes], rows.is_test, rows.inner_fold)
    describer = Describer(scorer)
    by_level, fitted = describer(contents), _described(contents, scores, codes)
    edges = [_edges(values) for values in fitted.T]
    bins = list(map(_binned, fitted.T, edges))
    distances = np.array([ks_distance(bin_counts(own, rows.is_test)) for own in bins])
    measures = len(contents.measures)
    for place, own in enumerate(bins):
        if place < measures or distances[place] >= LEAST_OF_BEST * distances[measures:].max():
            bin_of_level = _binned(by_level[:, place], edges[place])
            yield ContentFeature((column,), describer, place, edges[place], bin_of_level), own


def bins_of_cells(
    features: Iterable[Feature], cells: Mapping[Column, pd.Series], rows: np.ndarray
) -> dict[Feature, np.ndarray]:
    """For those of the features that are content features, the bins of these rows of any cells."""
    described: dict[Describer, np.ndarray] = {}
    bins: dict[Feature, np.ndarray] = {}
    for one in (one for one in features if isinstance(one, ContentFeature)):
        if one.describer not in described:
            (column,) = one.columns
            assert column.contents is not None
            parts = np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE))
            read = (column.contents.like(cells[column].iloc[part]) for part in parts)
            described[one.describer] = np.concatenate(list(map(one.describer, read)))
        bins[one] = _binned(described[one.describer][:, one.place], one.edges)
    return bins


def _described(contents: Contents, scores: np.ndarray, levels: np.ndarray | slice) -> np.ndarray:
    described = np.column_stack([*(own[levels] for own in contents.measures.values()), scores])
    described[np.isnan(contents.measures[LENGTH][levels])] = np.nan
    return described


def _fit_item_odds(
    held: sparse.csr_array, is_test: np.ndarray, inner_fold: np.ndarray
) -> tuple[Scorer, np.ndarray]:
    """Naive Bayes on the items. The rows' own scores are learned without their inner fold."""

    def log_odds(rows: np.ndarray) -> np.ndarray:
        sides = np.array([rows & ~is_test, rows & is_test], float)
        sizes = np.maximum(sides.sum(axis=1, keepdims=True), 1)
        train, test = np.log(sides @ held / sizes + PRIOR_ROWS / sizes.min())
        return test - train

    scores = np.empty((len(is_test), 1))
    for fold in np.unique(inner_fold):
        own = inner_fold == fold
        scores[own] = _summed(log_odds(~own), held[np.flatnonzero(own)])
    return partial(_summed, log_odds(np.ones(len(is_test), bool))), scores


def _summed(log_odds: np.ndarray, held: sparse.csr_array) -> np.ndarray:
    return (held @ log_odds)[:, None]


def _edges(values: np.ndarray) -> np.ndarray:
    """Just above each quantile, and never on a value, where rounding would decide its bin."""
    ordered = np.sort(values[~np.isnan(values)])
    distinct = np.unique(ordered)
    between = distinct[:-1] / 2 + distinct[1:] / 2
    if len(between) <= BINS - 2:
        return between
    quantiles = ordered[np.linspace(0, len(ordered) - 1, BINS - 2).astype(int)]
    return between[np.unique(np.searchsorted(between, quantiles).clip(max=len(between) - 1))]


def _binned(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values)).astype(np.uint8)
