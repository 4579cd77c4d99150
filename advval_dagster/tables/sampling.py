"""Draw both samples."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from advval_dagster.errors import InputError
from advval_dagster.settings import Settings
from advval_dagster.tables.headers import match_headers
from advval_dagster.tables.limits import MAX_SAMPLE_CELLS
from advval_dagster.tables.nesting.unnesting import Nesting, holding_fields, unnest
from advval_dagster.tables.normalizing import Normalizer, infer_normalizers
from advval_dagster.tables.opening import open_splits, open_table
from advval_dagster.tables.sampled import SampledTable, normalized_extremes
from advval_dagster.tables.table import RowSample, Selection, Table, take_rows

MAX_IMBALANCE = 5  # the smaller side sets the AUC's error; more of the larger only costs time
ALWAYS_KEPT = 2000  # so few rows cost no time, and show a column's rarer values


def sample_splits(
    train: object, test: object, settings: Settings, balanced: bool = True
) -> tuple[SampledTable, SampledTable]:
    """The same rows for the same seed, whatever form the tables come in.

    `balanced` thins a side that is much larger than the other.
    """
    first, second = _sample_tables(open_splits(train, test, settings), settings, balanced)
    return first, second


def sample_table(source: object, side: str, settings: Settings) -> SampledTable:
    """A table that has no other side. `side` is what messages call it."""
    table = open_table(source, side)
    table, _ = match_headers(table, table, [name for _, name in settings.named_columns()])
    return _sample_tables([table], settings, balanced=False)[0]


def _sample_tables(
    tables: Sequence[Table], settings: Settings, balanced: bool
) -> list[SampledTable]:
    used = _used_columns(tables, settings)
    selections = [_columns_to_read(table, used) for table in tables]
    _refuse_large_sample(max(map(len, selections)), settings.max_rows)

    def draw(side: int) -> RowSample:
        return tables[side].sample(selections[side], settings.max_rows, (settings.seed, side))

    # Arrow reads without the interpreter, so two files can be read at once.
    if all(table.is_file for table in tables) and settings.threads != 1:
        with ThreadPoolExecutor(len(tables)) as pool:
            samples = list(pool.map(draw, range(len(tables))))
    else:
        samples = list(map(draw, range(len(tables))))
    samples = balance(samples, settings.seed) if balanced else samples
    samples, nestings = unnest(tables, samples, used, settings)
    used = {name for nesting in nestings for name in nesting.names(used)}
    normalizers = infer_normalizers(tables, [sample.columns for sample in samples], used)
    return [
        _sampled_table(*parts, used)
        for parts in zip(tables, samples, normalizers, nestings, strict=True)
    ]


def _used_columns(tables: Sequence[Table], settings: Settings) -> set[str]:
    stored = {name for table in tables for name in table.names}
    features = stored if settings.features is None else set(settings.features)
    asked = {*settings.role_columns, *settings.accept}
    features |= holding_fields(stored, features)
    return features - set(settings.ignore) | asked | holding_fields(stored, asked)


def _columns_to_read(table: Table, used: set[str]) -> Selection:
    # Any column of a text file may show how it writes numbers and missing values.
    if table.is_file and table.is_text:
        return table.places
    return {name: place for name, place in table.places.items() if name in used}


def _refuse_large_sample(width: int, max_rows: int) -> None:
    if 2 * width * max_rows > MAX_SAMPLE_CELLS:
        raise InputError(
            f"max_rows={max_rows} on {width:,} columns is over the limit of {MAX_SAMPLE_CELLS:,} "
            f"sampled cells. Lower it to max_rows={MAX_SAMPLE_CELLS // (2 * width)}."
        )


def balance(samples: list[RowSample], seed: int) -> list[RowSample]:
    """Thin a side that is much larger than the other."""
    limit = max(MAX_IMBALANCE * min(len(sample.positions) for sample in samples), ALWAYS_KEPT)

    def thinned(sample: RowSample) -> RowSample:
        kept = np.sort(np.random.default_rng(seed).permutation(len(sample.positions))[:limit])
        columns = {name: take_rows(series, kept) for name, series in sample.columns.items()}
        return replace(sample, positions=sample.positions[kept], columns=columns)

    return [thinned(sample) if len(sample.positions) > limit else sample for sample in samples]


def _sampled_table(
    table: Table,
    sample: RowSample,
    normalizers: Mapping[str, Normalizer],
    nesting: Nesting,
    used: set[str],
) -> SampledTable:
    return SampledTable(
        side=table.side,
        names=nesting.names(table.names),
        rows=sample.rows,
        empty_rows=sample.empty_rows,
        positions=sample.positions,
        columns={
            name: normalizers[name](series) if name in normalizers else series
            for name, series in sample.columns.items()
            if name in used
        },
        is_text=table.is_text,
        in_memory=table.in_memory,
        table=table,
        normalizers=normalizers,
        nesting=nesting,
        known_extremes=normalized_extremes(
            {name: own for name, own in sample.extremes.items() if name not in nesting.fields},
            normalizers,
        ),
    )
