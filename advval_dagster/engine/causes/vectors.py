"""Vectors of another length, with NaN, of zeros, no longer normalised, or in another direction."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.causes.finding import SIDES, Finding, Proof
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.contents import LENGTH
from advval_dagster.engine.columns.kinds import NUMBER
from advval_dagster.engine.columns.precision import FLOAT32_ERROR
from advval_dagster.engine.columns.vectors import NORM, UNDEFINED, Vectors
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, Marginals
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.result import Cause
from advval_dagster.result.wording import percent

# A shorter list of numbers may hold an honest few more or less, or be all zeros.
EMBEDDING_WIDTH = 16
NORMALISED = 0.95  # of a side's vectors have a norm of 1
FALSE_MOVES = 0.0001
PLAIN_CHANGE = 0.3  # of a dimension's spread
CLEAR_DIRECTION = 10  # times the squared norm that chance gives an average
LEVELS_AT_ONCE = 256  # worked on in cache
LEAST_SEPARATION = 0.15  # standard deviations along the change, which give an AUC of 0.54
SAME_DIRECTION = 0.995  # a cosine that would be shown as 1.00
ALONG_THE_CHANGE = "position on the line from train's average to test's"


def vector_defect(sides: Marginals) -> Finding | None:
    """The first that is proven, or else any."""
    found = [finding for side in sides.suspect_sides for finding in _faults(sides, side)]
    return max(found, key=lambda finding: min(finding.proof, Proof.LIKELY), default=None)


def changed_direction(sides: Marginals) -> Finding | None:
    """None unless each side's average has a direction, as that of centred vectors has not."""
    if (apart := separation(sides)) is None:
        return None
    filled = sides.without(MISSING)
    means, variances = _moments(filled)
    squares = np.square(means).sum(axis=1)
    by_chance = sides.design_effect * variances.sum(axis=1) / filled.sizes
    if (squares <= CLEAR_DIRECTION * by_chance).any():
        return None
    if (cosine := means[0] @ means[1] / np.sqrt(squares).prod()) >= SAME_DIRECTION:
        return None
    text = f"its vectors point in another direction: {apart}, at a cosine of {cosine:.2f}."
    return Finding("direction", text)


def separation(sides: Marginals) -> str | None:
    """A clause on how far the average vector has moved, if it has."""
    if (along := positions_along_change(sides)) is None:
        return None
    train, test = sides.values(along)
    distance = NUMBER.format(round(test.mean() - train.mean(), 1))
    return f"the sides' averages lie {distance} standard deviations apart"


def changed_dimension(sides: Marginals) -> tuple[str, np.ndarray] | None:
    """The name of the one whose mean or spread changed most, and its value for each level; None
    unless plainly any did."""
    filled = sides.without(MISSING)
    if filled.sizes.min() < MIN_HIT_ROWS:
        return None
    means, variances = _moments(filled)
    spreads = np.sqrt(variances)
    changes = np.hypot(means[1] - means[0], spreads[1] - spreads[0])
    scales = np.maximum(spreads.max(axis=0), FLOAT32_ERROR * np.abs(means).max(axis=0))
    changes = np.divide(changes, scales, np.zeros(len(scales)), where=scales > 0)
    at = int(changes.argmax())
    if changes[at] < max(PLAIN_CHANGE, z_limit(FALSE_MOVES / len(changes)) * filled.noise):
        return None
    return f"dimension {at}", np.append(np.nan, _vectors(sides).matrix[1:, at].astype(float))


