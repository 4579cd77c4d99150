"""URLs, Ibis' tables and what differs between databases."""

import json
import sqlite3
from contextlib import closing, nullcontext

import duckdb
import ibis
import pytest
import sqlglot
from helpers import customers, in_cents, named, run

from advval_dagster import InputError, validate
from advval_dagster.cli.main import main
from advval_dagster.errors import ReadError
from advval_dagster.tables.warehouses.ibis_library import open_ibis

ORDERS = """
    SELECT n AS order_id, date '2024-01-01' + n / 10000 AS day,
        round(exp(8 + random())::numeric, 2) AS "Amount", (random() * 1000)::numeric / 7 AS ratio,
        (random() * 60)::int AS age, (enum_range(NULL::plan))[1 + (random() < 0.3)::int] AS plan,
        md5(n::text)::uuid AS token, 'ab'::char(4) AS padded, random() < 0.7 AS active
    FROM generate_series({}, {}) n
"""


@pytest.fixture
def shop(tmp_path, monkeypatch, train, test):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("shop.duckdb") as connection:
        connection.sql('CREATE SCHEMA "Ml.Splits"')
        connection.sql("CREATE TABLE train AS FROM train")
        connection.sql('CREATE TABLE "Ml.Splits"."it\'s; Test" AS FROM test')
        connection.from_df(in_cents(test)).create("broken")
    return "duckdb://shop.duckdb"


def test_postgresql_sends_only_samples_of_a_table_and_a_view(postgres, sent):
    postgres.run(f"""
        CREATE TYPE plan AS ENUM ('basic', 'pro'); CREATE SCHEMA "Sales"; SELECT setseed(0.1);
        CREATE TABLE "Sales".past AS {ORDERS.format(0, 199_999)};
        CREATE TABLE today AS {ORDERS.format(200_000, 209_999)};
        CREATE VIEW cents AS SELECT day, "Amount" * 100 AS "Amount", age FROM today;
    """)
    past, options = f"{postgres.url}#Sales.past", {"time_column": "day", "max_rows": 2000}
    result = validate(past, f"{postgres.url}#today", **options)
    assert (result.verdict, result.rows.train, result.periods.train_periods) == (
        "pass",
        200_000,
        20,
    )
    assert sum(sent) < 15_000
    result = validate(past, f"{postgres.url}#cents", features=["Amount", "age"], max_rows=2000)
    assert named(result) == ["Amount"]


def test_a_dropped_connection_may_be_retried(postgres, train):
    postgres.run("""
        CREATE VIEW dropping AS SELECT n AS age FROM generate_series(1, 5000) n
        WHERE CASE WHEN n = 4000 THEN pg_terminate_backend(pg_backend_pid()) ELSE true END
    """)
    connection = ibis.connect(postgres.url)
    for source in (f"{postgres.url}#dropping", connection.table("dropping")):
        with pytest.raises(ReadError, match=r"test's database dropped the connection.*run again"):
            validate(train, source)


def test_a_search_that_cannot_find_trains_own_rows_is_an_error(shop):
    test = ibis.connect(shop).table("broken").mutate(noise=ibis.random())
    with pytest.raises(ReadError, match=r"did not find again .* query that is random"):
        validate(test, test, max_rows=200)


def test_text_among_sqlites_numbers_is_explained(tmp_path, train):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        train.to_sql("rows", connection, index=False)
        connection.executescript("UPDATE rows SET income = 'unknown' WHERE age = 30")
    source = f"sqlite://{tmp_path}/shop.db#rows"
    with pytest.raises(InputError, match=r"'income' in test has values of type float64.*ignore="):
        validate(train, source)
    assert validate(train, source, ignore=["income"]).verdict == "pass"


def test_names_stay_names_and_the_file_is_left_unlocked(shop, monkeypatch):
    monkeypatch.setenv("SHOP_URL", shop)
    assert validate("${SHOP_URL}#train", f'{shop}#"Ml.Splits".it\'s; Test').verdict == "pass"
    opened = run("python", "-c", "import duckdb; duckdb.connect('shop.duckdb')", cwd=".")
    assert opened.returncode == 0, opened.stderr


def test_two_urls_of_one_file_may_differ_in_their_options(shop):
    assert named(validate(f"{shop}?read_only=true#train", f"{shop}#broken")) == ["income"]


def test_an_ibis_query_is_a_split(shop):
    connection = ibis.connect(shop)
    train, broken = connection.table("train"), connection.table("broken")
    assert named(validate(train.filter(train.age > 30), broken.filter(broken.age > 30))) == [
        "income"
    ]
    assert validate(train, ibis.memtable(customers(500, 3))).verdict == "pass"
    with pytest.raises(InputError, match=r"test has 0 rows"):
        validate(train, broken.filter(broken.age < 0))
    with pytest.raises(InputError, match="no single connection"):
        validate(train, broken.unbind())


