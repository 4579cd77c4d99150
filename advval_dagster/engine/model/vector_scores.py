"""A vector's many numbers as a few, which trees can split on. Learned from the fitting rows."""

from dataclasses import dataclass

import numpy as np

COMPONENTS = 32  # principal ones: they hold the topics of real embeddings, at a linear cost
POWER_ROUNDS = 2  # of the randomized range finder (Halko, Martinsson and Tropp, 2011)
MOST_CHANGED = 8  # dimensions that are offered as they are, for a fault in only a few
MAX_DEVIATIONS = 6  # so that no few rows decide a direction
RIDGE = 0.05  # of a dimension's variance: a floor for dimensions that repeat each other
CHUNK_CELLS = 2**18  # worked on in cache


@dataclass(frozen=True)
class Basis:
    """Standardizes vectors, and knows their principal components. It never looks at a side.

    Attributes:
        axes: By dimension and component.
        variances, rest: Along each axis, and in any direction across them.
    """

    centre: np.ndarray
    scale: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    rest: float

    def standardized(self, vectors: np.ndarray) -> np.ndarray:
        return _standardized(vectors, self.centre, self.scale)

    def components(self, standardized: np.ndarray) -> np.ndarray:
        return standardized @ (self.axes / np.sqrt(self.variances)).astype(standardized.dtype)

    def whitened(self, shift: np.ndarray) -> np.ndarray:
        """Divided by the covariance of probabilistic PCA (Tipping and Bishop, 1999)."""
        along = shift @ self.axes
        return self.axes @ (along / self.variances) + (shift - self.axes @ along) / self.rest


@dataclass(frozen=True)
class Discriminants:
    """How test's moments differ from train's: the means, the squares, the components' products."""

    slopes: np.ndarray
    squares: np.ndarray
    products: np.ndarray

    def scores(self, standardized: np.ndarray, components: np.ndarray) -> np.ndarray:
        kind = standardized.dtype
        return np.column_stack(
            [
                standardized @ self.slopes.astype(kind),
                (np.square(standardized) - 1) @ self.squares.astype(kind),
                np.sum((components @ self.products) * components, axis=1) - self.products.trace(),
            ]
        )


@dataclass(frozen=True)
class VectorScores:
    """The discriminants, then the components, then some `dimensions` as they are."""

    basis: Basis
    discriminants: Discriminants
    dimensions: np.ndarray

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        step, parts = max(CHUNK_CELLS // matrix.shape[1], 1), []
        for start in range(0, len(matrix), step):
            vectors = matrix[start : start + step]
            # In float64, so that the rounding of a batch's sums moves no row to another bin.
            standardized = self.basis.standardized(vectors).astype(float)
            components = self.basis.components(standardized)
            scores = self.discriminants.scores(standardized, components)
            parts.append(np.hstack([scores, components, vectors[:, self.dimensions]]))
        return np.concatenate(parts)


def fit_vector_scores(
    vectors: np.ndarray, is_test: np.ndarray, inner_fold: np.ndarray
) -> tuple[VectorScores, np.ndarray]:
    """Also these rows' scores, each learned without its inner fold: a discriminant in many
    dimensions separates the rows that it was fitted on, whatever their sides."""
    basis, standardized = _fit_basis(vectors)
    components = basis.components(standardized)
    folds = [inner_fold == fold for fold in np.unique(inner_fold)]
    moments = [
        [_moments(standardized[rows], components[rows]) for rows in (own & ~is_test, own & is_test)]
        for own in folds
    ]

    def learned(left_out: int | None) -> Discriminants:
        kept = [own for fold, own in enumerate(moments) if fold != left_out]
        train, test = (
            [np.sum(part, axis=0) for part in zip(*side, strict=True)]
            for side in zip(*kept, strict=True)
        )
        means, squares, products = (
            new / max(test[0], 1) - old / max(train[0], 1)
            for old, new in zip(train[1:], test[1:], strict=True)
        )
        return Discriminants(basis.whitened(means), squares, products)

    scores = [learned(fold).scores(standardized, components) for fold in range(len(folds))]
    cross_fitted = np.select([own[:, None] for own in folds], scores)
    whole = learned(None)
    changed = [np.argsort(-np.abs(own), kind="stable") for own in (whole.slopes, whole.squares)]
    dimensions = np.unique([order[:MOST_CHANGED] for order in changed])
    fitted = np.hstack([cross_fitted, components, vectors[:, dimensions]])
    return VectorScores(basis, whole, dimensions), fitted


def _fit_basis(vectors: np.ndarray) -> tuple[Basis, np.ndarray]:
    rows, width = vectors.shape
    centre, spread = vectors.mean(axis=0, dtype=float), vectors.std(axis=0, dtype=float)
    scale = np.divide(1, spread, np.zeros(width), where=spread > np.finfo(np.float32).tiny)
    centre, scale = centre.astype(np.float32), scale.astype(np.float32)
    standardized = _standardized(vectors, centre, scale)
    count = min(COMPONENTS, width, rows)
    axes = np.random.default_rng(0).standard_normal((width, count), np.float32)
    for _ in range(POWER_ROUNDS):
        axes = np.linalg.qr(standardized.T @ (standardized @ axes))[0]
    projected = (standardized @ axes).astype(float)
    variances, turn = np.linalg.eigh(projected.T @ projected / rows)
    rest = max(np.count_nonzero(scale) - variances.sum(), 0) / max(width - count, 1)
    return Basis(centre, scale, axes @ turn, variances + RIDGE, rest + RIDGE), standardized


def _standardized(vectors: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    values = vectors - centre
    with np.errstate(over="ignore"):
        values *= scale
    return np.clip(values, -MAX_DEVIATIONS, MAX_DEVIATIONS, out=values)


def _moments(standardized: np.ndarray, components: np.ndarray) -> tuple[np.ndarray, ...]:
    """The number of rows, and the sums that `Discriminants` compares."""
    return (
        np.array(len(standardized)),
        standardized.sum(axis=0, dtype=float),
        np.square(standardized).sum(axis=0, dtype=float),
        components.T @ components,
    )
