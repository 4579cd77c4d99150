"""`load=` for YAML: tables in one database."""

from functools import partial
from typing import Any

import dagster as dg
from pydantic import Field

from advval_dagster.errors import InputError
from advval_dagster.pipeline.loading import LoadContext
from advval_dagster.result.wording import quoted


class DatabaseLoader(dg.Model, dg.Resolvable):
    """Where the splits' tables are."""

    url: str = Field(
        repr=False, description="Ibis' URL, or ${NAME} for an environment variable that holds it."
    )
    train_table: str | None = Field(None, description="By default, the end of the asset's key.")
    test_table: str | None = Field(None, description="Likewise.")
    split_column: str | None = Field(None, description="Tells the splits apart in one table.")
    train_value: str = Field("train", description="In split_column.")
    test_value: str = Field("test", description="Likewise.")
    partition_column: str | None = Field(None, description="Holds a row's time or partition key.")

    def __call__(self, context: LoadContext, key: dg.AssetKey) -> Any:
        from advval_dagster.tables.sources.database_url import open_database

        named = self.train_table if context.side == "train" else self.test_table
        name = named or '"{}"'.format(key.path[-1].replace('"', '""'))
        return open_database(self.url, name, context.side, partial(self._rows_for, context))

    def _rows_for(self, context: LoadContext, table: Any) -> Any:
        if context.has_asset_partitions:
            column = _column(table, "partition_column", self.partition_column, context.side)
            table = table.filter(_in_partitions(column, context))
        if self.split_column is not None:
            column = _column(table, "split_column", self.split_column, context.side)
            value = self.train_value if context.side == "train" else self.test_value
            # It would give the split away.
            table = table.filter(column.cast("string") == value).drop(self.split_column)
        return table


def _column(table: Any, attribute: str, name: str | None, side: str) -> Any:
    if name not in table.columns:
        raise InputError(
            f"The database's {attribute} must name a column of {side}'s table, in its own letter "
            f"case: {quoted(table.columns)}."
        )
    return table[name]


def _in_partitions(column: Any, context: LoadContext) -> Any:
    kind = column.type()
    if not (kind.is_date() or kind.is_timestamp()):
        return column.cast("string").isin(context.partition_keys)
    start, end = context.partition_time_window
    if kind.is_date():
        return (column >= start.date()) & (column < end.date())
    if kind.timezone is None:  # in the partitions' zone, as Dagster's IO managers take it
        start, end = start.replace(tzinfo=None), end.replace(tzinfo=None)
    return (column >= start) & (column < end)
