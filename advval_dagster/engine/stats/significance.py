"""Whether chance explains a difference."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, kolmogi, ndtri, stdtrit


def z_limit(false_alarms: float) -> float:
    """The standard errors that chance exceeds, in one direction, this rarely."""
    return float(-ndtri(false_alarms))


def prediction_reach(values: ArrayLike, false_alarms: float) -> float:
    """How far from their centre one more of these lies, in one direction, this rarely."""
    count = np.size(values)
    spread = np.std(np.asarray(values), ddof=1) * np.sqrt(1 + 1 / count)
    return float(stdtrit(count - 1, 1 - false_alarms) * spread)


def ks_limit(false_alarms: float) -> float:
    """The Kolmogorov-Smirnov distance that chance exceeds this rarely, in units of
    sqrt(1/n + 1/m)."""
    return float(kolmogi(false_alarms))


def chi_square_z(statistic: ArrayLike, freedom: ArrayLike) -> np.ndarray:
    """A chi-square statistic in standard errors (Wilson and Hilferty, 1931).

    Unlike a p-value, which reaches 0, it still ranks strong evidence.
    """
    freedom = np.maximum(freedom, 1)
    spread = 2 / (9 * freedom)
    return (np.cbrt(statistic / freedom) - 1 + spread) / np.sqrt(spread)


def excess_p_value(own: ArrayLike, other: ArrayLike, own_share: float) -> np.ndarray:
    """That a side with `own_share` of all rows gets at least `own` of some `own + other` of them.

    Exact, since the counts are often small. They need not be whole.
    """
    return betainc(np.maximum(own, 1e-9), np.add(other, 1), own_share)


def discoveries(p_values: np.ndarray, rate: float) -> int:
    """How many of these ascending p-values to accept, by Benjamini and Hochberg's procedure."""
    ranks = np.arange(1, len(p_values) + 1)
    return int(ranks[p_values * len(p_values) <= rate * ranks].max(initial=0))
