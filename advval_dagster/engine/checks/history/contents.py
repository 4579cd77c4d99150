"""How far each period's vectors, or its lists' items, lie from those of the periods before."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from advval_dagster.engine.checks.history.statistics import LevelCounts, Series
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS

# Sentence embeddings of two unrelated topics lie further apart, and of two encoders far further.
MATERIAL_TURN = 0.2
MATERIAL_TURNOVER = 0.6  # about what replacing two items in five gives


def content_series(counts: LevelCounts) -> Iterator[Series]:
    contents, past = counts.column.contents, counts.timeline.past
    if contents is None or not counts.in_past.any():
        return
    matrix, is_vector = contents.matrix, isinstance(contents, Vectors)
    cells = counts.count.astype(np.float32), (counts.period, counts.level)
    by_period = sparse.csr_array(cells, shape=(len(counts.filled), counts.column.levels))
    squares = np.einsum("ij,ij->i", matrix, matrix, dtype=float) if is_vector else matrix.sum(1)
    rows, total = counts.in_past.sum(), counts.in_past.astype(np.float32) @ matrix
    centre = np.square(total / rows).sum()
    variance = max(counts.in_past @ squares / rows - centre, 0)
    # Items have a natural zero, and vectors only a spread.
    if not (unit := np.sqrt(variance if is_vector else centre)):
        return
    distances, errors = np.full((2, len(counts.filled)), np.nan)
    earlier, earlier_rows = np.zeros(matrix.shape[1]), 0
    for period, own_rows in enumerate(counts.filled):
        own = by_period[[period]] @ matrix
        own = (own if is_vector else own.toarray())[0].astype(float)
        if min(own_rows, earlier_rows) >= MIN_PERIOD_ROWS:
            by_chance = variance * (1 / own_rows + 1 / earlier_rows)
            apart = np.square(own / own_rows - earlier / earlier_rows).sum()
            distances[period] = np.sqrt(max(apart - by_chance, 0)) / unit
            errors[period] = np.sqrt(by_chance) / unit / 2
        if period < past:
            earlier, earlier_rows = earlier + own, earlier_rows + own_rows
    yield Series(
        "distance from earlier periods",
        "its average vector lies {} of the vectors' spread from that of earlier periods"
        if is_vector
        else "its mix of items lies at a relative distance of {} from that of earlier periods",
        distances,
        errors,
        MATERIAL_TURN if is_vector else MATERIAL_TURNOVER,
        show="{:.2f}".format,
        direction=1,
        kind="direction" if is_vector else "distribution",
        is_marginal=False,
    )
