import dataclasses
import re

import dagster as dg
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import customers, in_cents

from advval_dagster import (
    Result,
    build_adversarial_check,
    build_adversarial_validation,
    build_reweighting,
    reweight,
)
from advval_dagster.report.words import weights_description


def older(frame):
    return frame.assign(age=frame["age"] + 9)


@dg.asset(deps=["adversarial_check"])
def model():
    return 1


@dg.asset
def existing_model(train):
    return 1


def gate(project, **options):
    return build_adversarial_validation(train=project.train, test=project.test, **options)


@pytest.mark.parametrize("on_train", [False, True], ids=["asset", "check"])
@pytest.mark.parametrize(
    ("change", "options", "passed", "severity", "goes_on"),
    [
        (lambda frame: frame, {}, True, "ERROR", True),
        (older, {"max_auc": 0.8}, False, "WARN", True),
        (in_cents, {}, False, "ERROR", False),
        (in_cents, {"blocking": False}, False, "ERROR", True),
        (lambda frame: frame.head(8), {}, False, "ERROR", False),
    ],
    ids=["pass", "warn", "fail", "watching", "cannot evaluate"],
)
def test_the_verdict_decides_what_runs(
    project, on_train, change, options, passed, severity, goes_on
):
    project.change = change
    if on_train:
        project.define(
            existing_model, build_adversarial_check(train="train", test="test", **options)
        )
    else:
        project.define(model, gate(project, **options))
    run = project.run()
    check = run.checks["auc_below_threshold"]
    assert (check.passed, check.severity.value) == (passed, severity)
    assert run.success == bool(run.made & {"model", "existing_model"}) == goes_on


def test_a_failed_run_keeps_everything(project):
    project.change = in_cents
    project.define(gate(project, target="churned"))
    run = project.run()
    check = run.checks["auc_below_threshold"]
    assert "'income' (unit): test is" in check.description
    stored = project.instance.get_latest_materialization_event(dg.AssetKey("adversarial_check"))
    for metadata in (check.metadata, stored.asset_materialization.metadata):
        assert isinstance(metadata["auc"], dg.FloatMetadataValue)
        assert (
            round(Result.from_dict(metadata["result"].value).auc, 4) == metadata["auc"].value > 0.99
        )
        assert metadata["importances"].records[0].data["column"] == "income"
        assert sum("data:image/png" in str(value.value) for value in metadata.values()) == 4
    frame = project.defs.load_asset_value("adversarial_check", instance=project.instance)
    assert frame.set_index("column")["status"].to_dict() == dict.fromkeys(
        customers(1, 0), "compared"
    ) | {"income": "culprit", "churned": "set aside"}


def test_a_wide_table_stays_under_300_kb_a_run(project):
    rng = np.random.default_rng(0)

    def wide(name, shift):
        frame = pd.DataFrame(rng.normal(size=(200, 2000))).add_prefix("a_rather_long_feature_name_")
        frame.iloc[:, :10] += shift
        return dg.asset(name=name)(lambda: frame)

    project.define(wide("a", 0), wide("b", 4), build_adversarial_validation(train="a", test="b"))
    run = project.run("a", "b", "adversarial_check")
    assert sum(len(dg.serialize_value(event)) for event in run.all_events) < 300_000
    assert (
        len(Result.from_dict(run.checks["auc_below_threshold"].metadata["result"].value).culprits)
        == 10
    )


def test_a_table_too_wide_for_a_check_keeps_its_worst_columns_and_says_so(project):
    rng = np.random.default_rng(0)
    a, b = (pd.DataFrame(rng.normal(size=(100, 600))).add_prefix("feature_") for _ in "ab")
    b["feature_599"] = -999
    assets = dg.asset(name="a")(lambda: a), dg.asset(name="b")(lambda: b)
    project.define(*assets, build_adversarial_check(train="a", test="b"))
    metadata = project.run("a", "b").checks["no_broken_columns"].metadata
    rows = metadata["per_column"].records
    assert (rows[0].data["column"], rows[0].data["verdict"]) == ("feature_599", "fail")
    assert f"first {len(rows)} of 600 columns" in metadata["per_column_shortened"].value
    assert {"culprits", "culprit_chart", "grid_chart"} <= set(metadata)


