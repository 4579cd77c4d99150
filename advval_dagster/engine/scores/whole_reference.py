"""The logged model's score on all of train, which has less noise than the sample's.

It takes only the labels and the predictions, so it costs little beside a larger sample.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.rereading import read_cells
from advval_dagster.engine.scores.cases import Cases
from advval_dagster.engine.scores.logged import (
    as_numbers,
    as_responses,
    columns_by_class,
    is_usable,
)
from advval_dagster.engine.scores.task import Task
from advval_dagster.tables.table import Batch

MAX_CELLS = 500_000  # of predictions; beyond them, the rows are thinned


def whole_reference_score(task: Task) -> float:
    """NaN where the sample must do: it is all of train, or a scan would be slow or wrong."""
    splits, names = task.splits, columns_by_class(task)
    train, target = splits.train, splits.target
    assert target is not None
    has_new_model = not splits.new_normal.keys().isdisjoint(names)
    can_scan = not (train.is_warehouse or train.is_baseline)
    if train.is_whole or not can_scan or task.needs_features or has_new_model:
        return np.nan
    step = math.ceil(train.rows * len(names) / MAX_CELLS)
    read = partial(_labels_and_predictions, target, task.classes is None, names, step)
    labels, values = map(np.concatenate, zip(*train.map(read, [target.name, *names]), strict=True))
    is_known = np.isfinite(labels)
    if task.classes is not None:  # these are levels, and a row of the sample has each one's label
        levels, first = np.unique(target.codes[task.train], return_index=True)
        is_known = np.isin(labels, levels)
        labels = task.labels[task.train[first]].take(np.searchsorted(levels, labels), mode="clip")
    kept = is_known & is_usable(task, values)
    places = np.arange(np.count_nonzero(kept))
    responses = as_responses(task, values[kept])
    return Cases(task, places, responses, places, labels[kept], np.ones(len(places))).score()


def _labels_and_predictions(
    target: Column, as_amount: bool, names: Sequence[str], step: int, batch: Batch
) -> tuple[np.ndarray, np.ndarray]:
    # At random, since every nth row may follow a rhythm of the table.
    rows = np.flatnonzero(np.random.default_rng(batch.start).random(batch.size) < 1 / step)
    cells = read_cells(target, batch.column(target.name, rows))
    values = np.column_stack([as_numbers(batch.column(name, rows)) for name in names])
    return cells.numbers if as_amount else cells.nearest_codes(), values
