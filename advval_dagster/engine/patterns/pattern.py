"""What all patterns have in common."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Strength(IntEnum):
    """How surely a pattern means that values were altered, and not that other rows have come."""

    NONE = 0  # chance may give it too
    WEAK = 1  # only if the related columns are seen to be unchanged
    STRONG = 2  # unless the related columns have moved with it
    CONCLUSIVE = 3  # no choice of rows gives these values


@dataclass(frozen=True, kw_only=True)
class Pattern:
    """One way in which a column differs between the sides. Each subclass adds its own figures.

    Attributes:
        share: The share of the examined test rows that it concerns.
        hit: A mask of the levels that mark those rows, if any do.
        side: The side that holds those levels: 0 for train, 1 for test.
    """

    share: float = 1.0
    hit: np.ndarray | None = None
    side: int = 1
    strength: Strength = Strength.WEAK
