"""A table in a database or on a cluster, sampled there."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.tables.extremes import Extremes
from advval_dagster.tables.failures import rows_changed
from advval_dagster.tables.picking import Condition, count_among
from advval_dagster.tables.table import Answer, Batch, RowSample, Selection, Table
from advval_dagster.tables.warehouses.grouping import Grouping, Groups, find_extremes
from advval_dagster.tables.warehouses.lots import lots_below
from advval_dagster.tables.warehouses.storage import Storage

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

    @abstractmethod
    def storage(self, name: str, examples: pd.Series) -> Storage:
        """Of the column whose sampled cells these are."""

    @abstractmethod
    def groups(self, grouping: Grouping) -> Groups: ...

    @abstractmethod
    def count_ranges(self, conditions: Sequence[Condition]) -> list[int]:
        """As `count_each` does, for columns that are stored as numbers or times."""

    def extremes(
        self, examples: Mapping[str, pd.Series], ask: Callable[[Grouping], Groups] | None = None
    ) -> dict[str, Extremes]:
        """Of the columns whose sampled cells these are, if they hold texts, numbers or times."""
        kinds = {name: self.storage(name, cells) for name, cells in examples.items()}
        texts = {name: examples[name] for name, kind in kinds.items() if kind is Storage.TEXT}
        quantities = [name for name, kind in kinds.items() if kind.is_quantity]
        return find_extremes(texts, quantities, ask or self.groups)

    def count_each(
        self, conditions: Sequence[Condition], examples: Mapping[str, pd.Series]
    ) -> list[int]:
        """The rows that meet each condition, and no earlier one of the same column."""
        counts, names = np.zeros(len(conditions), int), np.array([one.name for one in conditions])
        is_text = np.array([self.storage(name, examples[name]) is Storage.TEXT for name in names])
        if not is_text.all():
            counts[~is_text] = self.count_ranges(list(compress(conditions, ~is_text)))
        # Texts are judged here and not in the query, so that its log holds none.
        for name in dict.fromkeys(names[is_text].tolist()):
            groups, own = self.groups(Grouping([name])), names == name
            if groups.is_cut_off:
                groups = self.groups(Grouping(free_texts=[name]))
            (texts,) = groups.cells[name]
            counts[own] = count_among(list(compress(conditions, own)), texts, groups.rows)
        return counts.tolist()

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
