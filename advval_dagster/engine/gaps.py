"""Missing values and placeholders that are new in test. A few percent hardly move the AUC."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import betainc

from advval_dagster.engine.columns import GAP, Column
from advval_dagster.engine.figures import level_name
from advval_dagster.engine.marginals import Marginals
from advval_dagster.engine.sample import Sample
from advval_dagster.result import NewGap

NEW_SHARE = 0.02
FALSE_ALARMS = 0.005
MANY_LEVELS = 12
PLACEHOLDER_TEXT = re.compile(
    r"\W*(n\W?a|nan|nat|none|null|nil|unk|unknown|missing|undefined|unspecified|default|tbd|blank"
    r"|empty|not\W?(available|applicable|set|known|specified)|no\W?data|-1|0+|9{3,}|x{3,})?\W*",
    re.IGNORECASE,
)
PLACEHOLDER_NUMBER = re.compile(r"-1|-?9{2,}|-?inf")


def new_gaps(sample: Sample) -> Iterator[NewGap]:
    for column in sample.columns:
        # Only a level that holds over 2% of test can be a finding.
        if column.counts.max() <= NEW_SHARE * np.count_nonzero(sample.is_test):
            continue
        sides = Marginals.of(column, sample)
        for level, tried in ((GAP, 1), (placeholder(sides, side=1), column.levels)):
            if level is None:
                continue
            train, test = sides.shares[:, level]
            if (
                test - train > NEW_SHARE
                and _chance(sides, level) * tried * len(sample.columns) < FALSE_ALARMS
            ):
                value = level_name(column, level) or "a placeholder"
                yield NewGap(column=column.name, value=value, train_share=train, test_share=test)


def _chance(sides: Marginals, level: int) -> float:
    """That test gets so many of the level's rows. Exact, since the counts are often small."""
    train, test = sides.counts[:, level] / sides.rows_per_unit
    return float(betainc(test, train + 1, sides.counts[1].sum() / sides.counts.sum()))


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
        return place + 1 if column.kind != "label" or PLACEHOLDER_TEXT.fullmatch(text) else None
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