def positions_along_change(sides: Marginals) -> np.ndarray | None:
    """Each level's, in standard deviations from train's average; None if chance explains the gap.

    In many dimensions any two samples differ along some line. So half of the levels give the line
    on which the other half are placed.
    """
    matrix, filled = _vectors(sides).matrix, sides.without(MISSING)
    along = np.full(sides.column.levels, np.nan)
    for half in (0, 1):
        own, other = slice(1 + half, None, 2), slice(2 - half, None, 2)
        counts = filled.counts[:, other]
        if not (counts.any(axis=1) & filled.counts[:, own].any(axis=1)).all():
            return None
        old, new = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32) @ matrix[other]
        if not (size := np.abs(new - old).max()):
            return None
        along[own] = matrix[own] @ ((new - old) / size) - old @ ((new - old) / size)
        along[own] /= np.linalg.norm((new - old) / size)
    train, test = filled.values(along)
    if not (spread := np.sqrt((train.var() + test.var()) / 2)):
        return None
    # Each pair of rows counts in both halves, which doubles the variance.
    by_chance = z_limit(FALSE_MOVES) * np.sqrt(2) * filled.noise
    is_moved = (test.mean() - train.mean()) / spread > max(by_chance, LEAST_SEPARATION)
    return (along - train.mean()) / spread if is_moved else None


def _faults(sides: Marginals, side: int) -> Iterator[Finding]:
    vectors = _vectors(sides)
    width, is_embedding = vectors.width, vectors.width >= EMBEDDING_WIDTH
    lengths, norms = vectors.measures[LENGTH], vectors.measures[NORM]
    own, other = sides.counts[[side, 1 - side]]
    suspects: list[tuple[Cause, np.ndarray, str]] = [
        ("length", (lengths > 0) & (lengths != width), f"another length than {width:,}"),
        ("placeholder", lengths == 0, "no numbers in place of a vector"),
        ("missing", vectors.measures[UNDEFINED] > 0, "NaN or infinity in its vector"),
        ("placeholder", norms == 0, "a vector of zeros"),
    ]
    if other @ (norms == 1) > NORMALISED * (other @ (norms > 0)):
        suspects.append(("norm", (norms > 0) & (norms != 1), "a vector that is not normalised"))
    for kind, hit, fault in suspects:
        # No model of train's vectors can take even one of another length.
        is_unusable = kind == "length" and is_embedding and side == 1 and not other @ hit
        if not own @ hit or not (is_unusable or sides.has_surplus(hit, side)):
            continue
        is_new = sides.is_new(hit, side)
        is_certain = is_embedding or kind == "norm"
        proof = Proof.POSSIBLE if not is_new else Proof.CERTAIN if is_certain else Proof.LIKELY
        shares = sides.counts @ hit / np.maximum(sides.sizes, 1)
        share, there = "one row" if own @ hit == 1 else percent(shares[side]), shares[1 - side]
        text = (
            f"{share} of {SIDES[side]} has {fault}{_usual(sides, kind, hit, side)}, against "
            f"{percent(there) if there else 'none'} of {SIDES[1 - side]}."
        )
        yield Finding(kind, text, proof, shares[1], hit, side, is_new)


def _usual(sides: Marginals, kind: Cause, hit: np.ndarray, side: int) -> str:
    """The median length or norm of the vectors that are hit, unless they are a very few."""
    if kind not in (LENGTH, NORM) or sides.counts[side] @ hit < MIN_HIT_ROWS:
        return ""
    values = sides.values(np.where(hit, _vectors(sides).measures[kind], np.nan))[side]
    median = values[len(values) // 2]
    return f" (median {kind} {NUMBER.format(median, 1 if kind == LENGTH else 0)})"


def _moments(filled: Marginals) -> tuple[np.ndarray, np.ndarray]:
    """Means and variances, by side and dimension."""
    matrix = _vectors(filled).matrix
    means, squares = np.zeros((2, 2, matrix.shape[1]))
    for start in range(0, len(matrix), LEVELS_AT_ONCE):
        own = slice(start, start + LEVELS_AT_ONCE)
        values = matrix[own].astype(float)
        means += filled.shares[:, own] @ values
        squares += filled.shares[:, own] @ np.square(values, out=values)
    return means, np.maximum(squares - means**2, 0)


def _vectors(sides: Marginals) -> Vectors:
    assert isinstance(sides.column.contents, Vectors)
    return sides.column.contents
