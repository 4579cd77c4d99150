"""Read rows from outside the sample the way that the sample's were read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import MISSING, Column, narrow
from advval_dagster.engine.columns.dtypes import KIND_OF_DTYPE, typed_values, unwrapped
from advval_dagster.engine.columns.kinds import NUMBER, Quantity
from advval_dagster.engine.columns.parsing import BLANK, filled, matches, plain_numbers
from advval_dagster.engine.columns.reading import as_text, parse_as

NOT_A_LABEL, UNSEEN = -1, -2
_NAN_BITS = np.float64(np.nan).view(np.int64)


@dataclass(frozen=True)
class Cells:
    """Each row's number or NaN and, unless none is text, its place among the column's labels."""

    column: Column
    numbers: np.ndarray
    labels: np.ndarray | None = None

    def identities(self) -> np.ndarray:
        """64 bits for each row, equal for equal values. Labels take bit patterns that are NaNs."""
        others = (
            _NAN_BITS + 2 + (NOT_A_LABEL if self.labels is None else self.labels.astype(np.int64))
        )
        bits = (self.numbers + 0.0).view(np.int64)  # adding zero makes -0 into 0
        np.copyto(bits, others, where=np.isnan(self.numbers))
        return bits

    def nearest_codes(self) -> np.ndarray:
        """Each row's level. An unseen number takes the next one, an unseen label the rarest."""
        column, count = self.column, len(self.column.numbers)
        codes = np.minimum(1 + np.searchsorted(column.numbers, self.numbers), count)
        codes[np.isnan(self.numbers)] = MISSING
        if self.labels is not None and len(column.labels):
            places = np.where(
                self.labels == UNSEEN, column.counts[1 + count :].argmin(), self.labels
            )
            codes = np.where(places == NOT_A_LABEL, codes, 1 + count + places)
        return codes


def sampled_identities(column: Column, rows: np.ndarray) -> np.ndarray:
    places = column.by_level(NOT_A_LABEL, np.arange(len(column.labels)), NOT_A_LABEL)
    numbers = column.level_values()
    return Cells(column, numbers, places).identities().take(column.codes[rows])


def read_cells(column: Column, series: pd.Series) -> Cells:
    series = unwrapped(series)
    held = NUMBER if series.dtype.kind == "b" else KIND_OF_DTYPE.get(series.dtype.kind)
    if held is column.kind:
        numbers = typed_values(series)
        return Cells(column, _as_stored(column, numbers) if series.dtype.kind == "f" else numbers)
    texts = as_text(series) if column.contents is None else column.contents.spell(series)
    if not isinstance(column.kind, Quantity):
        return Cells(column, np.full(len(texts), np.nan), _places(column, texts))
    if column.kind is NUMBER and (plain := plain_numbers(texts)) is not None:
        return Cells(column, _as_stored(column, plain))
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary
    numbers = parse_as(column.kind, pa.concat_arrays([column.date_examples, distinct]))
    # One more, for missing values.
    numbers = np.append(_as_stored(column, numbers[len(column.date_examples) :]), np.nan)
    places = np.full(len(numbers), NOT_A_LABEL)
    if len(unread := np.flatnonzero(np.isnan(numbers[:-1]))):
        unread = unread[~matches(distinct.take(unread), BLANK)]
        places[unread] = _places(column, distinct.take(unread))
    rows = filled(encoded.indices, len(distinct))
    return Cells(column, numbers[rows], places[rows])


def _as_stored(column: Column, numbers: np.ndarray) -> np.ndarray:
    return narrow(numbers) if column.narrowed else numbers


def _places(column: Column, texts: pa.Array) -> np.ndarray:
    places = filled(pc.index_in(texts, column.labels), UNSEEN)
    return np.where(texts.is_null(), NOT_A_LABEL, places) if texts.null_count else places
