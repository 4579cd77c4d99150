"""Turn each column, once, into a few binned features. Nothing here looks at a row's side."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns import Column, ranked

BINS = 64
DAY = 86_400
TIME_STEPS = (DAY, 3600, 60, 1)
PRECISION = "precision"
BYTE_CLASSES = {"capitals": b"AZ", "digits": b"09", "spaces": b"\0 ", "non-ASCII": b"\x80\xff"}
# With fewer labels than this, the labels themselves say all that their shapes would.
FEW_LABELS = 16

Codes = Mapping[Column, np.ndarray]


class Feature(Protocol):
    """One input of the classifier."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    def bins(self, codes: Codes) -> np.ndarray:
        """A whole number under `BINS` for each row."""


@dataclass(frozen=True, eq=False)
class View:
    """One aspect of one column: its order, its decimals, its length..."""

    columns: tuple[Column]
    bin_of_level: np.ndarray

    def bins(self, codes: Codes) -> np.ndarray:
        return self.bin_of_level.take(codes[self.columns[0]])


def views(column: Column) -> list[View]:
    """The column's order, then each other aspect that varies."""
    found = [View((column,), _quantile_bins(column.counts))]
    for aspect in aspects(column).values():
        places = ranked(aspect)[1]
        found.append(View((column,), _quantile_bins(np.bincount(places, column.counts))[places]))
    return found


def aspects(column: Column) -> dict[str, np.ndarray]:
    """What else varies about the column's values, by name: a number or NaN for each level."""
    return {
        name: column.by_level(np.nan, aspect, np.nan)
        if column.kind == "label"
        else column.by_level(aspect, np.nan, np.nan)
        for name, aspect in _aspects(column)
        if len(aspect) and aspect.min() < aspect.max()
    }


def side_distance(bins: np.ndarray, is_test: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance between the sides' bins."""
    counts = np.bincount(bins + np.uint8(BINS) * is_test, minlength=2 * BINS).reshape(2, -1)
    train, test = counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)
    return float(np.abs(train - test).max())


def _quantile_bins(counts: np.ndarray) -> np.ndarray:
    """Bins by rank, so that no scale or outlier matters. The first level, the gap, gets bin 0."""
    below = np.cumsum(counts[1:]) - counts[1:] / 2
    bins = np.zeros(len(counts), np.uint8)
    bins[1:] = 1 + below * ((BINS - 1) / max(counts[1:].sum(), 1))
    return bins


def _aspects(column: Column) -> Iterator[tuple[str, np.ndarray]]:
    if column.kind == "number":
        yield PRECISION, decimals(column.numbers)
    elif column.kind != "label":
        yield (
            PRECISION,
            np.sum([_remainder(column.numbers, step) != 0 for step in TIME_STEPS], axis=0),
        )
        if column.kind == "date":
            yield "hour of the day", np.floor(_remainder(column.numbers, DAY) / 900) / 4
            yield "day of the week", _remainder(np.floor(column.numbers / DAY) + 3, 7) + 1
    elif len(column.labels) > FEW_LABELS:
        yield from _text_shapes(column.labels)


def _remainder(values: np.ndarray, step: int) -> np.ndarray:
    return values - np.floor(values / step) * step  # several times quicker than %


def decimals(numbers: np.ndarray) -> np.ndarray:
    """The decimal places of each number, from -3 for whole thousands.

    Places finer than a thousandth of the spread count as one: no model minds losing them.
    """
    count = len(numbers)
    spread = float(numbers[count * 3 // 4]) / 2 - float(numbers[count // 4]) / 2 if count else 0
    finest = int(min(max(2.7 - math.log10(spread), 0), 9)) if 0 < spread < math.inf else 0
    places = np.full(count, finest + 1)
    round_so_far = np.flatnonzero(np.abs(numbers) < 2**52)
    values = numbers[round_so_far]
    tolerance = np.where(np.abs(values) < 2**20, 1.2e-7, 1e-15) * np.abs(values)
    for place in range(finest, -4, -1):
        step = 10.0**-place
        still = np.flatnonzero(np.abs(np.rint(values / step) * step - values) <= tolerance)
        if not len(still):
            break
        round_so_far, values, tolerance = round_so_far[still], values[still], tolerance[still]
        places[round_so_far] = place
    return places


def _text_shapes(labels: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
    yield "length", pc.utf8_length(labels).to_numpy()
    _, offsets, content = labels.buffers()
    ends = np.frombuffer(offsets, np.int64)[labels.offset :][: len(labels) + 1]
    # reduceat needs a byte at every start, an empty last label's too.
    text = np.append(np.frombuffer(content, np.uint8)[: ends[-1]], np.uint8(ord("a")))
    sizes = np.diff(ends)
    for name, (low, high) in BYTE_CLASSES.items():
        if (among := (text >= low) & (text <= high)).any():
            counts = np.add.reduceat(among, ends[:-1], dtype=np.int32)
            yield f"share of {name}", np.where(sizes, counts / np.maximum(sizes, 1), 0)
