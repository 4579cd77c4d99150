"""The example pipeline. To gate your own, copy the first `build_` call and the sensor."""

import dagster as dg

from advval_dagster import (
    build_adversarial_validation,
    build_alert_sensor,
    build_quarantine,
    build_reweighting,
)
from advval_dagster.example.assets import model, source_table, splits, weighted_model
from advval_dagster.example.daily import daily_flights, daily_scores, past_flights

defs = dg.Definitions.merge(
    dg.Definitions(
        assets=[
            source_table,
            splits,
            model,
            weighted_model,
            past_flights,
            daily_flights,
            daily_scores,
        ],
        jobs=[
            dg.define_asset_job("train_reweighted", "*weighted_model"),
            dg.define_asset_job("watch_daily", "*daily_check"),
            dg.define_asset_job("score_daily", ["*daily_scores", "held_flights"]),
        ],
        sensors=[build_alert_sensor()],
        executor=dg.in_process_executor,  # a process for each step would take longer than the steps
    ),
    build_adversarial_validation(
        train="train_split",
        test="test_split",
        target="late",
        expectations=True,
        cron_schedule="0 6 * * *",
        job_name="validate_splits",
        selection="*model",
    ),
    # Each day against the history of the training set.
    build_adversarial_validation(
        train=past_flights, test=daily_flights, name="daily_check", time_column="departure"
    ),
    # The same days, of which only the bad rows are held back.
    build_quarantine(
        train=past_flights,
        test=daily_flights,
        name="sound_flights",
        held_name="held_flights",
        time_column="departure",
    ),
    # For a shift that is real: train on weights, and do not stop.
    build_reweighting(train="train_split", test="test_split", target="late"),
)
