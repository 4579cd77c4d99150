"""Stream every training row's weight to a file."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from advval_dagster.engine.remedies.density_ratio import probability
from advval_dagster.engine.remedies.weights import learn_weights
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.engine.scores.ratios import clipped
from advval_dagster.errors import InputError
from advval_dagster.report.files import written_whole
from advval_dagster.result import WeightsSummary
from advval_dagster.settings import Settings
from advval_dagster.tables.sampling import sample_splits
from advval_dagster.tables.warehouses.connections import sharing_connections

WRITERS = {".csv": pa.csv.CSVWriter, ".parquet": pa.parquet.ParquetWriter}
SCHEMA = pa.schema({"weight": pa.float64(), "test_probability": pa.float64()})
BATCH_ROWS = 2**18  # 2 MB of the spool at a time


@sharing_connections()
def write_weights(train: str, test: str, settings: Settings, path: Path) -> WeightsSummary:
    if (writer := WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"--out cannot write {path.name}. End the name in {' or '.join(WRITERS)}.")
    weigher = learn_weights(read_splits(*sample_splits(train, test, settings), settings), settings)
    total = squares = 0.0
    # The weights' mean is known only after the last row, so they wait on disk.
    with written_whole(path) as draft, draft.with_suffix(".spool").open("w+b") as spool:
        for log_ratios in weigher.log_ratios():
            weights = clipped(log_ratios)
            total, squares = total + float(weights.sum()), squares + float(np.square(weights).sum())
            spool.write(log_ratios.tobytes())
        spool.seek(0)
        with writer(str(draft), SCHEMA) as file:
            while chunk := spool.read(np.float64().itemsize * BATCH_ROWS):
                log_ratios = np.frombuffer(chunk)
                weights = clipped(log_ratios) * (weigher.train.rows / total)
                file.write_table(pa.table([weights, probability(log_ratios)], schema=SCHEMA))
    return weigher.summary(total, squares)
