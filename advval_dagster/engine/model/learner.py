"""What the adversary asks of any classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class TrainingSet:
    """The rows that a classifier is fitted on.

    Attributes:
        bins: By row and feature.
        design_effect: The sample's, by which a learner must discount its evidence.
    """

    bins: np.ndarray
    is_test: np.ndarray
    design_effect: float
    threads: int

    @property
    def prior(self) -> float:
        """The log odds of test."""
        share = self.is_test.mean()
        return float(np.log(share / (1 - share)))


class Classifier(Protocol):
    def used(self) -> list[int]:
        """The features that can change a score."""

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        """That each row is from test, had the sides been equally large."""


Learner = Callable[[TrainingSet], Classifier]
