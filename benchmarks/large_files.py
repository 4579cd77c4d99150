"""Files larger than memory, from the command line and on a Dask cluster. Needs 8 GB of disk."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from common import show

CHUNK, WIDTH, SPOILT_ROWS = 250_000, 20, 25
SCHEMA = pa.schema({f"f{i}": pa.float64() for i in range(WIDTH)})
# A child's own high-water mark; getrusage would report this process's, if that were higher.
MEASURED = """
import re, sys
from advval_dagster.cli.startup import run
run()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def write_pair(folder, rows, ending):
    """In the last half of test, f7 is 100 times too large. 25 of its rows have -999 in f3."""
    rng, paths = (
        np.random.default_rng(41),
        [Path(folder, f"{side}{ending}") for side in ("train", "test")],
    )
    for path in paths:
        with (pq.ParquetWriter if ending == ".parquet" else pa.csv.CSVWriter)(
            path, SCHEMA
        ) as writer:
            for start in range(0, rows, CHUNK):
                columns = rng.normal(50, 10, (WIDTH, CHUNK))
                columns[7] *= 100 if path.stem == "test" and start >= rows / 2 else 1
                spoilt = np.linspace(0, rows - 1, SPOILT_ROWS, dtype=int) - start
                if path.stem == "test":
                    columns[3, spoilt[(spoilt >= 0) & (spoilt < CHUNK)]] = -999
                writer.write_table(pa.table(list(columns), schema=SCHEMA))
    return paths


def timed(code, *arguments):
    start = time.perf_counter()
    printed = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    ).stdout
    return time.perf_counter() - start, printed.splitlines()


def from_the_command_line(paths, rows):
    size = f"{rows:,} rows, {paths[0].suffix[1:]}, {paths[0].stat().st_size / 1e9:.1f} GB a side"
    out = "--out", paths[0].with_name("out.parquet")
    commands = {
        "check": (paths, outcome),
        "rows": ([*paths, "--ignore", "f7", *out], lambda found: f"{found['flagged']} flagged"),
        "weights": ([*paths, "--ignore", "f7", *out], lambda found: found["verdict"]),
        "baseline": ([paths[0], *out], lambda _: f"{out[1].stat().st_size / 1e6:.1f} MB"),
    }
    for verb, (words, summary) in commands.items():
        taken, (printed, peak) = timed(MEASURED, verb, *words, "--json")
        yield size, verb, summary(json.loads(printed)), f"{taken:.1f}", int(peak) // 1000
        size = ""


def outcome(result):
    counts = (re.match(r"\d+ rows", one["explanation"]) for one in result["culprits"])
    names = (
        one["column"] + (f" ({count[0]})" if count else "")
        for one, count in zip(result["culprits"], counts, strict=True)
    )
    return f"{result['verdict']}: {', '.join(names)}"


def on_a_cluster(paths):
    import dask.dataframe as dd
    import psutil
    from distributed import Client

    from advval_dagster import validate

    frames = [dd.read_parquet(path, split_row_groups=True) for path in paths]
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "memory_limit": "900MB",
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with Client(**options) as client:
        results = []
        for name in ("undisturbed", "one worker killed"):
            before = set(client.run(os.getpid).values())
            if results:
                threading.Timer(2, os.kill, (min(before), signal.SIGKILL)).start()
            start = time.perf_counter()
            results.append(validate(*frames))
            taken = time.perf_counter() - start
            lost = len(before - set(client.run(os.getpid).values()))
            yield (
                name,
                outcome(results[-1].to_dict()),
                results[-1] == results[0],
                lost,
                f"{taken:.0f}",
                psutil.Process().memory_info().rss // 10**6,
            )


def main():
    files, cluster = [], []
    for rows, ending in ((20_000_000, ".parquet"), (2_000_000, ".parquet"), (2_000_000, ".csv")):
        with tempfile.TemporaryDirectory() as folder:
            paths = write_pair(folder, rows, ending)
            os.sync()
            files += from_the_command_line(paths, rows)
            cluster += on_a_cluster(paths) if rows > 2_000_000 else ()
    show("Files of 20 columns", ["Pair", "Command", "Result", "Seconds", "Peak MB"], files)
    show(
        "The largest pair, on two Dask workers of 900 MB",
        ["Run", "Result", "Same result", "Workers lost", "Seconds", "Client MB"],
        cluster,
    )


if __name__ == "__main__":
    main()
