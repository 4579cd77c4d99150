import dagster as dg
import great_expectations as gx
import numpy as np
import pytest
from helpers import customers

from advval_dagster import Settings, build_adversarial_validation
from advval_dagster.pipeline.expectations import check_contract


def define(project, expectations):
    project.define(
        build_adversarial_validation(
            train="train", test="test", target="churned", expectations=expectations
        )
    )


@pytest.mark.parametrize(
    ("change", "observed"),
    [
        (lambda frame: frame.drop(columns="age"), "it lacks 'age'"),
        (lambda frame: frame.astype({"age": str}), "'age' is text, not number"),
        (lambda frame: frame.head(0), "row_count_to_be_between: 0"),
    ],
)
def test_a_broken_schema_is_reported_before_any_classifier(project, change, observed):
    project.change = change
    define(project, True)
    run = project.run()
    assert (run.success, run.checks["train_meets_expectations"].passed) == (False, True)
    assert observed in run.checks["test_meets_expectations"].description
    assert "auc" not in run.checks["auc_below_threshold"].metadata


def test_a_derived_suite_holds_on_an_honest_split():
    frame = customers(200, 1).assign(rare=None, mixed=np.arange(200, dtype=object))
    frame.loc[0, "rare"], frame.loc[1, "mixed"] = 3.5, "unknown"
    for train, test in ((frame[:100], frame[100:]), (frame[100:], frame[:100])):
        serving = test.drop(columns="churned").astype({"age": "Float32", "plan": "category"})
        assert [
            found.verdict
            for found in check_contract(train, serving, True, Settings(target="churned"))
        ] == ["pass"] * 2


def test_a_users_suite_runs_and_no_cell_reaches_the_log(project):
    def suite():
        return [
            gx.expectations.ExpectColumnValuesToBeInSet(
                column="plan", value_set=["Basic", "Plus", "Pro"]
            ),
            gx.expectations.ExpectColumnDistinctValuesToBeInSet(
                column="plan", value_set=["Basic", "Plus", "Pro"]
            ),
            gx.expectations.ExpectColumnMaxToBeBetween(
                column="age", max_value=120, severity="warning"
            ),
            gx.expectations.ExpectColumnValuesToNotBeNull(column="churned"),
        ]

    def change(frame):
        frame.loc[:2, ["plan", "age"]] = "secret", 98765
        return frame.drop(columns="churned")

    project.change = change
    define(project, suite)
    run = project.run()
    rows = [
        record.data
        for record in run.checks["test_meets_expectations"].metadata["expectations"].records
    ]
    assert [row["verdict"] for row in rows] == ["fail", "fail", "warn"]
    assert rows[0]["observed"] == "3 unexpected values (0.5%)"
    log = "".join(map(dg.serialize_value, project.instance.all_logs(run.run_id)))
    assert "secret" not in log
    assert " 98765" not in log


def test_a_misspelt_feature_gets_one_line(project):
    define(project, True)
    config = {"ops": {"adversarial_check": {"config": {"features": ["incme"]}}}}
    (line,) = project.run(run_config=config).logged_errors
    assert ("\n" in line, "'incme'" in line, "'income'" in line) == (False, True, True)