def test_the_launchpad_overrides_settings_and_refuses_bad_ones(project):
    project.change = in_cents
    project.define(gate(project, ignore=["age"]))

    def launch(**config):
        return project.run(run_config={"ops": {"adversarial_check": {"config": config}}})

    assert launch(ignore=["income"]).success
    assert not launch(accept={"income": "2999-01-01"}, on_drift="warn").success
    (refusal,) = launch(max_auc=65).logged_errors
    assert re.fullmatch(r".*max_auc: 65.0: .* less than or equal to 1\.", refusal)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"max_auc": 2}, "max_auc"),
        ({"treshold": 1}, "no setting treshold"),
        ({"test": "train"}, "two different assets"),
        ({"test": "train", "lookback": 2}, "partitioned by time"),
        ({"blocking_checks": ["no_target_leak"]}, "needs target="),
        ({"train": pd.DataFrame()}, "Pass an asset"),
    ],
)
def test_a_mistake_is_refused_at_load(options, text):
    with pytest.raises(dg.DagsterInvalidDefinitionError, match=text):
        build_adversarial_validation(**{"train": "train", "test": "test"} | options)


def test_a_cycle_is_refused_at_load(project):
    rest = dg.AssetSpec("rest", deps=["train"])
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="Pass on=test"):
        build_adversarial_check(train=project.train, test=rest)
    middle = dg.asset(name="middle", deps=["train"])(lambda: 1)
    far = dg.asset(name="far", deps=["middle"])(lambda: customers(99, 3))
    with pytest.raises(dg.DagsterInvalidDefinitionError, match=r"(?i)circular|cycle"):
        project.define(middle, far, build_adversarial_check(train="train", test="far"))
    project.define(middle, far, build_adversarial_check(train="train", test="far", on="far"))
    assert project.run().success


def test_a_defect_in_a_few_rows_stops_the_run_though_the_auc_passes(project):
    project.change = lambda frame: frame.assign(age=frame["age"].mask(frame.index < 36, -999))
    project.define(model, gate(project))
    run = project.run()
    broken = run.checks["no_broken_columns"]
    assert (run.checks["auc_below_threshold"].passed, broken.passed) == (True, False)
    assert (run.success, "model" in run.made) == (False, False)
    assert "'age' (placeholder): 6.0% of test is -999" in run.logged_errors[0]
    assert "data:image/png" in broken.metadata["culprit_chart"].value


def test_other_checks_warn_unless_made_blocking(project):
    project.change = lambda frame: pd.concat([frame, customers(600, 1).head(60)])
    project.define(model, gate(project, target="churned"))
    run = project.run()
    assert {name: check.passed for name, check in run.checks.items()} == {
        "auc_below_threshold": True,
        "no_broken_columns": True,
        "no_shared_rows": False,
        "no_new_gaps": True,
        "no_target_leak": True,
        "target_relation_holds": True,
    }
    assert "model" in run.made
    project.define(model, gate(project, blocking_checks=["no_shared_rows"]))
    assert "model" not in project.run().made


def test_several_gates_a_multi_asset_and_key_prefixes(project):
    @dg.multi_asset(
        outs={name: dg.AssetOut(key=["ml", "v-1", name]) for name in ("fit", "tune", "hold")}
    )
    def three():
        return customers(300, 1), customers(300, 2), in_cents(customers(300, 3))

    with pytest.raises(dg.DagsterInvalidDefinitionError, match="Pass the key of one"):
        build_adversarial_validation(train=three, test=three)
    attributes = {
        "group_name": "gates",
        "owners": ["team:ml"],
        "tags": {"tier": "1"},
        "key_prefix": "ml",
        "automation_condition": dg.AutomationCondition.eager(),
    }
    project.define(
        three,
        *(
            build_adversarial_validation(
                train="ml/v-1/fit", test=f"ml/v-1/{name}", name=f"{name}_gate", **attributes
            )
            for name in ("tune", "hold")
        ),
        *(
            build_adversarial_check(
                train="ml/v-1/fit", test=["ml", "v-1", name], name=name, blocking=False
            )
            for name in ("tune", "hold")
        ),
    )
    failed = {
        check.asset_check_key.to_user_string()
        for check in project.run().get_asset_check_evaluations()
        if not check.passed
    }
    assert failed == {
        "ml/hold_gate:auc_below_threshold",
        "ml/hold_gate:no_broken_columns",
        "ml/v-1/fit:hold",
        "ml/v-1/fit:hold_no_broken_columns",
    }
    spec = project.defs.resolve_assets_def(["ml", "tune_gate"]).get_asset_spec()
    assert (spec.group_name, list(spec.owners), spec.tags["tier"]) == ("gates", ["team:ml"], "1")
    assert spec.automation_condition == dg.AutomationCondition.eager()


