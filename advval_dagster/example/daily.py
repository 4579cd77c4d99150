"""Real days of flights, as a scheduled gate meets them. One of them has a fault in a few rows."""

from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd

from advval_dagster.pipeline.guard import require_matching_splits

DAILY_FLIGHTS = Path(__file__).parent / "data" / "daily_flights.parquet"
FIRST_DAY, BAD_DAY = "2013-05-13", "2013-05-15"
DAYS = dg.DailyPartitionsDefinition(FIRST_DAY, end_date="2013-05-17")


@dg.asset
def past_flights() -> pd.DataFrame:
    """The six weeks that a model was trained on."""
    flights = pd.read_parquet(DAILY_FLIGHTS)
    return flights[flights["departure"] < FIRST_DAY]


@dg.asset(partitions_def=DAYS)
def daily_flights(context: dg.AssetExecutionContext) -> pd.DataFrame:
    """One day's flights. On 15 May one carrier gives its air times in seconds."""
    flights = pd.read_parquet(DAILY_FLIGHTS)
    flights = flights[flights["departure"].dt.normalize() == context.partition_key]
    in_seconds = (flights["carrier"] == "AA") & (context.partition_key == BAD_DAY)
    return flights.assign(air_time=flights["air_time"].mask(in_seconds, flights["air_time"] * 60))


@dg.asset(partitions_def=DAYS)
def daily_scores(context: dg.AssetExecutionContext, sound_flights: pd.DataFrame) -> dg.Output:
    """How much longer each sound flight took than past flights of its distance did."""
    require_matching_splits(context, "sound_flights")
    past = pd.read_parquet(DAILY_FLIGHTS).query("departure < @FIRST_DAY").dropna(subset="air_time")
    line = np.polynomial.Polynomial.fit(past["distance"], past["air_time"], 1)
    scores = sound_flights.assign(
        minutes_lost=sound_flights["air_time"] - line(sound_flights["distance"])
    )
    return dg.Output(
        scores, metadata={"flights": len(scores), "carriers": scores["carrier"].nunique()}
    )
