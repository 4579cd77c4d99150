"""A column that was emptied, filled in, frozen, rounded, cut short or relabelled."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER, PRECISION
from advval_dagster.engine.columns.precision import COARSEST_PLACE, TIME_STEPS
from advval_dagster.engine.patterns.pattern import Pattern, Strength
from advval_dagster.engine.patterns.placeholders import is_placeholder
from advval_dagster.engine.patterns.unseen_labels import merged_levels
from advval_dagster.engine.sample.marginals import (
    MIN_HIT_ROWS,
    NEARLY_ALL,
    NEW_RATIO,
    NOTABLE_SHARE,
    Marginals,
)
from advval_dagster.engine.sample.periods import STRAYS
from advval_dagster.engine.stats.distances import ks_distance, value_distance

EMPTIED = 0.05  # of train's filled share, at most, is left in test
# Of the other side, the share that must be finer or longer. With less, it has a few odd values.
LEAST_LOST = 0.1
MAX_RELABELLED = 50  # more labels that are all replaced are other entities


@dataclass(frozen=True, kw_only=True)
class Emptied(Pattern):
    """Test has as good as no values left."""


@dataclass(frozen=True, kw_only=True)
class FilledGaps(Pattern):
    """The column's missing values are gone, and the level `hit` has taken over their rows."""


@dataclass(frozen=True, kw_only=True)
class Frozen(Pattern):
    """Test has one value only, at this level. `hit` are the others, in train."""

    level: int


@dataclass(frozen=True, kw_only=True)
class Rounded(Pattern):
    """`hit` are the finer values, on the side that was not rounded. `places` were kept."""

    places: int


@dataclass(frozen=True, kw_only=True)
class Truncated(Pattern):
    """The text of `side` stops at this length."""

    length: int


@dataclass(frozen=True, kw_only=True)
class Relabelled(Pattern):
    """The labels at the levels `hit` have taken over the rows of those that are `gone`."""

    gone: np.ndarray


def emptied(sides: Marginals) -> Emptied | None:
    train, test = sides.shares[:, MISSING]
    hit = sides.only(MISSING)
    if 1 - test > EMPTIED * (1 - train) or not sides.has_surplus(~hit, side=0):
        return None
    return Emptied(share=test, hit=hit, strength=Strength.STRONG)


def filled_gaps(sides: Marginals) -> FilledGaps | None:
    train, test = sides.shares
    if train[MISSING] < NOTABLE_SHARE or test[MISSING] > EMPTIED * train[MISSING]:
        return None
    level = int((test - train).argmax())
    hit, gain = sides.only(level), test[level] - train[level]
    if not 2 / 3 < gain / train[MISSING] < 3 / 2 or not sides.has_surplus(hit):
        return None
    if not sides.has_surplus(sides.only(MISSING), side=0):
        return None
    # Among a few labels, the commonest gains most whenever gaps are filled honestly.
    if not (is_placeholder(sides.column, level) or sides.is_varied(0)) or gain < train[level]:
        return None
    return FilledGaps(share=gain, hit=hit, strength=Strength.STRONG)


def frozen(sides: Marginals) -> Frozen | None:
    train, test = sides.counts[:, 1:]
    if test.sum() < MIN_HIT_ROWS or test.max() < (1 - STRAYS) * test.sum():
        return None
    column, level = sides.column, 1 + int(test.argmax())
    others = ~sides.only(level, MISSING)
    if train.max() > NEARLY_ALL * train.sum() or not sides.has_surplus(others, side=0):
        return None
    if column.kind is DATE and sides.usual is None and not is_placeholder(column, level):
        return None  # test is simply one day
    # A new label, or a new one of a few numbers, may be a new batch or year.
    is_telling = train[level - 1] or (column.kind is not LABEL and sides.is_varied(0))
    return Frozen(
        level=level,
        share=sides.shares[1, level],
        hit=others,
        side=0,
        strength=Strength.STRONG if is_telling else Strength.WEAK,
    )


