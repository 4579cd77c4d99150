"""A SQLAlchemy table or query, as Great Expectations has them. It is only ever test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import sqlalchemy as sa

from advval_dagster.tables.dialects import PLAIN
from advval_dagster.tables.failures import asking_database
from advval_dagster.tables.table import Header, Selection, Table
from advval_dagster.tables.warehouses.connections import Connect, shared_connection
from advval_dagster.tables.warehouses.lots import LOTS, lot_of
from advval_dagster.tables.warehouses.remote import Draw, RemoteTable
from advval_dagster.tables.warehouses.storage import alias


def open_sql(source: Any, connect: Connect, side: str) -> Table:
    """`source` is a SQLAlchemy table or subquery."""
    connect = partial(shared_connection, connect, connect)
    no_rows = sa.select(sa.text("*")).select_from(source).where(sa.false())
    with asking_database(side), connect() as connection, connection.execute(no_rows) as found:
        # The driver's own: SQLAlchemy puts Snowflake's and Oracle's in lower case.
        names = [name for name, *_ in found.cursor.description]
    return SqlTable(
        side=side,
        header=Header.of(names),
        dialect=PLAIN,  # a driver's types say little: SQLite has no dates or booleans
        source=source,
        connect=connect,
        stored_names=names,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class SqlTable(RemoteTable):
    source: Any
    connect: Connect
    stored_names: Sequence[str]

    def count(self, columns: Selection) -> tuple[int, Draw]:
        [(rows,)] = self._fetched(sa.select(sa.func.count()).select_from(self.source))
        return int(rows), partial(self._draw, columns)

    def _draw(
        self, columns: Selection, bound: int, size: int, seed: Sequence[int]
    ) -> tuple[int, dict[str, pd.Series]]:
        """Lots follow from the order of storage, since SQLAlchemy knows no hash and no types."""
        cells: list[Any] = [
            sa.column(sa.sql.quoted_name(self.stored_names[place], True)).label(alias(place))
            for place in columns.values()
        ]
        row = sa.func.row_number().over(order_by=sa.text("(SELECT NULL)"))
        number = sa.cast(row, sa.BigInteger)  # Spark's has 32 bits, too few for the lots
        numbered = sa.select((number % LOTS).label("k"), *cells).select_from(self.source).subquery()
        lot = lot_of(numbered.c.k, seed)
        found = self._fetched(
            sa.select(numbered).where(lot < bound).order_by(lot, numbered.c.k).limit(size)
        )
        frame = pd.DataFrame.from_records(found, columns=[None, *columns], coerce_float=True)
        return len(found), {name: frame[name] for name in columns}

    def _fetched(self, query: Any) -> list[Any]:
        with asking_database(self.side), self.connect() as connection:
            return list(connection.execute(query))
