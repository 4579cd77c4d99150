"""A table in a database or on a cluster, sampled there."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.tables.failures import rows_changed
from advval_dagster.tables.table import Answer, Batch, RowSample, Selection, Table
from advval_dagster.tables.warehouses.lots import lots_below

# So many more rows than the sample needs are drawn that chance never leaves too few. Only the
# sample travels.
OVERDRAW, SPARE_ROWS = 2, 100

# Given a bound, a size and a seed, it gives that many rows with the lowest lots under the bound:
# how many there are, and their columns.
Draw = Callable[[int, int, Sequence[int]], tuple[int, dict[str, pd.Series]]]


@dataclass(frozen=True, kw_only=True, eq=False)
class RemoteTable(Table):
    """Its rows have no order, so a sampled row's position is only its place in the sample."""

    @abstractmethod
    def count(self, columns: Selection) -> tuple[int, Draw]:
        """Its rows, and the means to draw from them."""

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        rows, draw = self.count(columns)
        bound = lots_below((OVERDRAW * size + SPARE_ROWS) / max(rows, 1))
        drawn, sampled = draw(bound, size, seed)
        if drawn != min(rows, size):
            raise rows_changed(self.side)
        return RowSample(rows, np.arange(drawn), sampled)

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        raise InputError(
            f"{self.side} is in a database or on a cluster, where rows have no order, so weights "
            "could not be matched to them. Read it into a frame or export it to Parquet, and "
            "weigh that."
        )
