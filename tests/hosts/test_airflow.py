import json
import shutil

from helpers import BIN, ROOT, run

RUN_DAG = """
import json, runpy, sys

from airflow.models.xcom import XComModel
from airflow.utils.session import create_session

dag = runpy.run_path(sys.argv[1])[sys.argv[2]]
dag = dag() if callable(dag) else dag
for conf in json.loads(sys.argv[3]):
    ran = dag.test(run_conf=conf)
    with create_session() as session:
        stored = {x.task_id: x.value for x in session.query(XComModel).filter_by(run_id=ran.run_id)}
    tasks = ran.get_task_instances()
    tasks = {t.task_id: [t.state, t.try_number, stored.get(t.task_id)] for t in tasks}
    print("TASKS", json.dumps(tasks))
"""
TROUBLED_DAG = """
from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG

from advval_dagster.airflow import AdversarialValidationOperator as Gate

here = Path(__file__).parent

def notify(context):
    (here / context["ti"].task_id).write_text(str(context["exception"]))

defaults = {
    "retries": 1,
    "retry_delay": timedelta(0),
    "on_failure_callback": notify,
}
with DAG("troubled", default_args=defaults) as dag:
    Gate(task_id="absent", train=f"{here}/train.csv", test=f"{here}/late.csv")
    Gate(task_id="mistaken", train=f"{here}/train.csv", test=f"{here}/clean.csv", target="nothing")
    Gate(task_id="broken", train=f"{here}/train.csv", test=f"{here}/broken.csv")
"""
MAPPED_DAG = """
from pathlib import Path

from airflow.sdk import DAG

from advval_dagster.airflow import AdversarialValidationOperator as Gate

here = Path(__file__).parent
with DAG("mapped", default_args={"seed": 7}) as dag:
    train, broken = f"{here}/train.csv", f"{here}/broken.csv"
    Gate.partial(task_id="by_file", train=train, target="churned").expand(test=[broken])
    Gate.partial(task_id="by_setting", train=train, test=broken).expand(ignore=[["income"]])
"""


def dag_runs(env, path, name, confs, **more):
    ran = run(
        BIN / "python",
        "-c",
        RUN_DAG,
        path,
        name,
        json.dumps(confs),
        **env,
        **more,
        AIRFLOW__CORE__DAGS_FOLDER=str(path.parent),
    )
    runs = [
        json.loads(line.partition("TASKS ")[2])
        for line in ran.stdout.splitlines()
        if "TASKS " in line
    ]
    assert len(runs) == len(confs), ran.stdout[-3000:] + ran.stderr[-3000:]
    return runs


def test_the_example_dag_trains_only_on_matching_splits(airflow_env, tmp_path):
    path = tmp_path / "airflow_dag.py"
    shutil.copy(ROOT / "examples/airflow_dag.py", path)
    confs = [{"folder": str(tmp_path), "fault": fault} for fault in ("none", "unit")]
    clean, broken = dag_runs(airflow_env, path, "validate_splits", confs)
    assert (clean["train_model"][0], clean["train_model"][2] > 0.8) == ("success", True)
    state, tries, result = broken["adversarial_check"]
    assert (state, tries, result["culprits"][0]["column"]) == ("failed", 1, "air_time")
    assert broken["train_model"][0] == "upstream_failed"
    assert len(list(tmp_path.glob("*/report.html"))) == 2


def test_only_a_read_error_is_retried_and_notifiers_get_the_explanation(airflow_env, files):
    (files / "troubled.py").write_text(TROUBLED_DAG)
    (tasks,) = dag_runs(airflow_env, files / "troubled.py", "dag", [{}])
    assert {name: task[:2] for name, task in tasks.items()} == {
        "absent": ["failed", 2],
        "mistaken": ["failed", 1],
        "broken": ["failed", 1],
    }
    assert "'income' (unit): test is" in (files / "broken").read_text()


def test_settings_can_be_partial_expanded_or_defaults(airflow_env, files):
    (files / "mapped.py").write_text(MAPPED_DAG)
    (tasks,) = dag_runs(airflow_env, files / "mapped.py", "dag", [{}])
    assert (tasks["by_file"][0], tasks["by_setting"][0]) == ("failed", "success")
    assert tasks["by_file"][2]["settings"].items() >= {"target": "churned", "seed": 7}.items()


def test_parsing_a_dag_imports_nothing_heavy(airflow_env):
    code = (
        "import runpy, sys; runpy.run_path('examples/airflow_dag.py'); print({'xgboost', "
        "'dagster', 'great_expectations'} & set(sys.modules))"
    )
    assert run(BIN / "python", "-c", code, **airflow_env).stdout.endswith("set()\n")
