"""Each feature through Python, the shell and Dagster, on a small and a large pair."""

import logging
import tempfile
from functools import partial

import duckdb
import numpy as np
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
    """Each one's name, splits, way to store them, and settings."""
    train, clean = films(rows)
    broken = clean.assign(votes=clean["votes"] * 100)
    dramas = clean["length"].mask(clean["Drama"] == 1, clean["length"] * 60)
    shifted = clean.sample(frac=0.5, weights=clean["rating"] ** 3, random_state=0, replace=True)
    yield "a whole column", (train, broken), as_parquet, UNTIMED
    yield "a segment", (train, clean.assign(length=dramas)), as_parquet, UNTIMED
    yield "history", (train, broken), as_parquet, {"time_column": "at"}
    yield "`assess`", (train, shifted), as_parquet, UNTIMED | {"target": "Comedy"}
    yield "DuckDB", (train, broken), as_duckdb, UNTIMED
    yield "Delta", (train, broken), as_delta, UNTIMED
    rng, share = np.random.default_rng(0), min(1, MOST_EMBEDDINGS / rows)
    sides = [side[: round(share * len(side))] for side in (train, clean)]
    embedded = [
        side.assign(plot=list(embeddings(rng, len(side), DIMENSIONS, encoder)))
        for encoder, side in enumerate(sides)
    ]
    yield "embeddings", embedded, as_parquet, UNTIMED


def timed(frames, store, settings):
    call, verb, build = advval.validate, "check", advval.build_adversarial_validation
    if "target" in settings:
        call, verb, build = advval.assess, "assess", advval.build_assessment
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        splits = list(map(partial(store, folder), ("train", "test"), frames))
        shell = command(ADVVAL, verb, *splits, *flags)
        if (ran := shell()).returncode > 1:
            raise RuntimeError(ran.stderr)
        works = partial(call, *splits, **settings), shell, dagster_run(build, *splits, settings)
        return [f"{seconds(work, 1):.2f}" for work in works]


def main():
    logging.disable(logging.CRITICAL)
    rows = [
        [name, f"{sum(map(len, frames)):,}", *timed(frames, *how)]
        for size in SIZES
        for name, frames, *how in features(size)
    ]
    show("Features, in seconds", ["Feature", "Rows", "Python", "Shell", "Dagster"], rows)


if __name__ == "__main__":
    main()
