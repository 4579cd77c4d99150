"""Read a column whose cells are vectors or lists."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.columns.lists import Lists, spell_lists
from advval_dagster.engine.columns.parsing import filled
from advval_dagster.engine.columns.reading import refuse_large_cells
from advval_dagster.engine.columns.vectors import Vectors, as_vectors, spell_vectors, vector_width
from advval_dagster.errors import InputError
from advval_dagster.tables.limits import MAX_VECTOR_NUMBERS
from advval_dagster.tables.nesting.cells import holds_containers


def read_nested(name: str, *sides: pd.Series) -> Column | None:
    """None unless some cell is a list. The first side that has any says if they are vectors."""
    first = next(filter(holds_containers, sides), None)
    if first is None:
        return None
    cells = pd.concat([side.astype(object) for side in sides], ignore_index=True)
    width = vector_width(first)
    if width and width * len(cells) > MAX_VECTOR_NUMBERS:
        raise InputError(
            f"{name!r} has {width:,} numbers in each of {len(cells):,} sampled rows, over the "
            f"limit of {MAX_VECTOR_NUMBERS:,} in all. Lower max_rows=."
        )
    cells = as_vectors(cells) if width else cells
    texts = spell_vectors(cells) if width else spell_lists(cells)
    labels = texts.drop_null().unique().sort()
    refuse_large_cells(name, labels)
    codes = filled(pc.index_in(texts, labels), -1) + 1
    distinct = np.full(1 + len(labels), None, object)
    distinct[codes[::-1]] = cells.to_numpy()[::-1]
    contents = Vectors.of(list(distinct), width) if width else Lists.of(name, list(distinct))
    return Column(name, LABEL, codes, np.empty(0), labels, contents=contents)
