"""What the engine may ask of a table, wherever its rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from advval_dagster.tables.reservoir import Reservoir

Answer = TypeVar("Answer")
Cleaner = Callable[[pd.Series], pd.Series]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table. `column` converts a column only when it is asked for."""

    start: int
    size: int
    column: Callable[[str, np.ndarray | None], pd.Series]  # a name, and rows or None for all


class Table(ABC):
    """One split, which is never changed.

    A subclass supplies rows by the place of each column. Names, and the cleaning that makes two
    sources comparable, are applied here.
    """

    in_memory = False  # so that a column costs nothing until its cells are read
    is_file = False
    is_text = False  # its cells have no types of their own
    is_json = False
    delimiter = ""
    empty_rows = 0

    def __init__(self, side: str, names: Sequence[object]) -> None:
        self.side = side
        self.stored_names = [str(name) for name in names]
        self.header = dict(enumerate(self.stored_names))  # of the columns in use, by place
        self.optional: set[int] = set()  # places of columns that count only if both sides have them
        self.cleaners: dict[str, Cleaner] = {}

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _take(self, positions: np.ndarray) -> list[pd.Series]: ...

    @abstractmethod
    def _map(self, work: Callable[[Batch], Answer], places: list[int]) -> Iterator[Answer]:
        """Its batches know their columns by `stored_names`."""

    @property
    def names(self) -> list[str]:
        return list(self.header.values())

    def draw(self, rows: int, seed: Sequence[int]) -> np.ndarray:
        """The positions of at most `rows` rows, drawn uniformly from the whole table."""
        return Reservoir(rows, seed).held_after(len(self))

    def take(self, positions: np.ndarray) -> dict[str, pd.Series]:
        """The columns of these rows, which are some of the last `draw`, not yet cleaned."""
        stored = self._take(positions)
        return {name: stored[place] for place, name in self.header.items()}

    def map(self, work: Callable[[Batch], Answer], names: Sequence[str]) -> Iterator[Answer]:
        """What `work` makes of each batch of the named columns, in order."""
        return self._map(*self._by_place(work, names))

    def derive(self, work: Callable[[Batch], np.ndarray], names: Sequence[str]) -> Any:
        """A Series of the number that `work` gives each row."""
        return pd.Series(np.concatenate(list(self.map(work, names))))

    def totals(self, *derived: Any) -> list[float]:
        return [float(series.sum()) for series in derived]

    def _by_place(
        self, work: Callable[[Batch], Answer], names: Sequence[str]
    ) -> tuple[Callable[[Batch], Answer], list[int]]:
        places = {name: place for place, name in self.header.items()}
        stored = {name: self.stored_names[places[name]] for name in names}
        cleaners = self.cleaners  # `named` may travel to a cluster, and `self` must not

        def named(batch: Batch) -> Answer:
            def column(name: str, rows: np.ndarray | None) -> pd.Series:
                series = batch.column(stored[name], rows)
                return cleaners[name](series) if name in cleaners else series

            return work(replace(batch, column=column))

        return named, [places[name] for name in names]
