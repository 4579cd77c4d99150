"""What the engine knows of a split: its size, its sample, and a way to scan the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from advval_dagster.tables.table import Answer, Batch, Table


@dataclass(frozen=True)
class SampledTable:
    """A table that has been counted and sampled.

    Attributes:
        side: "train" or "test".
        names: Every column, those that the settings leave out too.
        rows: Of the whole table.
        empty_rows: Rows with nothing in any cell, which were skipped.
        positions: Of the sampled rows in the table, ascending.
        columns: The sampled rows, cleaned.
        is_text: Its cells have no types of their own.
        in_memory: A column costs nothing until its cells are read.
    """

    side: str
    names: list[str]
    rows: int
    empty_rows: int
    positions: np.ndarray
    columns: dict[str, pd.Series]
    is_text: bool
    in_memory: bool
    table: Table

    def map(self, work: Callable[[Batch], Answer], names: Sequence[str]) -> Iterator[Answer]:
        """What `work` makes of each batch of the named columns, cleaned like the sample."""
        return self.table.map(work, names)

    def derive(self, work: Callable[[Batch], np.ndarray], names: Sequence[str]) -> Any:
        """A Series, of the table's own library, of the number that `work` gives each row."""
        return self.table.derive(work, names)

    def totals(self, *derived: Any) -> list[float]:
        return self.table.totals(*derived)
