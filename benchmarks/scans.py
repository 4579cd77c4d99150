"""A comparison of large tables, in scans: the time that DuckDB takes to read each cell of both."""

import tempfile
from functools import partial

import duckdb
import numpy as np
import pandas as pd
from common import seconds, show

from advval_dagster import baseline, validate

ROWS, SIDES = 2_000_000, ("train", "test")


def orders(rows, seed):
    """Sixteen columns: measurements, long-tailed amounts, counts, labels, a flag and a time."""
    rng = np.random.default_rng(seed)
    columns = {f"size{at}": rng.normal(50, 10, rows).round(3) for at in range(5)}
    columns |= {f"amount{at}": rng.lognormal(3, 1, rows).round(2) for at in range(3)}
    columns |= {f"count{at}": rng.poisson(2 + 5 * at, rows) for at in range(3)}
    for name, labels in {"plan": 3, "city": 300, "product": 3000}.items():
        columns[name] = rng.choice([f"{name} {at}" for at in range(labels)], rows)
    moments = pd.to_timedelta(rng.integers(0, 365 * 86_400, rows), "s")
    return pd.DataFrame(columns).assign(
        paid=rng.random(rows) < 0.7, at=pd.Timestamp("2025") + moments
    )


def scan(database, relations):
    with duckdb.connect(database, read_only=True) as connection:
        for relation in relations:
            connection.sql(f"SELECT max(COLUMNS(*)) FROM {relation}").fetchall()


def sources(folder):
    """Each one's name, its splits, and what DuckDB calls them."""
    with duckdb.connect(database := f"{folder}/shop.duckdb") as connection:
        for seed, side in enumerate(SIDES):
            connection.from_df(orders(ROWS, seed)).create(side)
            for ending in ("csv", "parquet"):
                connection.sql(f"COPY {side} TO '{folder}/{side}.{ending}'")
    yield "A DuckDB table", [f"duckdb://{database}#{side}" for side in SIDES], SIDES
    for name in ("CSV", "Parquet"):
        paths = [f"{folder}/{side}.{name.lower()}" for side in SIDES]
        yield name, paths, list(map(repr, paths))


def in_scans(folder):
    for name, splits, relations in sources(folder):
        bare = seconds(partial(scan, f"{folder}/shop.duckdb", relations), 5)
        taken = seconds(partial(validate, *splits), 5)
        yield name, f"{bare:.2f}", f"{taken:.2f}", f"{taken / bare:.1f}"


def baseline_sizes():
    """Four columns of unrounded numbers make it twenty."""
    table = orders(10_000_000, 0)
    table = table.assign(
        **{f"score{at}": np.random.default_rng(at).random(len(table)) for at in range(4)}
    )
    for name, settings in (("none", {}), ("365 days", {"time_column": "at"})):
        past = baseline(table, **settings)
        sizes = past.memory_usage(deep=True).sum(), len(past.to_parquet())
        yield name, f"{len(past):,}", *(f"{size / 1e6:.1f}" for size in sizes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = ["Source", "Seconds for a scan", "Seconds for `validate`", "Scans"]
        show("2,000,000 rows a side, 16 columns", header, in_scans(folder))
    header = ["Periods", "Rows", "MB in memory", "MB in Parquet"]
    show("A baseline of 10,000,000 rows by 20 columns", header, baseline_sizes())
