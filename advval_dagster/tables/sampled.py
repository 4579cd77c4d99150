"""What the engine knows of a split: its size, its sample, and a way to scan the rest."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from advval_dagster.tables.baselines import BaselineTable, only_a_sample
from advval_dagster.tables.extremes import Extremes, extremes_in, gather
from advval_dagster.tables.failures import rows_changed
from advval_dagster.tables.filtered import FilteredTable
from advval_dagster.tables.nesting.unnesting import Nesting
from advval_dagster.tables.normalizing import Normalizer
from advval_dagster.tables.periods import PeriodRequest, Periods, PeriodSample, sample_batch
from advval_dagster.tables.picking import (
    Condition,
    Pick,
    count_each,
    first_picks,
    names_in,
    rows_taken,
)
from advval_dagster.tables.sought import Sought, SoughtColumns
from advval_dagster.tables.table import Answer, Batch, Selection, Table, take_rows
from advval_dagster.tables.warehouses.remote import RemoteTable
from advval_dagster.tables.warehouses.warehouse import WarehouseTable


@dataclass(frozen=True)
class SampledTable:
    """A table that has been counted and sampled.

    `map` and `derive` raise `ReadError` if the table has changed since.

    Attributes:
        side: "train" or "test".
        names: Every column, those that the settings leave out too.
        rows: Of the whole table.
        empty_rows: Rows with nothing in any cell, which were skipped.
        positions: Of the sampled rows in the table, ascending.
        columns: The sampled rows, normalized, of the columns that the settings use.
        is_text: Its cells have no types of their own.
        in_memory: A column costs nothing until its cells are read.
        table: Where the rows come from.
        normalizers: For the text columns that need one.
        nesting: The columns that are fields of a stored one.
        known_extremes: Those of all rows, where they were found while it was sampled.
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
    normalizers: Mapping[str, Normalizer]
    nesting: Nesting
    known_extremes: Mapping[str, Extremes] = field(default_factory=dict, kw_only=True)

    @property
    def is_whole(self) -> bool:
        """Whether the sample holds every row."""
        return len(self.positions) == self.rows

    @property
    def is_baseline(self) -> bool:
        """Whether only some of its rows can be read, which stand for the others."""
        return isinstance(self.table, BaselineTable)

    @property
    def is_warehouse(self) -> bool:
        return isinstance(self.table, WarehouseTable)

    @property
    def can_be_scanned(self) -> bool:
        return not (self.is_baseline or isinstance(self.table, RemoteTable))

    def reading_as(self, readers: Mapping[str, Callable[[pd.Series], pd.Series]]) -> "SampledTable":
        """The same table, in which these functions read some columns once they are normalized."""
        normalizers: dict[str, Any] = dict(self.normalizers)
        for name, read in readers.items():
            normalizers[name] = partial(_in_turn, normalizers.get(name, pd.Series), read)
        columns = {name: readers.get(name, pd.Series)(own) for name, own in self.columns.items()}
        return replace(self, normalizers=normalizers, columns=columns, known_extremes={})

    def map(self, work: Callable[[Batch], Answer], names: Sequence[str]) -> Iterator[Answer]:
        """What `work` makes of each batch of the named columns, normalized like the sample."""
        if self.is_baseline:
            raise only_a_sample(self.side)
        rows, sized = 0, partial(_with_size, self._reading(work))
        for size, answer in self.table.map(sized, self._selection(names)):
            if (rows := rows + size) > self.rows:
                break
            yield answer
        if rows != self.rows:
            raise rows_changed(self.side)

    def sample_periods(self, periods: PeriodRequest, names: Sequence[str]) -> PeriodSample:
        """A count and a sample of each period, normalized like the sample."""
        if not isinstance(self.table, WarehouseTable):
            return PeriodSample.joining(
                self._map_held(partial(sample_batch, periods, names), names)
            )
        found = self.table.sample_periods(
            periods, self._selection(names), self.columns[periods.column]
        )
        read = self._reading(lambda batch: {name: batch.column(name, None) for name in names})
        drawn = Batch(0, len(found.period), lambda name, _: found.columns[name])
        return replace(found, columns=read(drawn))

    def extremes(self, names: Sequence[str], periods: Periods | None = None) -> dict[str, Extremes]:
        """Of all rows, normalized like the sample. A database may know of none for a column."""
        found = dict(self.known_extremes) if periods is None else {}
        unknown = [name for name in names if name not in found]
        if unknown and self._asks_database:
            found |= self._extremes_in_database(unknown, periods)
        elif unknown:
            read = [*unknown, *([periods.column] if periods else [])]
            found |= gather(self._scan(partial(extremes_in, unknown, periods=periods), read))
        return {name: found[name] for name in names if name in found}

    def count(self, conditions: Sequence[Condition]) -> list[int]:
        """The rows that meet each condition, and no earlier one of the same column."""
        if self._asks_database:
            assert isinstance(self.table, RemoteTable)
            return self.table.count_each(self._on_stored_cells(conditions), self.columns)
        names = list(dict.fromkeys(one.name for one in conditions))
        return np.sum([*self._scan(partial(count_each, conditions), names)], axis=0).tolist()

    def flag(self, picks: Sequence[Pick], labels: Sequence[str], copies: np.ndarray) -> Any:
        """For each row, the label of the first pick that takes it, in the table's own library.

        `copies` are as in `first_picks`. A database finds them itself.
        """
        if isinstance(self.table, WarehouseTable):
            return self.table.flag(self._told(picks), labels)
        numbers = self.derive(partial(first_picks, picks, copies), names_in(picks))
        return self.table.relabel(numbers, [None, *labels])

    def picked_rows(
        self, picks: Sequence[Pick], copies: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows that a pick takes, with all stored columns; and each one's pick, from 0."""
        if isinstance(self.table, WarehouseTable):
            return self.table.picked_rows(self._told(picks))
        numbering = self._reading(partial(first_picks, picks, copies))
        work = partial(rows_taken, numbering, self.table.names)
        frames, numbers = zip(*self.table.map(work, self.table.places), strict=True)
        filled = [frame for frame in frames if len(frame)] or frames[:1]
        return pd.concat(filled, ignore_index=True), np.concatenate(numbers)

    def without(self, picks: Sequence[Pick]) -> Table:
        """The table, less the rows that a pick takes."""
        if isinstance(self.table, WarehouseTable):
            return self.table.without(self._told(picks))
        numbering = self._reading(partial(first_picks, picks, np.empty(0, np.intp)))
        if isinstance(self.table, BaselineTable):
            (numbers,) = self.table.map(numbering, self.table.places)
            return self.table.only(numbers == 0)
        return FilteredTable.of(self.table, numbering, self._selection(names_in(picks)))

    def seek(
        self, work: Callable[[Batch], Answer], names: Sequence[str], sought: SoughtColumns
    ) -> Iterator[Answer]:
        """Like `map`, but rows that equal no sought one may be left out, and so may a row's
        copies past `COPIES_NEEDED`."""
        if not isinstance(self.table, WarehouseTable):
            return self._map_held(work, names)
        stored = map(self._as_stored, sought)
        return self.table.seek(self._reading(work), self._selection(names), stored)

    def derive(self, work: Callable[[Batch], np.ndarray], names: Sequence[str]) -> Any:
        """A Series, of the table's own library, of the number that `work` gives each row."""
        derived = self.table.derive(self._reading(work), self._selection(names))
        # A lazy Series counts its rows when it is computed.
        if isinstance(derived, pd.Series) and len(derived) != self.rows:
            raise rows_changed(self.side)
        return derived

    def totals(self, *derived: Any) -> list[float]:
        return self.table.totals(*derived)

    @property
    def _asks_database(self) -> bool:
        return not self.is_whole and isinstance(self.table, RemoteTable)

    def _map_held(self, work: Callable[[Batch], Answer], names: Sequence[str]) -> Iterator[Answer]:
        """Like `map`, but a baseline gives the rows that it holds."""
        if self.is_baseline:
            return self.table.map(self._reading(work), self._selection(names))
        return self.map(work, names)

    def _scan(self, work: Callable[[Batch], Answer], names: Sequence[str]) -> Iterable[Answer]:
        """Like `map`, but no row is read again if the sample has them all."""
        if not self.is_whole:
            return self._map_held(work, names)

        def column(name: str, rows: np.ndarray | None) -> pd.Series:
            return self.columns[name] if rows is None else take_rows(self.columns[name], rows)

        return [work(Batch(0, self.rows, column))]

    def _extremes_in_database(
        self, names: Sequence[str], periods: Periods | None
    ) -> dict[str, Extremes]:
        table, ask = self.table, None
        assert isinstance(table, RemoteTable)
        if periods is not None:
            assert isinstance(table, WarehouseTable)
            ask = partial(table.groups, periods=periods, examples=self.columns[periods.column])
        stored = [name for name in names if self.is_warehouse or name in table.places]
        found = table.extremes({name: self.columns[name] for name in stored}, ask)
        return normalized_extremes(found, self.normalizers)

    def _told(self, picks: Sequence[Pick]) -> list[Pick]:
        return [replace(one, conditions=self._on_stored_cells(one.conditions)) for one in picks]

    def _on_stored_cells(self, conditions: Sequence[Condition]) -> list[Condition]:
        def rewritten(condition: Condition) -> Condition:
            normalize = self.normalizers.get(condition.name, lambda cells: cells)
            return replace(condition, holds=lambda cells: condition.holds(normalize(cells)))

        return list(map(rewritten, conditions))

    def _as_stored(self, sought: Sought) -> Sought:
        """Without texts, if the table may hold them in another form."""
        normalizer = self.normalizers.get(sought.name)
        is_rewritten = normalizer and sought.texts and normalizer.may_have_rewritten(sought.texts)
        is_decoded = sought.name in self.nesting.fields
        return replace(sought, texts=None) if is_rewritten or is_decoded else sought

    def _reading(self, work: Callable[[Batch], Answer]) -> Callable[[Batch], Answer]:
        return partial(_normalized, work, self.normalizers, self.nesting)

    def _selection(self, names: Sequence[str]) -> Selection:
        places = self.table.places
        return {name: places[name] for name in self.nesting.stored(names)}


def normalized_extremes(
    stored: Mapping[str, Extremes], normalizers: Mapping[str, Normalizer]
) -> dict[str, Extremes]:
    """Without those that were chosen by reading numbers in another way than the file means."""
    found = {}
    for name, own in stored.items():
        if (normalize := normalizers.get(name)) is None:
            found[name] = own
        elif own.is_complete or not (normalize.number_format or normalize.epoch):
            found[name] = replace(own, cells=normalize(own.cells))
    return found


# These are no methods, because they may travel to a cluster and the table must not.
def _normalized(
    work: Callable[[Batch], Answer],
    normalizers: Mapping[str, Normalizer],
    nesting: Nesting,
    batch: Batch,
) -> Answer:
    batch = nesting.unnested(batch)

    def column(name: str, rows: np.ndarray | None) -> pd.Series:
        series = batch.column(name, rows)
        return normalizers[name](series) if name in normalizers else series

    return work(replace(batch, column=column))


def _in_turn(first: Callable[[Any], Any], second: Callable[[Any], Any], cells: Any) -> Any:
    return second(first(cells))


def _with_size(work: Callable[[Batch], Answer], batch: Batch) -> tuple[int, Answer]:
    return batch.size, work(batch)
