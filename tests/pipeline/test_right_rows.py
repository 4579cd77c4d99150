"""A gate that loads its own tables judges the rows that it names, or refuses."""

import dagster as dg
import duckdb
import ibis
import pandas as pd
import pytest
import yaml
from helpers import customers, in_cents, named

from advval_dagster import AdversarialValidationComponent, Result, build_adversarial_validation

GATE = "adversarial_check"
DAY = "2024-01-02"
ROWS = 200  # of each day and shop
BY_DIMENSION = {"day": "day", "shop": "shop"}


def from_yaml(path, train, test, partitions_def=None, **database):
    attributes = {"train": train, "test": test, "database": {"url": f"duckdb://{path}"} | database}
    component = AdversarialValidationComponent.resolve_from_yaml(yaml.safe_dump(attributes))
    more = {"partitions_def": partitions_def, "features": ["age", "income"]}
    return component.model_copy(update=more).build_defs(None)


def stored(path, **tables):
    """`past__orders` is the table `orders` of the schema `past`."""
    with duckdb.connect(path) as connection:
        for name, rows in tables.items():
            schema, table = name.split("__")
            connection.register("given", rows)
            connection.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            connection.sql(f"CREATE TABLE {schema}.{table} AS FROM given")


def table(key, **more):
    return dg.asset(key=dg.AssetKey.from_user_string(key), **more)(lambda: dg.MaterializeResult())


def result_of(run):
    assert "result" in run.checks["auc_below_threshold"].metadata, run.errors
    return Result.from_dict(run.checks["auc_below_threshold"].metadata["result"].value)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.duckdb"


@pytest.mark.parametrize(
    ("train", "test", "metadata"),
    [
        ("past/orders", "now/orders", {}),
        ("orders", "lake/now/orders", {}),
        ("a/past/orders", "b/past/orders", {"schema": "now"}),
    ],
)
def test_tables_are_found_where_the_io_manager_wrote_them(project, path, train, test, metadata):
    io = pytest.importorskip("dagster_duckdb_pandas")

    @dg.asset(key=train.split("/"))
    def past() -> pd.DataFrame:
        return customers(ROWS, 1)

    @dg.asset(key=test.split("/"), metadata=metadata)
    def now() -> pd.DataFrame:
        return in_cents(customers(ROWS, 2))

    if "/" in train:
        stored(path, main__orders=customers(ROWS, 3))
    manager = io.DuckDBPandasIOManager(database=str(path))
    project.define(past, now, from_yaml(path, train, test), resources={"io_manager": manager})
    assert project.run(train, test).success
    assert named(result_of(project.run(GATE))) == ["income"]


@pytest.mark.parametrize(
    ("train", "test", "database"),
    [
        ("a/past/orders", "b/past/orders", {}),
        ("orders", "main/orders", {}),
        ("past/orders", "recent", {"test_table": "shop.PAST.orders"}),
        ("a/past/orders", "b/past/orders", {"split_column": "plan", "test_value": "train"}),
    ],
)
def test_one_table_for_both_sides_is_refused(project, path, train, test, database):
    stored(path, main__orders=customers(ROWS, 1), past__orders=customers(ROWS, 2))
    project.define(table(train), table(test), from_yaml(path, train, test, **database))
    assert "train and test are one table" in project.run(GATE).errors


def test_one_table_that_is_named_twice_is_refused_at_load(path):
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="one table"):
        from_yaml(path, "past", "now", train_table="orders", test_table='"orders"')


@pytest.mark.parametrize("form", ["url", "ibis", "pandas"])
def test_a_load_that_drops_the_prefix_is_refused(project, path, form):
    def by_last_part(context, key):
        if form == "url":
            return f"duckdb://{path}#{key.path[-1]}"
        found = ibis.connect(f"duckdb://{path}").table(key.path[-1])
        return found if form == "ibis" else found.to_pandas()

    stored(path, main__orders=customers(ROWS, 1))
    gate = build_adversarial_validation(train="past/orders", test="now/orders", load=by_last_part)
    project.define(table("past/orders"), table("now/orders"), gate)
    assert "load= gives the same table" in project.run(GATE).errors


