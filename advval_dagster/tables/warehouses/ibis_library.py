"""Queries through Ibis, which is an extra."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import ibis
import ibis.expr.datatypes as dt
import pyarrow as pa
from ibis.backends.sql import SQLBackend

from advval_dagster.errors import InputError
from advval_dagster.tables.failures import (
    asking_database,
    is_about_a_value,
    replacing_errors,
    unreadable_column,
)
from advval_dagster.tables.table import Header, Table
from advval_dagster.tables.warehouses import ibis_functions as functions
from advval_dagster.tables.warehouses.connections import Connect
from advval_dagster.tables.warehouses.expressions import COUNT, MAX_LISTED, Digest, Pool
from advval_dagster.tables.warehouses.ibis_lots import HashedLots, with_lots_by_place
from advval_dagster.tables.warehouses.ibis_types import (
    fields_of,
    portable,
    storage_of,
    with_exact_memtables,
)
from advval_dagster.tables.warehouses.lots import Census
from advval_dagster.tables.warehouses.storage import Storage, alias, stored_columns
from advval_dagster.tables.warehouses.warehouse import WarehouseTable


def open_bound(table: ibis.Table, side: str) -> Table | None:
    """None where the backend has no SQL, as Polars."""
    unbound = InputError(
        f"{side} is an Ibis table with no single connection. Take it from one, with "
        "connection.table(...)."
    )
    with replacing_errors(lambda _: unbound):
        backend = table.get_backend()
    if not isinstance(backend, SQLBackend):
        return None
    if backend.name == "duckdb":
        table = with_exact_memtables(table)
    return open_ibis(table, backend, partial(nullcontext, backend), side)


def open_ibis(table: ibis.Table, backend: Any, connect: Connect, side: str) -> Table:
    """`connect` gives a backend like `backend`, for the length of one query."""
    names = {alias(place): name for place, name in enumerate(table.columns)}
    given = {own: portable(backend.name, table[name]) for own, name in names.items()}
    frame = table.select(**given)
    declared = {own: (name, table[name].type()) for own, name in names.items()}
    return WarehouseTable(
        side=side,
        header=Header.of(table.columns),
        library=IbisLibrary(connect, backend.name, functions.can_hash(backend), side, declared),
        frame=frame,
        given=given,
        stored=stored_columns(
            zip(table.columns, frame.schema().types, strict=True), storage_of, fields_of
        ),
    )


@dataclass(frozen=True)
class IbisLibrary:
    """A `QueryLibrary`.

    Attributes:
        database: Ibis' name for the backend.
        declared: The name and the type of each of the table's columns, by its alias.
    """

    connect: Connect
    database: str
    has_hash: bool
    side: str
    declared: Mapping[str, tuple[str, dt.DataType]]

    @property
    def digest(self) -> Digest | None:
        return functions.DIGESTS.get(self.database)

    @property
    def telling_digest(self) -> Digest | None:
        return self.digest if self.database in functions.CASE_BLIND else None

    @property
    def max_listed(self) -> int:
        return sys.maxsize if self.database in functions.SPLITTING else MAX_LISTED

    def fetch(self, frame: ibis.Table) -> pa.Table:
        with asking_database(self.side), self.connect() as backend:
            try:
                return backend.to_pyarrow(frame)
            except Exception as error:
                if is_about_a_value(error):
                    self._refuse_unreadable_columns(backend, frame)
                raise

    def _refuse_unreadable_columns(self, backend: Any, frame: ibis.Table) -> None:
        suspects = [own for own in frame.columns if own in self.declared]
        blamed = _unconverted(backend, frame, suspects)
        # If every part of the query fails, the fault is the query's.
        if blamed and not (len(blamed) > 1 and blamed == suspects):
            errors = (unreadable_column(self.side, *self.declared[own]) for own in blamed)
            raise InputError(*map(str, errors))

    def census(self, pool: Pool) -> Census:
        if self.has_hash and pool.sortable:
            return HashedLots(self.database, pool).census(self.fetch)
        return Census(self.fetch(self.counted(pool.frame, pool.by)))

    def with_lots(
        self, pool: Pool, census: Census, seed: Sequence[int], bound: Callable[[Any], Any]
    ) -> ibis.Table:
        if self.has_hash and pool.sortable:
            return HashedLots(self.database, pool).candidates(census, seed, bound)
        return with_lots_by_place(self.database, pool, seed)

    def with_column(self, frame: ibis.Table, name: str, value: Any) -> ibis.Table:
        return frame.mutate(**{name: value})

    def selected(self, frame: ibis.Table, columns: Mapping[str, Any]) -> ibis.Table:
        return frame.select(**columns)

    def counted(
        self,
        frame: ibis.Table,
        by: Sequence[str],
        least: Sequence[str] = (),
        greatest: Sequence[str] = (),
    ) -> ibis.Table:
        ends = {name: frame[name].min() for name in least}
        ends |= {name: frame[name].max() for name in greatest}
        return frame.aggregate(by=list(by), **{COUNT: frame.count()}, **ends)

    def sorted(self, frame: ibis.Table, by: Sequence[str]) -> ibis.Table:
        return frame.order_by(*by)

    def choose(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return ibis.ifelse(condition, then, otherwise)

    def only_where(self, condition: Any, value: Any) -> Any:
        return ibis.cases((condition, value))

    def first_of(self, cases: Sequence[tuple[Any, Any]]) -> Any:
        return ibis.cases(*cases)

    def is_later_copy(self, columns: Sequence[Any]) -> Any:
        return ibis.row_number().over(group_by=list(columns), order_by=columns[0]) > 0

    def is_missing(self, column: Any) -> Any:
        return column.isnull()

    def without_nan(self, column: Any) -> Any:
        has_nan = column.type().is_floating() and self.database in functions.WITH_NAN
        return column.nullif(math.nan) if has_nan else column

    def lower(self, text: Any) -> Any:
        return text.lower()

    def literal(self, value: object) -> Any:
        return ibis.literal(value)

    def as_number(self, column: Any, storage: Storage) -> Any:
        if storage.is_temporal:
            column = functions.epoch_seconds(self.database, column)
        elif storage is Storage.FLAG:
            column = column.cast(dt.int32)
        elif storage is Storage.VECTOR:
            column = column.maxs()
        return column.cast(dt.float64)

    def floor(self, number: Any) -> Any:
        return functions.cast(number.floor() if number.type().is_floating() else number, dt.int64)

    def modulo(self, dividend: Any, divisor: int) -> Any:
        return functions.modulo(self.database, functions.cast(dividend, dt.int64), divisor)

    def as_text(self, number: Any) -> Any:
        return functions.as_text(number)

    def beginning(self, text: Any, length: int) -> Any:
        return functions.beginning(self.database, functions.as_text(text), length)

    def is_filled(self, text: Any) -> Any:
        return functions.as_text(text).length() > 0

    def is_among(self, text: Any, listed: Sequence[str]) -> Any:
        return functions.is_among(self.database, text, listed)

    def is_among_hashes(self, value: Any, listed: Sequence[int] | Sequence[str]) -> Any:
        if self.database not in functions.SPLITTING:
            return functions.is_among(self.database, value, listed)
        items = ibis.literal(",".join(map(str, listed))).split(",").unnest().cast(value.type())
        return value.isin(items.name("hash").as_table().hash)

    def joined(self, texts: Sequence[Any], separator: str) -> Any:
        return functions.joined(texts, separator)


def _unconverted(backend: Any, frame: ibis.Table, suspects: Sequence[str]) -> list[str]:
    """The columns whose values cannot be fetched, by bisection: drivers do not say which."""
    if not suspects:
        return []
    try:
        backend.to_pyarrow(frame.select(*suspects))
    except Exception as error:
        if not is_about_a_value(error):
            raise
    else:
        return []
    if len(suspects) == 1:
        return list(suspects)
    middle = len(suspects) // 2
    halves = suspects[:middle], suspects[middle:]
    return [own for half in halves for own in _unconverted(backend, frame, half)]
