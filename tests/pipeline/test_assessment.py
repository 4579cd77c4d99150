import dagster as dg
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import deliveries

from advval_dagster import (
    AdversarialValidationComponent,
    assess,
    build_adversarial_validation,
    build_assessment,
)


def as_asset(name, frame):
    return dg.asset(name=name)(lambda: frame)


def materialized(build, test, **options):
    train = dg.asset(name="train")(lambda: deliveries(600, 1))
    later = dg.asset(name="test")(lambda: test)
    added = build(train=train, test=later, target="minutes", **options)
    return dg.materialize([train, later, *added.assets], raise_on_error=False)


def test_the_scores_are_numbers_on_the_asset():
    test = deliveries(400, 2, further=1)
    run = materialized(build_assessment, test, scoring="r2")
    metadata = run.asset_materializations_for_node("expected_score")[0].metadata
    found = assess(deliveries(600, 1), test, target="minutes", scoring="r2")
    for name in ("validation_score", "expected_score", "test_score"):
        assert isinstance(metadata[name], dg.FloatMetadataValue)
        assert metadata[name].value == pytest.approx(getattr(found, name), rel=1e-4)
    assert list(run.output_for_node("expected_score")["action"]) == ["keep", "drop", "reweight"]


def test_a_score_that_cannot_be_known_warns_and_is_not_plotted():
    run = materialized(build_assessment, deliveries(400, 2, further=6))
    check, _ = run.get_asset_check_evaluations()
    assert (run.success, check.passed, check.severity.value) == (True, False, "WARN")
    assert "expected_score" not in check.metadata
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="needs target="):
        build_assessment(train="train", test="test")


def test_shuffled_labels_stop_a_run_only_if_the_check_is_made_blocking():
    test = deliveries(400, 2).assign(minutes=deliveries(400, 3)["minutes"])
    run = materialized(build_adversarial_validation, test)
    (check,) = (one for one in run.get_asset_check_evaluations() if not one.passed)
    assert (run.success, check.check_name) == (True, "target_relation_holds")
    assert check.metadata["observed_skill"].value < 0 < check.metadata["expected_skill"].value
    blocking = {"blocking_checks": ["target_relation_holds"]}
    assert not materialized(build_adversarial_validation, test, **blocking).success


DAYS = dg.DailyPartitionsDefinition("2025-03-01", end_date="2025-03-08")
LOGGED = {"target": "minutes", "prediction": "score"}


def logged(rows, seed, further=0.0):
    return deliveries(rows, seed, further).eval("score = 60 + 8 * distance + 4 * load")


@pytest.mark.parametrize("how", ["reference", "lookback", "load"])
def test_the_latest_partitions_that_exist_are_pooled(how):
    def rows(day):
        return logged(100 + int(day[-1]), int(day[-1]))

    def load(context, key):
        return rows(context.partition_key) if key == daily.key else logged(600, 0)

    reference = dg.asset(name="reference")(lambda: logged(600, 0))
    daily = dg.asset(name="daily", partitions_def=DAYS)(lambda context: rows(context.partition_key))
    options = {"lookback": {"train": daily, "lookback": 4}, "load": {"load": load}}.get(how, {})
    (score,) = build_assessment(
        test=daily, pool=3, **{"train": reference} | LOGGED | options
    ).assets
    instance, days = dg.DagsterInstance.ephemeral(), DAYS.get_partition_keys()
    for day in (*days[:5], days[6]):
        dg.materialize([daily], instance=instance, partition_key=day)
    run = dg.materialize([reference, daily, score], instance=instance, partition_key=days[6])
    metadata = run.asset_materializations_for_node("expected_score")[0].metadata
    train = pd.concat(map(rows, days[:4])) if how == "lookback" else logged(600, 0)
    assert metadata["scored_rows"].value == 105 + 107
    error = (train["minutes"] - train["score"]).abs().mean()
    assert metadata["validation_score"].value == pytest.approx(-error, rel=1e-4)
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="partitioned by time"):
        build_assessment(train="train", test="test", pool=3, **LOGGED)


def test_run_config_sets_the_prediction_and_the_limit():
    train = dg.asset(name="train")(lambda: logged(600, 1))
    test = dg.asset(name="test")(lambda: logged(400, 2, further=1).drop(columns="minutes"))
    added = build_assessment(train=train, test=test, target="minutes")
    config = {"prediction": "score", "max_score_drop": 0.1, "scoring": "neg_median_absolute_error"}
    run = dg.materialize(
        [train, test, *added.assets], {"ops": {"expected_score": {"config": config}}}
    )
    known, as_expected = run.get_asset_check_evaluations()
    assert (run.success, known.passed, as_expected.passed) == (True, True, False)
    assert "The deployed model scores" in known.description
    assert (as_expected.check_name, as_expected.severity.value) == ("score_as_expected", "WARN")


def test_a_gate_from_yaml_checks_each_classes_predictions():
    def graded(seed):
        frame = logged(600, seed)
        return frame.assign(
            minutes=np.digitize(frame["minutes"], [55, 65]),
            **{f"p{at}": np.exp(-(((frame["score"] - 50 - 10 * at) / 9) ** 2)) for at in range(3)},
        ).drop(columns="score")

    attributes = yaml.safe_load(
        "{train: train, test: test, target: minutes, max_score_drop: 0.2, "
        "prediction: {'0': p0, '1': p1, '2': p2}}"
    )
    gate = AdversarialValidationComponent.resolve_from_dict(attributes).build_defs(None)
    train = dg.asset(name="train")(lambda: graded(1))
    for test, passes in ((graded(2), True), (graded(2).assign(p2=graded(3)["p2"]), False)):
        later = as_asset("test", test)
        run = dg.materialize([train, later, *gate.assets], raise_on_error=False)
        checks = {one.check_name: one.passed for one in run.get_asset_check_evaluations()}
        assert (run.success, checks["predictions_follow_features"]) == (passes, passes)
        assert checks["score_as_expected"]  # one wrong column costs less than is allowed
