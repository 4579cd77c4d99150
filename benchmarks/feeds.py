"""Real feeds with their own incidents, judged period by period. Nothing is planted.

    python benchmarks/feeds.py FOLDER

The folder holds NAME.parquet for each feed, and `labels.json`, which gives for each name:

    time_column, period, lookback   how to cut it; a period is "day" or "week"
    replay                          pairs of a first and a last period to judge
    settings                        further ones for the gate
    incidents                       each with its `period` and `columns`; and, if they apply,
                                    `lasts_until`, `load` (no column is to blame) and `for_good`
    events, either                  periods that are not ordinary, and are not scored

A change that is `for_good` is declared as `new_normal` from the next period on, as its owner would.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from common import show

from advval_dagster import validate

FREQUENCIES = {"day": "D", "week": "W"}


def replayed(table, labels, on_drift):
    """Each period's first day, and its result."""
    starts = table[labels["time_column"]].dt.to_period(FREQUENCIES[labels["period"]])
    numbers, periods = pd.factorize(starts, sort=True)
    for number, day in enumerate(periods.start_time.strftime("%Y-%m-%d")):
        if not any(first <= day <= last for first, last in labels["replay"]):
            continue
        new_normal = {}
        for incident in labels["incidents"]:
            if incident.get("for_good") and incident["period"] < day:
                names = ["*"] if incident.get("load") else incident["columns"]
                new_normal |= dict.fromkeys(names, incident["period"])
        train = table[(numbers < number) & (numbers >= number - labels["lookback"])]
        settings = labels["settings"] | {"on_drift": on_drift, "new_normal": new_normal}
        test = table[numbers == number]
        yield day, validate(train, test, time_column=labels["time_column"], **settings)


def marks(labels, day, result):
    alarms, stops = result.verdict != "pass", result.verdict == "fail"
    blamed = {culprit.column for culprit in result.culprits}
    is_ordinary = day not in {*labels["events"], *labels["either"]}
    for incident in labels["incidents"]:
        is_ordinary &= (
            not incident["period"] <= day <= incident.get("lasts_until", incident["period"])
        )
        if incident["period"] == day:
            is_named = alarms and bool(incident.get("load") or blamed & set(incident["columns"]))
            yield {"Incidents named": is_named, "And stopped": is_named and stops}
    if is_ordinary:
        yield {"Ordinary periods stopped": stops, "Stopped or warned": alarms}


def main(folder):
    feeds, scores = json.loads((folder / "labels.json").read_text()), {}
    for on_drift in ("fail", "warn"):
        found = pd.DataFrame(
            mark
            for name, labels in feeds.items()
            for judged in replayed(pd.read_parquet(folder / f"{name}.parquet"), labels, on_drift)
            for mark in marks(labels, *judged)
        )
        scores[on_drift] = {name: f"{own.sum()} of {own.count()}" for name, own in found.items()}
    rows = [[name, *(own[name] for own in scores.values())] for name in sorted(scores["fail"])]
    show("Real feeds", ["", "Default", '`on_drift="warn"`'], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