def test_a_split_may_be_a_path(project, tmp_path):
    in_cents(customers(300, 2)).to_csv(tmp_path / "test.csv")
    project.change = lambda frame: str(tmp_path / "test.csv")
    project.define(gate(project, expectations=True))
    assert "'income' (unit)" in project.run().checks["auc_below_threshold"].description


def test_weights_are_an_asset_with_a_blocking_check(project):
    weighted = dg.asset(name="weighted", deps=["training_weights"])(lambda: 1)
    project.define(weighted, build_reweighting(train=project.train, test=project.test))
    project.change = lambda frame: frame[frame["age"] + frame.index % 60 > 70]
    run = project.run()
    figures = run.checks["weights_close_the_gap"].metadata
    assert (run.success, figures["auc_before"].value > 0.6, figures["auc_after"].value < 0.56) == (
        True,
        True,
        True,
    )
    assert "1. 'age' (" in run.checks["weights_close_the_gap"].description
    assert figures["culprits"].records[0].data["column"] == "age"
    assert "data:image/png" in figures["culprit_chart"].value
    weights = project.defs.load_asset_value("training_weights", instance=project.instance)
    assert (len(weights), weights["weight"].mean()) == (600, pytest.approx(1))
    project.change = in_cents
    run = project.run()
    assert ("weighted" in run.made, "Mend 'income' first" in run.errors) == (False, True)


def test_a_check_only_gate_takes_run_config_too(project):
    project.change = in_cents
    project.define(build_adversarial_check(train="train", test="test"))
    config = {"ops": {"train__auc_below_threshold": {"config": {"ignore": ["income"]}}}}
    assert project.run(run_config=config).success


def test_a_split_may_be_a_dask_frame(project):
    dd = pytest.importorskip("dask.dataframe")
    project.change = lambda frame: dd.from_pandas(in_cents(frame), npartitions=3)
    project.define(gate(project, expectations=True))
    assert "'income' (unit)" in project.run().checks["auc_below_threshold"].description


@pytest.mark.parametrize("on_train", [False, True], ids=["asset", "check"])
def test_a_failed_run_ends_on_the_diagnosis_and_its_advice_pastes(project, on_train):
    project.change = in_cents
    factory = build_adversarial_check if on_train else build_adversarial_validation
    project.define(factory(train="train", test="test", name="gate", ignore=["age"]))
    run = project.run()
    (diagnosis,) = run.logged_errors
    (failure,) = run.get_step_failure_events()
    assert failure.step_failure_data.user_failure_data.description == diagnosis
    assert "1. 'income' (unit)" in diagnosis
    description = run.checks["gate" if on_train else "auc_below_threshold"].description
    config = re.search(r"```yaml\n(.*?)```", description, re.DOTALL)[1]
    assert config.strip() in diagnosis
    assert project.run(run_config=yaml.safe_load(config)).success


def test_the_diagnosis_is_that_of_the_check_that_stopped_the_run(project):
    project.change = lambda frame: frame.assign(age=frame["age"].where(frame.index > 35))
    project.define(gate(project, blocking_checks=["no_new_gaps"]))
    (diagnosis,) = project.run().logged_errors
    assert ("'age' is missing" in diagnosis, "PASS" in diagnosis) == (True, False)


