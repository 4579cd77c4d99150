import dagster as dg

from advval_dagster import AdversarialValidationComponent

DAILY = """
train: train
test: serving
name: {name}
target: churned
accept:
  age: "2999-01-01"
expectations: true
alerts: true
owners: ["team:ml"]
cron_schedule: "0 6 * * *"
partitions_def:
  type: daily
  start_date: "2024-01-01"
  end_date: "2024-01-06"
automation_condition: "{{{{ automation_condition.eager() }}}}"
"""


def test_two_partitioned_gates_from_yaml_share_one_sensor(project):
    components = (
        AdversarialValidationComponent.resolve_from_yaml(DAILY.format(name=name))
        for name in ("one", "two")
    )
    project.define(*(component.build_defs(None) for component in components))
    project.bad_days = {"2024-01-02"}
    runs = [
        project.run("train", "serving", "one", partition_key=day)
        for day in ("2024-01-01", "2024-01-02")
    ]
    assert [run.success for run in runs] == [True, False]
    assert runs[0].checks["test_meets_expectations"].passed
    repository = project.defs.get_repository_def()
    assert [schedule.name for schedule in repository.schedule_defs] == [
        "one_job_schedule",
        "two_job_schedule",
    ]
    assert [sensor.name for sensor in repository.sensor_defs].count("adversarial_alerts") == 1
    assert (
        project.defs.resolve_assets_def("one").get_asset_spec().automation_condition
        == dg.AutomationCondition.eager()
    )
