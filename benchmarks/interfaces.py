"""Every interface, on a small and a large pair; then start-up and idle costs."""

import contextlib
import io
import logging
import os
import sys
import tempfile
from functools import partial
from types import SimpleNamespace

import dagster as dg
import great_expectations as gx
from airflow.sdk.exceptions import AirflowFailException
from common import ADVVAL, command, dagster_run, films, seconds, show

import advval_dagster as advval
from advval_dagster.airflow import AdversarialValidationOperator
from advval_dagster.gx import ExpectTableToBeIndistinguishableFrom


def interfaces(rows, folder):
    train, clean = films(rows)
    test, paths = (
        clean.assign(votes=clean["votes"] * 100),
        [f"{folder}/{side}.parquet" for side in ("train", "test")],
    )
    train.to_parquet(paths[0])
    test.to_parquet(paths[1])
    settings = {"ignore": ["at"]}
    batch = gx.get_context(mode="ephemeral").data_sources.pandas_default.read_dataframe(test)
    operator = AdversarialValidationOperator(
        task_id="gate", train=paths[0], test=paths[1], **settings
    )

    def airflow():
        with contextlib.suppress(AirflowFailException), contextlib.redirect_stdout(io.StringIO()):
            operator.execute({"ti": SimpleNamespace(xcom_push=lambda key, value: None)})

    works = {
        "`validate`": partial(advval.validate, train, test, **settings),
        "`reweight`": partial(advval.reweight, train, clean, **settings),
        "`to_html`": advval.validate(train, test, **settings).to_html,
        "`advval check`, a new process": command(ADVVAL, "check", *paths, "--ignore", "at"),
        "a Dagster run, with charts": dagster_run(
            advval.build_adversarial_validation, train, test, settings
        ),
        "the expectation": partial(
            batch.validate, ExpectTableToBeIndistinguishableFrom(reference=paths[0], **settings)
        ),
        "the Airflow operator": airflow,
    }
    return {name: f"{seconds(work):.2f}" for name, work in works.items()}


def idle_ticks():
    @dg.job
    def unrelated():
        pass

    os.environ["ADVVAL_ALERT_URLS"] = "json://127.0.0.1:9"  # an idle tick sends nothing
    defs = dg.Definitions(jobs=[unrelated], sensors=[sensor := advval.build_alert_sensor()])
    with dg.instance_for_test() as instance:
        for runs in (10, 990):
            for _ in range(runs):
                instance.report_run_failed(instance.create_run_for_job(unrelated))
            cursor = sensor.evaluate_tick(
                dg.build_sensor_context(instance, definitions=defs)
            ).cursor
            tick = partial(
                sensor.evaluate_tick, dg.build_sensor_context(instance, cursor, definitions=defs)
            )
            yield (
                f"an idle sensor tick, after {instance.get_runs_count():,} runs",
                f"{seconds(tick, 21):.4f}",
            )


def start_up():
    load = (
        "import time, dagster, pandas; t = time.time(); import definitions as d; "
        "d.defs.get_repository_def().load_all_definitions(); print(time.time() - t)"
    )
    loads = sorted(float(command(sys.executable, "-c", load)().stdout) for _ in range(5))
    yield "loading the example, beyond importing Dagster and pandas", f"{loads[2]:.2f}"
    yield "`advval --help`", f"{seconds(command(ADVVAL, '--help')):.2f}"
    for fault in ("none", "unit"):
        yield (
            f"`make run FAULT={fault}`",
            f"{seconds(command('make', 'run', f'FAULT={fault}'), 1):.1f}",
        )


def main():
    logging.disable(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as folder:
        small, large = interfaces(2000, folder), interfaces(1_000_000, folder)
    show(
        "Interfaces, in seconds",
        ["Interface", "2,000 x 25", "1,000,000 x 25"],
        ((name, small[name], large[name]) for name in small),
    )
    show("Starting and idling", ["What", "Seconds"], [*start_up(), *idle_ticks()])


if __name__ == "__main__":
    main()
