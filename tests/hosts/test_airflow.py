import json
import shutil
import sqlite3
from contextlib import closing

import duckdb
import sqlalchemy as sa
from helpers import BIN, ROOT, customers, in_cents, run
from servers import database_url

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
    Gate(task_id="silent", train=train, test=broken, do_xcom_push=False)
    Gate(
        task_id="decided",
        train=train,
        test=f"{here}/clean.csv",
        time_column="joined",
        accept={"age": {"until": "2999-01-01", "kind": "frozen"}},
        new_normal={"income": "2020-01-01"},
    )
"""
CONNECTED_DAG = """
import json, os

from airflow.sdk import DAG

from advval_dagster.airflow import AdversarialValidationOperator as Gate

def notify(context):
    with open(f"{os.path.dirname(__file__)}/{context['ti'].task_id}", "w") as file:
        file.write(str(context["exception"]))

with DAG("connected", default_args={"conn_id": "shop", "on_failure_callback": notify}) as dag:
    for name, arguments in json.loads(os.environ["GATES"]).items():
        Gate(task_id=name, **{"train": "past", "test": "now"} | arguments)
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
    assert tasks["silent"] == ["failed", 1, None]
    decisions = {
        "accept": {"age": {"until": "2999-01-01", "kind": "frozen"}},
        "new_normal": {"income": "2020-01-01"},
    }
    assert tasks["decided"][2]["settings"].items() >= decisions.items()


def blamed_through(connections, gates, airflow_env, folder):
    """Each gate's first culprit, or None if it gave no result."""
    (folder / "connected.py").write_text(CONNECTED_DAG)
    env = {f"AIRFLOW_CONN_{name.upper()}": json.dumps(one) for name, one in connections.items()}
    (tasks,) = dag_runs(
        airflow_env, folder / "connected.py", "dag", [{}], GATES=json.dumps(gates), **env
    )
    return {name: found and found["culprits"][0]["column"] for name, (*_, found) in tasks.items()}


def test_a_connections_id_makes_a_split_a_tables_name(airflow_env, files):
    with duckdb.connect(files / "the shop.duckdb") as warehouse:
        warehouse.read_csv(str(files / "train.csv")).create("past")
        warehouse.read_csv(str(files / "broken.csv")).create("now")
    with closing(sqlite3.connect(files / "shop.db")) as warehouse:
        customers(500, 1).to_sql("past", warehouse, index=False)
        in_cents(customers(500, 2)).to_sql("now", warehouse, index=False)
    connections = {
        # An extra that is not text makes Airflow write all of them as `__extra__`.
        "shop": {
            "conn_type": "duckdb",
            "host": str(files / "the shop.duckdb"),
            "extra": {"read_only": True},
        },
        "small": {"conn_type": "sqlite", "host": str(files / "shop.db")},
        "chat": {"conn_type": "slack", "password": "s3cret"},
    }
    gates = {
        "by_id": {"test": "main.now"},
        "by_uri": {"train": "{{ conn.shop.get_uri() }}#past"},
        "beside_a_file": {"train": str(files / "train.csv")},
        "in_sqlite": {"conn_id": "{{ 'small' }}"},
        "absent": {"conn_id": "gone"},
        "no_database": {"conn_id": "chat"},
        "file": {"conn_id": "chat", "train": "gone.csv.gz", "test": "gone.xlsx"},
    }
    blamed = blamed_through(connections, gates, airflow_env, files)
    problems = {
        "absent": "no connection 'gone'",
        "no_database": "'chat' is of type 'slack'",
        "file": "was not found",
    }
    assert blamed == dict.fromkeys(gates, "income") | dict.fromkeys(problems)
    for name, problem in problems.items():
        told = (files / name).read_text()
        assert (problem in told, "s3cret" in told) == (True, False)


def test_a_postgres_connection_with_extras_is_read(airflow_env, tmp_path):
    server = sa.create_engine(database_url("postgres"), poolclass=sa.NullPool)
    customers(500, 1).to_sql("past", server, index=False, if_exists="replace")
    in_cents(customers(500, 2)).to_sql("now", server, index=False, if_exists="replace")
    shop = {
        "conn_type": "postgres",
        "host": server.url.host,
        "port": server.url.port,
        "login": server.url.username,
        "password": server.url.password or "s3/cr#et@",
        "schema": server.url.database,
        "extra": {"connect_timeout": 10, "sslmode": "prefer"},
    }
    gates = {"by_id": {"test": "public.now"}, "by_uri": {"test": "{{ conn.shop.get_uri() }}#now"}}
    blamed = blamed_through({"shop": shop}, gates, airflow_env, tmp_path)
    assert blamed == dict.fromkeys(gates, "income")


def test_parsing_a_dag_imports_nothing_heavy(airflow_env):
    code = (
        "import runpy, sys; runpy.run_path('examples/airflow_dag.py'); print({'xgboost', "
        "'dagster', 'great_expectations'} & set(sys.modules))"
    )
    assert run(BIN / "python", "-c", code, **airflow_env).stdout.endswith("set()\n")
