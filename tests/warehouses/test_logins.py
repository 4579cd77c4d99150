"""A comparison logs in once, with what its URL says, and only reads."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from drivers import Driver, snowflake_in_duckdb
from helpers import customers, in_cents, named

from advval_dagster import InputError, assess, reweight, validate
from advval_dagster.errors import ReadError
from advval_dagster.tables.opening import open_table


def airflow_url(kind, extra, **parts):
    from airflow.sdk import Connection

    return Connection(conn_id="shop", conn_type=kind, extra=json.dumps(extra), **parts).get_uri()


@pytest.fixture
def snowflake(monkeypatch):
    rows = customers(6000, 1).sort_values("joined")
    answer = snowflake_in_duckdb(PAST=rows[:5400], TODAY=in_cents(rows[5400:]))
    return Driver(answer).install(monkeypatch, "snowflake.connector")


@pytest.fixture
def databricks(monkeypatch):
    return Driver(lambda _: pa.table({"age": [30]})).install(monkeypatch, "databricks.sql")


@pytest.mark.parametrize("options", ["", "&create_object_udfs=False"])
def test_snowflake_is_only_read_on_one_connection(snowflake, options):
    url = f"snowflake://ann%40shop.example:p%2Fw@org-shop/SALES/ML?warehouse=SMALL{options}"
    result = validate(f"{url}#PAST", f"{url}#TODAY", time_column="joined", max_rows=600)
    assert named(result) == ["income"]
    assert (snowflake.writes, snowflake.open) == ([], 0)
    assert any(" IN (" in statement for statement in snowflake.statements)
    assert not any("ibis_udfs" in statement.lower() for statement in snowflake.statements)
    login = {"user": "ann@shop.example", "password": "p/w", "account": "org-shop"}
    assert snowflake.logins == [login | {"database": "SALES", "schema": "ML", "warehouse": "SMALL"}]


def test_every_entry_point_connects_once_and_closes_after_an_error(snowflake):
    past, today = (f"snowflake://ann:pw@shop/SALES/ML#{name}" for name in ("PAST", "TODAY"))
    options = {"features": ["age", "plan"], "max_rows": 300}
    assess(past, today, target="active", **options)
    reweight(customers(300, 1), today, **options)
    with pytest.raises(InputError, match="absent"):
        validate(past, today, target="absent")
    assert (len(snowflake.logins), snowflake.open) == (3, 0)


@pytest.mark.parametrize(
    "url",
    [
        "databricks://token:dapi%2F1@shop.example?http_path=/sql/1.0/w/7&catalog=sales&schema=ml",
        "databricks://:dapi%2F1@shop.example/sales/ml?http_path=/sql/1.0/w/7",
        "databricks://shop.example/sql/1.0/w/7?access_token=dapi%2F1&catalog=sales&schema=ml",
    ],
)
def test_databricks_gets_its_host_and_token_and_creates_nothing(databricks, url):
    assert open_table(f"{url}#orders", "train").names == ["age"]
    (login,) = databricks.logins
    wanted = {"server_hostname": "shop.example", "access_token": "dapi/1", "catalog": "sales"}
    assert login.items() >= (wanted | {"http_path": "/sql/1.0/w/7", "schema": "ml"}).items()
    assert (databricks.writes, databricks.open) == ([], 0)


def test_airflows_url_for_databricks(databricks):
    extra = {"token": "dapi", "http_path": "/sql/7", "session_configuration": {"ansi_mode": "true"}}
    url = airflow_url("databricks", extra, host="https://shop.example", schema="ml")
    open_table(f"{url}#orders", "train")
    wanted = {"server_hostname": "shop.example", "access_token": extra.pop("token"), "schema": "ml"}
    assert databricks.logins[0].items() >= (wanted | extra).items()


@pytest.mark.parametrize("insecure", [False, "false"])  # the first needs __extra__
def test_airflows_url_for_snowflake(snowflake, insecure):
    extra = {"account": "shop", "database": "SALES", "role": "READER", "insecure_mode": insecure}
    login = {"login": "ann@shop.example", "password": "p+w#", "schema": "ML"}
    open_table(f"{airflow_url('snowflake', extra | {'region': ''}, **login)}#PAST", "train")
    login["user"] = login.pop("login")
    assert snowflake.logins == [extra | login | {"insecure_mode": False}]


def test_the_password_unlocks_a_snowflake_key(snowflake):
    key, form = ec.generate_private_key(ec.SECP256R1()), serialization.PrivateFormat.PKCS8
    locked = serialization.BestAvailableEncryption(b"open")
    text = key.private_bytes(serialization.Encoding.PEM, form, locked).decode()
    for extra in ({"private_key_content": text}, {"private_key_file": "key.p8"}):
        url = airflow_url("snowflake", extra | {"account": "shop"}, login="ann", password="open")
        open_table(f"{url}#PAST", "train")
    by_text, by_file = snowflake.logins
    given = serialization.load_der_private_key(by_text["private_key"], None)
    assert given.private_numbers() == key.private_numbers()
    assert (by_file["private_key_file_pwd"], by_file["password"]) == ("open", None)


def test_airflows_url_for_a_postgresql_role_that_may_only_read(postgres, train, monkeypatch):
    address = postgres.engine.url
    role = f"reader@{address.database}"
    train.to_sql("granted", postgres.engine, index=False)
    postgres.run(f'CREATE ROLE "{role}" LOGIN; GRANT SELECT ON granted TO "{role}"')
    extra = {"connect_timeout": 30, "sslmode": "disable", "cursor": "dictcursor", "iam": False}
    parts = {"login": role, "host": address.host, "port": address.port, "schema": address.database}
    source = f"{airflow_url('postgres', extra, **parts)}#granted"
    assert "__extra__" in source
    logins, connect = [], psycopg.connect
    monkeypatch.setattr(psycopg, "connect", lambda **own: logins.append(own) or connect(**own))
    assert validate(source, source, max_rows=500).rows.train == len(train)
    assert [(login["user"], login["connect_timeout"]) for login in logins] == [(role, 30)]


def test_airflows_url_for_mysql(mysql):
    address = mysql.engine.url
    mysql.run("CREATE TABLE reached (age int)")
    parts = {"login": address.username, "host": address.host, "port": address.port}
    extra = {"charset": "utf8mb4", "cursor": "SSCursor", "local_infile": False}
    url = airflow_url("mysql", extra, schema=address.database, **parts)
    assert open_table(f"{url}#reached", "train").names == ["age"]


def test_airflows_url_for_a_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "my shop.db")) as connection:
        pd.DataFrame({"age": [30]}).to_sql("rows", connection, index=False)
    url = airflow_url("sqlite", {}, host=str(tmp_path / "my shop.db"))
    assert open_table(f"{url}#rows", "train").names == ["age"]


@pytest.mark.parametrize("extra", ["%7Bsecret", "%5B%22secret%22%5D"])
def test_extras_that_are_no_json_object_are_refused_unquoted(snowflake, extra):
    with pytest.raises(InputError, match="URL cannot be read") as caught:
        open_table(f"snowflake://ann@shop/SALES?__extra__={extra}#PAST", "train")
    assert "secret" not in str(caught.value)
    assert not isinstance(caught.value, ReadError)
