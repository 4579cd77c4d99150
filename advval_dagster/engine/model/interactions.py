"""Pairs of columns whose relation changed. No first split of a tree gains anything on those."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.contrasts import ContrastMatrix
from advval_dagster.engine.stats.significance import chi_square_z, z_limit

# Pairs are sought within blocks of this many columns, which keeps the cost linear in the width.
BLOCK = 512
MAX_PAIRS = 4 * BLOCK
MAX_LABEL_COLUMNS = 32  # each costs a pass over the block
FEW_LABELS = 4  # two random codes capture this many
FALSE_PAIRS = 0.01  # for a block
# Fisher's z is infinite at 1, and a change from 0.999 to 0.99 is no use to the classifier.
MAX_CORRELATION = 0.98
LEAST_SQUARES = 1e-2  # so that a constant column divides by something


class ChangedPair(NamedTuple):
    z: float
    columns: tuple[Column, Column]


def changed_pairs(matrix: ContrastMatrix) -> Iterator[ChangedPair]:
    """The pairs of one block whose relation differs beyond chance, strongest first."""
    columns, values = matrix.columns, matrix.values
    change = _correlation_change(matrix).reshape(len(columns), 2, -1).max(axis=1)
    repeating = values.shape[1] / 2
    labelled = [at for at, of in enumerate(columns) if FEW_LABELS < len(of.labels) < repeating]
    if labelled:
        by_row = np.ascontiguousarray((values / matrix.spreads[:, None]).T)
        for at in labelled[:MAX_LABEL_COLUMNS]:
            change[at] = np.maximum(change[at], _change_within(matrix, columns[at], by_row))
    change = np.maximum(change[:, ::2], change[:, 1::2])
    change = np.triu(np.maximum(change, change.T), 1)
    firsts, seconds = np.nonzero(change > z_limit(FALSE_PAIRS / len(columns) ** 2))
    for at in np.argsort(-change[firsts, seconds], kind="stable")[:MAX_PAIRS]:
        first, second = firsts[at], seconds[at]
        yield ChangedPair(float(change[first, second]), (columns[first], columns[second]))


def _correlation_change(matrix: ContrastMatrix) -> np.ndarray:
    fisher = []
    for side in np.split(matrix.values, [matrix.train_rows], axis=1):
        products = side @ side.T
        norms = np.sqrt(products.diagonal() + LEAST_SQUARES)
        fisher.append(np.arctanh(MAX_CORRELATION * products / norms / norms[:, None]))
    return np.abs(fisher[1] - fisher[0]) / matrix.noise


def _change_within(matrix: ContrastMatrix, column: Column, by_row: np.ndarray) -> np.ndarray:
    """How much each contrast's mean differs between the sides within the column's labels."""
    rows = len(by_row)
    cells = 2 * matrix.codes[column] + (np.arange(rows) >= matrix.train_rows)
    membership = sparse.csc_array(
        (np.ones(rows, np.float32), cells, np.arange(rows + 1)), shape=(2 * column.levels, rows)
    )
    counts = np.bincount(cells, minlength=2 * column.levels).reshape(-1, 2)
    shared = counts.min(axis=1) > 0
    counts = counts[shared]
    means = (membership @ by_row).reshape(column.levels, 2, -1)[shared] / counts[:, :, None]
    statistic = (1 / (1 / counts).sum(axis=1)) @ np.square(means[:, 1] - means[:, 0])
    return chi_square_z(statistic / matrix.design_effect, len(counts))
