"""Vectors: lists of numbers that have one length, as embeddings do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.engine.columns.contents import LENGTH, Contents
from advval_dagster.tables.nesting.cells import is_null

NORM, UNDEFINED = "norm", "number of NaN or infinite entries"
ONE_LENGTH = 0.9  # of train's cells; the rest may be faults
PROBED_CELLS = 200
UNIT_SLACK = 0.01  # normalised vectors stray this far from 1 in half precision, or once rounded
NORM_DIGITS = 4  # later ones depend on the precision that the vector was stored in
LARGEST = 1e15  # float32 can still add up the squares
DIGEST_LENGTH = 16  # hexadecimal digits: a million vectors collide once in 30 million samples
NO_NUMBERS = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class Vectors(Contents):
    """`matrix` is dense, with each vector cut or padded to the usual length."""

    @classmethod
    def of(cls, cells: Sequence[Any], width: int) -> Self:
        matrix = np.zeros((len(cells), width), np.float32)
        lengths, norms, undefined = np.full((3, len(cells)), np.nan)
        for at, cell in enumerate(cells):
            if is_null(cell):
                continue
            vector = _numbers(cell)
            lengths[at], undefined[at] = len(vector), 0
            if not (np.abs(vector) <= LARGEST).all():
                undefined[at] = np.count_nonzero(~np.isfinite(vector))
                vector = np.nan_to_num(vector, posinf=0, neginf=0).clip(-LARGEST, LARGEST)
            matrix[at, : len(vector)] = vector[:width]
            if len(vector) and not undefined[at]:
                norm = np.sqrt(np.square(vector, dtype=float).sum())
                norms[at] = 1 if abs(norm - 1) <= UNIT_SLACK else float(f"{norm:.{NORM_DIGITS}g}")
        return cls(matrix, {LENGTH: lengths, NORM: norms, UNDEFINED: undefined})

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def spell(self, series: pd.Series) -> pa.Array:
        return spell_vectors(series)

    def like(self, series: pd.Series) -> Self:
        return self.of(series.tolist(), self.width)


def vector_width(series: pd.Series) -> int | None:
    """The length that nearly all of these cells have, if they are lists of several numbers."""
    filled = series.dropna()
    probe = filled.iloc[:: 1 + len(filled) // PROBED_CELLS]
    ((width, count),) = Counter(len(_numbers(cell)) for cell in probe).most_common(1)
    return width if width > 1 and count >= ONE_LENGTH * len(probe) else None


def as_vectors(series: pd.Series) -> pd.Series:
    """Each cell as an array. Converting a Python list costs more than all that follows."""
    vectors = (None if is_null(cell) else _numbers(cell) for cell in series)
    return pd.Series(np.fromiter(vectors, object, len(series)), dtype=object)


def spell_vectors(series: pd.Series) -> pa.Array:
    return pa.array(
        [None if is_null(c) else _label(_numbers(c)) for c in series], pa.large_string()
    )


def _label(vector: np.ndarray) -> str:
    if not vector.any():
        return f"{len(vector)} zeros" if len(vector) else "no numbers"
    # Adding zero makes -0 into 0.
    return f"vector {sha256((vector + np.float32(0)).data).hexdigest()[:DIGEST_LENGTH]}"


def _numbers(cell: Any) -> np.ndarray:
    """In float32, so that they are the same however they were stored. A matrix is flattened."""
    if isinstance(cell, np.ndarray) and cell.dtype == object:
        cell = cell.tolist()
    if not isinstance(cell, list | tuple | np.ndarray):
        return NO_NUMBERS
    try:
        values = np.asarray(cell)
        if values.dtype == object and not any(isinstance(one, str) for one in values.flat):
            values = values.astype(float)  # with nulls, or decimals
    except (TypeError, ValueError, OverflowError):
        return NO_NUMBERS
    if values.dtype.kind not in "biuf":
        return NO_NUMBERS
    if values.dtype == np.float32:
        return values.ravel()
    with np.errstate(over="ignore"):
        return values.astype(np.float32).ravel()