def rounded(sides: Marginals) -> Rounded | None:
    """Its histogram hardly moves."""
    if precision_change(sides) <= max(sides.sampling_tolerance, LEAST_LOST):
        return None
    by_level = sides.column.derived[PRECISION]
    telling = sides.without(MISSING, sides.column.level_values() == 0)  # zero is always round
    places = telling.values(by_level)
    if min(map(len, places)) < MIN_HIT_ROWS:
        return None
    fine = int(places[1].mean() > places[0].mean())
    kept = int(np.quantile(places[1 - fine], NEARLY_ALL, method="lower"))
    hit = by_level > kept
    if telling.shares[fine] @ hit < LEAST_LOST or not sides.is_varied(fine):
        return None
    step = 10.0**-kept if sides.column.kind is NUMBER else (*TIME_STEPS, 0)[kept]
    if not telling.has_surplus(hit, fine):
        return None  # so few values may all be round by chance
    if value_distance(*sides.values(), slack=step) > sides.tolerance:
        return None
    share = sides.shares[fine] @ hit
    return Rounded(places=kept, share=share, hit=hit, side=fine, strength=Strength.STRONG)


def precision_change(sides: Marginals) -> float:
    """The Kolmogorov-Smirnov distance between the sides' decimal places."""
    places = sides.column.derived.get(PRECISION)
    if places is None:
        return 0.0
    own = slice(1, 1 + len(sides.column.numbers))
    slots = (places[own] - COARSEST_PLACE).astype(np.intp)
    return ks_distance(np.array([np.bincount(slots, side[own]) for side in sides.counts]))


def truncated(sides: Marginals) -> Truncated | None:
    column = sides.column
    if column.kind is not LABEL or column.contents:
        return None
    lengths = np.insert(pc.utf8_length(column.labels).to_numpy(), 0, 0)
    longest = np.where(sides.counts > 0, lengths, 0).max(axis=1)
    short = int(longest[1] < longest[0])
    limit = int(longest[short])
    longer = lengths > limit
    share = sides.shares[1 - short, longer].sum()
    # One longer label may as well be a new name.
    if not limit or share < NOTABLE_SHARE or np.count_nonzero(sides.counts[:, longer]) < 2:
        return None
    cut = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(column.labels, 0, limit))
    after = column.by_level(np.nan, pc.utf8_length(cut).to_numpy(), np.nan)
    at_limit = (lengths >= limit - 1) & ~longer & (sides.counts[1 - short] == 0)
    if not sides.has_surplus(at_limit, short) or sides.distance_in(after) > sides.tolerance:
        return None
    if not sides.regrouped(merged_levels(cut)).without(MISSING).shares_match():
        return None
    return Truncated(length=limit, share=share, side=short, strength=Strength.STRONG)


def relabelled(sides: Marginals) -> Relabelled | None:
    """Common labels that are gone, and as many new ones with the same shares."""
    if sides.column.kind is not LABEL and sides.is_varied(0):
        return None
    train, test = sides.counts
    is_label, fewest = ~sides.only(MISSING), MIN_HIT_ROWS * sides.design_effect
    new = np.flatnonzero(is_label & (train == 0) & (test >= fewest))
    if not 0 < len(new) <= MAX_RELABELLED or np.count_nonzero(train[1:]) < 2:
        return None
    # Rare labels come and go all the time, so only those of the new ones' size count.
    is_like_new = 2 * sides.shares[0] >= sides.shares[1, new].min()
    gone = np.flatnonzero(is_label & (NEW_RATIO * sides.shares[1] < sides.shares[0]) & is_like_new)
    if not len(gone) or not (
        sides.has_surplus(sides.only(new)) and sides.has_surplus(sides.only(gone), 0)
    ):
        return None
    gone, new = gone[np.argsort(-train[gone])], new[np.argsort(-test[new])]
    gone, new = gone[: len(new)], new[: len(gone)]
    merged = np.arange(sides.column.levels)
    merged[new] = gone
    if any(map(sides.regrouped(merged).share_moved, gone.tolist())):
        return None
    hit = sides.only(new)
    # Where many labels come and go, some are bound to match in size.
    undone = sides.regrouped(merged).without(MISSING)
    one_sided = undone.shares @ (undone.counts.min(axis=0) == 0)
    if one_sided.max() > sides.shares[1] @ hit:
        return None
    return Relabelled(gone=gone, share=sides.shares[1] @ hit, hit=hit, strength=Strength.STRONG)
