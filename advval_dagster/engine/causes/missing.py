"""Values that were lost: left missing, or replaced by a placeholder or by text."""

import re

import numpy as np

from advval_dagster.engine.causes.finding import SIDES, Finding, Proof
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER
from advval_dagster.engine.columns.parsing import matches
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, Marginals
from advval_dagster.result.wording import percent

EMPTIED = 0.05  # of train's filled share, at most, is left in test
SURPLUS_RATIO = 2  # a placeholder is at least this much commoner on its side
LABELS_TRIED = 3  # of those that gained most
NEARLY_ALL = 0.99
STANDS_OUT, FEW_REPEATS = 3, 0.2  # times the next commonest value; the share of values seen once
PLACEHOLDER_TEXT = re.compile(
    r"\W*((n\W?a|nan|nat|none|null|nil|unk|unknown|missing|undefined|unspecified|default|tbd|blank"
    r"|empty|error|err|invalid|not\W?(available|applicable|set|known|specified)|no\W?data|-1|0+"
    r"|9{3,}|x{3,})(\W+|$)){0,3}",
    re.IGNORECASE,
)
SENTINEL_NUMBER = re.compile(r"0|-1|-?9{2,}(\.9+)?|-?inf|-?(32767|32768|65535|214748364[78])")
SENTINEL_DATE = re.compile(r"(0001|1753|1900|1970)-01-01|1899-12-3.|9999-12-31")


def missing_values(sides: Marginals) -> Finding | None:
    if not sides.counts[:, MISSING].any():
        return None
    side = int(sides.shares[1, MISSING] > sides.shares[0, MISSING])
    hit = sides.only(MISSING)
    if not (sides.has_surplus(hit, side) or sides.share_moved(MISSING)):
        return None
    train, test = sides.shares[:, MISSING]
    emptied = 1 - test <= EMPTIED * (1 - train) and sides.has_surplus(~hit, side=0)
    if not emptied and not sides.without(MISSING).match():
        return None
    text = f"{percent(train)} missing in train, {percent(test)} in test."
    proof = Proof.LIKELY if emptied else Proof.NONE
    return Finding("missing", text, proof, test, hit, side, emptied and sides.is_new(hit))


def placeholder(sides: Marginals) -> Finding | None:
    for side in sides.suspect_sides:
        if (level := placeholder_level(sides, side)) is None:
            continue
        column, hit, rest = sides.column, sides.only(level), sides.without(MISSING, level)
        is_new, is_known = sides.is_new(hit, side), _is_sentinel(column, level)
        if not (rest.roughly_match() if is_new and is_known else rest.match()):
            continue
        proof = Proof.LIKELY if is_new and (is_known or sides.usual is None) else Proof.POSSIBLE
        if is_known and _is_impossible(sides, level, side):
            proof = Proof.CERTAIN
        elif not is_new and not side:
            continue  # a usual value that is rarer in test
        elif not is_new and sides.shares[side, level] > NEARLY_ALL * (1 - sides.shares[side, 0]):
            continue  # a usual value that is all that is left: the column is frozen
        own, other = sides.shares[[side, 1 - side], level]
        there = f"against {percent(other)} of" if other else "which is never in"
        value = level_name(column, level) or "one value"
        text = f"{percent(own)} of {SIDES[side]} is {value}, {there} {SIDES[1 - side]}."
        return Finding("placeholder", text, proof, sides.shares[1, level], hit, side, is_new)
    return None


def placeholder_level(sides: Marginals, side: int) -> int | None:
    """The level that stands in for missing values on this side, if one seems to."""
    column, common = sides.column, 1 + np.flatnonzero(sides.counts[side, 1:] >= MIN_HIT_ROWS)
    if not len(common):
        return None
    own, other = (sides.shares[at].take(common) for at in (side, 1 - side))
    if not (has_gained := own >= SURPLUS_RATIO * other).any():
        return None
    gained = common[has_gained][np.argsort((other - own)[has_gained], kind="stable")]
    if column.kind is LABEL:
        gained = gained[:LABELS_TRIED]
        gained = gained[[_is_sentinel(column, level) for level in gained]]
    if not len(gained) or not sides.has_surplus(sides.only(gained[0]), side, len(common)):
        return None
    own, other = sides.shares[side], sides.shares[1 - side]
    level, gains = int(gained[0]), own - other
    if level > len(column.numbers):
        return level
    # A shifted or rounded column gains at many values, a placeholder at one.
    if len(gained) > 1 and gains[gained[1]] > gains[level] / 2:
        return None
    if _is_sentinel(column, level):
        is_odd = column.numbers[level - 1] != 0 and not other[level]
        return level if sides.is_varied(1 - side) or is_odd else None
    if sides.usual:  # in a column that moves, any value may have its day
        return None
    usual = 1 + int(other[1:].argmax())
    has_moved_here = other[usual] > gains[level] / 2 > 0 and own[usual] < other[usual] / 4
    is_all = own[level] > NEARLY_ALL * (1 - own[MISSING])
    # A value that is about as common as others is one of them, such as a new code.
    stands_out = own[level] > STANDS_OUT * np.delete(own, [MISSING, level]).max(initial=0)
    is_fresh = stands_out or sides.singleton_share > FEW_REPEATS
    return (
        level if sides.is_varied(1 - side) and is_fresh and not (has_moved_here or is_all) else None
    )


def text_among_numbers(sides: Marginals) -> Finding | None:
    column = sides.column
    if not len(column.labels) or not sides.is_varied(0):
        return None
    if column.kind is LABEL:  # test has so much text that the column was not read as numbers
        if not re.match(NUMBER.pattern, column.label(1 + int(sides.counts[0, 1:].argmax()))):
            return None
        hit = np.append(False, ~matches(column.labels, NUMBER.pattern))
    else:
        hit = np.arange(column.levels) > len(column.numbers)
    train, test = sides.shares[:, hit].sum(axis=1)
    if train > 1 - NEARLY_ALL or not sides.is_new(hit) or not sides.has_surplus(hit):
        return None
    name = level_name(column, int(np.where(hit, sides.counts[1], 0).argmax()))
    kind = "number" if column.kind is LABEL else column.kind.name
    text = (
        f"{percent(test)} of test is text that is no {kind}{f', such as {name}' if name else ''}; "
        f"{percent(train)} of train is."
    )
    return Finding("labels", text, Proof.LIKELY, test, hit, novel=True)


def _is_sentinel(column: Column, level: int) -> bool:
    """Whether programs commonly write this value where they have none."""
    if level > len(column.numbers):
        return column.kind is not LABEL or bool(PLACEHOLDER_TEXT.fullmatch(column.label(level)))
    value = column.numbers[level - 1]
    if column.kind is DATE:
        return bool(SENTINEL_DATE.fullmatch(DATE.format(value)))
    return bool(SENTINEL_NUMBER.fullmatch(f"{value + 0.0:.15g}"))


def _is_impossible(sides: Marginals, level: int, side: int) -> bool:
    """Whether it is the only negative value of a quantity that takes many."""
    numbers = sides.column.numbers
    negative = np.flatnonzero(sides.counts[:, 1 : 1 + np.searchsorted(numbers, 0)].any(axis=0))
    alone = negative.tolist() == [level - 1] and not sides.counts[1 - side, level]
    return alone and sides.is_varied(1 - side)
