"""Queries through PySpark, which users bring themselves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window, functions, types

from advval_dagster.errors import InputError
from advval_dagster.tables.failures import running_query
from advval_dagster.tables.table import Header, Table
from advval_dagster.tables.warehouses.expressions import COUNT, LOT, MAX_LISTED, Digest, Pool, md5
from advval_dagster.tables.warehouses.lots import LOTS, Census
from advval_dagster.tables.warehouses.storage import Storage, alias, stored_columns
from advval_dagster.tables.warehouses.time_bounds import DAY
from advval_dagster.tables.warehouses.warehouse import WarehouseTable

STORAGES = {
    types.StringType: Storage.TEXT,
    types.NumericType: Storage.NUMBER,
    types.BooleanType: Storage.FLAG,
    types.DateType: Storage.DATE,
    types.TimestampNTZType: Storage.LOCAL_TIME,
    types.TimestampType: Storage.INSTANT,
}


def open_spark(frame: DataFrame, side: str) -> Table:
    with running_query(side):
        if frame.isStreaming:
            raise InputError(f"{side} is a stream, which has no end. Read it as a batch.")
        fields = frame.schema.fields
        return WarehouseTable(
            side=side,
            header=Header.of(field.name for field in fields),
            library=SparkLibrary(side),
            frame=frame.toDF(*map(alias, range(len(fields)))),
            given=_columns_of(frame),
            stored=stored_columns(_fields(frame.schema), _storage, _fields),
        )


@dataclass(frozen=True)
class SparkLibrary:
    """A `QueryLibrary`."""

    side: str
    digest = Digest(functions.md5, md5)
    telling_digest = None
    max_listed = MAX_LISTED

    def fetch(self, frame: Any) -> pa.Table:
        with running_query(self.side):
            return nw.from_native(frame).collect(backend="pyarrow").to_native()

    def census(self, pool: Pool) -> Census:
        return Census(self.fetch(self.counted(pool.frame, pool.by)))

    def with_lots(
        self, pool: Pool, census: Census, seed: Sequence[int], bound: Callable[[Any], Any]
    ) -> DataFrame:
        """They repeat while the frame keeps its partitions and order, and need no shuffle."""
        uniform = functions.rand(int(np.random.default_rng(seed).integers(LOTS)))
        return pool.frame.withColumn(LOT, functions.floor(uniform * LOTS))

    def with_column(self, frame: DataFrame, name: str, value: Column) -> DataFrame:
        return frame.withColumn(name, value)

    def selected(self, frame: DataFrame, columns: Mapping[str, Column]) -> DataFrame:
        return frame.select(*(column.alias(name) for name, column in columns.items()))

    def counted(
        self,
        frame: DataFrame,
        by: Sequence[str],
        least: Sequence[str] = (),
        greatest: Sequence[str] = (),
    ) -> DataFrame:
        ends = [functions.min(name).alias(name) for name in least]
        ends += [functions.max(name).alias(name) for name in greatest]
        return frame.groupBy(*by).agg(functions.count("*").alias(COUNT), *ends)

    def sorted(self, frame: DataFrame, by: Sequence[str]) -> DataFrame:
        # A sort across partitions would run the query twice, and send its own sample to the driver.
        return frame.repartition(1).sortWithinPartitions(*by)

    def choose(self, condition: Column, then: Column, otherwise: Column) -> Column:
        return functions.when(condition, then).otherwise(otherwise)

    def only_where(self, condition: Column, value: Column) -> Column:
        return functions.when(condition, value)

    def first_of(self, cases: Sequence[tuple[Column, Column]]) -> Column:
        return functions.coalesce(*(functions.when(*case) for case in cases))

    def is_later_copy(self, columns: Sequence[Column]) -> Column:
        return functions.row_number().over(Window.partitionBy(*columns).orderBy(columns[0])) > 1

    def is_missing(self, column: Column) -> Column:
        return column.isNull()

    def without_nan(self, column: Column) -> Column:
        # A column does not know its type, and `isnan` refuses dates.
        return functions.when(column.cast("string") != "NaN", column)

    def lower(self, text: Column) -> Column:
        return functions.lower(text)

    def literal(self, value: object) -> Column:
        if isinstance(value, datetime) and value.tzinfo is None:  # not the client's local time
            return functions.lit(value.isoformat()).cast("timestamp_ntz")
        return functions.lit(value)

    def as_number(self, column: Column, storage: Storage) -> Column:
        if storage in (Storage.DATE, Storage.LOCAL_TIME):  # a cast would use the session's zone
            time = column.cast("timestamp_ntz")
            minutes = functions.hour(time) * 60 + functions.minute(time)
            days = functions.unix_date(column.cast("date"))
            return days * DAY + minutes * 60 + functions.second(time)
        return (functions.array_max(column) if storage is Storage.VECTOR else column).cast("double")

    def floor(self, number: Column) -> Column:
        return functions.floor(number)

    def modulo(self, dividend: Column, divisor: int) -> Column:
        return dividend.cast("long") % divisor

    def as_text(self, number: Column) -> Column:
        return number.cast("string")

    def beginning(self, text: Column, length: int) -> Column:
        return functions.substring(text, 1, length)

    def is_filled(self, text: Column) -> Column:
        return functions.length(text) > 0

    def is_among(self, text: Column, listed: Sequence[str]) -> Column:
        return text.isin(list(listed))

    def is_among_hashes(self, value: Column, listed: Sequence[int] | Sequence[str]) -> Column:
        return value.isin(list(listed))

    def joined(self, texts: Sequence[Column], separator: str) -> Column:
        return functions.concat_ws(separator, *texts)


def _columns_of(frame: DataFrame) -> dict[str, Column]:
    quoted = (f"`{name.replace('`', '``')}`" for name in frame.columns)  # a name may hold a dot
    return {alias(place): functions.col(name) for place, name in enumerate(quoted)}


def _storage(kind: types.DataType) -> Storage:
    if isinstance(kind, types.ArrayType) and isinstance(kind.elementType, types.NumericType):
        return Storage.VECTOR
    return next((own for base, own in STORAGES.items() if isinstance(kind, base)), Storage.OTHER)


def _fields(kind: types.DataType) -> list[tuple[str, types.DataType]]:
    fields = kind.fields if isinstance(kind, types.StructType) else []
    return [(field.name, field.dataType) for field in fields]
