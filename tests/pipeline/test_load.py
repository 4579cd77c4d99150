"""Gates on assets that store no value."""

import dagster as dg
import duckdb
import ibis
import pandas as pd
import pytest
from helpers import customers, in_cents

from advval_dagster import (
    AdversarialValidationComponent,
    Result,
    build_adversarial_check,
    build_adversarial_validation,
    build_reweighting,
)

BAD_DAY = "2024-01-04"
ROWS = 300  # of each day
FROM_YAML = """
train: {train}
test: {test}
ignore: [day]
database:
  url: {url}
  {more}
"""
DAILY = """partition_column: day
partitions_def: {type: daily, start_date: "2024-01-01", end_date: "2024-01-06"}
"""


@pytest.fixture
def url(project, tmp_path, monkeypatch):
    """Of a database with `events`, by day, and `labelled`, whose test rows are broken."""
    days = [
        customers(ROWS, at).assign(day=pd.Timestamp(day).date())
        for at, day in enumerate(project.days.get_partition_keys())
    ]
    days[3] = in_cents(days[3])
    labelled = pd.concat([days[0].assign(split="train"), days[3].assign(split="test")])
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        for name, rows in (("events", pd.concat(days)), ("labelled", labelled), ("fixed", days[0])):
            connection.from_df(rows).create(name)
    monkeypatch.setenv("SHOP_URL", f"duckdb://{tmp_path}/shop.duckdb")
    return f"duckdb://{tmp_path}/shop.duckdb"


@pytest.fixture
def define(project, url):
    """Adds the tables' assets, and the resource `shop`."""

    def table(name, **more):
        return dg.asset(name=name, **more)(lambda: dg.MaterializeResult())

    events = table(
        "events", partitions_def=project.days, backfill_policy=dg.BackfillPolicy.single_run()
    )

    def defined(gate):
        shop = dg.ResourceDefinition(lambda _: ibis.connect(url))
        project.define(events, table("labelled"), table("fixed"), gate, resources={"shop": shop})

    defined.events = events
    return defined


def result_of(run):
    return Result.from_dict(run.checks["auc_below_threshold"].metadata["result"].value)


def by_window(context, key):
    table = context.resources.shop.table(key.path[-1])
    if not context.has_asset_partitions:
        return table
    start, end = context.partition_time_window
    return table.filter(table.day >= start.date(), table.day < end.date())


def by_key(context, key):
    table = context.resources.shop.table(key.path[-1])
    return table.filter(table.day == context.partition_key)


def by_side(context, key):
    table = context.resources.shop.table(key.path[-1])
    return table.filter(table.split == context.side).drop("split")


OPTIONS = {"required_resource_keys": {"shop"}, "ignore": ["day"]}


@pytest.mark.parametrize("how", [by_window, by_key, "yaml"])
def test_each_day_is_judged_against_those_before(project, define, how):
    if how == "yaml":
        text = FROM_YAML.format(train="events", test="events", url="${SHOP_URL}", more=DAILY)
        component = AdversarialValidationComponent.resolve_from_yaml(
            text.replace("ignore: [day]", "lookback: 2")
        )
        define(component.build_defs(None))
    else:
        events = define.events
        define(
            build_adversarial_validation(train=events, test=events, lookback=2, load=how, **OPTIONS)
        )
    runs = [project.run("adversarial_check", partition_key=day) for day in ("2024-01-03", BAD_DAY)]
    assert [run.success for run in runs] == [True, False], runs[0].errors
    assert {(result_of(run).rows.train, result_of(run).rows.test) for run in runs} == {(600, 300)}


def test_a_backfill_judges_each_day_against_a_fixed_table(project, define):
    gate = build_adversarial_check(train="fixed", test=define.events, load=by_window, **OPTIONS)
    define(gate)
    run = project.run("events", days=("2024-01-03", "2024-01-05"))
    checks = [one for one in run.get_asset_check_evaluations() if "auc" in one.check_name]
    assert [one.partition for one in checks if not one.passed] == [BAD_DAY]
    assert len(checks) == 3


@pytest.mark.parametrize("in_yaml", [False, True])
def test_one_table_holds_both_splits(project, define, in_yaml):
    if in_yaml:
        url, more = '"{{ env.SHOP_URL }}"', "split_column: split\ncheck_on: labelled"
        text = FROM_YAML.format(train="labelled", test="labelled", url=url, more=more)
        component = AdversarialValidationComponent.resolve_from_yaml(text)
        assert "shop.duckdb" not in repr(component)
        define(component.build_defs(None))
    else:
        define(build_adversarial_check(train="labelled", test="labelled", load=by_side, **OPTIONS))
    result = result_of(project.run("labelled"))
    assert ([one.column for one in result.culprits], result.rows.test) == (["income"], ROWS)


def test_weights_for_a_table_that_load_reads_in_order(project, define):
    def in_order(context, key):
        table = context.resources.shop.table(key.path[-1])
        day = "2024-01-01" if context.side == "train" else BAD_DAY
        return table.filter(table.day == day).order_by("income").to_pandas()

    define(
        build_reweighting(
            train="fixed", test="labelled", load=in_order, features=["age"], **OPTIONS
        )
    )
    assert len(project.run("training_weights").output_for_node("training_weights")) == ROWS


@pytest.mark.parametrize(
    ("asset", "load", "problem"),
    [
        ("labelled", lambda context, key: customers(300, 1), "Choose them by context.side"),
        ("events", lambda context, key: customers(300, 1), "context.partition_time_window"),
        ("labelled", lambda context, key: None, "gave None for labelled"),
        ("labelled", lambda context, key: {}[key], "raised KeyError for labelled at test_load.py:"),
        ("labelled", lambda context, key: context.partition_key, "Pass partitions_def="),
    ],
)
def test_a_load_that_cannot_be_right_never_passes(project, define, asset, load, problem):
    daily = {"lookback": 1, "partitions_def": project.days} if asset == "events" else {}
    define(build_adversarial_validation(train=asset, test=asset, load=load, **daily))
    run = project.run("adversarial_check", partition_key="2024-01-02" if daily else None)
    assert problem in run.errors
    assert not run.checks["auc_below_threshold"].passed


def test_one_asset_as_both_needs_a_way_to_part_them():
    text = FROM_YAML.format(train="rows", test="rows", url="${SHOP_URL}", more="")
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="split_column"):
        AdversarialValidationComponent.resolve_from_yaml(text).build_defs(None)
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="Pass a function"):
        build_adversarial_check(train="rows", test="rows", load="duckdb://shop.duckdb")
