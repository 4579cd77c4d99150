"""`assess(prediction=)` beside NannyML's CBPE and DLE, on the same logged predictions.

NANNYML is a Python that has NannyML installed. Name parts to run only those: biased, shipped,
faults, speed. With --tuning, the tables are some of those on which the method was tuned.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from assess import (
    TREES,
    answers,
    biased_splits,
    count,
    kind_of,
    logged,
    nannyml_estimates,
    out_of_fold,
    write_case,
)
from common import ADVVAL, command, dagster_run, gaussian, seconds, show
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from advval_dagster import assess, build_assessment, validate

CHUNK_ROWS = 5000  # as in NannyML's quickstart, which uses the census
HEADER = [
    "Cases",
    "Error without an estimate",
    "NannyML",
    "assess",
    "assess / NannyML",
    "Covered",
    "No estimate",
    "NannyML's CPU seconds",
    "assess's",
]


def trees(kind):
    return (XGBRegressor if kind == "amount" else XGBClassifier)(**TREES)


def line(kind):
    last = Ridge() if kind == "amount" else LogisticRegression(max_iter=1000)
    return make_pipeline(StandardScaler(), last)


def held_out(model, train, test, target):
    """The model is trained on half of train, and the other half is the reference."""
    features = train.columns.drop(target)
    model.fit(train[::2][features], train[::2][target])
    return [logged(side, target, answers(model, side[features])) for side in (train[1::2], test)]


def as_options(reference):
    chances = [name for name in reference if name.startswith("p")]
    if not chances:
        return {"target": "y", "prediction": "y_pred"}
    if len(chances) == 2:
        return {"target": "y", "prediction": "p1", "ignore": ["y_pred", "p0"]}
    return {"target": "y", "prediction": dict(enumerate(chances)), "ignore": "y_pred"}


def measured(cases, **settings):
    """A row for each of `cases`, which are a name, a reference and today's labelled rows."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for place, (name, reference, today) in enumerate(cases):
            write_case(f"{folder}/{place}", reference, today)
            options, start = as_options(reference) | settings, time.process_time()
            found = assess(reference, today.drop(columns="y"), threads=1, **options)
            used, truth = time.process_time() - start, true_score(today)
            low, high = found.expected_interval or (np.nan, np.nan)
            rows.append(
                {"name": name, "is_amount": truth < 0, "truth": truth, "seconds": used}
                | {"none": found.validation_score, "assess": found.expected_score or np.nan}
                | {"covered": low <= truth <= high}
            )
        found = pd.DataFrame(rows).join(nannyml_estimates(folder))
    # In points of AUC or accuracy, and in percent of the true error for amounts.
    unit = found.truth.abs().where(found.is_amount, 1) / 100
    return found.assign(
        **{name: (found[name] - found.truth).abs() / unit for name in ("none", "nannyml", "assess")}
    )


def true_score(today):
    if "p1" not in today:
        return -(today.y - today.y_pred).abs().mean()
    return (today.y == today.y_pred).mean() if "p2" in today else roc_auc_score(today.y, today.p1)


def summed_up(name, cases):
    none, rival, own = cases.dropna(subset="assess")[["none", "nannyml", "assess"]].mean()
    errors = [f"{figure:.2f}" for figure in (none, rival, own, own / rival)]
    times = [f"{cases[column].mean():.3f}" for column in ("nannyml_seconds", "seconds")]
    return [name, *errors, count(cases.covered), count(cases.assess.isna()), *times]


def biased():
    rows = []
    for title, model, log in (
        ("XGBoost, out of fold", trees, out_of_fold),
        ("XGBoost, held out", trees, held_out),
        ("A linear model, held out", line, held_out),
    ):
        cases = measured(
            (name, *log(model(kind_of(train[target])), train, test, target))
            for name, train, test, target, _ in biased_splits()
        )
        rows += [
            summed_up(f"{title}: {'amounts' if is_amount else 'classes'}", own)
            for is_amount, own in cases.groupby("is_amount")
        ]
    show("Logged predictions, on splits with a bias", HEADER, rows)


