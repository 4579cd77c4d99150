"""A random number for each row, in arithmetic that every database has."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

LOTS = 2**31 - 1  # a prime, and the product of two numbers below it fits in 64 bits
DEGREE = 3  # any four rows' lots are then independent

Modulo = Callable[[Any, int], Any]


def lot_of(key: Any, seed: Sequence[int], modulo: Modulo = operator.mod) -> Any:
    """A whole number below `LOTS`, from an expression that gives each row another such number.

    It is a polynomial with random coefficients: Wegman and Carter's hash.
    """
    lot, *coefficients = np.random.default_rng(seed).integers(1, LOTS, DEGREE + 1).tolist()
    for coefficient in coefficients:
        lot = modulo(key * lot + coefficient, LOTS)
    return lot


def lots_below(rate: float) -> int:
    """The bound under which this share of all lots lie."""
    return round(min(rate, 1.0) * LOTS)
