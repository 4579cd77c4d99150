"""Embeddings: time and memory at 1,536 dimensions, and false alarms beside those of plain columns.

python benchmarks/nested.py [EMBEDDINGS.npy]    # 4,000 or more real ones, in place of made-up ones
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import gaussian, show

from advval_dagster import validate

ROWS, WIDTH = 10_000, 1536
TOPICS = 20
SIZES, SPLITS = (100, 500, 2000), 60


def embeddings(rng, rows, width, encoder=0):
    """Unit vectors around a few topics, which share a direction, as real ones do."""
    made = np.random.default_rng(encoder)
    topics = (made.normal(0, 0.4, (TOPICS, width)) + made.normal(0, 0.3, width)).astype("float32")
    vectors = rng.standard_normal((rows, width), "float32")
    for topic, centre in enumerate(topics):
        vectors[topic::TOPICS] += centre
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def frame(vectors):
    return pd.DataFrame({"vector": list(vectors)})


def side(seed, encoder):
    return frame(embeddings(np.random.default_rng(seed), ROWS, WIDTH, encoder))


def save(folder):
    for seed, encoder in ((1, 0), (2, 0), (2, 1)):
        side(seed, encoder).to_parquet(folder / f"{seed}-{encoder}.parquet")


def measure(encoder, folder):
    """The peak includes Python, the libraries and, for pandas, the frames themselves."""
    validate(*(frame(embeddings(np.random.default_rng(seed), 100, 8)) for seed in (1, 2)))
    chosen = (1, 0), (2, encoder)
    sides = [folder / "{}-{}.parquet".format(*one) if folder else side(*one) for one in chosen]
    start, cpu = time.perf_counter(), time.process_time()
    result = validate(*sides)
    took = f"{time.perf_counter() - start:.1f}", f"{time.process_time() - cpu:.1f}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return result.verdict, f"{result.auc:.3f}", *took, peak


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def costs():
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(save, Path(folder))
        for form, source in (("pandas", None), ("Parquet", Path(folder))):
            for encoder, name in enumerate(("the same", "another")):
                yield form, name, *in_new_process(measure, encoder, source)


def false_alarms(vectors):
    rng = np.random.default_rng(0)
    tables = {"embeddings": frame(vectors), "10 normal columns": gaussian(rng, len(vectors), 10)}
    for rows in SIZES:
        for name, table in tables.items():
            halves = (np.split(rng.permutation(len(table))[: 2 * rows], 2) for _ in range(SPLITS))
            verdicts = [validate(*map(table.take, half)).verdict for half in halves]
            yield rows, name, verdicts.count("warn"), verdicts.count("fail")


if __name__ == "__main__":
    header = ["Form", "Test's encoder", "Verdict", "AUC", "Seconds", "CPU seconds", "Peak MB"]
    show(f"{WIDTH:,} dimensions, {ROWS:,} rows a side", header, list(costs()))
    made_up = embeddings(np.random.default_rng(0), 2 * max(SIZES), 384)
    found = list(false_alarms(np.load(sys.argv[1]) if sys.argv[1:] else made_up))
    show(f"False alarms in {SPLITS} random splits", ["Rows a side", "Table", "Warn", "Fail"], found)
