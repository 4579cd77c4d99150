"""Run as a script: one comparison through every host, after adding a field to `Settings`."""

import contextlib
import io
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import great_expectations as gx
import pandas as pd
import pydantic

import advval_dagster
import advval_dagster.settings


class Settings(advval_dagster.settings.Settings):
    novelty: int = pydantic.Field(0, description="A field that no adapter has heard of.")


advval_dagster.Settings = advval_dagster.settings.Settings = Settings
TRAIN, TEST = sys.argv[1:]
OPTIONS = {"target": "churned", "ignore": ["age"], "seed": 3, "max_rows": 500, "novelty": 7}


def python():
    return advval_dagster.validate(TRAIN, TEST, **OPTIONS).to_dict()


def command_line():
    from advval_dagster.cli.main import main

    flags = "--json --target churned --ignore age --seed 3 --max-rows 500 --novelty 7"
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(["check", TRAIN, TEST, *flags.split()])
    return json.loads(printed.getvalue())


def materialized(gate, **options):
    splits = [dg.asset(name="train")(lambda: TRAIN), dg.asset(name="test")(lambda: TEST)]
    ran = dg.materialize([*splits, *gate.assets], raise_on_error=False, **options)
    return ran.get_asset_check_evaluations()[0].metadata["result"].value


def dagster_asset():
    gate = advval_dagster.build_adversarial_validation(
        train="train", test="test", **OPTIONS | {"novelty": 1}
    )
    return materialized(gate, run_config={"ops": {"adversarial_check": {"config": {"novelty": 7}}}})


def component():
    written = json.dumps({"train": "train", "test": "test"} | OPTIONS)
    return materialized(
        advval_dagster.AdversarialValidationComponent.resolve_from_yaml(written).build_defs(None)
    )


def expectation():
    from advval_dagster.gx import ExpectTableToBeIndistinguishableFrom

    batch = gx.get_context(mode="ephemeral").data_sources.pandas_default.read_dataframe(
        pd.read_parquet(TEST)
    )
    return batch.validate(ExpectTableToBeIndistinguishableFrom(reference=TRAIN, **OPTIONS)).result[
        "details"
    ]["result"]


def operator():
    from airflow.sdk.exceptions import AirflowFailException

    from advval_dagster.airflow import AdversarialValidationOperator

    pushed = {}
    with contextlib.suppress(AirflowFailException):
        task = AdversarialValidationOperator(task_id="gate", train=TRAIN, test=TEST, **OPTIONS)
        task.execute({"ti": SimpleNamespace(xcom_push=lambda key, value: pushed.update(value))})
    return pushed


hosts = python, command_line, dagster_asset, component, expectation, operator
Path("results.json").write_text(json.dumps([host() for host in hosts]))
