"""Ask the other columns whether a value was altered, or other rows have come.

If other rows explain a column's change, the columns that go with it have changed too, and by as
much as weighting the rows predicts: richer customers have larger loans. If it was altered, they
are as ever.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from advval_dagster.engine.causes.finding import Finding, Proof
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import DATE
from advval_dagster.engine.sample.marginals import NEW_RATIO, Marginals
from advval_dagster.engine.sample.segments import coarse_cells
from advval_dagster.engine.stats.distances import shares_of
from advval_dagster.engine.stats.significance import chi_square_z, z_limit

Testimony = Literal["same rows", "other rows", "silent"]

MAX_WITNESSES = 48  # of a wider table, those that go most closely with the column
RELATED_Z = 5  # high, since the chi-square of a few rows in many cells has a long tail
CHANGED_Z = z_limit(0.0005)
APART = 0.3  # of a side, in values that the other hardly has
CALM = 0.05  # of its rows, at most, have other values in a witness that has not moved
HALF = 0.5  # of the predicted change: nearer to all of it, or to none


def testimony(finding: Finding, sides: Marginals, witnesses: Sequence[Column]) -> Testimony:
    """What `witnesses` say of the rows that `sides` counts."""
    if finding.kind != "missing" and not sides.share_moved(MISSING):
        sides = sides.filled()
    if (
        finding.kind == "unit"
        and not finding.novel
        and any(_is_apart(one, sides) for one in witnesses[:MAX_WITNESSES])
    ):
        return "other rows"
    heard = [
        statement
        for side, weights in _weightings(finding, sides)
        for statement in _statements(sides, side, weights, witnesses)
    ]
    if not heard:
        return "silent"
    surest, error = min(heard, key=lambda statement: statement[1])
    if surest > HALF or any(share > max(HALF, CHANGED_Z * own) for share, own in heard):
        return "other rows"
    if 1 - surest < CHANGED_Z * error or surest > HALF / 2 + error:
        return "silent"
    # Rows may have been chosen by a column that weights on this one do not move.
    others = (Marginals.of(one, sides.sample, sides.rows) for one in witnesses[:MAX_WITNESSES])
    is_calm = sides.sample.is_timeline or all(one.total_variation() < CALM for one in others)
    return "same rows" if is_calm else "silent"


def is_defect(finding: Finding, heard: Testimony) -> bool:
    if finding.proof is Proof.LIKELY:
        return heard != "other rows"
    return finding.proof is Proof.CERTAIN or (
        finding.proof is Proof.POSSIBLE and heard == "same rows"
    )


def _is_apart(witness: Column, sides: Marginals) -> bool:
    """Whether it has moved further than any weights could take it: test is another population."""
    if witness.kind is DATE or sides.sample.is_timeline:  # these move by themselves
        return False
    cells = coarse_cells(witness, witness.counts)
    train, test = (
        np.bincount(cells[witness.codes[rows]], minlength=cells.max() + 1) / len(rows)
        for rows in sides.rows_by_side
    )
    return bool(
        max(test[test > NEW_RATIO * train].sum(), train[train > NEW_RATIO * test].sum()) > APART
    )


def _weightings(finding: Finding, sides: Marginals) -> Iterator[tuple[int, np.ndarray]]:
    """A side, and a weight for each level that makes it look like the other in this column."""
    if finding.hit is not None:
        yield finding.side, (~finding.hit).astype(float)
        if finding.proof is not Proof.POSSIBLE:
            return
    cells = coarse_cells(sides.column, sides.counts[0])
    train, test = (np.bincount(cells, side) for side in sides.shares)
    # Chance differences must get no weight of their own: the witnesses share those.
    changed = np.abs(test - train) > CHANGED_Z * sides.noise * np.sqrt((train + test) / 2)
    train[~changed], test[~changed] = train[~changed].sum(), test[~changed].sum()
    yield 0, np.divide(test, train, np.zeros(len(test)), where=train > 0)[cells]


def _statements(
    sides: Marginals, side: int, weight_of_level: np.ndarray, witnesses: Sequence[Column]
) -> Iterator[tuple[float, float]]:
    """For each witness that the weights move, the share of that move which really happened, and
    its standard error."""
    rows = sides.rows_by_side
    weights = weight_of_level[sides.column.codes[rows[side]]]
    if np.ptp(weights) <= 1e-9 * weights.max():
        return
    weights = weights / weights.mean()
    chance = sides.design_effect * weights.var() / len(weights)
    for witness in _closest(witnesses, rows[side], weights):
        cell_of_level = coarse_cells(witness, witness.counts)
        count = cell_of_level.max() + 1
        cells = [cell_of_level[witness.codes[own]] for own in rows]
        shares = shares_of(np.array([np.bincount(own, minlength=count) for own in cells]))
        used = shares[side] > 0
        weighted = np.bincount(cells[side], weights, count)[used] / len(weights)
        own, other = shares[[side, 1 - side]][:, used]
        slopes = (weighted - own) / own
        size, freedom = slopes @ (weighted - own), len(own) - 1
        if chi_square_z(size / chance, freedom) > RELATED_Z:
            size -= chance * freedom
            yield (
                slopes @ (other - own) / size,
                sides.noise * np.sqrt(slopes**2 @ (own + other) / 2) / size,
            )


def _closest(
    witnesses: Sequence[Column], rows: np.ndarray, weights: np.ndarray
) -> Sequence[Column]:
    if len(witnesses) <= MAX_WITNESSES:
        return witnesses

    def closeness(column: Column) -> float:
        codes = column.codes[rows]
        return np.inf if len(column.labels) else abs((weights - 1) @ codes) / column.levels

    return sorted(witnesses, key=closeness)[-MAX_WITNESSES:]
