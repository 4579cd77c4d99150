"""A database's column in a type that every driver hands over unaltered."""

from collections.abc import Iterable
from typing import Any

import ibis
import ibis.expr.datatypes as dt
import ibis.expr.operations as ops
import pandas as pd

from advval_dagster.tables.warehouses.ibis_functions import LIKE_MYSQL, as_text, call, cast
from advval_dagster.tables.warehouses.storage import Storage

WITH_INFINITE_TIMES = ("duckdb", "postgres")


def portable(database: str, column: Any) -> Any:
    """`database` is Ibis' name for the backend."""
    if database in WITH_INFINITE_TIMES:
        column = _finite(column)
    if database == "duckdb":
        column = _from_duckdb(column)
    elif database == "postgres":
        column = _from_postgres(column)
    elif database in LIKE_MYSQL:
        column = _from_mysql(column)
    kind = column.type()
    if kind.is_decimal() and kind.scale != 0:  # PostgreSQL's may have any number of places
        return cast(column, kind).cast(dt.float64)  # and its money is a decimal only to Ibis
    if kind.is_array() and kind.value_type.is_decimal():
        return column.cast(dt.Array(dt.float64))
    if kind.is_array() and _is_spelled(kind.value_type):
        return column.cast(dt.Array(dt.string))
    # To Ibis, an enumeration is a string already.
    is_text = kind.is_string() or _is_spelled(kind) or kind.is_unknown() or kind.is_geospatial()
    return as_text(column) if is_text else column


def with_exact_memtables(table: ibis.Table) -> ibis.Table:
    """Ibis declares pandas' nanoseconds as microseconds, and then fails to convert them."""
    exact = {}
    for memtable in table.op().find(ops.InMemoryTable):
        if isinstance(frame := memtable.data.obj, pd.DataFrame):
            times = {
                name: kind.copy(scale=9)
                for name, kind in memtable.schema.items()
                if kind.is_timestamp() and str(frame[name].dtype).startswith("datetime64[ns")
            }
            exact[memtable] = ibis.memtable(frame, schema=dict(memtable.schema) | times).op()
    return table.op().replace(exact).to_expr()


def _is_spelled(kind: dt.DataType) -> bool:
    """Drivers give these as objects of their own."""
    return bool(kind.is_uuid() or kind.is_inet() or kind.is_macaddr())


def _finite(column: Any) -> Any:
    """'infinity', which often marks a row that is still valid, as the last day that Python has."""
    kind = column.type()
    # Nanoseconds reach neither day.
    if not (kind.is_date() or (kind.is_timestamp() and kind.scale != 9)):
        return column
    first, last = (ibis.literal(day).cast(kind) for day in ("0001-01-01", "9999-12-31"))
    return ibis.cases((column < first, first), (column > last, last), else_=column)


def _from_duckdb(column: Any) -> Any:
    """Ibis has no type for nanoseconds with a zone, so they are read as the clock shows in UTC."""
    kind = column.type()
    is_stored = kind.is_unknown() and "TIMESTAMPTZ_NS" in str(kind.raw_type).upper()
    is_given = kind.is_timestamp() and kind.timezone is not None and kind.scale == 9
    return cast(column, dt.Timestamp(scale=9)) if is_stored or is_given else column


def _from_postgres(column: Any) -> Any:
    kind = column.type()
    if kind.is_map() or (kind.is_array() and kind.value_type.is_json()):  # a map is an hstore
        return call("to_json", column, returns=dt.json)
    if kind.is_decimal() and kind.scale == 0:  # Arrow's decimals have no NaN
        return ibis.ifelse(as_text(column) == "NaN", ibis.null(kind), column)
    return column


def _from_mysql(column: Any) -> Any:
    kind = column.type()
    if kind.is_signed_integer():  # BIT is one to Ibis, and bytes to the driver
        return cast(column, dt.int64)
    if kind.is_geospatial() or kind.is_unknown():  # bytes that are no text would be cast to NULL
        return ibis.coalesce(as_text(column), call("hex", column))
    # Ibis would split a SET into its letters, and drop the days of a TIME.
    return as_text(column) if kind.is_json() or kind.is_array() or kind.is_time() else column


def storage_of(kind: dt.DataType) -> Storage:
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


def fields_of(kind: dt.DataType) -> Iterable[tuple[str, dt.DataType]]:
    return kind.fields.items() if kind.is_struct() else ()
