"""A random number for each row, in arithmetic that every database has."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

LOTS = 2**31 - 1  # a prime, and the product of two numbers below it fits in 64 bits
DEGREE = 3  # any four rows' lots are then independent

Modulo = Callable[[Any, int], Any]


@dataclass(frozen=True)
class Census:
    """What must be known of a table before lots are drawn.

    Attributes:
        counts: Numbers of rows that add up to the table's, each with its period if there are any.
        most_copies: Of any row whose key is not in `crowded`.
        crowded: The keys of the few rows that have more.
    """

    counts: pa.Table
    most_copies: int = 1
    crowded: Sequence[int] = ()


def lot_of(
    key: Any, seed: Sequence[int], modulo: Modulo = operator.mod, degree: int = DEGREE
) -> Any:
    """A whole number below `LOTS`, from an expression that gives each row another such number.

    It is a polynomial with random coefficients: Wegman and Carter's hash.
    """
    lot, *coefficients = np.random.default_rng(seed).integers(1, LOTS, degree + 1).tolist()
    for coefficient in coefficients:
        lot = modulo(key * lot + coefficient, LOTS)
    return lot


def lots_below(rate: float) -> int:
    """The bound under which this share of all lots lie."""
    return round(min(rate, 1.0) * LOTS)
