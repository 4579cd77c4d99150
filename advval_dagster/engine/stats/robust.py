"""Medians and quantiles that skip NaN. On small arrays NumPy's own take many times as long."""

import numpy as np


def quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis, interpolated; NaN where there is no value."""
    ordered = np.sort(values, axis=-1)
    place = share * np.maximum(np.sum(~np.isnan(ordered), axis=-1, keepdims=True) - 1, 0)
    low, high = (
        np.take_along_axis(ordered, way(place).astype(np.intp), -1) for way in (np.floor, np.ceil)
    )
    return (low + (high - low) * (place % 1))[..., 0]


def medians(values: np.ndarray) -> np.ndarray:
    return quantiles(values, 0.5)


def median(values: np.ndarray) -> float:
    known = sorted(value for value in values.tolist() if value == value)
    return (known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2 if known else np.nan
