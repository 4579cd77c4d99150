"""A database table or query. Only the sampled rows leave the database."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from advval_dagster.tables.pandas_table import PandasTable
from advval_dagster.tables.streams import batch_rows
from advval_dagster.tables.table import Answer, Batch, Table

POSITION = "advval_position"
LIST_LENGTH = 1000  # some databases allow no longer list


class SqlTable(Table):
    is_text = True  # a driver's types say little: SQLite has no dates or flags

    def __init__(
        self, source: Any, connect: Callable[[], AbstractContextManager[Any]], side: str
    ) -> None:
        self._source, self._connect = source, connect
        super().__init__(
            side, self._fetch(sa.select(sa.text("*")).select_from(source).limit(0)).columns
        )

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def _rows(self) -> int:
        return int(self._fetch(sa.select(sa.func.count()).select_from(self._source)).iloc[0, 0])

    def _take(self, positions: np.ndarray) -> list[pd.Series]:
        return [series for _, series in self._at(positions).items()]

    def _map(self, work: Callable[[Batch], Answer], places: list[int]) -> Iterator[Answer]:
        size = batch_rows(len(self.stored_names))
        for start in range(0, len(self), size):
            frame = self._at(np.arange(start, min(start + size, len(self))))
            yield from PandasTable(frame, self.side)._map(work, places)

    def _at(self, positions: np.ndarray) -> pd.DataFrame:
        number = sa.func.row_number().over(order_by=sa.text("(SELECT NULL)")).label(POSITION)
        columns: list[Any] = [
            sa.column(sa.sql.quoted_name(name, True)) for name in self.stored_names
        ]
        numbered = sa.select(*columns, number).select_from(self._source).subquery()
        # Written out, since drivers limit the number of parameters.
        lists = [
            ", ".join(map(str, positions[at : at + LIST_LENGTH] + 1))
            for at in range(0, len(positions), LIST_LENGTH)
        ]
        wanted = sa.or_(sa.false(), *(sa.text(f"{POSITION} IN ({numbers})") for numbers in lists))
        return self._fetch(sa.select(numbered).where(wanted).order_by(numbered.c[POSITION])).iloc[
            :, :-1
        ]

    def _fetch(self, query: Any) -> pd.DataFrame:
        with self._connect() as connection:
            rows = connection.execute(query)
            return pd.DataFrame.from_records(
                list(rows), columns=list(rows.keys()), coerce_float=True
            )
