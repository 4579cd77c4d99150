"""A number for each row, equal for equal rows."""

from collections.abc import Iterable

import numpy as np

# SplitMix64's multipliers.
_GOLDEN, _MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


def row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A hash of each row of these 64-bit columns.

    It runs over all of train, and pandas' `hash_pandas_object` takes 8 times as long.
    """
    hashes: np.ndarray = np.zeros(1, np.uint64)
    for values in columns:
        hashes = hashes + values.view(np.uint64)
        hashes ^= hashes >> 32  # a float's low bits are often all zero
        hashes *= _GOLDEN
    hashes ^= hashes >> 29
    return hashes * _MIXER