@pytest.fixture
def grid(project, path):
    """Partitions by day and shop, of a table in which one shop's day is in cents."""
    shops = dg.StaticPartitionsDefinition(["eu", "us"])
    parts = {
        (day, shop): customers(ROWS, 10 * int(day[-1]) + at).assign(
            day=pd.Timestamp(day).date(), shop=shop, key=f"{day}|{shop}"
        )
        for day in ("2024-01-01", DAY)
        for at, shop in enumerate(shops.get_partition_keys())
    }
    parts[DAY, "eu"] = in_cents(parts[DAY, "eu"])
    stored(path, main__sales=pd.concat(parts.values()), main__fixed=parts["2024-01-01", "us"])
    return dg.MultiPartitionsDefinition({"day": project.days, "shop": shops})


def loading(path, choose):
    def load(context, key):
        rows = ibis.connect(f"duckdb://{path}").table(key.path[-1])
        return rows if context.side == "train" else rows.filter(choose(context, rows))

    return load


def by_window(context, rows):
    start, end = context.partition_time_window
    return (rows.day >= start.date()) & (rows.day < end.date())


def by_day(context, rows):
    return rows.day == context.partition_key.keys_by_dimension["day"]


def by_shop(context, rows):
    return rows.shop.isin([key.keys_by_dimension["shop"] for key in context.partition_keys])


def by_both(context, rows):
    return by_window(context, rows) & by_shop(context, rows)


def by_whole_key(context, rows):
    return rows.key == context.partition_key


def define_sales(project, path, how, own, gates):
    """`how` is `partition_column` or a filter. `own` are the asset's partitions."""
    if callable(how):
        gate = build_adversarial_validation(
            train="fixed",
            test="sales",
            partitions_def=gates,
            load=loading(path, how),
            features=["age", "income"],
        )
    else:
        gate = from_yaml(path, "fixed", "sales", gates, partition_column=how)
    project.define(table("fixed"), table("sales", partitions_def=own), gate)


@pytest.mark.parametrize(
    ("how", "is_partitioned"),
    [
        (BY_DIMENSION, True),
        (BY_DIMENSION, False),
        ("key", True),
        (by_both, True),
        (by_whole_key, True),
    ],
)
def test_each_shops_day_is_judged_on_its_own_rows(project, path, grid, how, is_partitioned):
    define_sales(project, path, how, grid if is_partitioned else None, grid)
    eu, us = (result_of(project.run(GATE, partition_key=f"{DAY}|{shop}")) for shop in ("eu", "us"))
    assert (named(eu), named(us), eu.rows.test, us.rows.test) == (["income"], [], ROWS, ROWS)


@pytest.mark.parametrize(
    ("how", "is_partitioned", "problem"),
    [
        ("day", True, "the dimension 'shop'"),
        ({"shop": "shop"}, True, "the dimension 'day'"),
        (by_window, True, "keys_by_dimension['shop']"),
        (by_window, False, "keys_by_dimension['shop']"),
        (by_day, True, "keys_by_dimension['shop']"),
        (by_shop, True, "keys_by_dimension['day']"),
    ],
)
def test_a_filter_on_one_of_two_dimensions_is_refused(
    project, path, grid, how, is_partitioned, problem
):
    define_sales(project, path, how, grid if is_partitioned else None, grid)
    (refusal,) = project.run(GATE, partition_key=f"{DAY}|us").logged_errors
    assert ("Could not evaluate" in refusal, problem in refusal) == (True, True), refusal


@pytest.mark.parametrize("how", ["day", by_window])
def test_a_daily_gate_needs_no_filter_on_shops_for_it_reads_them_all(project, path, grid, how):
    define_sales(project, path, how, grid, project.days)
    assert result_of(project.run(GATE, partition_key="2024-01-01")).rows.test == 2 * ROWS
