"""Ibis' Databricks backend, without the objects that it creates."""

from typing import Any

import ibis
import sqlglot
from ibis.backends.databricks import Backend
from ibis.common.exceptions import TableNotFound


class ReadingBackend(Backend):
    def _post_connect(self, **_: Any) -> None:
        """Ibis would create a volume for uploads here, and has no option against it."""
        self.raw_sql("SET TIME ZONE 'UTC'").close()

    def get_schema(
        self, table_name: str, *, catalog: str | None = None, database: str | None = None
    ) -> ibis.Schema:
        """From an answer with no rows, where Ibis would create a view."""
        table = sqlglot.table(table_name, db=database, catalog=catalog, quoted=True)
        try:
            with self.raw_sql(sqlglot.select("*").from_(table).limit(0)) as cursor:
                return ibis.Schema.from_pyarrow(cursor.fetchall_arrow().schema)
        except Exception as error:
            if "TABLE_OR_VIEW_NOT_FOUND" in str(error):
                raise TableNotFound(table_name) from error
            raise
