"""A decision in run config holds for the gate's later runs."""

import json
import re
from datetime import date

import dagster as dg
import pytest
import yaml
from helpers import ROOT, in_cents
from storages import everywhere

from advval_dagster import (
    AdversarialValidationComponent,
    Result,
    build_adversarial_check,
    build_adversarial_validation,
    build_assessment,
    build_reweighting,
    require_matching_splits,
)
from advval_dagster.pipeline import decisions
from advval_dagster.pipeline.evaluation import Record
from advval_dagster.pipeline.ledger import DECISIONS, DecisionRecord, Ledger

GATE, CHECK = "adversarial_check", "auc_below_threshold"
FAR = "2999-01-01"
FEW = {"features": ["age", "income", "visits"]}


def older(frame):
    return frame.assign(age=frame["age"] + 25 * (frame["age"] < 50))


def config(op=GATE, **settings):
    return {"run_config": {"ops": {op: {"config": settings}}}}


def listed(run, check=CHECK):
    """The rows of the table of decisions, as the UI shows it."""
    table = run.checks[check].metadata.get("decisions")
    return [tuple(record.data.values()) for record in table.records] if table else []


def define(project, **settings):
    @dg.asset(deps=[GATE])
    def model(context):
        require_matching_splits(context)

    project.change = older
    gate = build_adversarial_validation(train="train", test="test", **FEW | settings)
    project.define(gate, model)


@everywhere
def test_it_holds_until_it_is_withdrawn_and_the_guard_heeds_both(project):
    define(project)
    assert not project.run().success
    deciding = project.run(GATE, **config(accept={"age": FAR}))
    later = project.run()
    assert (deciding.success, later.success) == (True, True)
    assert listed(later) == [("accept", "age", f"until {FAR}", "", f"run {deciding.run_id}")]
    (decision,) = Result.from_dict(later.checks[CHECK].metadata["result"].value).decisions
    assert (decision.column, decision.run_id) == ("age", deciding.run_id)
    assert "decisions" in later.asset_materializations_for_node(GATE)[0].metadata
    project.instance.delete_run(deciding.run_id)
    assert project.run(GATE).success
    withdrawing = project.run(GATE, **config(accept={"age": None}))
    assert (withdrawing.success, listed(withdrawing)) == (False, [])
    assert not project.run(GATE).success


def test_each_gate_on_an_asset_has_its_own(project):
    project.change = older
    gates = [
        build_adversarial_check(train="train", test="test", name=name, blocking=False, **FEW)
        for name in ("one", "two")
    ]
    project.define(*gates)
    project.run(**config("train__one", accept={"age": FAR}))
    checks = project.run().checks
    assert (checks["one"].passed, checks["two"].passed) == (True, False)
    assert not project.instance.fetch_observations(dg.AssetKey("train"), limit=1).records
    project.instance.wipe_assets([dg.AssetKey([DECISIONS, "train", "one"])])
    assert not project.run().checks["one"].passed


@pytest.mark.parametrize(
    ("factory", "check"),
    [(build_reweighting, "weights_close_the_gap"), (build_assessment, "expected_score_is_known")],
)
def test_the_other_factories_remember_too(project, factory, check):
    project.define(factory(train="train", test="test", name="gate", target="churned", **FEW))
    deciding = project.run(**config("gate", accept={"age": FAR}))
    assert listed(project.run("gate"), check) == [
        ("accept", "age", f"until {FAR}", "", f"run {deciding.run_id}")
    ]


def test_entries_add_up_and_the_launchpads_defaults_decide_nothing(project):
    define(project, features=None, accept={"spend": FAR})
    first = project.run(**config(accept={"age": {"until": FAR, "kind": "offset"}}))
    second = project.run(GATE, **config(accept={"spend": FAR, "plan": "2998-01-01"}))
    repeated = project.run(GATE, **config(accept={"plan": "2998-01-01"}))
    assert listed(repeated) == listed(project.run(GATE, **config(accept={})))
    assert listed(repeated) == [
        ("accept", "age", f"until {FAR}", "offset", f"run {first.run_id}"),
        ("accept", "plan", "until 2998-01-01", "", f"run {second.run_id}"),
        ("accept", "spend", f"until {FAR}", "", "the gate's definition"),
    ]
    key = dg.AssetKey([DECISIONS, GATE, CHECK])
    assert len(project.instance.fetch_observations(key, limit=9).records) == 2


def test_a_waiver_that_has_ended_holds_for_neither_the_gate_nor_the_guard(project, monkeypatch):
    define(project)
    assert project.run(**config(accept={"age": FAR})).success
    monkeypatch.setattr(decisions, "today", lambda: date(2999, 1, 2))
    assert f"the accept of 'age', which ended on {FAR}" in project.run("model").errors
    run = project.run(GATE)
    assert (run.success, listed(run)) == (False, [])


