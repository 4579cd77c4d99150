"""What lies within the values of a column of vectors or lists."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

LENGTH = "length"


@dataclass(frozen=True, eq=False)
class Contents(ABC):
    """Such a column's labels only tell its values apart. This says what each of them holds.

    Attributes:
        matrix: A row of numbers for each level, dense or sparse. The missing level's are zero.
        measures: By name, a number or NaN for each level.
    """

    matrix: Any
    measures: dict[str, np.ndarray]

    @abstractmethod
    def spell(self, series: pd.Series) -> pa.Array:
        """Each cell's label."""

    @abstractmethod
    def like(self, series: pd.Series) -> Self:
        """These cells, read as the sample's were, with a level for each."""

    @cached_property
    def varying_measures(self) -> dict[str, np.ndarray]:
        return {
            name: values
            for name, values in self.measures.items()
            if np.fmin.reduce(values) < np.fmax.reduce(values)
        }
