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
DEEPCHECKS and EVIDENTLY are Pythons that have those installed; a peer with none is left out.
"""

import json
import os
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
from common import show
from suites.cases import Case
from yardstick import PEERS, answered

from advval_dagster import baseline, replay, validate

FREQUENCIES = {"day": "D", "week": "W"}


def decisions(labels, before):
    """The changes for good that began before that day."""
    new_normal = {}
    for incident in labels["incidents"]:
        if incident.get("for_good") and incident["period"] < before:
            names = ["*"] if incident.get("load") else incident["columns"]
            new_normal |= dict.fromkeys(names, incident["period"])
    return new_normal


def periods(table, labels):
    """A case for each period, which is named by its first day."""
    starts = table[labels["time_column"]].dt.to_period(FREQUENCIES[labels["period"]])
    numbers, found = pd.factorize(starts, sort=True)
    for number, day in enumerate(found.start_time.strftime("%Y-%m-%d")):
        if any(first <= day <= last for first, last in labels["replay"]):
            train = table[(numbers < number) & (numbers >= number - labels["lookback"])]
            settings = labels["settings"] | {"time_column": labels["time_column"]}
            settings["new_normal"] = decisions(labels, day)
            yield Case(day, train, table[numbers == number], False, settings=settings)


def marks(labels, day, verdict, blamed):
    alarms, stops = verdict != "pass", verdict == "fail"
    is_ordinary = day not in {*labels["events"], *labels["either"]}
    for incident in labels["incidents"]:
        last = incident.get("lasts_until", incident["period"])
        is_ordinary &= not incident["period"] <= day <= last
        if incident["period"] == day:
            is_named = alarms and bool(incident.get("load") or set(incident["columns"]) & {*blamed})
            yield {"Incidents named": is_named, "And stopped": is_named and stops}
    if is_ordinary:
        yield {"Ordinary periods stopped": stops, "Stopped or warned": alarms}


def of_the_gate(cases, **settings):
    for case in cases:
        result = validate(case.train, case.test, **case.settings | settings)
        yield result.verdict, [culprit.column for culprit in result.culprits]


def of_a_peer(name, cases):
    """Its alarm counts as a stop, and so does a crash. A ranking names its first three columns."""
    spared = [
        replace(case, settings={key: case.settings.get(key) for key in ("time_column", "group")})
        for case in cases
    ]
    for answer in answered(spared, {name: os.environ[name.upper()]}, every={})[1][name].values():
        flagged = "error" in answer or answer["flagged"]
        yield "fail" if flagged else "pass", answer.get("named", answer.get("ranking", [])[:3])


def agreement(table, labels, cases, verdicts):
    """Whether a baseline, and a replay, give each period the verdict that `validate` does."""
    time, settings = labels["time_column"], cases[-1].settings
    found = replay(
        table[table[time] <= cases[-1].test[time].max()],
        lookback=labels["lookback"],
        periods=len(
            pd.period_range(cases[0].name, cases[-1].name, freq=FREQUENCIES[labels["period"]])
        ),
        period=labels["period"],
        **settings,
    ).to_frame()
    replayed = dict(zip(found["start"].astype(str), found["verdict"], strict=True))
    for case, verdict in zip(cases, verdicts, strict=True):
        # A replay's decision holds on its own day already.
        declared = case.settings | {"new_normal": decisions(labels, f"{case.name} and on it")}
        is_same = declared == case.settings
        alike = verdict if is_same else validate(case.train, case.test, **declared).verdict
        past = baseline(case.train, time_column=time, period=labels["period"])
        yield {
            "`baseline`": validate(past, case.test, **case.settings).verdict == verdict,
            "`replay`": replayed[case.name] == alike,
            "`replay`, on whether to stop": (replayed[case.name] == "fail") == (alike == "fail"),
        }


def counted(rows):
    return {name: f"{own.sum()} of {own.count()}" for name, own in pd.DataFrame(rows).items()}


def main(folder):
    found, agreed = defaultdict(list), []
    for name, labels in json.loads((folder / "labels.json").read_text()).items():
        table = pd.read_parquet(folder / f"{name}.parquet")
        cases = list(periods(table, labels))
        answers = {
            "The gate": list(of_the_gate(cases)),
            'With `on_drift="warn"`': of_the_gate(cases, on_drift="warn"),
            **{
                peer.title(): of_a_peer(peer, cases) for peer in PEERS if peer.upper() in os.environ
            },
        }
        for contender, own in answers.items():
            for case, answer in zip(cases, own, strict=True):
                found[contender] += marks(labels, case.name, *answer)
        agreed += agreement(table, labels, cases, [verdict for verdict, _ in answers["The gate"]])
    scores = {contender: counted(rows) for contender, rows in found.items()}
    order = "Incidents named", "And stopped", "Ordinary periods stopped", "Stopped or warned"
    rows = [[mark, *(own[mark] for own in scores.values())] for mark in order]
    show("Real feeds", ["", *scores], rows)
    show("The same verdict as a loop over `validate`", ["", "Periods"], counted(agreed).items())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