def test_the_guard_judges_each_partitions_verdict_by_todays_decisions(project):
    @dg.asset(deps=[GATE], partitions_def=project.days)
    def scores(context):
        require_matching_splits(context)

    project.change = older
    project.define(build_adversarial_validation(train="train", test=project.serving, **FEW), scores)
    one, two = ({"partition_key": day} for day in project.days.get_partition_keys()[:2])
    project.run("train", "serving", GATE, **one)
    assert project.run("serving", GATE, "scores", **two, **config(accept={"age": FAR})).success
    assert "A decision has been made since" in project.run("scores", **one).errors
    project.run(GATE, **one, **config(accept={"age": "2999-06-01"}))
    assert project.run("scores", **two).success
    project.run(GATE, **one, **config(accept={"age": None}))
    assert "'age', which has been withdrawn" in project.run("scores", **two).errors


@pytest.mark.parametrize(
    ("accept", "problem"), [({"aeg": FAR}, "names 'aeg'"), ({"age": "soon"}, "valid date")]
)
def test_a_mistake_is_refused_in_one_line_and_not_remembered(project, accept, problem):
    define(project)
    project.change = lambda frame: frame
    (refusal,) = project.run("train", "test", GATE, **config(accept=accept)).logged_errors
    assert (problem in refusal, "\n" in refusal) == (True, False), refusal
    assert Ledger(project.instance, dg.AssetCheckKey(dg.AssetKey(GATE), CHECK)).read() == []


def test_a_decision_about_a_column_that_is_gone_stops_nothing(project):
    define(project)
    deciding = project.run(**config(accept={"age": FAR, "plan": FAR}))
    columns = project.run("train").output_for_node("train").drop(columns="plan")
    project.train = dg.asset(name="train")(lambda: columns)
    define(project)
    project.change = lambda frame: older(frame).drop(columns="plan")
    run = project.run()
    assert run.success, run.errors
    assert listed(run) == [row for row in listed(deciding) if row[1] == "age"]


def test_a_stored_record_of_format_1_opens_whole_and_a_later_one_is_refused(project):
    def store(record):
        metadata = {DECISIONS: dg.MetadataValue.json(record)}
        observation = dg.AssetObservation([DECISIONS, GATE, CHECK], metadata=metadata)
        project.instance.report_runless_asset_event(observation)
        return observation

    stored = json.loads((ROOT / "tests/stored/decisions_1.json").read_text())
    assert DecisionRecord.of(store(stored)).model_dump(mode="json") == stored
    define(project, time_column="joined")
    assert [row[:2] for row in listed(project.run())] == [("accept", "age"), ("new_normal", "*")]
    store(stored | {"format": 2})
    assert "Upgrade advval-dagster" in project.run(GATE).errors


def test_yaml_takes_both_settings(project):
    text = f"""
    train: train
    test: test
    time_column: joined
    accept:
      age: {{until: {FAR}, kind: frozen}}
      plan: {FAR}
    new_normal:
      "*": 2023-02-01
    """
    project.define(AdversarialValidationComponent.resolve_from_yaml(text).build_defs(None))
    assert [row[:4] for row in listed(project.run())] == [
        ("accept", "age", f"until {FAR}", "frozen"),
        ("accept", "plan", f"until {FAR}", ""),
        ("new_normal", "*", "from 2023-02-01", ""),
    ]


class Shop(dg.ConfigurableResource):
    region: str = ""
    password: str = ""
    url: str = ""


def advised(project, shop):
    """A run that fails, its config, and the last config that it advises."""

    @dg.asset(config_schema={"note": str}, required_resource_keys={"shop"})
    def report():
        return 1

    project.change = in_cents
    gate = build_adversarial_validation(train="train", test="test")
    project.define(gate, report, resources={"shop": Shop()})
    given = {
        "resources": {"shop": {"config": shop}},
        "ops": {"report": {"config": {"note": "Monday"}}, GATE: {"config": {"seed": 3}}},
    }
    run = project.run(run_config=given)
    blocks = re.findall(r"```yaml\n(.*?)```", run.checks[CHECK].description, re.DOTALL)
    return run, given, yaml.safe_load(blocks[-1])


def test_advice_pastes_over_the_whole_config_and_chat_gets_only_the_gates(project):
    run, given, advice = advised(project, {"region": "eu"})
    given["ops"][GATE]["config"]["ignore"] = ["income"]
    assert advice == given
    assert project.run(run_config=advice).success
    told = Record.of(run.checks[CHECK]).text
    assert ("seed: 3" in told, "Monday" in told, "region" in told) == (True, False, False)


def test_advice_repeats_no_credential(project, monkeypatch):
    monkeypatch.setenv("REGION", "eu")
    shop = {"region": {"env": "REGION"}, "password": "hunter2", "url": "mysql://me:hunter2@db/shop"}
    run, _, advice = advised(project, shop)
    assert advice["resources"]["shop"]["config"]["region"] == {"env": "REGION"}
    assert "hunter2" not in "".join(map(dg.serialize_value, project.instance.all_logs(run.run_id)))
