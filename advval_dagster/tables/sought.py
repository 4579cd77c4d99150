"""The question of which rows a table holds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

COPIES_NEEDED = 2  # of a row, to tell whether the table holds another than the row itself


@dataclass(frozen=True)
class Sought:
    """One column of the rows that are sought, in each form in which it can be told.

    Attributes:
        numbers: NaN where missing. Dates are in seconds since 1970, flags are 0 or 1, and a list
            is its largest number.
        tolerances: For each number, how far off one may be that counts as equal.
        texts: None where missing.
    """

    name: str
    numbers: np.ndarray | None = None
    tolerances: np.ndarray | float = 0.0
    texts: list[str | None] | None = None


# Those that best tell rows apart come first. A table takes as many as it needs, so make it lazy.
SoughtColumns = Iterable[Sought]


def collision_entropy(counts: np.ndarray) -> float:
    """Minus the logarithm of the chance that two rows agree, from each value's rows in a sample."""
    rows = float(counts.sum())
    return math.log((rows * (rows - 1) + 2) / (counts @ (counts - 1.0) + 2))
