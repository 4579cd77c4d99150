"""What may be asked of a table, wherever its rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from advval_dagster.tables.dialects import Dialect

if TYPE_CHECKING:
    from advval_dagster.tables.extremes import Extremes

Answer = TypeVar("Answer")
# The columns to read: the name to give each, and its place among the stored ones.
Selection = Mapping[str, int]


@dataclass(frozen=True)
class StandsFor:
    """What a baseline knows of the rows that it does not hold.

    Attributes:
        weights: For each row that it holds, how many it stands for.
        extremes: By column. In place of a period, each value has a row of that period.
    """

    weights: np.ndarray
    extremes: Mapping[str, "Extremes"]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table. `column` converts a column only when it is asked for."""

    start: int
    size: int
    column: Callable[[str, np.ndarray | None], pd.Series]  # a name, and rows or None for all
    stands_for: StandsFor | None = None


@dataclass(frozen=True)
class RowSample:
    """A table's count and a uniform sample of it.

    Attributes:
        rows: Of the whole table.
        positions: Of the sampled rows in the table, ascending.
        columns: The sampled rows.
        empty_rows: Rows with nothing in any cell, which were skipped.
        extremes: Of all rows, for the columns in which the same pass could find them.
    """

    rows: int
    positions: np.ndarray
    columns: dict[str, pd.Series]
    empty_rows: int = 0
    extremes: Mapping[str, "Extremes"] = field(default_factory=dict)


@dataclass(frozen=True)
class Header:
    """The names of a table's columns.

    Attributes:
        names: Of the columns in use, by their place among the stored ones.
        index_names: Columns that were a frame's index, and count only if both sides have them.
        categorical: Columns that are stored as categories, though their cells are read as values.
        is_first_row: The names are a file's first row, which may really be a record.
        like_values: The names in that row that look like the values below them.
    """

    names: Mapping[int, str]
    index_names: frozenset[str] = frozenset()
    categorical: frozenset[str] = frozenset()
    is_first_row: bool = False
    like_values: frozenset[str] = frozenset()

    @property
    def resembles_record(self) -> bool:
        like_values = sum(name in self.like_values for name in self.names.values())
        return like_values >= len(self.names) / 2

    @classmethod
    def of(cls, names: Iterable[object]) -> "Header":
        return cls(dict(enumerate(map(str, names))))


@dataclass(frozen=True, kw_only=True, eq=False)
class Table(ABC):
    """One split. A source supplies `sample` and `map`, and converts only the selected columns.

    Attributes:
        side: What messages call the table.
        header: Its columns' names.
        dialect: How it writes values, if its cells have no types of their own.
        is_file: Saving it may have changed the letter case of its names.
        in_memory: A column costs nothing until its cells are read.
    """

    side: str
    header: Header
    dialect: Dialect | None = None
    is_file: bool = False
    in_memory: ClassVar[bool] = False

    @property
    def names(self) -> list[str]:
        return list(self.header.names.values())

    @property
    def places(self) -> Selection:
        return {name: place for place, name in self.header.names.items()}

    @property
    def is_text(self) -> bool:
        return self.dialect is not None

    @abstractmethod
    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        """Count the rows, and draw at most `size` of them uniformly."""

    @abstractmethod
    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        """What `work` makes of each batch, in order."""

    def derive(self, work: Callable[[Batch], np.ndarray], columns: Selection) -> Any:
        """A Series of the number that `work` gives each row."""
        return pd.Series(np.concatenate([np.empty(0), *self.map(work, columns)]))

    def relabel(self, numbers: Any, labels: Sequence[str | None]) -> Any:
        """A Series that `derive` gave, with the label at each number's place."""
        return labelled(numbers, labels)

    def totals(self, *derived: Any) -> list[float]:
        return [float(series.sum()) for series in derived]


def labelled(numbers: pd.Series, labels: Sequence[str | None]) -> pd.Series:
    chosen = np.array(labels, object).take(numbers.to_numpy().astype(np.intp))
    return pd.Series(chosen, numbers.index, dtype=object, copy=False)


def take_rows(series: pd.Series, rows: np.ndarray) -> pd.Series:
    """Without their index, which would take as long as the values."""
    return pd.Series(series.array.take(rows), dtype=series.dtype, copy=False)
