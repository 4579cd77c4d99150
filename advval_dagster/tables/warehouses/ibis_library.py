"""Queries through Ibis, which is an extra."""

import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import ibis
import ibis.expr.datatypes as dt
import ibis.expr.operations as ops
import pyarrow as pa
from ibis.backends.sql import SQLBackend

from advval_dagster.errors import InputError
from advval_dagster.tables.failures import asking_database, replacing_errors
from advval_dagster.tables.table import Header, Table
from advval_dagster.tables.warehouses.expressions import COUNT, LOT
from advval_dagster.tables.warehouses.lots import LOTS, Modulo, lot_of
from advval_dagster.tables.warehouses.storage import Storage, alias, stored_columns
from advval_dagster.tables.warehouses.warehouse import WarehouseTable

HASHED_COLUMNS = 16  # enough to spread the rows; the others only order those that tie
WITH_INFINITE_TIMES = ("duckdb", "postgres")

Connect = Callable[[], AbstractContextManager[Any]]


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
    return open_ibis(table, backend, partial(nullcontext, backend), side)


def open_ibis(table: ibis.Table, backend: Any, connect: Connect, side: str) -> Table:
    """`connect` gives a backend like `backend`, for the length of one query."""
    modulo = _bigquery_modulo if backend.name == "bigquery" else operator.mod
    columns = [table[name] for name in table.columns]
    if backend.name in WITH_INFINITE_TIMES:
        columns = list(map(_finite, columns))
    frame = table.select(**{alias(place): _portable(one) for place, one in enumerate(columns)})
    return WarehouseTable(
        side=side,
        header=Header.of(table.columns),
        library=IbisLibrary(connect, backend.has_operation(ops.Hash), modulo, side),
        frame=frame,
        stored=stored_columns(
            zip(table.columns, frame.schema().types, strict=True), _storage, _fields
        ),
    )


@dataclass(frozen=True)
class IbisLibrary:
    """A `QueryLibrary`."""

    connect: Connect
    has_hash: bool
    modulo: Modulo
    side: str

    def fetch(self, frame: ibis.Table) -> pa.Table:
        with asking_database(self.side), self.connect() as backend:
            return backend.to_pyarrow(frame)

    def with_lots(self, frame: ibis.Table, sortable: Sequence[str], seed: Sequence[int]) -> Any:
        """Lots follow from a row's values, and from its number among the rows that hash alike.

        So the order of storage changes nothing. TABLESAMPLE would take no view, and in several
        databases no seed.
        """
        names = frame.columns
        if self.has_hash and sortable:
            texts = [_as_text(frame[name]).fill_null("") for name in sortable[:HASHED_COLUMNS]]
            frame = frame.mutate(hashed=_cast(self.joined(texts, ",").hash(), dt.int64))
            copy = ibis.row_number().over(group_by=frame.hashed, order_by=list(sortable))
            number = self.modulo(frame.hashed, LOTS).abs() + copy
        else:
            number = ibis.row_number().over(order_by=list(sortable))
        frame = frame.select(*names, key=self.modulo(number, LOTS))
        return frame.select(*names, **{LOT: lot_of(frame.key, seed, self.modulo)})

    def with_column(self, frame: ibis.Table, name: str, value: Any) -> ibis.Table:
        return frame.mutate(**{name: value})

    def counted(self, frame: ibis.Table, by: Sequence[str]) -> ibis.Table:
        return frame.aggregate(by=list(by), **{COUNT: frame.count()})

    def sorted(self, frame: ibis.Table, by: Sequence[str]) -> ibis.Table:
        return frame.order_by(*by)

    def choose(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return ibis.ifelse(condition, then, otherwise)

    def literal(self, value: object) -> Any:
        return ibis.literal(value)

    def as_number(self, column: Any, storage: Storage) -> Any:
        if storage.is_temporal:
            column = column.cast(dt.Timestamp("UTC")).epoch_seconds()
        elif storage is Storage.FLAG:
            column = column.cast(dt.int32)
        elif storage is Storage.VECTOR:
            column = column.maxs()
        return column.cast(dt.float64)

    def floor_as_text(self, number: Any) -> Any:
        return _as_text(number.floor())

    def beginning(self, text: Any, length: int) -> Any:
        return _as_text(text).substr(0, length).fill_null("")

    def joined(self, texts: Sequence[Any], separator: str) -> Any:
        rest = [part for text in texts[1:] for part in (separator, text)]
        return texts[0].concat(*rest) if rest else texts[0]


@ibis.udf.scalar.builtin(name="mod", database="SAFE", signature=((dt.int64, dt.int64), dt.int64))
def _bigquery_modulo(dividend: Any, divisor: Any) -> Any:
    """Ibis 12 fails at BigQuery's % on sqlglot's compiled build, which dagster-dbt brings."""


def _finite(column: Any) -> Any:
    """'infinity', which often marks a row that is still valid, as the last day that Python has."""
    kind = column.type()
    # Nanoseconds reach neither day.
    if not (kind.is_date() or (kind.is_timestamp() and kind.scale != 9)):
        return column
    first, last = (ibis.literal(day).cast(kind) for day in ("0001-01-01", "9999-12-31"))
    return ibis.cases((column < first, first), (column > last, last), else_=column)


def _portable(column: Any) -> Any:
    """In a type that Ibis can hand to Arrow from every driver."""
    kind = column.type()
    if kind.is_decimal() and kind.scale != 0:  # PostgreSQL's may have any number of places
        return _cast(column, kind).cast(dt.float64)  # and its money is a decimal only to Ibis
    if kind.is_array() and kind.value_type.is_decimal():
        return column.cast(dt.Array(dt.float64))
    # To Ibis, an enumeration is a string already.
    is_text = kind.is_string() or kind.is_uuid() or kind.is_inet() or kind.is_macaddr()
    return _as_text(column) if is_text or kind.is_unknown() or kind.is_geospatial() else column


def _storage(kind: dt.DataType) -> Storage:
    if kind.is_timestamp():
        return Storage.LOCAL_TIME if kind.timezone is None else Storage.INSTANT
    if kind.is_array() and kind.value_type.is_numeric():
        return Storage.VECTOR
    for storage, holds in (
        (Storage.TEXT, kind.is_string),
        (Storage.FLAG, kind.is_boolean),
        (Storage.NUMBER, kind.is_numeric),
        (Storage.DATE, kind.is_date),
    ):
        if holds():
            return storage
    return Storage.OTHER


def _fields(kind: dt.DataType) -> Iterable[tuple[str, dt.DataType]]:
    return kind.fields.items() if kind.is_struct() else ()


def _as_text(column: Any) -> Any:
    return _cast(column, dt.string)


def _cast(column: Any, kind: dt.DataType) -> Any:
    """`Value.cast` does nothing where Ibis believes that the column has that type."""
    return ops.Cast(column, kind).to_expr()
