"""The rules for values that the baseline never holds. They judge test, and each past period."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.contents import LENGTH
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.columns.lists import Lists
from advval_dagster.engine.columns.value_sets import ValueSet
from advval_dagster.engine.columns.vectors import NORM, UNDEFINED, Vectors
from advval_dagster.engine.patterns import placeholders, unseen_labels, unseen_numbers
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.patterns.tally import ONE_PERIOD, Tally
from advval_dagster.engine.sample.marginals import NEARLY_ALL, NEW_RATIO, Marginals


@dataclass(frozen=True)
class Rule:
    """One way in which a value can be foreign to the baseline.

    Attributes:
        name: By which its findings are worded.
        picks: Gives a mask of a tally's cells.
        is_mutual: Whether the baseline's values may be as foreign to these as these are to it.
            Of dollars and cents either may be the fault, but of a price and -999 only one.
        ratio: How many times its share of the baseline it must pick.
    """

    name: str
    picks: Callable[[Tally], np.ndarray]
    is_mutual: bool = False
    ratio: float = NEW_RATIO

    def is_surprising(self, sides: Marginals, levels: np.ndarray, side: int = 1) -> bool:
        """Whether the picked `levels` hold far more of this side than of the other."""
        if not levels.any():
            return False
        shares = sides.shares @ levels
        return bool(shares[side] > self.ratio * shares[1 - side])


@dataclass(frozen=True)
class Counted:
    """What a count in all of test found.

    Attributes:
        rows: Those that have one of the `values`.
        held: A mask of train's periods that may have such values too. Without a timeline, train
            is one period.
    """

    rows: int
    values: Sequence[ValueSet]
    held: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Unseen(Pattern):
    """Values that are foreign to the baseline.

    Attributes:
        rule: The one that picked nearly all of the rows, or None if it took several.
        rules: Each that picked any in the sample, with a mask of its levels.
        counted: Where the sample has too few of them to tell their share.
    """

    rule: Rule | None
    rules: Mapping[Rule, np.ndarray] = field(default_factory=dict)
    counted: Counted | None = None

    @property
    def is_of_gaps(self) -> bool:
        return self.rule is GAPS


def _vectors(name: str, tally: Tally) -> np.ndarray:
    vectors = tally.column.contents
    assert isinstance(vectors, Vectors)
    lengths, norms = vectors.measures[LENGTH], vectors.measures[NORM]
    is_normalised = tally.known @ (norms == 1) > NEARLY_ALL * (tally.known @ (norms > 0))
    by_level = {
        "length": (lengths > 0) & (lengths != vectors.width),
        "no numbers": lengths == 0,
        "undefined": vectors.measures[UNDEFINED] > 0,
        "zeros": norms == 0,
        "norm": (norms > 0) & (norms != 1) & is_normalised,
    }
    return by_level[name][tally.level]


def _items(rule: Rule, tally: Tally) -> np.ndarray:
    """The lists that hold an item which `rule` picks."""
    lists = tally.column.contents
    assert isinstance(lists, Lists)
    known, incoming = (
        (own @ lists.matrix).astype(np.intp) for own in (tally.known, tally.incoming)
    )
    levels, shares = np.arange(len(known)), incoming / max(incoming.sum(), 1)
    if not known.any():  # the baseline's lists are all empty, and any item is of another type
        return (lists.measures[LENGTH] > 0)[tally.level] & (rule is TYPE)
    items = replace(
        tally,
        column=lists.items,
        known=known,
        incoming=incoming,
        level=levels,
        count=incoming,
        share=shares,
        held=known,
        starts=ONE_PERIOD,
    )
    return (lists.matrix @ rule.picks(items) > 0)[tally.level]


GAPS = Rule("gaps", placeholders.gaps)
PLACEHOLDER = Rule("placeholder", placeholders.placeholder)
SPIKE = Rule("spike", placeholders.spike)
TYPE = Rule("type", unseen_labels.another_type, is_mutual=True)
SIGN = Rule("sign", unseen_numbers.another_sign, is_mutual=True)
FAR = Rule("far", unseen_numbers.far_beyond, is_mutual=True)
# Typed text always has odd spellings, so a lower ratio must do.
RESPELLED = Rule("respelled", unseen_labels.respelled, is_mutual=True, ratio=3)
NOISE = Rule("noise", unseen_labels.noise)

LOST_VALUE_RULES = (GAPS, PLACEHOLDER)
# The plainest first: a value belongs to the first rule that picks it.
QUANTITY_RULES = (PLACEHOLDER, TYPE, SIGN, FAR, SPIKE)
LABEL_RULES = (PLACEHOLDER, RESPELLED, TYPE, NOISE, SPIKE)
VECTOR_RULES = tuple(
    Rule(name, partial(_vectors, name), is_mutual=name in ("length", "norm"))
    for name in ("length", "no numbers", "undefined", "zeros", "norm")
)


def rules_for(column: Column) -> tuple[Rule, ...]:
    if isinstance(column.contents, Vectors):
        return GAPS, *VECTOR_RULES, SPIKE
    if isinstance(column.contents, Lists):
        own = LABEL_RULES if column.contents.items.kind is LABEL else QUANTITY_RULES
        return GAPS, *(replace(rule, picks=partial(_items, rule)) for rule in own)
    return GAPS, *(LABEL_RULES if column.kind is LABEL else QUANTITY_RULES)
