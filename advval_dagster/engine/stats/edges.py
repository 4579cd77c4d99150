"""Round edges for a histogram's bins. An edge at the least or greatest value would show it."""

import math

import numpy as np

ROUND_STEPS = (1, 2, 5, 10)
# NumPy's units of time, each with the multiples of it that people count in.
DATE_STEPS = {
    "s": (1, 5, 15, 30),
    "m": (1, 5, 15, 30),
    "h": (1, 3, 6, 12),
    "D": (1, 2, 7, 14),
    "M": (1, 3, 6),
    "Y": (1, 2, 5, 10, 25, 100, 1000),
}


def round_edges(low: float, high: float, most_bins: int, whole: bool = False) -> np.ndarray:
    """`whole` numbers get whole steps, or some bins would hold more of them than others."""
    least = max(high / most_bins - low / most_bins, abs(high) * 1e-12, 1 if whole else 1e-300)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(step * power for step in ROUND_STEPS if step * power >= least * (1 - 1e-9))
    with np.errstate(over="ignore"):
        edges = np.arange(math.floor(low / step), math.floor(high / step) + 2) * step
    return np.nan_to_num(edges)


def round_log_edges(low: float, high: float, most_bins: int) -> np.ndarray:
    """About equal steps in the logarithm, which meet every power of ten or every few."""
    edges = 10 ** np.minimum(round_edges(math.log10(low), math.log10(high), most_bins), 308)
    return np.unique([float(f"{edge:.2g}") for edge in edges])


def round_date_edges(low: float, high: float, most_bins: int) -> np.ndarray:
    """In seconds, as `low` and `high` are."""
    ends = np.array([math.floor(low), math.floor(high)], "M8[s]")
    for unit, steps in DATE_STEPS.items():
        first, last = ends.astype(f"M8[{unit}]").astype(int)
        for step in steps:
            if last // step - first // step < most_bins:
                ticks = np.arange(first // step, last // step + 2) * step
                return ticks.astype(f"M8[{unit}]").astype("M8[s]").astype(float)
    return round_edges(low, high, most_bins)
