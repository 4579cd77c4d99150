"""Draw both samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.settings import Settings
from advval_dagster.tables.limits import MAX_SAMPLE_CELLS
from advval_dagster.tables.spellings import choose_cleaners
from advval_dagster.tables.table import Table

# The smaller side sets the AUC's error; more of the larger only costs time.
MAX_IMBALANCE, ALWAYS_KEPT = 5, 2000


@dataclass(frozen=True)
class SampledRows:
    rows: int
    columns: dict[str, pd.Series]


def sample_splits(train: Table, test: Table, settings: Settings) -> list[SampledRows]:
    """The same rows for the same seed, whatever form the tables come in."""
    tables = train, test
    width = max(len(table.header) for table in tables)
    if 2 * width * settings.max_rows > MAX_SAMPLE_CELLS:
        raise InputError(
            f"max_rows={settings.max_rows:,} on {width:,} columns is over the limit of "
            f"{MAX_SAMPLE_CELLS:,} sampled cells. Lower it to {MAX_SAMPLE_CELLS // (2 * width):,}."
        )
    drawn = [table.draw(settings.max_rows, (settings.seed, at)) for at, table in enumerate(tables)]
    limit = max(MAX_IMBALANCE * min(map(len, drawn)), ALWAYS_KEPT)
    rng = np.random.default_rng(settings.seed)
    drawn = [
        np.sort(rng.permutation(rows)[:limit]) if len(rows) > limit else rows for rows in drawn
    ]
    samples = [table.take(rows) for table, rows in zip(tables, drawn, strict=True)]
    if train.is_text or test.is_text:
        choose_cleaners(tables, samples)
    return [
        SampledRows(
            len(rows),
            sample | {name: clean(sample[name]) for name, clean in table.cleaners.items()},
        )
        for table, rows, sample in zip(tables, drawn, samples, strict=True)
    ]
