"""Run a job of ./definitions.py, or a replay, and end in a readable verdict.

`make run` calls this.
"""

import argparse
import os
import runpy
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

import dagster as dg
import pandas as pd

import advval_dagster
from advval_dagster.example.daily import DAYS, daily_flights, past_flights
from advval_dagster.example.splitting import Fault, Method
from advval_dagster.pipeline.evaluation import Record

FLIGHT_COLUMNS = {"time": "departure", "group": "tailnum"}
SETTING_OF_METHOD = {"time": "time_column", "group": "group"}
REPLAY_PAGE = Path("replay.html")


def run_config(given: argparse.Namespace) -> dict[str, Any]:
    column = given.column or (None if given.data else FLIGHT_COLUMNS.get(given.split))
    gate = {"target": given.target}
    if given.split in SETTING_OF_METHOD:
        gate[SETTING_OF_METHOD[given.split]] = column
    ops = {
        "source_table": {"path": given.data},
        "splits": {"method": given.split, "column": column, "fault": given.fault},
    }
    if given.job == "validate_splits":
        ops["adversarial_check"] = gate
    else:
        ops |= {"training_weights": gate, "weighted_model": {"target": given.target}}
    return {"ops": {name: {"config": config} for name, config in ops.items()}}


def verdict(run: dg.ExecuteInProcessResult) -> str:
    checks = run.get_asset_check_evaluations()
    lines = [
        Record.of(check).text
        for check in checks
        if not check.passed or Record.of(check).text.startswith("PASS")
    ]
    for event in run.get_step_failure_events():
        failure = event.step_failure_data
        error = failure.error and (failure.error.cause or failure.error)
        reason = (
            failure.user_failure_data.description
            if failure.user_failure_data
            else error and error.message
        )
        told = any(line.partition("\n")[0] in str(reason) for line in lines)
        lines += [] if told else [f"{event.step_key} failed: {str(reason).strip()}"]
    models = [
        event.materialization.metadata
        for event in run.get_asset_materialization_events()
        if "score" in event.materialization.metadata
    ]
    trained = [
        f"Trained the model: {found['metric'].value} {found['score'].value:.3f} on the test split."
        for found in models
    ]
    return "\n".join(
        [*dict.fromkeys(lines), "", *(trained or ["The run stopped. No model was trained."])]
    )


def watch(launch: Callable[..., dg.ExecuteInProcessResult], days: Sequence[str]) -> int:
    """A run for each day, as a backfill would launch them."""
    stopped = False
    for day in days:
        run = launch(partition_key=day)
        unmet = [Record.of(one).text for one in run.get_asset_check_evaluations() if not one.passed]
        print(
            f"{day}:", "\n".join(dict.fromkeys(unmet)) or ("PASS" if run.success else "It crashed.")
        )
        for event in run.get_asset_materialization_events():
            if "carriers" in (found := event.materialization.metadata):
                flights, carriers = found["flights"].value, found["carriers"].value
                print(f"Scored {flights} flights of {carriers} carriers.")
        stopped |= not run.success
    return int(stopped)


def replay(table: str | None, time_column: str | None) -> int:
    """Of the user's table, or else of the flights that `watch_daily` judges and their past."""
    if table is None:
        days = (dg.build_asset_context(partition_key=day) for day in DAYS.get_partition_keys())
        table, time_column = pd.concat([past_flights(), *map(daily_flights, days)]), "departure"
    elif time_column is None:
        sys.exit("Name the table's column of dates with COLUMN=.")
    try:
        found = advval_dagster.replay(table, time_column=time_column)
    except advval_dagster.InputError as error:
        sys.exit(str(error))
    REPLAY_PAGE.write_text(found.to_html(), encoding="utf-8")
    print(f"{found}\n\nOpen {REPLAY_PAGE.resolve()} in a browser for the whole report.")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="make run", description=__doc__)
    parser.add_argument(
        "--job",
        default="validate_splits",
        choices=["validate_splits", "train_reweighted", "watch_daily", "score_daily", "replay"],
    )
    parser.add_argument("--fault", default="none", choices=get_args(Fault))
    parser.add_argument("--split", default="random", choices=get_args(Method))
    parser.add_argument("--column")
    parser.add_argument("--data")
    parser.add_argument("--target", default="late")
    given = parser.parse_args()
    if given.job == "replay":
        return replay(given.data, given.column)
    job = runpy.run_path("definitions.py")["defs"].resolve_job_def(given.job)
    # The full log is in the UI.
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with (
        dg.DagsterInstance.get()
        if "DAGSTER_HOME" in os.environ
        else dg.DagsterInstance.ephemeral() as instance
    ):
        launch = partial(job.execute_in_process, instance=instance, raise_on_error=False)
        if job.partitions_def is not None:
            return watch(partial(launch, quiet), job.partitions_def.get_partition_keys())
        run = launch(run_config(given) | quiet)
    print(verdict(run))
    return 0 if run.success else 1


if __name__ == "__main__":
    sys.exit(main())
