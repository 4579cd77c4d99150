"""`load=` for YAML: tables in one database, named and filtered as Dagster's IO managers do."""

import csv
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from typing import Any

import dagster as dg
from pydantic import Field

from advval_dagster.errors import InputError, ReadError
from advval_dagster.pipeline.dimensions import narrowed_dimensions, spans
from advval_dagster.pipeline.loading import LoadContext
from advval_dagster.result.wording import quoted

IO_MANAGERS_SCHEMA = "public"  # where they write an asset whose key has no prefix
DEFAULT_SCHEMAS = ("main", "public", "dbo")  # a name without a schema may mean one of these
ONE_TABLE = (
    "train and test are one table. Name two as the database's train_table and test_table, or "
    "tell their rows apart with its split_column and two different values."
)


class Database(dg.Model, dg.Resolvable):
    """Where the splits' tables are."""

    url: str = Field(
        repr=False, description="Ibis' URL, or ${NAME} for an environment variable that holds it."
    )
    train_table: str | None = Field(
        None, description="By default, the last two parts of the asset's key: schema and table."
    )
    test_table: str | None = Field(None, description="Likewise.")
    split_column: str | None = Field(None, description="Tells the splits apart in one table.")
    train_value: str = Field("train", description="In split_column.")
    test_value: str = Field("test", description="Likewise.")
    partition_column: str | dict[str, str] | None = Field(
        None,
        description="Holds a row's time or partition key. For partitions of two dimensions, a "
        "column for each.",
    )


@dataclass(frozen=True)
class DatabaseLoader:
    """A `Load` for the assets `keys`, by side."""

    database: Database
    keys: dict[str, dg.AssetKey]
    looks_back: bool

    def __post_init__(self) -> None:
        # Two assets may have schemas in their metadata, which only a run can see.
        is_known = self.database.train_table and self.database.test_table
        if (is_known or self.keys["train"] == self.keys["test"]) and self._same_rows({}):
            raise dg.DagsterInvalidDefinitionError(ONE_TABLE)

    def __call__(self, context: LoadContext, key: dg.AssetKey) -> Any:
        from advval_dagster.tables.sources.database_url import open_database

        graph, side = context.job_def.asset_layer.asset_graph, context.side
        schemas = {
            one: graph.get(one).metadata.get("schema")
            for one in self.keys.values()
            if graph.has(one)
        }
        if self._same_rows(schemas):
            raise InputError(ONE_TABLE)
        name, narrow = self._name(side, schemas), partial(self._rows_for, context)
        try:
            return open_database(self.database.url, name, side, narrow)
        except ReadError:
            if self._given_name(side) is None and len(_parts(name)) == 1:
                with suppress(ReadError):
                    name = f"{IO_MANAGERS_SCHEMA}.{name}"
                    return open_database(self.database.url, name, side, narrow)
            raise

    def _given_name(self, side: str) -> str | None:
        return self.database.train_table if side == "train" else self.database.test_table

    def _name(self, side: str, schemas: dict[dg.AssetKey, Any]) -> str:
        key = self.keys[side]
        path = [schemas[key], key.path[-1]] if schemas.get(key) else key.path[-2:]
        derived = ".".join('"{}"'.format(str(part).replace('"', '""')) for part in path)
        return self._given_name(side) or derived

    def _same_rows(self, schemas: dict[dg.AssetKey, Any]) -> bool:
        database = self.database
        if self.looks_back or (
            database.split_column and database.train_value != database.test_value
        ):
            return False
        # Most databases ignore the letter case of a name.
        names = (_parts(self._name(side, schemas).casefold()) for side in self.keys)
        short, long = sorted(names, key=len)
        if len(short) == 1 < len(long) and long[-2] not in DEFAULT_SCHEMAS:
            return False
        return long[len(long) - len(short) :] == short

    def _rows_for(self, context: LoadContext, table: Any) -> Any:
        database, side = self.database, context.side
        if context.has_asset_partitions or (context.stands_for_gate and database.partition_column):
            table = self._in_partitions(context, table)
        if database.split_column is not None:
            column = _column(table, "split_column", database.split_column, side)
            value = database.train_value if side == "train" else database.test_value
            # It would give the split away.
            table = table.filter(column.cast("string") == value).drop(database.split_column)
        return table

    def _in_partitions(self, context: LoadContext, table: Any) -> Any:
        columns, partitions = self.database.partition_column, context.partitions_def
        keys = list(map(str, context.partition_keys))

        def named(name: str | None) -> Any:
            return _column(table, "partition_column", name, context.side)

        if not isinstance(partitions, dg.MultiPartitionsDefinition):
            if isinstance(columns, dict):
                raise InputError(
                    f"{context.side}'s partitions have one dimension. Give the database's "
                    "partition_column as one column's name."
                )
            return table.filter(_holds(named(columns), partitions, keys))
        dimensions = {one.name: one.partitions_def for one in partitions.partitions_defs}
        if isinstance(columns, str):
            if not _is_time(named(columns)):  # it holds whole keys, such as 2027-01-31|eu
                return table.filter(_holds(named(columns), partitions, keys))
            columns = {name: columns for name, one in dimensions.items() if _is_periods(one)}
        for name, wanted in narrowed_dimensions(partitions, keys, context.instance).items():
            if columns is None or name not in columns:
                form = ", ".join(f"{dimension}: its column" for dimension in dimensions)
                raise InputError(
                    f"{context.side}'s partitions have the dimension {name!r}, and the database's "
                    f"partition_column has no column for it. Write it as {{{form}}}."
                )
            table = table.filter(_holds(named(columns[name]), dimensions[name], wanted))
        return table


def _parts(name: str) -> list[str]:
    return next(csv.reader(name.splitlines(), delimiter="."))


def _column(table: Any, attribute: str, name: str | None, side: str) -> Any:
    if name not in table.columns:
        raise InputError(
            f"The database's {attribute} must name a column of {side}'s table, in its own letter "
            f"case: {quoted(table.columns)}."
        )
    return table[name]


def _is_time(column: Any) -> bool:
    return bool(column.type().is_date() or column.type().is_timestamp())


def _is_periods(partitions: dg.PartitionsDefinition | None) -> bool:
    return isinstance(partitions, dg.TimeWindowPartitionsDefinition)


def _holds(column: Any, partitions: Any, keys: list[str]) -> Any:
    """Whether a row is in one of the partitions `keys`."""
    if not (_is_time(column) and _is_periods(partitions)):
        return column.cast("string").isin(keys)
    return reduce(or_, (_within(column, window) for window, _ in spans(partitions, keys)))


def _within(column: Any, window: dg.TimeWindow) -> Any:
    kind, (start, end) = column.type(), window
    if kind.is_date():
        return (column >= start.date()) & (column < end.date())
    if kind.timezone is None:  # in the partitions' zone, as Dagster's IO managers take it
        start, end = start.replace(tzinfo=None), end.replace(tzinfo=None)
    return (column >= start) & (column < end)
