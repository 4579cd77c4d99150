"""What can differ about a column besides its values: its decimals, its time of day, its length."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.kinds import Kind, Quantity

BYTE_CLASSES = {"capitals": b"AZ", "digits": b"09", "spaces": b"\0 ", "non-ASCII": b"\x80\xff"}
# With this few labels, the labels themselves say all that their shapes would.
FEW_LABELS = 16


def derived_values(kind: Kind, numbers: np.ndarray, labels: pa.Array) -> dict[str, np.ndarray]:
    """Those that vary, by name: one for each of the numbers, or else of the labels."""
    if isinstance(kind, Quantity):
        found = kind.derived(numbers)
    else:
        found = _text_shapes(labels) if len(labels) > FEW_LABELS else iter(())
    return {name: values for name, values in found if _varies(values)}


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
