import os
import shutil
import sqlite3
import sys
from contextlib import closing

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest
import sqlalchemy as sa
from servers import database_url
from sqlalchemy.dialects.mysql import DATETIME

from advval_dagster.tables.warehouses.ibis_library import IbisLibrary
from advval_dagster.tables.warehouses.spark_library import SparkLibrary


class Server:
    def __init__(self, kind):
        self.engine = sa.create_engine(database_url(kind), poolclass=sa.NullPool)
        self.url = self.engine.url.set(drivername=self.engine.name, query={}).render_as_string(
            False
        )

    def run(self, statements):
        with self.engine.begin() as connection:
            connection.connection.cursor().execute(statements)


@pytest.fixture(scope="session")
def postgres():
    return Server("postgres")


@pytest.fixture
def mysql(monkeypatch):
    # Ibis' own driver, mysqlclient, has no wheel for Linux. PyMySQL has the same interface.
    monkeypatch.setitem(sys.modules, "MySQLdb", pymysql)
    return Server("mysql")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java"):
        if os.environ.get("CI"):
            pytest.fail("CI needs Java")
        pytest.skip("install Java, for Spark")
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.maxResultSize": "2m",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # quicker for a short life
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "America/Los_Angeles",  # no answer may depend on it
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def store(request, tmp_path):
    """Puts a frame in the warehouse that the test names, and gives the split."""

    def put(frame, name="Rows", types=None):
        if request.param == "spark":
            cells = pa.Table.from_pandas(frame, preserve_index=False)
            pq.write_table(cells, tmp_path / name, coerce_timestamps="us")
            return request.getfixturevalue("spark").read.parquet(str(tmp_path / name))
        if request.param == "postgres":
            server = request.getfixturevalue("postgres")
            frame.to_sql(name, server.engine, index=False, if_exists="replace", dtype=types)
            # As on a replica, not even a temporary table can be made.
            return f"{server.url}?options=-c%20default_transaction_read_only%3Don#{name}"
        if request.param == "mysql":
            server = request.getfixturevalue("mysql")
            times = dict.fromkeys(frame.select_dtypes(["datetime", "datetimetz"]), DATETIME(fsp=6))
            floats = dict.fromkeys(frame.select_dtypes(float), sa.Double)
            frame.to_sql(
                name, server.engine, index=False, if_exists="replace", dtype=times | floats
            )
            return f"{server.url}?init_command=SET%20SESSION%20TRANSACTION%20READ%20ONLY#{name}"
        path = tmp_path / f"shop.{request.param}"
        if request.param == "duckdb":
            with duckdb.connect(path) as connection:
                connection.from_df(frame).create(name)
        else:
            with closing(sqlite3.connect(path)) as connection:
                frame.to_sql(name, connection, index=False)
        return f"{request.param}://{path}#{name}"

    return put


@pytest.fixture
def sent(monkeypatch):
    """The rows of each answer that came from a warehouse."""
    sizes = []
    for library in (IbisLibrary, SparkLibrary):

        def counting(self, frame, fetch=library.fetch):
            cells = fetch(self, frame)
            sizes.append(len(cells))
            return cells

        monkeypatch.setattr(library, "fetch", counting)
    return sizes
