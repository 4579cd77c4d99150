"""What the search for shared rows puts in its queries."""

import re
from contextlib import nullcontext

import ibis
import numpy as np
import pandas as pd
import pytest
import sqlglot
from drivers import Driver, snowflake_in_duckdb

from advval_dagster import validate
from advval_dagster.tables.sought import Sought
from advval_dagster.tables.warehouses.fingerprints import candidates
from advval_dagster.tables.warehouses.ibis_library import open_ibis

CLICKHOUSE_BYTES, ORACLE_ITEMS = 262_144, 1000


def searches(database, rows, name="someone"):
    """In that database's SQL, for so many long texts with a number each."""
    local = ibis.duckdb.connect()
    named_so = type("Backend", (), {"name": database, "has_operation": local.has_operation})
    schema = {"email": "string", "born": "date"}
    table = open_ibis(ibis.table(schema, "people"), named_so, nullcontext, "train")
    sought = [
        Sought("email", texts=[f"{name * 5}{row}@shop.example" for row in range(rows)]),
        Sought("born", numbers=np.arange(rows) * -86_400.0),
    ]
    frames = candidates(table.library, table.frame, table.stored, sought)
    return [str(ibis.to_sql(frame, dialect=database, pretty=False)) for frame in frames]


def test_no_query_is_too_long_for_clickhouse():
    queries = searches("snowflake", 20_000)  # Ibis cannot write ClickHouse's on compiled sqlglot
    assert len(queries) == 2
    assert max(len(query.encode()) for query in queries) < 0.8 * CLICKHOUSE_BYTES


def test_no_list_is_too_long_for_oracle():
    (query,) = searches("oracle", 2500)
    lists = sqlglot.parse_one(query, "oracle").find_all(sqlglot.exp.In)
    assert sorted(len(one.expressions) for one in lists) == [500, ORACLE_ITEMS, ORACLE_ITEMS]


@pytest.mark.parametrize("database", ["athena", "bigquery", "oracle", "trino"])
def test_each_database_is_asked_for_hashes(database):
    (query,) = searches(database, 3)
    assert re.search("md5|sha2", query, re.IGNORECASE)
    assert len(re.findall(r"'[0-9a-f]{9}'", query)) == 3


def test_text_that_a_database_may_encode_otherwise_does_not_narrow_the_search():
    for database, narrows in (("oracle", False), ("trino", True)):
        (query,) = searches(database, 3, name="zoë")
        assert bool(re.search(r"WHERE.*\b(email|c0)\b", query)) == narrows


def test_no_value_reaches_the_query_log(monkeypatch, rng):
    rows = pd.DataFrame(
        {
            "email": [f"person{row}@shop.example" for row in range(1500)],
            "salary": 73_100_000 + rng.permutation(1500),
            "score": 0.731 + rng.permutation(1500) / 1_500_000,
        }
    )
    driver = Driver(snowflake_in_duckdb(PEOPLE=rows[:1400]))
    driver.install(monkeypatch, "snowflake.connector")
    for name in rows:
        source = "snowflake://ann:pw@shop/HR/ML#PEOPLE"
        result = validate(source, rows[1300:], features=[name], keep=[name], max_rows=200)
        assert result.shared_rows.share == 0.5, name
    assert not re.search(r"person|\b73[01]\d{5}\b|0\.73[01]", " ".join(driver.statements))
