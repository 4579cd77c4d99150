"""Some of a column's values, told so that they can be recognised in rows outside the sample."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import MISSING, NO_LABELS, Column
from advval_dagster.engine.columns.precision import FLOAT32_ERROR, FLOAT32_RANGE
from advval_dagster.engine.columns.reading import as_text
from advval_dagster.engine.columns.rereading import NOT_A_LABEL, UNSEEN, read_cells
from advval_dagster.tables.picking import Condition

TINY = 1e-300  # stands for "above zero" in a range, which has both of its ends
Range = tuple[float, float]


class Values(NamedTuple):
    """Each has a number, or a text, or is missing and has NaN and null."""

    numbers: np.ndarray
    texts: pa.Array

    @classmethod
    def read(cls, column: Column, series: pd.Series) -> "Values":
        """As the column's sampled cells were."""
        cells = read_cells(column, series)
        if cells.labels is None:
            return cls(cells.numbers, pa.nulls(len(series), NO_LABELS.type))
        texts = as_text(series) if column.contents is None else column.contents.spell(series)
        return cls(cells.numbers, pc.if_else(cells.labels != NOT_A_LABEL, texts, None))

    @classmethod
    def of_levels(cls, column: Column) -> "Values":
        no_texts = pa.nulls(1 + len(column.numbers), column.labels.type)
        return cls(column.level_values(), pa.concat_arrays([no_texts, column.labels]))


@dataclass(frozen=True, eq=False)
class ValueSet:
    """The numbers in some ranges, with both ends, and some texts.

    Attributes:
        takes_other_texts: Whether it has every text but `texts`, and not those.
    """

    ranges: tuple[Range, ...] = ()
    texts: pa.Array = field(default_factory=lambda: NO_LABELS)
    takes_other_texts: bool = False
    takes_missing: bool = False

    @classmethod
    def exactly(cls, column: Column, levels: np.ndarray) -> "ValueSet":
        """The values at this mask of levels."""
        numbers = column.numbers[levels[1 : 1 + len(column.numbers)]]
        # A table may hold the digits that the column dropped.
        is_rounded = column.narrowed & (np.abs(numbers) < FLOAT32_RANGE)
        slack = FLOAT32_ERROR * np.abs(numbers, where=is_rounded, out=np.zeros(len(numbers)))
        ranges = zip((numbers - slack).tolist(), (numbers + slack).tolist(), strict=True)
        texts = column.labels.filter(levels[1 + len(column.numbers) :])
        return cls(tuple(ranges), texts, takes_missing=bool(levels[MISSING]))

    @classmethod
    def around(cls, column: Column, levels: np.ndarray) -> "ValueSet":
        """Those values, and every number that is nearer to one of them than to any other level."""
        numbers, chosen = column.numbers, levels[1 : 1 + len(column.numbers)]
        finite = np.nan_to_num(numbers)
        edges = np.concatenate([[-np.inf], finite[:-1] / 2 + finite[1:] / 2, [np.inf]])
        ends = edges[np.flatnonzero(np.diff(chosen, prepend=False, append=False))]
        texts = column.labels.filter(levels[1 + len(numbers) :])
        ranges = tuple(zip(ends[::2].tolist(), ends[1::2].tolist(), strict=True))
        return cls(ranges, texts, takes_missing=bool(levels[MISSING]))

    def takes(self, values: Values) -> np.ndarray:
        places = pc.index_in(values.texts, self.texts).fill_null(UNSEEN).to_numpy()
        is_text = values.texts.is_valid().to_numpy(zero_copy_only=False)
        return self._takes(values.numbers, np.where(is_text, places, NOT_A_LABEL))

    def levels(self, column: Column) -> np.ndarray:
        """A mask of the column's levels."""
        return self.takes(Values.of_levels(column))

    def condition(self, column: Column) -> Condition:
        # It may travel to a cluster, which needs only to know how the column's cells are read.
        reader = replace(column, codes=column.codes[:0], labels=self.texts, _shared={})
        holds = _Holds(self, replace(reader, numbers=column.numbers[:0]))
        return Condition(
            column.name, holds, self.ranges, self.takes_missing, self.takes_other_texts
        )

    def _takes(self, numbers: np.ndarray, places: np.ndarray | None) -> np.ndarray:
        """`places` are among `texts`, as `Cells.labels` has them."""
        found = np.isnan(numbers) & self.takes_missing
        if places is not None:
            found &= places == NOT_A_LABEL
            found |= (places == UNSEEN) if self.takes_other_texts else (places >= 0)
        for low, high in self.ranges:
            found |= (numbers >= low) & (numbers <= high)
        return found


FILLED = ValueSet(((-np.inf, np.inf),), takes_other_texts=True)


@dataclass(frozen=True)
class _Holds:
    values: ValueSet
    reader: Column

    def __call__(self, series: pd.Series) -> np.ndarray:
        cells = read_cells(self.reader, series)
        return self.values._takes(cells.numbers, cells.labels)
