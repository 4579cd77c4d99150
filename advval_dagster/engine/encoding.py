"""Turn each column, once, into a few binned features. Nothing here looks at a row's side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns import Column

BINS = 64
DAY = 86_400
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
        return self.bin_of_level[codes[self.columns[0]]]


def views(column: Column) -> list[View]:
    """The column's order, then each other aspect that varies."""
    found = [View((column,), _quantile_bins(column.counts))]
    for aspect in _aspects(column):
        if len(aspect) and aspect.min() < aspect.max():
            places = np.unique(
                column.by_level(*_spread_over(column, aspect), -1e9), return_inverse=True
            )[1]
            counts = np.bincount(places, column.counts)
            found.append(View((column,), _quantile_bins(counts)[places]))
    return found


def _spread_over(
    column: Column, aspect: np.ndarray
) -> tuple[np.ndarray | float, np.ndarray | float]:
    return (-1e9, aspect) if column.kind == "label" else (aspect, -1e9)


def _quantile_bins(counts: np.ndarray) -> np.ndarray:
    """Bins by rank, so that no scale or outlier matters. The first level, the gap, gets bin 0."""
    below = np.cumsum(counts[1:]) - counts[1:] / 2
    bins = np.zeros(len(counts), np.uint8)
    bins[1:] = 1 + below * ((BINS - 1) / max(counts[1:].sum(), 1))
    return bins


def _aspects(column: Column) -> Iterator[np.ndarray]:
    if column.kind == "number":
        yield decimals(column.numbers)
    elif column.kind != "label":
        yield sum(column.numbers % step != 0 for step in (DAY, 3600, 60, 1)) + np.zeros(
            len(column.numbers)
        )
        if column.kind == "date":
            yield column.numbers % DAY
            yield (column.numbers // DAY + 3) % 7
    elif len(column.labels) > FEW_LABELS:
        yield from _text_shapes(column.labels)


def decimals(numbers: np.ndarray) -> np.ndarray:
    """The decimal places of each number, from -3 for whole thousands.

    Places finer than a thousandth of the spread count as one: no model minds losing them.
    """
    finite = numbers[np.isfinite(numbers)]
    spread = finite[len(finite) * 3 // 4] / 2 - finite[len(finite) // 4] / 2 if len(finite) else 0
    finest = int(np.clip(-np.log10(spread) + 2.7, 0, 9)) if spread else 0
    places = np.full(len(numbers), finest + 1)
    round_so_far = np.flatnonzero(np.abs(numbers) < 2**52)
    for place in range(finest, -4, -1):
        values = numbers[round_so_far]
        tolerance = np.where(np.abs(values) < 2**20, 1.2e-7, 1e-15) * np.abs(values)
        round_so_far = round_so_far[np.abs(np.round(values, place) - values) <= tolerance]
        if not len(round_so_far):
            break
        places[round_so_far] = place
    return places


def _text_shapes(labels: pa.Array) -> Iterator[np.ndarray]:
    """Each label's length, and its shares of capitals, digits, spaces and non-ASCII bytes."""
    yield pc.utf8_length(labels).to_numpy()
    _, offsets, content = labels.buffers()
    ends = np.frombuffer(offsets, np.int64)[labels.offset :][: len(labels) + 1]
    # reduceat needs a byte at every start, an empty last label's too.
    text = np.append(np.frombuffer(content, np.uint8)[: ends[-1]], np.uint8(ord("a")))
    sizes = np.diff(ends)
    for low, high in (b"AZ", b"09", b"\0 ", b"\x80\xff"):
        if (among := (text >= low) & (text <= high)).any():
            counts = np.add.reduceat(among, ends[:-1], dtype=np.int32)
            yield np.where(sizes, counts / np.maximum(sizes, 1), 0)
