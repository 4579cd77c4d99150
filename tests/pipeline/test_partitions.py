from datetime import UTC, datetime

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from helpers import customers, in_cents
from storages import everywhere

from advval_dagster import (
    build_adversarial_check,
    build_adversarial_validation,
    build_reweighting,
    require_matching_splits,
)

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
    assert stored == [("pass", 9)]  # the stopped day stores nothing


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


class Warehouse(dg.IOManager):
    """Keeps partitions apart by a column, and hands over a range as one frame."""

    def __init__(self):
        self.tables = {}

    def handle_output(self, context, frame):
        self.tables[context.asset_key] = frame

    def load_input(self, context):
        frame = self.tables[context.asset_key]
        if not context.has_asset_partitions:
            return frame
        wanted = frame["partition_key"].isin(pd.to_datetime(context.asset_partition_keys))
        return frame[wanted].drop(columns="partition_key")


def in_one_run(project, bad_day):
    @dg.asset(partitions_def=project.days, backfill_policy=dg.BackfillPolicy.single_run())
    def events(context):
        days = {key: customers(300, 10 + int(key[-1])) for key in context.partition_keys}
        return pd.concat(
            (in_cents(rows) if key == bad_day else rows).assign(partition_key=pd.Timestamp(key))
            for key, rows in days.items()
        )

    return events


def verdicts(run, name="auc_below_threshold"):
    checks = run.get_asset_check_evaluations()
    return {check.partition: check.passed for check in checks if check.check_name == name}


@everywhere
def test_a_single_run_backfill_judges_each_day_by_itself(project):
    events = in_one_run(project, TWO)
    project.define(
        events,
        build_adversarial_check(train=project.train, test=events),
        guarded("scores", "events", partitions_def=project.days, dagster_type=dg.Nothing),
        resources={"io_manager": Warehouse()},
    )
    run = project.run("train", "events", "scores", days=(ONE, THREE))
    assert (verdicts(run), "scores" in run.made) == ({ONE: True, TWO: False, THREE: True}, False)
    assert run.logged_errors[0].startswith(f"Partition {TWO}: FAIL")
    stored = project.instance.fetch_materializations(dg.AssetKey("events"), limit=3).records
    assert {
        (check.partition, check.target_materialization_data.storage_id)
        for check in run.get_asset_check_evaluations()
    } == {(record.partition_key, record.storage_id) for record in stored}
    assert project.run("scores", partition_key=THREE).success
    assert "'income' (unit)" in project.run("scores", days=(ONE, THREE)).errors


@pytest.mark.parametrize("last", [ONE, THREE])
def test_a_clean_single_run_backfill_goes_on(project, last):
    events = in_one_run(project, None)
    project.define(
        events,
        build_adversarial_validation(train=project.train, test=events),
        build_reweighting(train=project.train, test=events),
        guarded(
            "scores", "adversarial_check", partitions_def=project.days, dagster_type=dg.Nothing
        ),
        resources={"io_manager": Warehouse()},
    )
    run = project.run(
        "train", "events", "adversarial_check", "training_weights", "scores", days=(ONE, last)
    )
    days = [ONE, TWO, THREE][: int(last[-1])]
    assert run.success, run.errors
    assert verdicts(run) == verdicts(run, "weights_close_the_gap") == dict.fromkeys(days, True)
    assert len(run.output_for_node("training_weights")) == 600 * len(days)
    aucs = {
        check.partition: check.metadata["auc"]
        for check in run.get_asset_check_evaluations()
        if check.check_name == "auc_below_threshold"
    }
    stored = run.asset_materializations_for_node("adversarial_check")
    assert {event.partition: event.metadata["auc"] for event in stored} == aucs


def test_a_single_run_backfill_looks_back_from_each_day(project):
    events = in_one_run(project, "2024-01-04")
    project.define(
        events,
        build_adversarial_check(train=events, test=events, lookback=2),
        resources={"io_manager": Warehouse()},
    )
    run = project.run("events", days=(ONE, "2024-01-04"))
    assert verdicts(run) == {ONE: False, TWO: True, THREE: True, "2024-01-04": False}
    assert "No partition before" in run.errors
    assert "failed too, as their checks explain: '2024-01-04'" in run.errors


def test_a_range_over_files_takes_each_days_own_training_partition(project):
    project.bad_days = {TWO}
    holdout = dg.asset(name="holdout", partitions_def=project.days)(lambda: customers(300, 2))
    gate = build_adversarial_check(train=project.serving, test=holdout, on=holdout)
    project.define(holdout, gate)
    for day in (ONE, TWO):
        project.run("serving", "holdout", checks=False, partition_key=day)
    assert verdicts(project.run_checks(gate, ONE, TWO)) == {ONE: True, TWO: False}


def test_in_a_look_back_the_partitions_are_the_history(project):
    days = dg.DailyPartitionsDefinition("2024-01-01", end_date="2024-01-11")

    @dg.asset(partitions_def=days)
    def events(context):
        day = int(context.partition_key[-2:])
        rows = customers(300, day)
        return rows.assign(tenure=rows["age"] + 20 * day + 300 * (day == 10))

    project.define(events, build_adversarial_check(train=events, test=events, lookback=7))
    for day in days.get_partition_keys()[:8]:
        project.run("events", checks=False, partition_key=day)
    good, bad = (project.run("events", partition_key=day) for day in ("2024-01-09", "2024-01-10"))
    assert (good.success, good.checks["usual_row_count"].passed, bad.success) == (True, True, False)
    assert "the last 7 days" in bad.checks["no_broken_columns"].description
    assert "data:image/png" in bad.checks["no_broken_columns"].metadata["history_chart"].value


def test_a_partition_says_how_much_time_a_whole_load_covers():
    quarters = dg.TimeWindowPartitionsDefinition(
        start="2024-01-01-00:00", fmt="%Y-%m-%d-%H:%M", cron_schedule="0 */6 * * *"
    )
    keys = quarters.get_partition_keys(pd.Timestamp("2024-01-07").to_pydatetime())[:22]

    @dg.asset(partitions_def=quarters)
    def events(context):
        start = pd.Timestamp(context.partition_time_window.start).tz_localize(None)
        at = start + pd.to_timedelta(np.linspace(0, 359, 200), "min")
        rows = customers(200, keys.index(context.partition_key)).assign(at=at)
        return rows[:50] if context.partition_key == keys[-1] else rows

    gate = build_adversarial_check(train=events, test=events, lookback=20, time_column="at")
    with dg.instance_for_test() as instance:
        for key in keys[:-2]:
            dg.materialize([events], instance=instance, partition_key=key)
        whole, short = (
            dg.materialize(
                [events, gate], instance=instance, partition_key=key, raise_on_error=False
            )
            for key in keys[-2:]
        )
    assert (whole.success, short.success) == (True, False)
    (check,) = (
        one for one in short.get_asset_check_evaluations() if one.check_name == "no_broken_load"
    )
    assert (check.passed, "The load was cut short" in check.description) == (False, True)
    assert check.metadata["load_faults"].records[0].data["kind"] == "short"
