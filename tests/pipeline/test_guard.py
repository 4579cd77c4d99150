import json
import time

import dagster as dg
import pytest
from helpers import ROOT, customers, in_cents
from storages import everywhere

from advval_dagster import (
    build_adversarial_check,
    build_adversarial_validation,
    require_matching_splits,
)
from advval_dagster.pipeline.evaluation import MARK, Record

GATE = "adversarial_check"
ONE, TWO = "2024-01-01", "2024-01-02"


class Store(dg.IOManager):
    """Holds values in memory, and lets a test act in the middle of a load or a store."""

    def __init__(self, **values):
        self.values, self.after_load, self.before_store = values, {}, {}

    def handle_output(self, context, value):
        self.before_store.pop(context.asset_key.path[0], lambda: None)()
        self.values[context.asset_key.path[0]] = value

    def load_input(self, context):
        value = self.values[context.asset_key.path[0]]
        self.after_load.pop(context.asset_key.path[0], lambda: None)()
        return value


def guarded(gate=GATE, name="model", **options):
    @dg.asset(name=name, deps=[gate], **options)
    def model(context):
        require_matching_splits(context, gate)

    return model


def define(project, *parts, test="test", **options):
    store = Store(external=customers(300, 2))
    gate = build_adversarial_validation(train="train", test=test, **options)
    project.define(gate, guarded(), *parts, resources={"io_manager": store})
    return store


def refusal(project, **options):
    run = project.run("model", **options)
    assert run.success or "Stopped by" in run.errors, run.errors
    return run.errors


def observe(project, version, partition=None):
    tags = {"dagster/data_version": version} if version else {}
    observation = dg.AssetObservation("external", partition=partition, tags=tags)
    project.instance.report_runless_asset_event(observation)


def external(**options):
    return dg.AssetsDefinition(specs=[dg.AssetSpec("external", **options)])


def out_of_disk():
    raise OSError("disk full")


@everywhere
def test_it_acts_however_the_step_is_launched(project):
    define(project, max_auc=0.8)
    assert "never run" in refusal(project)
    project.change = lambda frame: frame.assign(age=frame["age"] + 9)
    run = project.run()
    assert (run.success, run.checks["auc_below_threshold"].passed) == (True, False)
    assert not refusal(project)
    project.change = in_cents
    project.run("test")
    assert "test has changed" in refusal(project)
    project.instance.wipe_assets([dg.AssetKey("test")])
    assert "test has changed" in refusal(project)
    project.run(GATE)
    assert "(unit)" in refusal(project)
    project.run(GATE, run_config={"ops": {GATE: {"config": {"target": "nothing"}}}})
    assert "Could not evaluate" in refusal(project)


def test_it_heeds_the_other_blocking_checks(project):
    define(project, blocking_checks=["no_new_gaps"])
    project.change = lambda frame: frame.assign(age=frame["age"].where(frame.index > 35))
    assert project.run().checks["auc_below_threshold"].passed
    assert "no_new_gaps" in refusal(project)


@everywhere
def test_a_split_that_changes_while_the_gate_loads_it_is_refused(project):
    store = define(project)
    project.run("train", "test")
    project.change = in_cents
    store.after_load["test"] = lambda: project.run("test")
    assert project.run(GATE).success
    assert "test has changed" in refusal(project)


@everywhere
def test_a_gate_that_died_leaves_no_pass_standing_and_a_queued_one_does(project):
    store = define(project)

    def queue():
        return project.instance.create_run_for_job(project.job(GATE))

    for accident, name in ((store.after_load, "test"), (store.before_store, GATE)):
        assert project.run().success
        project.instance.report_run_canceled(queue())
        assert not refusal(project)
        accident[name] = out_of_disk
        assert not project.run(GATE).success
        assert "ended without a verdict" in refusal(project)
        queue()
        assert "ended without a verdict" in refusal(project)


def test_a_run_that_failed_before_the_gate_leaves_its_pass_standing(project):
    store = define(project)
    project.run()
    store.before_store["test"] = out_of_disk
    assert not project.run("test", GATE).success
    assert not refusal(project)


@everywhere
def test_an_external_split_with_a_new_data_version_is_refused(project):
    define(project, external(), test="external")
    observe(project, "v1")
    assert project.run("train", GATE).success
    observe(project, "v1")
    observe(project, None)
    assert not refusal(project)
    observe(project, "v2")
    observe(project, None)
    assert "external has changed" in refusal(project)


def test_an_observation_counts_for_its_own_partition_against_its_materialization(project):
    spec = external(partitions_def=project.days)
    project.define(
        spec,
        build_adversarial_validation(train="train", test=spec),
        guarded(partitions_def=project.days),
        resources={"io_manager": Store(external=customers(300, 2))},
    )
    project.instance.report_runless_asset_event(
        dg.AssetMaterialization("external", partition=ONE, tags={"dagster/data_version": "v1"})
    )
    project.run("train", GATE, partition_key=ONE)
    observe(project, "v1", ONE)
    observe(project, "v2", TWO)
    assert not refusal(project, partition_key=ONE)
    observe(project, "v2", ONE)
    assert "external has changed" in refusal(project, partition_key=ONE)


@everywhere
def test_a_wipe_cannot_hide_a_splits_only_materialization(project):
    define(project, external(), test="external")
    project.instance.wipe_assets([dg.AssetKey("external")])
    project.run("train", GATE)
    project.instance.wipe_assets([dg.AssetKey("another")])
    assert not refusal(project)
    project.instance.report_runless_asset_event(dg.AssetMaterialization("external"))
    project.instance.wipe_assets([dg.AssetKey("external")])
    assert "external has changed" in refusal(project)


@everywhere
def test_a_dynamic_gate_with_no_partitions_is_refused(project):
    shops = dg.DynamicPartitionsDefinition(name="shops")
    sales = dg.asset(name="sales", partitions_def=shops)(lambda: customers(300, 2))
    define(project, sales, test=sales)
    assert "never run" in refusal(project)
    project.instance.add_dynamic_partitions("shops", ["a"])
    project.run("train", "sales", GATE, partition_key="a")
    assert not refusal(project)


@pytest.mark.parametrize("project", ["sqlite", "dagster+"], indirect=True)
def test_it_waits_for_a_check_that_does_not_block(project):
    # Of the steps that are ready, Dagster starts the one of the highest priority.
    model = guarded("train", op_tags={"dagster/priority": "1"})
    project.define(model, build_adversarial_check(train="train", test="test", blocking=False))
    run = project.run()
    assert (run.success, run.retry_attempts_for_node("model") > 0) == (True, True)
    project.change = in_cents
    assert "'income' (unit)" in project.run().errors
    project.change = lambda frame: out_of_disk()
    assert "Stopped by" in project.run().errors


def test_a_stored_record_of_format_1_opens_whole_and_guards(project):
    stored = json.loads((ROOT / "tests/stored/record_1.json").read_text())
    check = dg.AssetCheckResult(passed=True, metadata={MARK: dg.MetadataValue.json(stored)})
    assert stored.items() <= Record.of(check).model_dump().items()
    define(project)
    project.run("train")
    metadata = {MARK: dg.MetadataValue.json(stored | {"started": time.time()})}
    for name in ("auc_below_threshold", "no_new_gaps"):
        project.instance.report_runless_asset_event(
            dg.AssetCheckEvaluation(dg.AssetKey(GATE), name, True, metadata)
        )
    assert not refusal(project)
    project.run("train")
    assert "train has changed" in refusal(project)