def test_figures_are_short_and_a_second_culprit_has_its_importance(project):
    project.change = lambda frame: in_cents(frame).assign(age=frame["age"] + 50)
    project.define(gate(project))
    checks = project.run().checks
    metadata = checks["auc_below_threshold"].metadata
    second = Result.from_dict(metadata["result"].value).culprits[1]
    row = metadata["importances"].records[1].data
    assert (row["column"], row["importance"]) == (second.column, round(second.importance, 4))
    assert metadata["culprits"].records[1].data["column"] == second.column
    frame = project.defs.load_asset_value("adversarial_check", instance=project.instance)
    assert frame.set_index("column")["importance"][second.column] == second.importance > 0.3
    shown = [
        value
        for check in checks.values()
        for name, value in check.metadata.items()
        if isinstance(value, dg.FloatMetadataValue | dg.TableMetadataValue)
    ]
    assert not re.search(r"\.\d{5}", dg.serialize_value(shown))


@pytest.mark.parametrize("factory", [build_adversarial_validation, build_adversarial_check])
@pytest.mark.parametrize("returned", [None, dg.MaterializeResult()], ids=["None", "result"])
def test_a_split_that_stores_no_value_gets_one_line(project, factory, returned):
    in_warehouse = dg.asset(name="in_warehouse")(lambda: returned)
    project.define(in_warehouse, factory(train="train", test="in_warehouse"))
    (line,) = project.run().logged_errors
    assert re.fullmatch(r"Could not evaluate: .*in_warehouse.*stores no value.*return its.*", line)


def test_a_check_only_gate_is_a_checks_definition():
    assert isinstance(build_adversarial_check(train="a", test="b"), dg.AssetChecksDefinition)


@pytest.mark.parametrize("project", ["mysql"], indirect=True)
@pytest.mark.parametrize(
    ("prefix", "width", "broken"),
    [("feature_", 700, 0), ("顧客" * 40, 60, 12)],
    ids=["wide", "long"],
)
def test_what_a_gate_stores_fits_mysql(project, prefix, width, broken):
    rng = np.random.default_rng(0)

    def wide(name, shift):
        frame = pd.DataFrame(rng.normal(size=(200, width))).add_prefix(prefix)
        frame.iloc[:, :broken] += shift
        return dg.asset(name=name)(lambda: frame)

    gate = build_adversarial_validation(train="a", test="b", blocking=False)
    project.define(wide("a", 0), wide("b", 4), gate)
    run = project.run("a", "b", "adversarial_check")
    assert run.success, run.errors
    assert run.checks["auc_below_threshold"].passed == (not broken)
    if not broken:
        assert (
            "of 700 importances"
            in run.checks["auc_below_threshold"].metadata["result_shortened"].value
        )
        (stored,) = run.asset_materializations_for_node("adversarial_check")
        assert len(Result.from_dict(stored.metadata["result"].value).importances) == 700


def test_weights_that_fall_short_come_with_a_remedy(project):
    project.change = lambda frame: frame[frame["age"] + frame.index % 60 > 70]
    project.define(build_reweighting(train="train", test="test"))
    fit = reweight(customers(600, 1), project.change(customers(600, 2)))
    check = project.run().checks["weights_close_the_gap"]
    assert check.metadata["remedy"].value == "Train with these weights."
    short = weights_description(dataclasses.replace(fit, verdict="fail"))
    assert ("Add training rows" in short, "ignore=['age']" in short) == (True, True)


@pytest.mark.parametrize("build", [build_adversarial_check, build_adversarial_validation])
def test_the_io_manager_learns_the_type_that_each_split_is_annotated_with(project, build):
    asked = []

    class Recording(dg.InMemoryIOManager):
        def load_input(self, context):
            asked.append(context.dagster_type.typing_type)
            return super().load_input(context)

    @dg.asset
    def past() -> pd.DataFrame:
        return customers(600, 1)

    @dg.asset
    def present() -> pd.DataFrame:
        return in_cents(customers(600, 2))

    gate = build(train=past, test=present)
    project.define(past, present, gate, resources={"io_manager": Recording()})
    assert "'income' (unit)" in project.run().errors
    assert asked == [pd.DataFrame] * 2
