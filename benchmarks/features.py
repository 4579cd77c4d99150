"""Each feature through Python, the shell and Dagster, on a small and a large pair."""

import logging
import tempfile
from functools import partial

import duckdb
import numpy as np
import pandas as pd
from common import ADVVAL, command, dagster_run, films, seconds, show
from deltalake import write_deltalake
from nested import embeddings

import advval_dagster as advval

SIZES = 2000, 1_000_000
MOST_EMBEDDINGS, DIMENSIONS = 100_000, 384
UNTIMED = {"ignore": "at"}


def as_parquet(folder, side, frame):
    frame.to_parquet(path := f"{folder}/{side}.parquet")
    return path


def as_delta(folder, side, frame):
    whole_seconds = frame["at"].astype("M8[s]")
    write_deltalake(
        path := f"{folder}/{side}", frame.assign(at=whole_seconds).reset_index(drop=True)
    )
    return path


def as_duckdb(folder, side, frame):
    with duckdb.connect(f"{folder}/shop.duckdb") as connection:
        connection.from_df(frame).create(side)
    return f"duckdb://{folder}/shop.duckdb#{side}"


def features(rows):
    """Each one's name, command, splits, way to store them, and settings."""
    train, clean = films(rows)
    broken = clean.assign(votes=clean["votes"] * 100)
    dramas = clean["length"].mask(clean["Drama"] == 1, clean["length"] * 60)
    shifted = clean.sample(frac=0.5, weights=clean["rating"] ** 3, random_state=0, replace=True)
    timed_split = {"time_column": "at"}
    in_seconds, last_month = clean.assign(length=dramas), clean[: len(clean) // 12]
    yield "a whole column", "check", (train, broken), as_parquet, UNTIMED
    yield "a segment", "check", (train, in_seconds), as_parquet, UNTIMED
    yield "history", "check", (train, broken), as_parquet, timed_split
    yield "a doubled load", "check", (train, pd.concat([last_month] * 2)), as_parquet, timed_split
    yield "DuckDB", "check", (train, broken), as_duckdb, UNTIMED
    yield "Delta", "check", (train, broken), as_delta, UNTIMED
    spoilt = clean.assign(votes=clean["votes"].mask(clean.index % 20 == 0, -999))
    yield "`flag_rows`, or a quarantine", "rows", (train, spoilt), as_parquet, UNTIMED
    yield "`baseline`", "baseline", (train, clean), as_parquet, timed_split
    yield "`reweight`", "weights", (train, clean), as_parquet, UNTIMED
    yield "`assess`", "assess", (train, shifted), as_parquet, UNTIMED | {"target": "Comedy"}
    rng, share = np.random.default_rng(0), min(1, MOST_EMBEDDINGS / rows)
    sides = [side[: round(share * len(side))] for side in (train, clean)]
    embedded = [
        side.assign(plot=list(embeddings(rng, len(side), DIMENSIONS, encoder)))
        for encoder, side in enumerate(sides)
    ]
    yield "embeddings", "check", embedded, as_parquet, UNTIMED


CALLS = {
    "check": (advval.validate, advval.build_adversarial_validation),
    "assess": (advval.assess, advval.build_assessment),
    "rows": (advval.flag_rows, advval.build_quarantine),
    "weights": (advval.reweight, advval.build_reweighting),
    "baseline": (
        advval.baseline,
        lambda train, test, **settings: advval.build_baseline(train, **settings),
    ),
}


def timed(verb, frames, store, settings):
    call, build = CALLS[verb]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        splits = list(map(partial(store, folder), ("train", "test"), frames))
        tables = splits[:1] if verb == "baseline" else splits
        out = [] if verb in ("check", "assess") else [f"--out={folder}/out.parquet"]
        shell = command(ADVVAL, verb, *tables, *flags, *out)
        if (ran := shell()).returncode > 1:
            raise RuntimeError(ran.stderr)
        works = partial(call, *tables, **settings), shell, dagster_run(build, *splits, settings)
        return [f"{seconds(work, 1):.2f}" for work in works]


def main():
    logging.disable(logging.CRITICAL)
    rows = [
        [name, f"{sum(map(len, frames)):,}", *timed(verb, frames, *how)]
        for size in SIZES
        for name, verb, frames, *how in features(size)
    ]
    show("Features, in seconds", ["Feature", "Rows", "Python", "Shell", "Dagster"], rows)


if __name__ == "__main__":
    main()
