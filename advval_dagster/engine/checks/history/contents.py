"""How far each period's vectors, items or words lie from those of the periods before."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from advval_dagster.engine.causes.terms import words_held
from advval_dagster.engine.checks.history.statistics import LevelCounts, Series
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.parsing import evenly_spaced
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS, Timeline

# Sentence embeddings of two unrelated topics lie further apart, and of two encoders far further.
MATERIAL_TURN = 0.2
MATERIAL_TURNOVER = 0.3  # sentences on two unrelated topics lie 0.4 apart
PROBED_TEXTS = 20
PROSE_WORDS = 4  # on average; shorter texts are names, whose history is that of labels


def content_series(column: Column, timeline: Timeline) -> Iterator[Series]:
    contents, past = column.contents, timeline.past
    matrix = contents.matrix if contents else _prose_words(column)
    if matrix is None or not (counts := LevelCounts(column, timeline)).in_past.any():
        return
    is_vector, terms = isinstance(contents, Vectors), "items" if contents else "words"
    cells = counts.count.astype(np.float32), (counts.period, counts.level)
    by_period = sparse.csr_array(cells, shape=(len(counts.filled), column.levels))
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
        else f"its mix of {terms} lies at a relative distance of {{}} from earlier periods'",
        distances,
        errors,
        MATERIAL_TURN if is_vector else MATERIAL_TURNOVER,
        show="{:.2f}".format,
        direction=1,
        kind="direction" if is_vector else "distribution",
        is_marginal=False,
    )


def _prose_words(column: Column) -> sparse.csr_array | None:
    probe = evenly_spaced(column.labels, PROBED_TEXTS).to_pylist() if len(column.labels) else []
    if sum(len(text.split()) for text in probe) <= PROSE_WORDS * len(probe):
        return None
    words = words_held(column)
    return None if words is None else words[0]
