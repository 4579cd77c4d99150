"""Lists, which are compared by their length and their items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.contents import LENGTH, Contents
from advval_dagster.engine.columns.kinds import NUMBER
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.columns.rereading import read_cells
from advval_dagster.tables.nesting.cells import CONTAINERS, LISTS, as_object, as_series, is_null

SUMMARIES = {"smallest item": np.fmin, "largest item": np.fmax}


@dataclass(frozen=True, eq=False)
class Lists(Contents):
    """`matrix` is sparse, with a 1 for each of the levels of `items` that a list holds."""

    items: Column

    @classmethod
    def of(cls, name: str, cells: Sequence[Any]) -> Self:
        flat, owners, lengths = _flattened(cells)
        items = read_column(name, flat)
        return cls._holding(items, items.codes, owners, lengths)

    def spell(self, series: pd.Series) -> pa.Array:
        return spell_lists(series)

    def like(self, series: pd.Series) -> Self:
        flat, owners, lengths = _flattened(series.tolist())
        codes = read_cells(self.items, flat).nearest_codes() if len(flat) else owners
        return self._holding(self.items, codes, owners, lengths)

    @classmethod
    def _holding(
        cls, items: Column, codes: np.ndarray, owners: np.ndarray, lengths: np.ndarray
    ) -> Self:
        shape = len(lengths), items.levels
        counts = sparse.csr_array((np.ones(len(codes), np.float32), (owners, codes)), shape=shape)
        measures = {LENGTH: lengths}
        if items.kind is NUMBER:
            values = items.level_values()[codes]
            for name, summary in SUMMARIES.items():
                measures[name] = np.full(len(lengths), np.nan)
                summary.at(measures[name], owners, np.where(np.isinf(values), np.nan, values))
        return cls(counts.sign(), measures, replace(items, codes=codes[:0]))


def spell_lists(series: pd.Series) -> pa.Array:
    texts = [None if is_null(cell) else _spelled(cell) for cell in series]
    encoded = [text and text.encode(errors="backslashreplace") for text in texts]
    return pa.array(encoded, pa.large_string())


def _flattened(cells: Sequence[Any]) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    """All items, the place of each one's cell, and each cell's length."""
    items = [[] if is_null(cell) else list(_items(cell)) for cell in cells]
    sizes = np.array([len(own) for own in items], np.intp)
    flat = as_series([item for own in items for item in own])
    lengths = np.where([is_null(cell) for cell in cells], np.nan, sizes)
    return flat, np.repeat(np.arange(len(cells)), sizes), lengths


def _items(cell: Any) -> Iterator[Any]:
    """Those of inner lists too. A plain value is one item, and so is an object."""
    cell = _plain(cell)
    if not isinstance(cell, CONTAINERS):
        yield None if is_null(cell) else cell
    elif as_object(cell) is not None:
        yield _spelled(cell)
    else:
        for item in cell:
            yield from _items(item)


def _spelled(cell: Any) -> str:
    """The same for equal values, whichever library held them."""
    if isinstance(cell, str):
        return repr(str(cell))
    cell = _plain(cell)
    if (found := as_object(cell)) is not None:
        return "{" + ", ".join(f"{key!r}: {_spelled(found[key])}" for key in sorted(found)) + "}"
    if isinstance(cell, LISTS):
        items = list(map(_spelled, cell))
        return f"[{', '.join(sorted(items) if isinstance(cell, set | frozenset) else items)}]"
    if is_null(cell):
        return "None"
    if isinstance(cell, float | Decimal):
        number = float(cell)
        # Through float32, whose six digits are the same from either precision.
        return str(int(number)) if number.is_integer() else f"{np.float32(number):.6g}"
    return str(cell)


def _plain(cell: Any) -> Any:
    """NumPy's values as Python's. Its times would become integers, and so go through pandas."""
    if not isinstance(cell, np.ndarray | np.generic):
        return cell
    if cell.dtype.kind in "Mm":
        times = pd.Index(np.ravel(cell)).tolist()
        return times if cell.ndim else times[0]
    return cell.tolist()
