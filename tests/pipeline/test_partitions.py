import json
from datetime import UTC, datetime

import dagster as dg
import pandas as pd
import pytest
from helpers import ROOT, customers, in_cents

from advval_dagster import (
    build_adversarial_check,
    build_adversarial_validation,
    require_matching_splits,
)
from advval_dagster.pipeline.evaluation import MARK, Record

ONE, TWO, THREE = (f"2024-01-0{day}" for day in (1, 2, 3))


def guarded(name, gate, **options):
    @dg.asset(name=name, deps=[gate], **options)
    def asset(context):
        require_matching_splits(context, gate)

    return asset


def scheduled_on_the_fourth(project):
    context = dg.build_schedule_context(
        project.instance,
        datetime(2024, 1, 4, 6, tzinfo=UTC),
        repository_def=project.defs.get_repository_def(),
    )
    tick = project.defs.resolve_schedule_def("adversarial_check_job_schedule").evaluate_tick(
        context
    )
    return [request.partition_key for request in tick.run_requests]


@pytest.mark.parametrize("factory", [build_adversarial_validation, build_adversarial_check])
def test_a_bad_serving_day_blocks_that_day_alone(project, factory):
    gate = "adversarial_check" if factory is build_adversarial_validation else "serving"
    retrained = dg.asset(name="retrained", deps=["train"])(lambda: 1)
    project.define(
        factory(train=project.train, test=project.serving),
        guarded("scores", gate, partitions_def=project.days),
        retrained,
    )
    project.bad_days = {TWO}
    assert project.run("train", "retrained").success
    for day in (ONE, TWO, THREE):
        run = project.run("serving", gate, "scores", partition_key=day)
        assert run.checks["auc_below_threshold"].partition == day
    assert project.instance.get_materialized_partitions(dg.AssetKey("scores")) == {ONE, THREE}
    assert [
        project.run("scores", partition_key=day).success for day in (ONE, TWO, THREE, "2024-01-04")
    ] == [True, False, True, False]
    project.run("serving", checks=False, partition_key=ONE)
    assert [project.run("scores", partition_key=day).success for day in (ONE, THREE)] == [
        False,
        True,
    ]
    assert project.run("retrained").success


@pytest.mark.parametrize("factory", [build_adversarial_validation, build_adversarial_check])
def test_each_partition_against_those_before_it(project, factory):
    keys = ["serving", *["adversarial_check"] * (factory is build_adversarial_validation)]
    project.define(factory(train=project.serving, test=project.serving, lookback=2))
    project.bad_days = {"2024-01-04"}
    runs = [project.run(*keys, partition_key=day) for day in project.days.get_partition_keys()[:4]]
    assert [run.success for run in runs] == [False, True, True, False]
    assert "No partition before" in runs[0].errors
    assert [run.checks["auc_below_threshold"].metadata["rows_train"].value for run in runs[1:]] == [
        600,
        1200,
        1200,
    ]


@pytest.mark.parametrize("lookback", [None, 1])
def test_duckdb_holds_the_splits_and_the_gate(project, tmp_path, lookback):
    io = pytest.importorskip("dagster_duckdb_pandas")
    import duckdb

    @dg.asset
    def reference() -> pd.DataFrame:
        return customers(600, 1)

    @dg.asset(partitions_def=project.days, metadata={"partition_expr": "day"})
    def events(context) -> pd.DataFrame:
        rows = customers(600, 5 + int(context.partition_key[-1])).assign(
            day=pd.Timestamp(context.partition_key)
        )
        return in_cents(rows) if context.partition_key == THREE else rows

    database = str(tmp_path / "warehouse.duckdb")
    gate = build_adversarial_validation(
        train=events if lookback else reference, test=events, lookback=lookback, ignore=["day"]
    )
    project.define(
        reference,
        events,
        gate,
        resources={"io_manager": io.DuckDBPandasIOManager(database=database)},
    )
    project.run("reference", "events", partition_key=ONE)
    for day in (TWO, TWO, THREE):
        project.run("events", partition_key=day)
        project.run("adversarial_check", partition_key=day)
    with duckdb.connect(database) as connection:
        stored = connection.sql(
            "SELECT verdict, count(*) FROM public.adversarial_check GROUP BY ALL ORDER BY 1"
        ).fetchall()
    assert stored == [("fail", 9), ("pass", 9)]


def test_the_guard_acts_however_the_step_is_launched(project):
    project.define(
        build_adversarial_validation(train="train", test="test", max_auc=0.8),
        guarded("model", "adversarial_check"),
    )

    def refusal():
        return project.run("model").errors

    assert "never run" in refusal()
    assert project.run().success
    assert not refusal()
    project.run("test")
    assert "test has changed" in refusal()
    project.change = lambda frame: frame.assign(age=frame["age"] + 9)
    assert not project.run().checks["auc_below_threshold"].passed
    assert not refusal()
    project.run(
        "adversarial_check",
        run_config={"ops": {"adversarial_check": {"config": {"target": "nothing"}}}},
    )
    assert "Could not evaluate" in refusal()
    project.change = in_cents
    project.run()
    assert "(unit)" in refusal()


def test_the_guard_heeds_the_other_blocking_checks(project):
    gate = build_adversarial_validation(train="train", test="test", blocking_checks=["no_new_gaps"])
    project.define(gate, guarded("model", "adversarial_check"))
    project.change = lambda frame: frame.assign(age=frame["age"].where(frame.index > 35))
    assert project.run().checks["auc_below_threshold"].passed
    assert "no_new_gaps" in project.run("model").errors


def test_the_schedule_runs_the_last_whole_day_and_leaves_train_alone(project):
    project.define(
        build_adversarial_validation(
            train=project.train, test=project.serving, cron_schedule="0 6 * * *"
        )
    )
    assert scheduled_on_the_fourth(project) == [THREE]
    keys = project.defs.resolve_job_def("adversarial_check_job").asset_layer.executable_asset_keys
    assert {key.path[0] for key in keys} == {"serving", "adversarial_check"}


def test_partitions_of_two_dimensions(project):
    grid = dg.MultiPartitionsDefinition(
        {"day": project.days, "shop": dg.StaticPartitionsDefinition(["a", "b"])}
    )
    sales = dg.asset(name="sales", partitions_def=grid)(lambda: customers(300, 2))
    project.define(
        sales,
        build_adversarial_validation(train=project.train, test=sales, cron_schedule="0 6 * * *"),
    )
    assert project.run("train", "sales", "adversarial_check", partition_key=f"{TWO}|b").success
    assert scheduled_on_the_fourth(project) == [f"{THREE}|a", f"{THREE}|b"]


def test_a_stored_record_of_format_1_opens_whole():
    stored = json.loads((ROOT / "tests/stored/record_1.json").read_text())
    check = dg.AssetCheckResult(passed=True, metadata={MARK: dg.MetadataValue.json(stored)})
    assert stored.items() <= Record.of(check).model_dump().items()
