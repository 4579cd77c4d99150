"""Split the flights, gate the splits, and train a model only if they match.

Trigger it with {"fault": "unit"} to see it stop.
"""

import tempfile
from pathlib import Path

from airflow.sdk import Param, dag, task

from advval_dagster.airflow import AdversarialValidationOperator

FOLDER = "{{ params.folder }}/{{ run_id }}"


@dag(
    schedule="@daily",
    params={
        "fault": Param("none", enum=["none", "unit", "reference-date", "two-leaks"]),
        "folder": str(Path(tempfile.gettempdir(), "validate_splits")),
    },
)
def validate_splits():
    @task
    def split_flights(folder: str, fault: str) -> None:
        import pandas as pd

        from advval_dagster.example.splitting import FLIGHTS, plant, split

        train, test = split(pd.read_parquet(FLIGHTS), "random", None)
        Path(folder).mkdir(parents=True, exist_ok=True)
        train.to_parquet(f"{folder}/train.parquet")
        plant(test, fault).to_parquet(f"{folder}/test.parquet")

    gate = AdversarialValidationOperator(
        task_id="adversarial_check",
        train=f"{FOLDER}/train.parquet",
        test=f"{FOLDER}/test.parquet",
        html=f"{FOLDER}/report.html",
        target="late",
        retries=2,
    )

    @task
    def train_model(folder: str, result: dict) -> float:
        import pandas as pd

        from advval_dagster.example.training import train_and_score

        train, test = (pd.read_parquet(f"{folder}/{side}.parquet") for side in ("train", "test"))
        features = [entry["column"] for entry in result["importances"]]
        return train_and_score(train, test, "late", features)[-1]

    split_flights(FOLDER, "{{ params.fault }}") >> gate
    train_model(FOLDER, gate.output)


validate_splits()