def shipped():
    """Each chunk of the analysis rows is one day, and is estimated from the whole reference."""
    where = (
        "import importlib.util as u; print(u.find_spec('nannyml').submodule_search_locations[0])"
    )
    package = subprocess.check_output([os.environ["NANNYML"], "-c", where], text=True).strip()
    data = Path(package, "datasets", "data")

    def census(frame):
        chance = frame.pop("predicted_probability")
        own = frame.drop(columns=["id", "year", "prediction"])
        return logged(own, "employed", np.column_stack([1 - chance, chance]))

    def cars(frame):
        own = frame.drop(columns=["id", "timestamp", "y_pred"])
        texts = {name: pd.factorize(own[name], sort=True)[0] for name in own.select_dtypes(object)}
        return logged(own.assign(**texts), "y_true", frame["y_pred"].to_numpy())

    def chunks(prepare, read, pattern, labels):
        reference, later = (read(data / pattern.format(side)) for side in ("reference", "analysis"))
        later = prepare(later.merge(read(data / pattern.format(labels)), on="id"))
        starts = range(0, len(later) - CHUNK_ROWS + 1, CHUNK_ROWS)
        reference = prepare(reference)
        return [("", reference, later[start : start + CHUNK_ROWS]) for start in starts]

    people = chunks(census, pd.read_parquet, "employment_MA_{}.pq", "analysis_target")
    prices = chunks(cars, pd.read_csv, "regression_synthetic_{}.csv", "analysis_targets")
    rows = [
        summed_up("Census: employed", measured(people)),
        summed_up("Census, with the whole reference", measured(people, max_rows=70_000)),
        summed_up("Car prices (synthetic)", measured(prices)),
    ]
    show("Logged predictions, on the data that NannyML ships", HEADER, rows)


def faults():
    found = []
    for _, train, test, target, seed in biased_splits():
        reference, today = held_out(trees(kind_of(train[target])), train, test, target)
        options, rng = as_options(reference), np.random.default_rng(seed)
        outputs = [name for name in today if not name.startswith("x") and name != "y"]

        def with_others(names, share, today=today, rng=rng):
            """This share of the rows gets another row's values."""
            others = today[names].sample(frac=1, random_state=rng).set_axis(today.index)
            kept = np.repeat(rng.random((len(today), 1)) >= share, len(names), axis=1)
            return today.assign(**today[names].where(kept, others))

        retrained = held_out(line(kind_of(train[target])), train, test, target)[1]
        for fault, changed in {
            "none": today,
            "all predictions on other rows": with_others(outputs, 1),
            "a fifth of the predictions on other rows": with_others(outputs, 0.2),
            "a linear model's predictions": retrained,
            "30% of the labels on other rows": with_others(["y"], 0.3),
        }.items():
            checks = {one.name: one for one in validate(reference, changed, **options).checks}
            names = "predictions_follow_features", "score_as_expected"
            found.append(
                [fault, bool(checks[names[0]].columns), checks[names[1]].verdict != "pass"]
            )
    cases = pd.DataFrame(found, columns=["fault", "blamed", "warned"]).groupby("fault", sort=False)
    show(
        "Faults beside the bias",
        ["Fault in test", "The predictions are blamed", "score_as_expected warns"],
        [[fault, count(own.blamed), count(own.warned)] for fault, own in cases],
    )


def speed():
    rng, rows = np.random.default_rng(0), []
    for size, width in ((2000, 10), (500_000, 30)):
        sides = gaussian(rng, size, width), gaussian(rng, size, width).eval("f0 = f0 + 0.3")
        reference, today = (
            logged(side.assign(y=(rng.random(size) < chance) * 1), "y", np.c_[1 - chance, chance])
            for side in sides
            for chance in [expit(side.f0 + side.f1 * side.f2)]
        )
        today, options = today.drop(columns="y"), as_options(reference)
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{side}.parquet" for side in ("reference", "today")]
            reference.to_parquet(paths[0]), today.to_parquet(paths[1])
            flags = "--target", "y", "--prediction", "p1", "--ignore", "y_pred", "p0"
            ways = [
                partial(assess, reference, today, **options),
                partial(command(ADVVAL, "assess", *paths, *flags), check=True),
                dagster_run(build_assessment, reference, today, options),
            ]
            times = [f"{seconds(way):.2f}" for way in ways]
            write_case(f"{folder}/0", reference, today)
            process = seconds(partial(nannyml_estimates, folder), repeats=1)
            call = nannyml_estimates(folder).nannyml_seconds.iloc[0]
        rows.append([f"{size:,} x {width}", *times, f"{call:.2f}", f"{process:.2f}"])
    ways = ["Python", "Shell", "Dagster", "NannyML's call (CPU)", "NannyML's process"]
    show("Seconds, with prediction", ["Each side", *ways], rows)


if __name__ == "__main__":
    every = {part.__name__: part for part in (biased, shipped, faults, speed)}
    for part in [name for name in sys.argv[1:] if name in every] or every:
        every[part]()
