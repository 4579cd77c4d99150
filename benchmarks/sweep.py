"""Plain faults in tables and columns drawn at random. Name seeds to draw others."""

import sys

import pandas as pd
from common import show
from suites import sweep

from advval_dagster import validate

SEEDS = (0, 1)
GRAVITY = {"pass": 0, "warn": 1, "fail": 2}


def outcome(case):
    result = validate(case.train, case.test, **case.settings)
    is_named = set(case.culprits) <= {culprit.column for culprit in result.culprits}
    return {
        "split": case.family,
        "fault": case.name.rpartition(":")[0],  # without its share
        "is_honest": not case.differs,
        "gravity": GRAVITY[result.verdict] * is_named,
    }


def summed_up(name, found):
    honest, faults = found[found["is_honest"]], found[~found["is_honest"]]
    is_milder = ~faults.groupby("fault")["gravity"].is_monotonic_increasing
    marks = faults["gravity"] == 2, faults["gravity"] > 0, is_milder, honest["gravity"] == 2
    return [name, *(f"{one.sum():,} of {len(one):,}" for one in marks)]


if __name__ == "__main__":
    cases = (
        case for seed in sys.argv[1:] or SEEDS for case in sweep.build(sweep.TABLES, int(seed))
    )
    found = pd.DataFrame(map(outcome, cases))
    parts = [*found.groupby("split", sort=False), ("all", found)]
    header = ["Stopped and named", "Named", "Milder with more rows", "Honest, stopped"]
    show("sweep", ["Split", *header], [summed_up(*part) for part in parts])
