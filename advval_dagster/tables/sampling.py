"""Draw both samples."""

import numpy as np

from advval_dagster.errors import InputError
from advval_dagster.settings import Settings
from advval_dagster.tables.limits import MAX_SAMPLE_CELLS
from advval_dagster.tables.opening import open_splits
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.spellings import choose_cleaners

# The smaller side sets the AUC's error; more of the larger only costs time.
MAX_IMBALANCE, ALWAYS_KEPT = 5, 2000


def sample_splits(
    train: object, test: object, settings: Settings
) -> tuple[SampledTable, SampledTable]:
    """The same rows for the same seed, whatever form the tables come in."""
    tables = open_splits(train, test, settings)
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
    if any(table.is_text for table in tables):
        choose_cleaners(tables, samples)
    first, second = (
        SampledTable(
            table.side,
            table.names,
            len(table),
            table.empty_rows,
            rows,
            sample | {name: clean(sample[name]) for name, clean in table.cleaners.items()},
            table.is_text,
            table.in_memory,
            table,
        )
        for table, rows, sample in zip(tables, drawn, samples, strict=True)
    )
    return first, second
