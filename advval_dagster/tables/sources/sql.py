"""A SQLAlchemy table or query, as Great Expectations has them. It is only ever test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from advval_dagster.tables.dialects import PLAIN
from advval_dagster.tables.extremes import MAX_TEXTS
from advval_dagster.tables.failures import asking_database
from advval_dagster.tables.missing_markers import STAND_INS
from advval_dagster.tables.picking import Condition, count_among
from advval_dagster.tables.table import Header, Selection, Table
from advval_dagster.tables.warehouses.connections import Connect, shared_connection
from advval_dagster.tables.warehouses.grouping import Grouping, Groups
from advval_dagster.tables.warehouses.lots import LOTS, lot_of
from advval_dagster.tables.warehouses.remote import Draw, RemoteTable
from advval_dagster.tables.warehouses.storage import Storage, alias

STORAGES = {
    **dict.fromkeys(("integer", "floating", "decimal"), Storage.NUMBER),
    **dict.fromkeys(("date", "datetime", "datetime64"), Storage.LOCAL_TIME),
    "string": Storage.TEXT,
}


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

    def storage(self, name: str, examples: pd.Series) -> Storage:
        """From the cells, since the table need not declare its types."""
        return STORAGES.get(pd.api.types.infer_dtype(examples), Storage.OTHER)

    def groups(self, grouping: Grouping) -> Groups:
        def text(name: str) -> Any:
            cell = self._cell(self.places[name])
            is_stand_in = sa.func.lower(cell).in_(STAND_INS)
            return sa.case((is_stand_in, cell)) if name in grouping.free_texts else cell

        cells = [
            *map(text, grouping.keys),
            *(self._cell(self.places[n]) for n in grouping.quantities),
        ]
        rows = sa.select(*(one.label(alias(at)) for at, one in enumerate(cells)))
        columns = list(rows.select_from(self.source).subquery().c)
        keys, quantities = columns[: len(grouping.keys)], columns[len(grouping.keys) :]
        ends = [end(one) for one in quantities for end in (sa.func.min, sa.func.max)]
        query = sa.select(sa.func.count(), *keys, *ends).group_by(*keys).limit(MAX_TEXTS + 1)
        found = pd.DataFrame.from_records(self._fetched(query), coerce_float=True)
        counts, *answers = (series for _, series in found.items())
        names = [*grouping.keys, *np.repeat(grouping.quantities, 2).tolist()]
        by_name = defaultdict(list)
        for name, series in zip(names, answers, strict=True):
            by_name[name].append(series)
        return Groups(counts.to_numpy(int), np.zeros(len(found), int), by_name)

    def count_ranges(self, conditions: Sequence[Condition]) -> list[int]:
        """Each distinct value is sent and judged here: a range would need the column's type."""
        counts = np.zeros(len(conditions), int)
        for name in {one.name for one in conditions}:
            own = [at for at, one in enumerate(conditions) if one.name == name]
            cell = self._cell(self.places[name])
            query = sa.select(cell, sa.func.count()).select_from(self.source).group_by(cell)
            with asking_database(self.side), self.connect() as connection:
                answer = connection.execute(query, execution_options={"yield_per": MAX_TEXTS})
                for part in answer.partitions():
                    frame = pd.DataFrame.from_records(part, coerce_float=True)
                    counts[own] += count_among([conditions[at] for at in own], frame[0], frame[1])
        return counts.tolist()

    def _cell(self, place: int) -> Any:
        return sa.column(sa.sql.quoted_name(self.stored_names[place], True))

    def _draw(
        self, columns: Selection, bound: int, size: int, seed: Sequence[int]
    ) -> tuple[int, dict[str, pd.Series]]:
        """Lots follow from the order of storage, since SQLAlchemy knows no hash and no types."""
        cells = [self._cell(place).label(alias(place)) for place in columns.values()]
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
