"""Right answers, diagnoses and speed on the yardstick, beside Deepchecks.

YARDSTICK is the folder of that suite; DEEPCHECKS is a Python that has Deepchecks installed.
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import show

from advval_dagster import validate

SEEDS = (201, 202, 203)
# The package and table; an amount, a count and a category; then columns that are tied together.
OTHER_TABLES = [
    ("ISLR", "Wage", "wage", "age", "education", ("logwage", "wage")),
    (
        "nycflights13",
        "weather",
        "pressure",
        "day",
        "origin",
        ("dewp", "temp", "humid", "month", "time_hour"),
    ),
    (
        "openintro",
        "loans_full_schema",
        "annual_income",
        "total_credit_lines",
        "state",
        (
            "installment",
            "loan_amount",
            "balance",
            "paid_total",
            "paid_principal",
            "paid_interest",
            "term",
        ),
    ),
]
KINDS = {
    "unit": ("unit", "looks-like-id"),
    "offset": (
        "offset",
        "leak-behind-id",
        "lopsided-offset",
        "one-column",
        "wide-needle",
        "million",
    ),
    "labels": ("respelled",),
    "missing": ("blanked",),
    "time": ("later-dates",),
    "truncated": ("cut-text",),
    "precision": ("rounded",),
    "placeholder": ("late-rows",),
    "relation": ("misjoined", "xor", "magnitudes"),
    "spread": ("spread",),
}


def right_kinds(folder):
    planted = {fault: kind for kind, faults in KINDS.items() for fault in faults}
    right = []
    for name in json.loads((folder / "truth.json").read_text()):
        if kind := planted.get(name.partition("-")[2]):
            result = validate(
                *(pd.read_parquet(folder / f"{name}.{side}.parquet") for side in ("train", "test"))
            )
            right.append([culprit.kind for culprit in result.culprits] == [kind])
            if not right[-1]:
                print(
                    name,
                    [(c.column, c.kind, c.explanation) for c in result.culprits],
                    file=sys.stderr,
                )
    return f"{sum(right)} of {len(right)}"


def measure(script, seed, tables):
    suite = runpy.run_path(str(script))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        suite["write"](folder, seed, tables)
        pythons = {"product": sys.executable, "deepchecks": os.environ.get("DEEPCHECKS")}
        for contender, python in pythons.items():
            if python:
                subprocess.run(
                    [python, script, "run", folder, contender], check=True, capture_output=True
                )
        scores = suite["score"](folder, verbose=not pythons["deepchecks"])
        ours, theirs = scores["product"], scores.get("deepchecks", {})
        figures = (
            theirs.get(key, "")
            for key in ("right", "geomean_s", "product_speedup", "least_speedup")
        )
        return [ours["right"], right_kinds(folder), ours["geomean_s"], *figures]


def main():
    if "YARDSTICK" not in os.environ:
        sys.exit("Skipped: set YARDSTICK to the yardstick's folder.")
    sys.path.insert(0, os.environ["YARDSTICK"])
    sys.dont_write_bytecode = True
    from cases import Table

    script, others = (
        Path(os.environ["YARDSTICK"], "yardstick.py"),
        [Table(*table) for table in OTHER_TABLES],
    )
    runs = [*((f"seed {seed}", seed, None) for seed in SEEDS), ("other tables", SEEDS[0], others)]
    show(
        "Yardstick",
        [
            "Cases",
            "Right of 77",
            "Right kind",
            "Seconds",
            "Deepchecks: right",
            "Deepchecks: seconds",
            "Speed-up",
            "Least speed-up",
        ],
        [[name, *measure(script, seed, tables)] for name, seed, tables in runs],
    )


if __name__ == "__main__":
    main()
