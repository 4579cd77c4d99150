"""What a cause says about a column, and how far its values alone prove it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from advval_dagster.result import Cause

SIDES = ("train", "test")


class Proof(IntEnum):
    """What more it takes to call a finding a defect. The other columns are the witnesses."""

    NONE = 0  # drift gives this too
    POSSIBLE = 1  # they must show that the rows are the same as ever
    LIKELY = 2  # they must not show that other rows have come
    CERTAIN = 3  # no choice of rows gives these values


@dataclass(frozen=True)
class Finding:
    """A cause whose undoing makes the sides match.

    Attributes:
        share: Of the test rows that were examined, those that are hit.
        hit: Which levels mark a row as hit, if any do.
        side: The one that holds those rows.
        novel: Whether their values are next to unknown on the other side. Such a column is no
            witness for another: one bug often spoils several columns of the same rows.
    """

    kind: Cause
    explanation: str
    proof: Proof = Proof.NONE
    share: float = 1.0
    hit: np.ndarray | None = None
    side: int = 1
    novel: bool = False
