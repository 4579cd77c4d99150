"""Weights under which some rows have the same means as others, and what such weights are worth."""

import numpy as np

# In squared standard deviations. A mean that the rows cannot reach is then only approached.
RIDGE = 0.003
MAX_STEPS, SETTLED = 30, 1e-3  # Newton's method needs about five steps
MAX_HALVINGS = 20
STEPS = 6  # of a staircase: enough to follow a curve, with many rows on each step


def balanced_weights(
    own: np.ndarray, others: np.ndarray, start: np.ndarray | None = None
) -> np.ndarray:
    """The weights nearest to `start` that give the columns of `own` the means of `others`.

    This is entropy balancing (Hainmueller, 2012). The weights sum to 1.
    """
    wanted = others.mean(axis=0)
    spread = np.sqrt((own.var(axis=0) + others.var(axis=0)) / 2)
    gaps = (own - wanted) / np.where(spread > 0, spread, np.inf)
    offset = np.zeros(len(own)) if start is None else np.log(start)

    def tilted(slopes: np.ndarray) -> tuple[np.ndarray, float]:
        logs = offset + gaps @ slopes
        weights = np.exp(logs - logs.max())
        cost = logs.max() + np.log(weights.sum()) + RIDGE * slopes @ slopes / 2
        return weights / weights.sum(), cost

    slopes = np.zeros(gaps.shape[1])
    weights, cost = tilted(slopes)
    for _ in range(MAX_STEPS):
        means = weights @ gaps
        gradient = means + RIDGE * slopes
        if np.abs(gradient).max() < SETTLED:
            break
        scaled = (gaps - means) * np.sqrt(weights)[:, None]
        step = np.linalg.solve(scaled.T @ scaled + RIDGE * np.eye(len(slopes)), gradient)
        for _ in range(MAX_HALVINGS):
            weights, lower = tilted(slopes - step)
            if lower <= cost:
                break
            step /= 2
        slopes, cost = slopes - step, lower
    return weights


def with_staircase(values: np.ndarray) -> np.ndarray:
    """The values, and whether each lies above each of a few quantiles. Rows that are balanced on
    these have about the same distribution, and not only the same mean."""
    edges = np.unique(np.quantile(values, np.arange(1, STEPS) / STEPS))
    return np.column_stack([values, values[:, None] > edges])


def effective_size(weights: np.ndarray) -> float:
    """How many equal rows these are worth (Kish, 1965)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def drawn_by_weight(weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Positions, each as nearly in proportion to its weight as whole numbers allow."""
    marks = (np.arange(size) + 0.5) * (weights.sum() / size)
    order = rng.permutation(len(weights))
    return order[np.searchsorted(np.cumsum(weights[order]), marks)]
