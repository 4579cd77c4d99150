"""A replay beside popmon's report on the same table, from the file to the page.

POPMON names the Python of popmon's environment. Without it, only the replay is timed.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import ADVVAL, ROOT, real_table, show

from advval_dagster import replay

LOOKBACK, REPEATS = 56, 3
FLIGHT_COLUMNS = (
    *("carrier", "origin", "dest", "tailnum", "flight", "distance", "air_time"),
    *("dep_time", "dep_delay", "arr_time", "arr_delay"),
)


def year_of_flights():
    flights = real_table("nycflights13", "flights")
    departure = pd.to_datetime(flights[["year", "month", "day", "hour", "minute"]])
    return flights[list(FLIGHT_COLUMNS)].assign(departure=departure)


def busy_days(days=60, rows=50_000):
    """Made up, since no table at hand has so many rows a day."""
    rng, count = np.random.default_rng(0), days * rows
    numbers = {f"x{at}": rng.lognormal(at / 4, 0.5, count).round(2) for at in range(15)}
    labels = {f"c{at}": rng.choice([f"v{n}" for n in range(3 + 5 * at)], count) for at in range(4)}
    seconds = pd.to_timedelta(np.arange(count) * 86_400 // rows, "s")
    return pd.DataFrame({**numbers, **labels, "departure": pd.Timestamp("2025-01-06") + seconds})


TABLES = {
    "The example's flights": lambda: pd.read_parquet(
        ROOT / "advval_dagster/example/data/daily_flights.parquet"
    ),
    "A year of flights": year_of_flights,
    "Busy days": busy_days,
}


def clocks():
    """Seconds, and CPU seconds with those of the processes that this one has waited for."""
    children = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return np.array([time.perf_counter(), time.process_time() + children])


def in_this_process(path, page, days):
    start = clocks()
    found = replay(path, time_column="departure", lookback=LOOKBACK, periods=days, progress=False)
    page.write_text(found.to_html(), encoding="utf-8")
    return clocks() - start


def as_process(*command):
    """Its seconds and CPU seconds, and what it printed."""
    start = clocks()
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return clocks() - start, ran.stdout


def timings(name, folder, repeats):
    """Every day is judged, as popmon does. The suggestions are tried too."""
    table, path, page = TABLES[name](), folder / "table.parquet", folder / "page.html"
    table.to_parquet(path, index=False)
    days = table["departure"].dt.normalize().nunique()
    flags = "--time-column", "departure", "--lookback", LOOKBACK, "--periods", days, "--html", page
    in_this_process(path, page, 1)  # so that nothing is left to import
    runs = []
    for _ in range(repeats):
        ours = in_this_process(path, page, days), as_process(ADVVAL, "replay", path, *flags)[0]
        theirs = np.full((2, 2), np.nan)
        if python := os.environ.get("POPMON"):
            script = Path(__file__).with_name("popmon_report.py")
            whole, printed = as_process(python, script, path, page, "departure")
            theirs = json.loads(printed.splitlines()[-1]), whole
        runs.append([ours, theirs])
    size = f"{name}: {len(table):,} x {table.shape[1]}, {days} days"
    for way, ours, theirs in zip(("Python", "A new process"), *np.median(runs, 0), strict=True):
        figures = (
            (f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}") for a, b in zip(ours, theirs, strict=True)
        )
        yield size, way, *(cell for three in figures for cell in three)


def main(wanted):
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            row
            for at, name in enumerate(TABLES)
            if wanted in name
            for row in timings(name, Path(folder), 1 if at else REPEATS)
        ]
    header = [
        "Table",
        "Through",
        "Replay",
        "popmon",
        "Ratio",
        "Replay, CPU",
        "popmon, CPU",
        "Ratio",
    ]
    show("Replay, in seconds", header, rows)


if __name__ == "__main__":
    main("".join(sys.argv[1:]))
