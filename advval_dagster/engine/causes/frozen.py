"""Values that stopped occurring: all but one, or a rare one."""

import numpy as np

from advval_dagster.engine.causes.finding import Finding, Proof
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, Marginals
from advval_dagster.result import Cause
from advval_dagster.result.wording import percent

ALL = 0.999  # a few late or cached rows may escape
NOT_CONSTANT = 0.995  # of train, at most, is its commonest value
RARE = 0.2  # where more of train is gone, test is another population


def one_value(sides: Marginals) -> Finding | None:
    train, test = sides.counts[:, 1:]
    if test.sum() < MIN_HIT_ROWS or test.max() < ALL * test.sum():
        return None
    column, level = sides.column, 1 + int(test.argmax())
    others = ~sides.only(level, MISSING)
    if train.max() > NOT_CONSTANT * train.sum() or not sides.has_surplus(others, side=0):
        return None
    if column.kind is DATE and sides.usual is None:
        return None  # test is simply one day
    # A new label, or a new one of a few numbers, may be a new batch or year.
    expected = train[level - 1] or (column.kind is not LABEL and sides.is_varied(0))
    value = level_name(column, level)
    text = (
        f"test has one value only{f', {value}' if value else ''}, where "
        f"{percent(sides.shares[0, others].sum())} of train has others."
    )
    proof = Proof.LIKELY if expected else Proof.POSSIBLE
    return Finding("frozen", text, proof, sides.shares[1, level], others, 0, sides.is_varied(0))


def vanished_value(sides: Marginals) -> Finding | None:
    train, test = sides.counts
    gone = (test == 0) & (train >= MIN_HIT_ROWS) & ~sides.only(MISSING)
    # Over time, some of many shops or teams are always leaving.
    if not gone.any() or (sides.sample.is_timeline and sides.is_varied(0)):
        return None
    level = int(np.where(gone, train, 0).argmax())
    share, hit = sides.shares[0, level], sides.only(level)
    tries = int(np.count_nonzero(train >= MIN_HIT_ROWS))
    if share > RARE or not sides.has_surplus(hit, 0, tries) or not sides.without(level).match():
        return None
    value = level_name(sides.column, level) or "one value"
    text = f"{value} is {percent(share)} of train, and never occurs in test."
    # Among many shops or products, one may simply have closed.
    closed = sides.is_varied(0)
    kind: Cause = "labels" if sides.column.kind is LABEL else "distribution"
    return Finding(kind, text, Proof.POSSIBLE if closed else Proof.LIKELY, share, hit, side=0)
