"""One value that stands in for others."""

import re

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.sample.marginals import Marginals

MANY_LEVELS = 12
PLACEHOLDER_TEXT = re.compile(
    r"\W*(n\W?a|nan|nat|none|null|nil|unk|unknown|missing|undefined|unspecified|default|tbd|blank"
    r"|empty|not\W?(available|applicable|set|known|specified)|no\W?data|-1|0+|9{3,}|x{3,})?\W*",
    re.IGNORECASE,
)
PLACEHOLDER_NUMBER = re.compile(r"-1|-?9{2,}|-?inf")


def placeholder(sides: Marginals, side: int) -> int | None:
    """The level that stands in for missing values on this side, if one seems to."""
    column = sides.column
    if column.levels < 2:
        return None
    own, other = sides.shares[side, 1:], sides.shares[1 - side, 1:]
    gains = own - other
    place = int(gains.argmax())
    if not sides.share_moved(place + 1) or own[place] < 2 * other[place]:
        return None
    if place >= len(column.numbers):
        text = column.labels[place - len(column.numbers)].as_py()
        return place + 1 if column.kind is not LABEL or PLACEHOLDER_TEXT.fullmatch(text) else None
    gain, gains[place] = gains[place], 0
    # A shifted or rounded column gains at many values, a placeholder at one.
    if gain <= 2 * gains.max() and gains.max() >= 0.5 * sides.noise:
        return None
    varied = np.count_nonzero(other) > MANY_LEVELS
    if _is_sentinel(column, place):
        return place + 1 if varied or not other[place] else None
    # Or the commonest value has simply moved here.
    usual = int(other.argmax())
    moved = other[usual] > gain / 2 and own[usual] < other[usual] * (1 - gain) / 2
    return place + 1 if varied and not moved else None


def _is_sentinel(column: Column, place: int) -> bool:
    value = column.numbers[place]
    return value == 0 or bool(PLACEHOLDER_NUMBER.fullmatch(f"{value:.15g}"))
