"""Cut the training period as the real split was cut, to see what time alone does."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from advval_dagster.engine.checks.history.trends import SLICES
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.columns.rereading import read_cells
from advval_dagster.engine.sample.duplicates import (
    duplicate_clusters,
    entity_clusters,
    row_patterns,
)
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.sample.selection import too_few_clusters
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.hashing import row_hashes
from advval_dagster.settings import MIN_ROWS, Settings
from advval_dagster.tables.table import Batch

CUTS = 5


@dataclass(frozen=True)
class History:
    """Training rows: the sample's, then more from the recent past if test is a short period."""

    columns: dict[str, Column]
    times: np.ndarray
    recent: np.ndarray  # which rows sample the recent past
    sampled: int


def recall(draw: Splits, times: np.ndarray, settings: Settings) -> History:
    past, future = times[~draw.sample.is_test], times[draw.sample.is_test]
    train, names = draw.train, [name for name in draw.columns if name != settings.target]
    end, reach = _end(past), _end(future) - _end(past)
    since = end - SLICES * reach
    rows = np.arange(len(past))
    if len(past) == train.rows or since <= np.nanquantile(past, 0.3):
        columns = {name: column.take(rows) for name, column in draw.columns.items()}
        return History(
            columns, past, (past > since) | (np.sum(past > since) < SLICES * MIN_ROWS), len(past)
        )
    rate = 2 * settings.max_rows * len(past) / (train.rows * max(np.sum(past > since), 1))
    time = draw.columns[str(settings.time_column)]
    pick = partial(_rows_since, time, since, rate, names, settings.seed)
    found = list(train.map(pick, names))
    columns = {
        name: read_column(name, train.columns[name], *(part[name] for part in found if part))
        for name in names
    }
    times = columns[time.name].values()
    return History(columns, times, np.arange(len(times)) >= len(past), len(past))


def cut_samples(
    history: History, draw: Splits, times: np.ndarray, group: str | None
) -> list[Sample]:
    """Up to `CUTS` past/future pairs from within train, with the real split's gap and length."""
    past, future = times[~draw.sample.is_test], times[draw.sample.is_test]
    start, end = np.nanquantile(past, 0.001, method="lower"), _end(past)
    gap, reach = max(np.nanquantile(future, 0.001, method="lower") - end, 0), _end(future) - end
    shrink = min(1, (end - start) / 2 / reach)
    gap, reach = gap * shrink, reach * shrink
    # Months differ in length, so windows between whole periods get some slack.
    slack = min(gap, np.median(np.diff(np.unique(past[~np.isnan(past)])))) / 2
    step = min(3 * reach, (end - reach - start - (end - start) / 4) / (CUTS - 1))
    known = np.unique(history.times[~np.isnan(history.times)])
    points = known[
        np.maximum(
            np.searchsorted(known, end - reach - step * np.arange(CUTS) + slack, "right") - 1, 0
        )
    ]
    is_sampled = np.arange(len(history.times)) < history.sampled
    is_source = is_sampled if is_sampled.all() else ~is_sampled
    samples = []
    for point in np.unique(points):
        before = np.flatnonzero(is_sampled & (history.times <= point))
        ahead = history.times - point
        after = np.flatnonzero(is_source & (ahead > max(gap - slack, 0)) & (ahead <= reach + slack))
        if min(len(before), len(after)) < MIN_ROWS:
            continue
        rows = np.concatenate([before, after])
        columns = [history.columns[column.name].take(rows) for column in draw.sample.columns]
        is_test = np.arange(len(rows)) >= len(before)
        if group is None:
            clusters = duplicate_clusters(columns, row_patterns(columns), is_test)
        else:
            clusters = entity_clusters(history.columns[group].take(rows))
        sample = Sample(columns, is_test, clusters)
        if not too_few_clusters(sample, group):
            samples.append(sample)
    return samples


def is_past_and_future(times: np.ndarray, is_test: np.ndarray) -> bool:
    past, future = times[~is_test], times[is_test]
    has_length = np.nanquantile(past, 0.001, method="lower") < _end(past) < _end(future)
    return bool(has_length and np.nanmedian(future) >= np.nanquantile(past, 0.99))


def _end(times: np.ndarray) -> float:
    """The last time, but for stray ones."""
    return float(np.nanquantile(times, 0.999, method="higher"))


def _rows_since(
    time: Column, since: float, rate: float, names: list[str], seed: int, batch: Batch
) -> dict[str, pd.Series]:
    rows = np.flatnonzero(read_cells(time, batch.column(time.name, None)).numbers > since)
    # Drawn by position, so that the sample does not depend on how the table is batched.
    lots = row_hashes([batch.start + rows, np.full(len(rows), seed % 2**63)])
    rows = rows[lots / 2.0**64 < rate]
    return {name: batch.column(name, rows) for name in names} if len(rows) else {}
