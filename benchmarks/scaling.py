"""Time and memory as frames grow, and time beside a busy core."""

import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
from common import gaussian, seconds, shift_for, show

from advval_dagster import Settings, reweight, validate
from advval_dagster.engine.sample.matching import occur_in_train
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.tables.sampling import sample_splits


def pair(rows, width):
    rng = np.random.default_rng(31)
    train, test = gaussian(rng, rows, width), gaussian(rng, rows, width)
    test["f0"] += shift_for(0.75)
    return train, test


def by_rows(rows):
    splits = pair(rows, 20)
    read = read_splits(*sample_splits(*splits, Settings()), Settings())
    asked = np.flatnonzero(read.sample.is_test)
    search = partial(occur_in_train, read, read.sample.columns, read.patterns, asked)
    whole, linear = seconds(partial(validate, *splits), 7), seconds(search, 7)
    return f"{rows:,}", f"{whole:.3f}", f"{whole - linear:.3f}"


def by_columns(width):
    work = partial(validate, *pair(5000, width))
    taken = seconds(work)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{width:,}", f"{taken:.3f}", f"{peak / 1e6:.0f}"


def by_periods(days):
    train, test = pair(days * 500, 20)
    train, test = train.assign(day=np.arange(len(train)) // 500), test[:500].assign(day=days)
    return days, f"{seconds(partial(validate, train, test, time_column='day')):.3f}"


def by_segments(keys, labels):
    rng, (train, test) = np.random.default_rng(0), pair(10_000, 20)
    for side in (train, test):
        for key in range(keys):
            side[f"key{key}"] = [f"label {label}" for label in rng.integers(0, labels, len(side))]
    test["f0"] = train["f0"].sample(frac=1, random_state=0).to_numpy()
    test.loc[test["key0"] == "label 0", "f1"] += 2
    return keys * labels, f"{keys} x {labels}", f"{seconds(partial(validate, train, test)):.3f}"


def beside_a_busy_core(rows, width):
    work = partial(validate, *pair(rows, width))
    idle = seconds(work, 7)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            shared = seconds(work, 7)
        finally:
            busy.kill()
    return f"{rows:,} x {width}", f"{idle:.3f}", f"{shared:.3f}", f"{shared / idle:.1f}"


def main():
    show(
        "Rows a side, 20 columns",
        ["Rows", "Seconds", "Without the search for shared rows"],
        map(by_rows, (20_000, 200_000, 2_000_000)),
    )
    show(
        "Columns, 5,000 rows a side",
        ["Columns", "Seconds", "Peak MB of arrays"],
        map(by_columns, (50, 500, 5000)),
    )
    show("Periods of 500 rows, 20 columns", ["Periods", "Seconds"], map(by_periods, (10, 100, 400)))
    show(
        "Segments, beside 20 numeric columns of 10,000 rows a side",
        ["Segments", "Columns x labels", "Seconds"],
        (by_segments(*size) for size in ((2, 6), (2, 60), (20, 60))),
    )
    shapes = (500, 50), (20_000, 20), (5000, 500)
    show(
        "Beside a busy core",
        ["Size", "Idle", "Busy", "Times slower"],
        (beside_a_busy_core(*shape) for shape in shapes),
    )
    train, test = pair(1_000_000, 50)
    cases = {
        "one column moved": test,
        "all 50 moved": test.assign(f0=train["f1"][::-1].to_numpy()) + shift_for(0.75, 50),
    }
    show(
        "Reweighting 1,000,000 x 50",
        ["Shift", "Seconds"],
        (
            (name, f"{seconds(partial(reweight, train, moved), 1):.1f}")
            for name, moved in cases.items()
        ),
    )


if __name__ == "__main__":
    main()
