"""What can differ about a column besides its values: its decimals, its time of day, its length."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import Quantity

BYTE_CLASSES = {"capitals": b"AZ", "digits": b"09", "spaces": b"\0 ", "non-ASCII": b"\x80\xff"}
# With this few labels, the labels themselves say all that their shapes would.
FEW_LABELS = 16


def derived_values(column: Column) -> dict[str, np.ndarray]:
    """Those that vary, by name: a number or NaN for each level."""
    if isinstance(column.kind, Quantity):
        found = column.kind.derived(column.numbers)
        return {name: column.by_level(own, np.nan, np.nan) for name, own in found if _varies(own)}
    found = _text_shapes(column.labels) if len(column.labels) > FEW_LABELS else iter(())
    return {name: column.by_level(np.nan, own, np.nan) for name, own in found if _varies(own)}


def _varies(values: np.ndarray) -> bool:
    return len(values) > 0 and values.min() < values.max()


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
