"""Every question that a table is asked, as a query in Ibis or Spark."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.errors import InputError
from advval_dagster.tables.arrow_types import read_cells
from advval_dagster.tables.periods import PeriodRequest, PeriodSample
from advval_dagster.tables.sought import COPIES_NEEDED, SoughtColumns
from advval_dagster.tables.table import Answer, Batch, Selection
from advval_dagster.tables.warehouses.expressions import COUNT, LOT, PERIOD, Pool, QueryLibrary
from advval_dagster.tables.warehouses.fingerprints import candidates
from advval_dagster.tables.warehouses.lots import LOTS, Census, lots_below
from advval_dagster.tables.warehouses.remote import Draw, RemoteTable
from advval_dagster.tables.warehouses.storage import Storage, Stored, alias
from advval_dagster.tables.warehouses.time_bounds import time_bounds

PERIOD_DRAW = 2  # joins the seed, after 0 and 1 for train's and test's samples
MAX_CANDIDATES = 250_000  # rows from one search, which are held in memory
WITHIN_JSON = Stored((), Storage.OTHER)  # a field that the database does not know of


@dataclass(frozen=True, kw_only=True, eq=False)
class WarehouseTable(RemoteTable):
    """Its queries only read.

    Attributes:
        frame: The library's, with each column named by `alias`.
        stored: Those columns, and their structs' fields, by name.
    """

    library: QueryLibrary
    frame: Any
    stored: Mapping[str, Stored]

    def count(self, columns: Selection) -> tuple[int, Draw]:
        pool = self._pool(self.frame, columns)
        census = self.library.census(pool)

        def draw(bound: int, size: int, seed: Sequence[int]) -> tuple[int, dict[str, pd.Series]]:
            query = self._drawn(pool, census, seed, lambda _: self.library.literal(bound))
            drawn = self.library.fetch(query.limit(size))
            return len(drawn), self._series(drawn, columns)

        return sum(census.counts[COUNT].to_pylist()), draw

    def sample_periods(
        self, periods: PeriodRequest, columns: Selection, examples: pd.Series
    ) -> PeriodSample:
        """`examples` are cells of the time column."""
        library, numbers = self.library, range(len(periods.rates))
        time = self.stored.get(periods.column, WITHIN_JSON)
        bounds = time_bounds(periods, time.storage, examples, self.side)
        edges = list(map(library.literal, bounds))

        def by_period(frame: Any, values: Sequence[int]) -> Any:
            return self._stepwise(time.of(frame), edges[1:-1], values)

        past = self.frame.filter(
            (time.of(self.frame) >= edges[0]) & (time.of(self.frame) < edges[-1])
        )
        pool = self._pool(past, columns)
        numbered = library.with_column(pool.frame, PERIOD, by_period(pool.frame, numbers))
        pool = replace(pool, frame=numbered, by=[PERIOD])
        census = library.census(pool)
        table_rows = np.zeros(len(numbers), int)
        found = (census.counts[name].to_numpy().astype(int) for name in (PERIOD, COUNT))
        np.add.at(table_rows, *found)

        bound = partial(by_period, values=list(map(lots_below, periods.rates)))
        drawn = library.fetch(self._drawn(pool, census, (periods.seed, PERIOD_DRAW), bound))
        period, lots = drawn[PERIOD].to_numpy().astype(int), drawn[LOT].to_numpy() / LOTS
        return PeriodSample(table_rows, period, lots, self._series(drawn, columns))

    def seek(
        self, work: Callable[[Batch], Answer], columns: Selection, sought: SoughtColumns
    ) -> Iterator[Answer]:
        """What `work` makes of the rows that may equal a sought one, with few of their copies."""
        names = list(map(alias, columns.values()))
        can_group = len(self._sortable(columns)) == len(names)
        for frame in candidates(self.library, self.frame, self.stored, sought):
            query = self.library.counted(frame, names) if can_group else frame.select(*names)
            cells = self.library.fetch(query.limit(MAX_CANDIDATES + 1))
            if len(cells) > MAX_CANDIDATES:
                raise InputError(
                    f"Over {MAX_CANDIDATES:,} rows of {self.side} may equal a sampled row, since "
                    "its plain columns hardly tell rows apart. Cast numbers and dates that it "
                    "stores as text, or pass fewer of its rows."
                )
            if can_group:
                copies = np.minimum(cells[COUNT].to_numpy().astype(int), COPIES_NEEDED)
                cells = cells.take(np.repeat(np.arange(len(cells)), copies))
            if len(cells):
                yield work(self._batch(cells, columns))

    def _stepwise(self, column: Any, edges: Sequence[Any], values: Sequence[int]) -> Any:
        """The value for the interval that holds the column, by bisection: there may be hundreds."""
        if not edges:
            return self.library.literal(values[0])
        middle = len(edges) // 2
        return self.library.choose(
            column < edges[middle],
            self._stepwise(column, edges[:middle], values[: middle + 1]),
            self._stepwise(column, edges[middle + 1 :], values[middle + 1 :]),
        )

    def _pool(self, frame: Any, columns: Selection) -> Pool:
        # A query needs some column.
        return Pool(frame.select(*map(alias, columns.values() or [0])), self._sortable(columns))

    def _drawn(
        self, pool: Pool, census: Census, seed: Sequence[int], bound: Callable[[Any], Any]
    ) -> Any:
        """The rows whose lots lie under the bound, the lowest first."""
        frame = self.library.with_lots(pool, census, seed, bound)
        return self.library.sorted(frame.filter(frame[LOT] < bound(frame)), [LOT, *pool.sortable])

    def _sortable(self, columns: Selection) -> list[str]:
        """In the order of their names, so that the order of the table's columns changes no lot."""
        names = (name for name in sorted(columns) if self.stored[name].storage.is_sortable)
        return [alias(columns[name]) for name in names]

    def _batch(self, cells: pa.Table, columns: Selection) -> Batch:
        def column(name: str, rows: np.ndarray | None) -> pd.Series:
            return read_cells(cells[alias(columns[name])], rows, self.side, name)

        return Batch(0, len(cells), column)

    def _series(self, cells: pa.Table, columns: Selection) -> dict[str, pd.Series]:
        return {name: self._batch(cells, columns).column(name, None) for name in columns}
