"""The words of free text, or the items of lists, that one side holds far more often."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from advval_dagster.engine.columns.display import level_name, shortened
from advval_dagster.engine.columns.lists import Lists
from advval_dagster.engine.model.target_encoding import words_held
from advval_dagster.engine.sample.marginals import LEAST_CHANGE, Marginals
from advval_dagster.engine.stats.significance import excess_p_value
from advval_dagster.result.wording import COMMON, percent

FALSE_TERMS = 0.001  # for all of a column's terms together
LEAST_RATIO, LEAST_GAIN = 1.5, 0.005  # in the share of rows that hold a term, to be worth a word
MOST_TERMS = 4  # for each side
TERMS_IN_A_SENTENCE = 2


@dataclass(frozen=True)
class ChangedTerms:
    """Those that changed most: first the ones that test has more of.

    Attributes:
        unit: "word" or "item".
        shares: By side and term, the share of rows that hold it.
    """

    unit: str
    names: list[str]
    shares: np.ndarray

    def __str__(self) -> str:
        gained = self.shares[1] > self.shares[0]
        told = [at for own in (gained, ~gained) for at in np.flatnonzero(own)[:TERMS_IN_A_SENTENCE]]
        first, *rest = ((self.names[at], *map(percent, self.shares[:, at])) for at in told)
        parts = ["{} is in {} of train and {} of test".format(*first)]
        parts += ["{} in {} and {}".format(*term) for term in rest]
        return f"its {self.unit}s differ: {', '.join(parts)}"


def changed_terms(sides: Marginals) -> ChangedTerms | None:
    """None unless the column has terms, and some that may be shown differ beyond chance."""
    column = sides.column
    if isinstance(column.contents, Lists):
        held = column.contents.matrix
        items = replace(column.contents.items, codes=held[column.codes].indices)
        return _changed(sides, "item", held, lambda level: str(level_name(items, level)))
    if (words := words_held(column)) is None:
        return None
    held, vocabulary = words
    return _changed(sides, "word", held, lambda at: shortened(vocabulary[at].as_py()))


def _changed(
    sides: Marginals, unit: str, held: sparse.csr_array, name: Callable[[int], str]
) -> ChangedTerms | None:
    rows = sides.counts @ held
    totals = rows.sum(axis=1)
    common = np.flatnonzero(rows.sum(axis=0) >= COMMON)
    if not totals.all() or not len(common):
        return None
    rows, shares = rows[:, common], rows[:, common] / sides.sizes[:, None]
    # Longer texts hold more of every word, so a word must also have gained on the others.
    rates, chosen = rows / totals[:, None], list[int]()
    for side in (1, 0):
        own, other = rows[[side, 1 - side]] / sides.design_effect
        by_chance = excess_p_value(own, other, totals[side] / totals.sum())
        gains = shares[side] - shares[1 - side]
        found = np.flatnonzero(
            (by_chance < FALSE_TERMS / (2 * len(common)))
            & (gains >= LEAST_GAIN)
            & (shares[side] >= LEAST_RATIO * shares[1 - side])
            & (rates[side] >= LEAST_RATIO * rates[1 - side])
        )
        # By each one's part in the divergence, which puts a topic's own words before "the".
        weights = gains * np.log((shares[side] + LEAST_CHANGE) / (shares[1 - side] + LEAST_CHANGE))
        chosen += found[np.argsort(-weights[found], kind="stable")][:MOST_TERMS].tolist()
    return (
        ChangedTerms(unit, [name(int(common[at])) for at in chosen], shares[:, chosen])
        if chosen
        else None
    )
