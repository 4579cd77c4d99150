"""Warehouses that speak Spark's SQL, with a local Spark to answer for them."""

from contextlib import nullcontext
from types import SimpleNamespace

import pyarrow as pa
import pytest
import sqlalchemy as sa
from drivers import Driver
from helpers import customers, in_cents, named
from sqlalchemy.engine.default import DefaultDialect

from advval_dagster import validate
from advval_dagster.errors import ReadError
from advval_dagster.tables.sources.sql import open_sql


@pytest.fixture(scope="module")
def session(spark):
    """One of its own, since Databricks' connection sets the zone."""
    own = spark.newSession()
    rows = customers(3000, 1).sort_values("joined").astype({"joined": "M8[us]"})
    for name, frame in {"past": rows[:2700], "today": in_cents(rows[2700:])}.items():
        cells = pa.Table.from_pandas(frame, preserve_index=False)
        own.createDataFrame(cells).createTempView(name)
    return own


def test_databricks_is_only_read_on_one_connection(session, monkeypatch):
    driver = Driver(lambda sql: session.sql(sql).toArrow()).install(monkeypatch, "databricks.sql")
    url = "databricks://token:dapi@shop.example?http_path=/sql/7"
    result = validate(f"{url}#past", f"{url}#today", time_column="joined", max_rows=300)
    assert named(result) == ["income"]
    assert (driver.writes, len(driver.logins), driver.open) == ([], 1, 0)
    assert any(" IN (" in statement for statement in driver.statements)
    with pytest.raises(ReadError, match="test's table was not found"):
        validate(f"{url}#past", f"{url}#absent")


class Rows(list):
    """What SQLAlchemy's connection gives."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.clear()


def test_a_sql_batch_on_spark_does_not_overflow(session):
    dialect, connections = DefaultDialect(), []
    dialect.identifier_preparer = dialect.preparer(dialect, initial_quote="`")

    def execute(query):
        sql = query.compile(dialect=dialect, compile_kwargs={"literal_binds": True})
        frame = session.sql(str(sql))
        rows = Rows(map(tuple, frame.collect()))
        rows.cursor = SimpleNamespace(description=[(name,) for name in frame.columns])
        return rows

    def connect():
        connections.append(SimpleNamespace(execute=execute))
        return nullcontext(connections[-1])

    batch = open_sql(sa.table("today"), connect, "test")
    connections.clear()
    result = validate(customers(1000, 2), batch, ignore=["joined"], max_rows=200)
    assert (named(result), result.rows.test, len(connections)) == (["income"], 300, 1)