@pytest.mark.parametrize(
    ("source", "problem", "may_pass"),
    [
        ("duckdb://shop.duckdb", "names no table", False),
        ("duckdb://shop.duckdb#a..b", "no clear name", False),
        ("duckdb://shop.duckdb#train; DROP TABLE train", "table was not found", True),
        ("duckdb://gone.duckdb#train", "file was not found", True),
        ("sqlite://gone.db#train", "file was not found", True),
        ("${NO_SUCH_URL}#train", "NO_SUCH_URL. Set that variable", False),
        ("snowflake://user@account/db#train", r"Install ibis-framework\[snowflake\]", False),
    ],
)
def test_a_bad_url_is_explained(shop, tmp_path, source, problem, may_pass):
    with pytest.raises(InputError, match=problem) as caught:
        validate(f"{shop}#train", source)
    assert isinstance(caught.value, ReadError) == may_pass
    assert [path.name for path in tmp_path.iterdir()] == ["shop.duckdb"]


def test_the_command_line_takes_urls_and_spares_the_database(shop, capsys):
    splits = [f"{shop}#train", f"{shop}#broken"]
    assert main(["check", *splits, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["culprits"][0]["column"] == "income"
    assert main(["check", *splits, "--html", "shop.duckdb"]) == 2
    assert "would change an input" in capsys.readouterr().err


class Compiling:
    """Keeps each query in another database's SQL, and has DuckDB answer it."""

    def __init__(self, backend, name):
        self.backend, self.name, self.queries = backend, name, []
        self.has_operation = backend.has_operation
        # BigQuery's. DuckDB's MD5 is hexadecimal already.
        backend.raw_sql("CREATE SCHEMA safe; CREATE MACRO safe.mod(a, b) AS a % b")
        backend.raw_sql("CREATE MACRO to_hex(text) AS text; CREATE MACRO hex(text) AS text")
        backend.raw_sql(
            "CREATE MACRO xxhash64(a, b, c, d, e := 0) AS hash(a, b, c, d, e)"
        )  # Spark's

    def to_pyarrow(self, query):
        self.queries.append(str(ibis.to_sql(query.unbind(), dialect=self.name)))
        return self.backend.to_pyarrow(query)


@pytest.mark.parametrize(
    ("dialect", "hashed", "name"),
    [
        ("snowflake", "HASH(", '"Income"'),
        ("bigquery", "FARM_FINGERPRINT(", "`Income`"),
        ("databricks", "XXHASH64(", "`Income`"),
    ],
)
def test_every_query_compiles_for_the_cloud_warehouses(dialect, hashed, name):
    rows = customers(20_000, 1).rename(columns={"income": "Income"}).sort_values("joined")
    # So coarse that the search needs every kind of column.
    rows = rows[["joined", "plan", "active"]].assign(
        Income=rows["Income"] // 1000, tastes=[[0.5, age % 3] for age in rows["age"]]
    )
    local = ibis.duckdb.connect()
    local.con.from_df(rows[:-2000]).create("train")
    warehouse = Compiling(local, dialect)
    train = open_ibis(local.table("train"), warehouse, lambda: nullcontext(warehouse), "train")
    validate(train, rows[-2000:], time_column="joined", max_rows=500)
    count, sample, counts, periods, *searches = (
        sqlglot.parse_one(query, dialect).sql(dialect) for query in warehouse.queries
    )
    assert "COUNT(*)" in count
    assert "OVER" not in count + counts
    assert sample.endswith("LIMIT 500")
    assert all(hashed in query and name in query for query in (sample, periods))
    assert "GROUP BY" in counts
    assert searches
    assert all(" IN ('" in query and "MAX(" in query and "MD5(" in query for query in searches)


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
@pytest.mark.parametrize("database", ["duckdb", "postgres"])
def test_infinite_times_are_values_like_any_other(database, kind, request, tmp_path):
    tables = ";".join(
        f"""CREATE TABLE {name}_{kind} AS SELECT n * 7919 % 1000 AS amount, CASE
            WHEN n % {nth} = 0 THEN 'infinity' WHEN n % 50 = 1 THEN '-infinity'
            ELSE '2024-01-' || 10 + n % 19 END::{kind} AS valid_to
            FROM generate_series(1, 3000) AS numbers(n)"""
        for name, nth in (("some_open", 4), ("all_open", 1))
    )
    if database == "postgres":
        server = request.getfixturevalue("postgres")
        server.run(tables)
        url = server.url
    else:
        with duckdb.connect(tmp_path / "shop.duckdb") as connection:
            connection.execute(tables)
        url = f"duckdb://{tmp_path}/shop.duckdb"
    train, test = f"{url}#some_open_{kind}", f"{url}#all_open_{kind}"
    assert validate(train, train, max_rows=1000).verdict == "pass"
    (culprit,) = validate(train, test, max_rows=1000).culprits
    assert (culprit.column, "9999-12-31" in culprit.explanation) == ("valid_to", True)
