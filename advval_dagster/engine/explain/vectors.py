"""Describe vectors that are broken, or that point in another direction."""

import numpy as np

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.contents import LENGTH
from advval_dagster.engine.columns.kinds import NUMBER
from advval_dagster.engine.columns.precision import FLOAT32_ERROR
from advval_dagster.engine.columns.vectors import NORM, Vectors
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, Marginals
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.settings import Cause

FALSE_MOVES = 0.0001
PLAIN_CHANGE = 0.3  # of a dimension's spread
CLEAR_DIRECTION = 10  # times the squared norm that chance gives an average
LEVELS_AT_ONCE = 256  # worked on in cache
LEAST_SEPARATION = 0.15  # standard deviations along the change, which give an AUC of 0.54
SAME_DIRECTION = 0.995  # a cosine that would be shown as 1.00
ALONG_THE_CHANGE = "position on the line from train's average to test's"


def vector_fault(
    rule: str | None, sides: Marginals, hit: np.ndarray, side: int
) -> tuple[Cause, str]:
    """What the rows that this rule picked hold in place of a sound vector."""
    faults: dict[str | None, tuple[Cause, str]] = {
        "length": ("length", f"another length than {_vectors(sides).width:,}"),
        "no numbers": ("placeholder", "no numbers in place of a vector"),
        "undefined": ("missing", "NaN or infinity in its vector"),
        "zeros": ("placeholder", "a vector of zeros"),
        "norm": ("norm", "a vector that is not normalised"),
        "spike": ("placeholder", "a vector that many other rows have too"),
        None: ("placeholder", "a vector that is broken in one of several ways"),
    }
    kind, fault = faults[rule]
    return kind, fault + _usual(sides, kind, hit, side)


def changed_direction(sides: Marginals) -> str | None:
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
    return f"its vectors point in another direction: {apart}, at a cosine of {cosine:.2f}."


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
