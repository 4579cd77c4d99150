"""How far each period's vectors, items or words lie from those of the periods before."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.parsing import evenly_spaced
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.series import Series
from advval_dagster.engine.model.target_encoding import words_held
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS

# Sentence embeddings of two unrelated topics lie further apart, and of two encoders far further.
MATERIAL_TURN = 0.2
MATERIAL_TURNOVER = 0.3  # sentences on two unrelated topics lie 0.4 apart
PROBED_TEXTS = 20
PROSE_WORDS = 4  # on average; shorter texts are names, whose history is that of labels


def content_series(counts: LevelCounts) -> Iterator[Series]:
    column = counts.column
    contents = column.contents
    matrix = contents.matrix if contents else _prose_words(column)
    if matrix is None or not counts.known.any():
        return
    is_vector, terms = isinstance(contents, Vectors), "items" if contents else "words"
    cells = counts.count.astype(np.float32), (counts.period, counts.level)
    by_period = sparse.csr_array(cells, shape=(len(counts.filled), column.levels))
    shares = counts.known / counts.known.sum()
    means = np.asarray(shares.astype(np.float32) @ matrix, float)
    # A term is held or not, and so is its own square.
    squares = np.einsum("i,ij,ij->j", shares, matrix, matrix) if is_vector else means
    variances = np.maximum(squares - means**2, 0)
    centre, variance = means @ means, variances.sum()
    # Terms have a natural zero, and vectors only a spread.
    if not (unit := np.sqrt(variance if is_vector else centre)):
        return
    distances, errors = np.full((2, len(counts.filled)), np.nan)
    earlier, earlier_rows = np.zeros(matrix.shape[1]), 0
    for period, own_rows in enumerate(counts.filled):
        own = by_period[[period]] @ matrix
        own = (own if is_vector else own.toarray())[0].astype(float)
        if min(own_rows, earlier_rows) >= MIN_PERIOD_ROWS:
            noise = 1 / own_rows + 1 / earlier_rows
            apart = np.square(own / own_rows - earlier / earlier_rows).sum()
            distances[period] = np.sqrt(max(apart - variance * noise, 0)) / unit
            # Half the distance that one standard error of `apart` gives.
            errors[period] = np.sqrt(noise * np.sqrt(2 * variances @ variances)) / unit / 2
        if counts.sound[period]:
            earlier, earlier_rows = earlier + own, earlier_rows + own_rows
    yield Series(
        "distance from earlier periods",
        "its average vector lies {} of the vectors' spread from that of earlier periods"
        if is_vector
        else f"its mix of {terms} has changed: its distance from earlier periods' is {{}}",
        distances,
        errors,
        counts.sound,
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
