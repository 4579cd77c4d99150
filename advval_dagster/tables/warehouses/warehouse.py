"""Every question that a table is asked, as a query in Ibis or Spark."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.errors import InputError
from advval_dagster.tables.arrow_types import read_cells
from advval_dagster.tables.extremes import MAX_TEXTS
from advval_dagster.tables.periods import PeriodRequest, Periods, PeriodSample
from advval_dagster.tables.picking import Condition, Pick
from advval_dagster.tables.sought import COPIES_NEEDED, SoughtColumns
from advval_dagster.tables.table import Answer, Batch, Selection
from advval_dagster.tables.warehouses.conditions import of_quantity, of_text
from advval_dagster.tables.warehouses.expressions import (
    COUNT,
    LOT,
    PERIOD,
    PICK,
    Pool,
    QueryLibrary,
)
from advval_dagster.tables.warehouses.fingerprints import candidates
from advval_dagster.tables.warehouses.grouping import Grouping, Groups, grouped_query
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
        given: The same columns by `alias`, as expressions on the frame that the user gave.
        stored: Those columns, and their structs' fields, by name.
    """

    library: QueryLibrary
    frame: Any
    given: Mapping[str, Any]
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
        past, by_period = self._within(periods, examples)
        pool = self._pool(past, columns)
        numbered = library.with_column(pool.frame, PERIOD, by_period(pool.frame, numbers))
        pool = replace(pool, frame=numbered, by=[PERIOD])
        census = library.census(pool)
        table_rows = np.zeros(len(numbers), int)
        found = (census.counts[name].to_numpy().astype(int) for name in (PERIOD, COUNT))
        np.add.at(table_rows, *found)

        bounds, seed = list(map(lots_below, periods.rates)), (periods.seed, PERIOD_DRAW)
        drawn = library.fetch(self._drawn(pool, census, seed, lambda own: by_period(own, bounds)))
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

    def storage(self, name: str, examples: pd.Series) -> Storage:
        return self.stored.get(name, WITHIN_JSON).storage

    def groups(
        self, grouping: Grouping, periods: Periods | None = None, examples: pd.Series | None = None
    ) -> Groups:
        """With `periods`, each has groups of its own. `examples` are cells of their time column."""
        frame, keys = self.frame, {}
        if periods is not None:
            frame, by_period = self._within(periods, examples)
            keys[PERIOD] = by_period(frame, range(len(periods.edges) - 1))
        query, columns = grouped_query(self.library, frame, self.stored, grouping, keys)
        found = self.library.fetch(query.limit(MAX_TEXTS + 1))
        return Groups(
            found[COUNT].to_numpy().astype(int),
            found[PERIOD].to_numpy().astype(int) if keys else np.zeros(len(found), int),
            {
                name: [read_cells(found[one], None, self.side, name) for one in own]
                for name, own in columns.items()
            },
        )

    def count_ranges(self, conditions: Sequence[Condition]) -> list[int]:
        library, cases = self.library, defaultdict(list)
        for at, condition in enumerate(conditions):
            stored = self.stored[condition.name]
            is_met = of_quantity(library, condition, stored.of(self.frame), stored.storage)
            cases[condition.name].append((is_met, library.literal(at)))
        first = {alias(at): library.first_of(own) for at, own in enumerate(cases.values())}
        found = library.fetch(library.counted(library.selected(self.frame, first), list(first)))
        counts = np.zeros(len(conditions), int)
        for group in found.to_pylist():
            counts[[int(group[name]) for name in first if group[name] is not None]] += group[COUNT]
        return counts.tolist()

    def flag(self, picks: Sequence[Pick], labels: Sequence[str]) -> Any:
        """An expression on the user's own frame: the label of the first pick that takes a row."""
        return self._flag(self.given, picks, labels)

    def picked_rows(self, picks: Sequence[Pick]) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows that a pick takes, and each one's pick, from 0."""
        flags = self._flag(self.frame, picks, list(map(str, range(len(picks)))))
        frame = self.library.with_column(self.frame, PICK, flags)
        cells = self.library.fetch(frame.filter(~self.library.is_missing(frame[PICK])))
        return pd.DataFrame(self._series(cells, self.places)), cells[PICK].to_numpy().astype(int)

    def without(self, picks: Sequence[Pick]) -> "WarehouseTable":
        flags = self._flag(self.frame, picks, [PICK] * len(picks))
        return replace(self, frame=self.frame.filter(self.library.is_missing(flags)))

    def _flag(self, frame: Any, picks: Sequence[Pick], labels: Sequence[str]) -> Any:
        # Without any column in it, Ibis would make the expression one value.
        is_missing = self.library.is_missing(frame[alias(0)])
        every_row, cases = is_missing | ~is_missing, []
        for pick, label in zip(picks, labels, strict=True):
            parts = [self._is_met(frame, condition) for condition in pick.conditions]
            if pick.copies_in:
                stored = (self.stored.get(name, WITHIN_JSON) for name in pick.copies_in)
                columns = [one.of(frame) for one in stored if one.storage.is_sortable]
                parts.append(self.library.is_later_copy(columns))
            cases.append((reduce(operator.and_, parts, every_row), self.library.literal(label)))
        return self.library.first_of(cases or [(~every_row, self.library.literal(""))])

    def _is_met(self, frame: Any, condition: Condition) -> Any:
        name, stored = condition.name, self.stored.get(condition.name, WITHIN_JSON)
        if stored.storage.is_quantity or stored.storage is Storage.FLAG:
            return of_quantity(self.library, condition, stored.of(frame), stored.storage)
        groups = self.groups(Grouping([name])) if stored.storage is Storage.TEXT else None
        if groups is None or (groups.is_cut_off and condition.ranges):
            raise InputError(
                f"{name!r} in {self.side} is stored in a form in which its database cannot pick "
                "the broken values. Cast it to a number, a date or plain text in a view, or read "
                "the table into a frame."
            )
        if groups.is_cut_off:
            groups = self.groups(Grouping(free_texts=[name]))
        texts = groups.cells[name][0].dropna()
        is_taken = condition.holds(texts)
        taken, others = texts[is_taken].tolist(), texts[~is_taken].tolist()
        return of_text(self.library, condition, stored.of(frame), taken, others)

    def _within(
        self, periods: Periods, examples: pd.Series | None
    ) -> tuple[Any, Callable[[Any, Sequence[int]], Any]]:
        """The rows that lie in a period, and a function that gives each its period's value."""
        time = self.stored.get(periods.column, WITHIN_JSON)
        bounds = time_bounds(periods, time.storage, examples, self.side)
        edges = list(map(self.library.literal, bounds))

        def by_period(frame: Any, values: Sequence[int]) -> Any:
            return self._stepwise(time.of(frame), edges[1:-1], values)

        times = time.of(self.frame)
        return self.frame.filter((times >= edges[0]) & (times < edges[-1])), by_period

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
