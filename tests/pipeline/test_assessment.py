import dagster as dg
import pytest
from helpers import deliveries

from advval_dagster import assess, build_adversarial_validation, build_assessment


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
