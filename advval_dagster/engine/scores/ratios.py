"""How far a density ratio, of test to train, can be trusted."""

from typing import Any

import numpy as np

MAX_RATIO, MIN_RATIO = 20.0, 0.01  # beyond them a few rows, or none, would decide a model
# The ratios' power. Whole, they also follow shifts that do not bear on the score, which adds noise.
FLATTENING = 0.5
MAX_UNREACHED = 0.25  # the share of test where the ratio may lie above the clip


def clipped(log_ratios: Any) -> Any:
    """Weights, yet to be scaled, from an array or a Series of any library."""
    return np.exp(log_ratios.clip(np.log(MIN_RATIO), np.log(MAX_RATIO)))


def unreached_share(test_log_ratios: np.ndarray) -> float:
    return float(np.mean(test_log_ratios > np.log(MAX_RATIO)))
