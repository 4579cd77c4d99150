"""A database table or query. Only the sampled rows leave the database."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from advval_dagster.tables.dialects import PLAIN
from advval_dagster.tables.failures import rows_changed, running_query
from advval_dagster.tables.reservoir import Reservoir
from advval_dagster.tables.sources.pandas_frame import frame_batch
from advval_dagster.tables.streams import batch_rows
from advval_dagster.tables.table import Answer, Batch, Header, RowSample, Selection, Table

POSITION = "advval_position"
LIST_LENGTH = 1000  # some databases allow no longer list

Connect = Callable[[], AbstractContextManager[Any]]


def open_sql(source: Any, connect: Connect, side: str) -> Table:
    """`source` is a SQLAlchemy table or subquery."""
    with running_query(side), connect() as connection:
        names = tuple(
            connection.execute(sa.select(sa.text("*")).select_from(source).limit(0)).keys()
        )
    return SqlTable(
        side=side,
        header=Header.of(names),
        dialect=PLAIN,  # a driver's types say little: SQLite has no dates or booleans
        source=source,
        connect=connect,
        stored_names=names,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class SqlTable(Table):
    source: Any
    connect: Connect
    stored_names: tuple[str, ...]

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        with running_query(self.side), self.connect() as connection:
            rows = connection.scalar(sa.select(sa.func.count()).select_from(self.source))
            positions = Reservoir(size, seed).held_after(rows)
            found = connection.execute(self._rows_at(positions, columns)).all()
        if len(found) != len(positions):
            raise rows_changed(self.side)
        frame = _frame(found, [*columns, POSITION])
        return RowSample(rows, positions, {name: frame[name] for name in columns})

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        start, places = 0, {name: place for place, name in enumerate(columns)}
        for frame in self._frames(columns):
            yield work(frame_batch(frame, places, start, self.side))
            start += len(frame)

    def _frames(self, columns: Selection) -> Iterator[pd.DataFrame]:
        query = sa.select(*self._columns(columns)).select_from(self.source)
        with running_query(self.side), self.connect() as connection:
            found = connection.execute(query.execution_options(stream_results=True))
            for rows in found.partitions(batch_rows(len(columns))):
                yield _frame(rows, list(columns))

    def _columns(self, columns: Selection) -> list[Any]:
        names = (self.stored_names[place] for place in columns.values())
        return [sa.column(sa.sql.quoted_name(name, True)) for name in names]

    def _rows_at(self, positions: np.ndarray, columns: Selection) -> Any:
        number = sa.func.row_number().over(order_by=sa.text("(SELECT NULL)")).label(POSITION)
        numbered = sa.select(*self._columns(columns), number).select_from(self.source).subquery()
        # Written out, since drivers limit the number of parameters.
        lists = [
            ", ".join(map(str, positions[at : at + LIST_LENGTH] + 1))
            for at in range(0, len(positions), LIST_LENGTH)
        ]
        wanted = sa.or_(sa.false(), *(sa.text(f"{POSITION} IN ({numbers})") for numbers in lists))
        return sa.select(numbered).where(wanted).order_by(numbered.c[POSITION])


def _frame(rows: Sequence[Any], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame.from_records(list(rows), columns=names, coerce_float=True)
