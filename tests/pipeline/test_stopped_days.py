"""What Dagster is told about a stopped partition, and about the days around it."""

import json

import dagster as dg
import pandas as pd
import pytest
from helpers import ROOT, customers, in_cents
from test_partitions import ONE, THREE, TWO, Warehouse, guarded, in_one_run

from advval_dagster import Result, build_adversarial_check, build_adversarial_validation
from advval_dagster.pipeline import gate as gates

GATE = dg.AssetKey("adversarial_check")


@pytest.fixture
def grids(monkeypatch):
    """Every grid that a gate draws."""
    seen, draw = [], gates.grid_metadata
    monkeypatch.setattr(gates, "grid_metadata", lambda grid: seen.append(grid) or draw(grid))
    return seen


def row(grid, column):
    return [(name, cells.get(column)) for name, cells in grid.periods]


def statuses(project):
    found = project.instance.get_status_by_partition(GATE, [ONE, TWO, THREE], project.days)
    return [status and status.name for status in found.values()]


def test_a_stopped_day_is_failed_until_it_passes_and_keeps_its_figures(project):
    project.define(build_adversarial_validation(train=project.train, test=project.serving))
    project.run("train", "serving", GATE, partition_key=ONE)
    project.bad_days = {ONE, TWO}
    project.run("serving", GATE, partition_key=TWO)
    assert statuses(project) == ["MATERIALIZED", "FAILED", None]
    (record,) = project.instance.fetch_observations(GATE, limit=9).records
    metadata = record.asset_observation.metadata
    assert (record.partition_key, metadata["failures"].value) == (TWO, 1)
    assert list(metadata)[:2] == ["verdict", "culprits"]
    assert Result.from_dict(metadata["result"].value).culprits[0].column == "income"
    project.run("serving", GATE, partition_key=ONE)
    project.bad_days = set()
    project.run("serving", GATE, partition_key=TWO)
    assert statuses(project) == ["FAILED", "MATERIALIZED", None]


def test_a_stopped_day_sets_off_no_eager_asset(project):
    condition = dg.AutomationCondition.any_deps_updated()
    scores = guarded("scores", GATE, partitions_def=project.days, automation_condition=condition)
    project.define(build_adversarial_validation(train=project.train, test=project.serving), scores)
    project.bad_days = {TWO}
    cursor = dg.evaluate_automation_conditions(project.defs, project.instance).cursor
    for day in (ONE, TWO):
        project.run("train", "serving", GATE, partition_key=day)
    due = dg.evaluate_automation_conditions(project.defs, project.instance, cursor=cursor)
    assert due.get_requested_partitions(scores.key) == {ONE}


def test_a_gate_that_only_watches_stores_a_failing_day(project):
    project.define(
        build_adversarial_validation(train=project.train, test=project.serving, blocking=False)
    )
    project.bad_days = {ONE}
    run = project.run("train", "serving", GATE, partition_key=ONE)
    assert set(run.output_for_node("adversarial_check")["verdict"]) == {"fail"}
    assert statuses(project) == ["MATERIALIZED", None, None]


def test_in_one_run_of_several_days_only_the_stopped_one_is_failed(project, grids):
    events, warehouse = in_one_run(project, TWO), Warehouse()
    gate = build_adversarial_validation(train=project.train, test=events)
    project.define(events, gate, resources={"io_manager": warehouse})
    project.run("train", "events", GATE, days=(ONE, THREE))
    assert statuses(project) == ["MATERIALIZED", "FAILED", "MATERIALIZED"]
    assert warehouse.tables[GATE]["partition_key"].nunique() == 3
    assert row(grids[-1], "income") == [(ONE, "pass"), (TWO, "fail"), (THREE, "pass")]


@pytest.mark.parametrize(
    ("project", "factory"),
    [("sqlite", build_adversarial_check), ("dagster+", build_adversarial_validation)],
    indirect=["project"],
)
def test_the_grid_goes_from_trains_days_to_the_gates_own_verdicts(project, factory, grids):
    @dg.asset
    def past():
        days = pd.date_range(end="2023-12-31", periods=9)
        return pd.concat(customers(100, at).assign(day=day) for at, day in enumerate(days))

    @dg.asset(partitions_def=project.days)
    def present(context):
        key = context.partition_key
        rows = customers(100, 20 + int(key[-1])).assign(day=pd.Timestamp(key))
        return in_cents(rows) if key == ONE else rows

    project.define(past, present, factory(train=past, test=present, time_column="day"))
    keys = ["past", "present", *[GATE] * (factory is build_adversarial_validation)]
    bad, good = (project.run(*keys, partition_key=day).checks for day in (ONE, THREE))
    days = [("2023-12-31", "."), (ONE, "fail"), (TWO, None), (THREE, "pass")]
    assert row(grids[-1], "income")[-4:] == days
    assert grids[-1].rows[:2] == [None, "income"]
    for name in ("auc_below_threshold", "no_broken_columns"):
        metadata = good[name].metadata
        assert "data:image/png" in metadata["grid_chart"].value
        assert {one.data["column"] for one in metadata["per_column"].records} == set(
            customers(1, 0)
        )
        assert (bad[name].metadata["failures"].value, metadata["failures"].value) == (1, 0)
        assert not {"importance_chart", "probability_chart", "culprits"} & set(metadata)


def test_without_periods_the_grid_is_of_runs_and_reads_an_earlier_releases(project, grids):
    project.define(build_adversarial_validation(train="train", test="test"))
    stored = json.loads((ROOT / "tests/stored/result_2.json").read_text())
    for result in (stored, stored | {"format": 99}):
        project.instance.report_runless_asset_event(
            dg.AssetCheckEvaluation(GATE, "auc_below_threshold", False, {"result": result})
        )
    project.run()
    project.run()
    assert [cell for _, cell in row(grids[-1], "price")] == ["fail", None, None]
    assert [cell for _, cell in row(grids[-1], "income")][1:] == ["pass", "pass"]


def test_each_shop_has_a_grid_of_its_own_days(project, grids):
    both = dg.MultiPartitionsDefinition(
        {"day": project.days, "shop": dg.StaticPartitionsDefinition(["a", "b"])}
    )

    @dg.asset(partitions_def=both)
    def sales(context):
        rows = customers(200, 2)
        return in_cents(rows) if context.partition_key.endswith("a") else rows

    project.define(sales, build_adversarial_check(train=project.train, test=sales))
    for key in (f"{ONE}|b", f"{ONE}|a", f"{TWO}|b"):
        project.run("train", "sales", partition_key=key)
    assert row(grids[-1], "income") == [(ONE, "pass"), (TWO, "pass")]


def test_the_aucs_check_points_to_what_failed_when_it_passes(project):
    project.change = lambda frame: frame.assign(age=frame["age"].mask(frame.index < 36, -999))
    project.define(build_adversarial_check(train="train", test="test"))
    run = project.run()
    opening, _, _ = run.checks["auc_below_threshold"].description.partition("AUC")
    assert ("the gate failed" in opening, "'age' (placeholder)" in opening) == (True, True)
    assert run.logged_errors[0].endswith("Checks tab of train and choose no_broken_columns.")
    assert run.checks["no_shared_rows"].severity == dg.AssetCheckSeverity.WARN
