"""What the rules for unseen values pick, as sets of values that can be sought in every row."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from advval_dagster.engine.columns.column import MISSING, NO_LABELS
from advval_dagster.engine.columns.kinds import DATE, LABEL
from advval_dagster.engine.columns.value_sets import TINY, Values, ValueSet
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import FAR, NOISE, PLACEHOLDER, SIGN, SPIKE, TYPE, Rule
from advval_dagster.engine.patterns.unseen_numbers import THINNING, far_smaller_than, usual_range
from advval_dagster.engine.sample.marginals import NEW_RATIO, Marginals
from advval_dagster.engine.sample.reach import Reach
from advval_dagster.result.wording import COMMON

# One row is evidence if it lies this many times the range beyond the baseline.
LONE_MARGIN = 100


@dataclass(frozen=True)
class Foreign:
    """Values that a rule picks in test.

    Attributes:
        held: A mask of train's periods that have such values too.
        is_extreme: Whether they are so odd that even one row of them is no chance.
        most_rows: If more rows have them, they are not what the rule means.
    """

    rule: Rule
    values: ValueSet
    held: np.ndarray
    is_extreme: bool = False
    most_rows: float = np.inf


def with_extremes(
    sides: Marginals, leeway: float, incoming: Sequence[Reach], known: Sequence[Reach] = ()
) -> Tally:
    """Test beside the baseline, as if their samples also held every value of these reaches."""
    column, reaches = sides.column, [*known, *incoming]
    numbers = np.concatenate([column.numbers, *(one.values.numbers for one in reaches)])
    texts = pa.concat_arrays([column.labels, *(one.values.texts for one in reaches)])
    numbers, labels = np.unique(numbers[~np.isnan(numbers)]), texts.drop_null().unique()
    is_same = len(numbers) == len(column.numbers) and len(labels) == len(column.labels)
    wider = column if is_same else replace(column, numbers=numbers, labels=labels, _shared={})

    def levels_of(values: Values) -> np.ndarray:
        of_text = 1 + len(numbers) + pc.index_in(values.texts, labels).fill_null(-1).to_numpy()
        of_number = np.where(
            np.isnan(values.numbers), MISSING, 1 + numbers.searchsorted(values.numbers)
        )
        return np.where(of_text > len(numbers), of_text, of_number)

    counts = np.zeros((2, wider.levels), np.intp)
    counts[:, MISSING] = sides.counts[:, MISSING]
    of_labels = 1 + len(numbers) + np.arange(len(column.labels))
    counts[:, np.append(1 + numbers.searchsorted(column.numbers), of_labels)] = sides.counts[:, 1:]
    # Test's true counts are not known yet, so each gets as many rows as any rule asks for.
    least = 1, 1 + math.ceil(2 * sides.design_effect)
    for side, own in enumerate((known, incoming)):
        for levels in (levels_of(one.values) for one in own):
            levels = levels[levels != MISSING]
            counts[side, levels] = np.maximum(counts[side, levels], least[side])
    return Tally.of(replace(sides, column=wider, counts=counts), leeway=leeway)


def is_picked(rule: Rule, tally: Tally) -> np.ndarray:
    """A mask of the levels, without those that the baseline has about as often."""
    is_commoner = tally.share * tally.known_rows > NEW_RATIO * tally.known
    return rule.picks(tally) & (tally.count > 0) & (is_commoner | (rule is NOISE))


def has_foreign_values(rule: Rule, tally: Tally, test: Reach) -> bool:
    """As far as the baseline's sample can tell. `tally` has the values of test's reach."""
    nothing = replace(test, values=Values(np.empty(0), NO_LABELS), period=np.empty(0, np.intp))
    return any(foreign_values(rule, tally, nothing, test))


def foreign_values(rule: Rule, tally: Tally, train: Reach, test: Reach) -> Iterator[Foreign]:
    """`tally` has the values of both reaches. A spike lies within them, so they show none."""
    if rule is FAR:
        yield from _beyond_train(tally, train, test) if tally.numbers()[1].any() else ()
    elif rule is NOISE:
        yield from _noise(tally, train, test)
    elif rule is not SPIKE and (picked := is_picked(rule, tally)).any():
        values = as_value_set(rule, tally, picked)
        if values.takes(test.values).any():
            # Train's own few such values count too, though they are not foreign to it.
            held = train.may_hold(as_value_set(rule, tally, rule.picks(tally)))
            is_known = train.has_every_text or rule is PLACEHOLDER or rule is SIGN
            yield Foreign(rule, values, held | (not is_known), _is_never_meant(rule, tally, picked))


def _noise(tally: Tally, train: Reach, test: Reach) -> Iterator[Foreign]:
    """More new labels than a fixed set has, each in a row or two."""
    known = tally.column.labels.filter(tally.known[1 + len(tally.column.numbers) :] > 0)
    values = ValueSet(texts=known, takes_other_texts=True)
    new = np.count_nonzero(values.takes(test.values))
    if new >= max(COMMON, len(known)) and train.has_every_text and _is_fixed_set(tally):
        yield Foreign(NOISE, values, train.may_hold(values), most_rows=2 * tally.copies * new)


def _is_fixed_set(tally: Tally) -> bool:
    return not np.any((tally.known[1:] > 0) & (tally.known[1:] <= tally.copies))


def _is_never_meant(rule: Rule, tally: Tally, picked: np.ndarray) -> bool:
    """A lone zero, a lone refund and a lone odd word in typed text all occur in sound data."""
    if rule is PLACEHOLDER and tally.column.kind is not LABEL:
        return tally.column.kind is DATE or bool((tally.column.level_values()[picked] != 0).any())
    return rule is not SIGN and (tally.column.kind is not LABEL or _is_fixed_set(tally))


def as_value_set(rule: Rule, tally: Tally, picked: np.ndarray) -> ValueSet:
    """The `picked` levels, and the values that no level has and that the rule would pick too."""
    column = tally.column
    if not picked.any():
        return ValueSet()
    if rule is NOISE or (rule is TYPE and column.kind is not LABEL and picked[-1]):
        own = slice(1 + len(column.numbers), None)
        is_usual = (tally.known[own] > 0) & ~picked[own]
        if rule is NOISE:
            is_usual = (tally.known[own] > 0) | ((tally.count[own] > 0) & ~picked[own])
        return ValueSet(texts=column.labels.filter(is_usual), takes_other_texts=True)
    if rule not in (FAR, SIGN, TYPE):
        return ValueSet.exactly(column, picked)
    if rule is not SIGN:
        return ValueSet.around(column, picked)
    numbers = column.level_values()
    low, high = (-np.inf, -TINY) if numbers[picked][0] < 0 else (TINY, np.inf)
    # The baseline may have a code of that sign. The levels of the other sign must not narrow it.
    is_of_other_sign = (numbers < low) | (numbers > high)
    ranges = ValueSet.around(column, picked | is_of_other_sign).ranges
    ends = ((max(start, low), min(end, high)) for start, end in ranges)
    return ValueSet(tuple((start, end) for start, end in ends if start <= end))


def _beyond_train(tally: Tally, train: Reach, test: Reach) -> Iterator[Foreign]:
    """A heavy tail has values far beyond any sample, so all of train sets the distance."""
    low, high, margin = usual_range(tally)
    past, present = train.values.numbers, test.values.numbers
    for sign, near_end, far_end in ((1, low, high), (-1, -high, -low)):
        furthest = test.greatest(sign * present)[0]
        with np.errstate(over="ignore"):
            if furthest == np.inf or (margin and furthest > far_end + margin):
                ends = np.maximum(train.greatest(sign * past), far_end)
                cuts = ends + np.maximum(tally.leeway * (ends - near_end), margin)
                held = cuts >= furthest
                if _is_reached_step_by_step(ends, cuts, held):
                    held[:] = True
                end, cut = (float(one[~held].max(initial=far_end)) for one in (ends, cuts))
                beyond = (cut, np.inf) if sign > 0 else (-np.inf, -cut)
                is_extreme = bool(is_beyond_doubt(furthest, near_end, end))
                yield Foreign(FAR, ValueSet((beyond,)), held, is_extreme)
    least = -test.greatest(np.where(present > 0, -present, np.nan))[0]
    if least < (small := far_smaller_than(tally)):
        ends = -train.greatest(np.where(past > 0, -past, np.nan))
        cuts = np.minimum(ends / (THINNING * tally.leeway), small)
        # Where values thin out only at zero, the least of a million is all but random.
        held = cuts <= least * np.where(ends < small, THINNING**2, 1)
        yield Foreign(FAR, ValueSet(((TINY, float(cuts[~held].min(initial=small))),)), held)


def _is_reached_step_by_step(ends: np.ndarray, cuts: np.ndarray, held: np.ndarray) -> bool:
    """Whether some period that has such values is not itself far beyond those that have none."""
    return bool(held.any() and not held.all() and ends[held].min() <= cuts[~held].max())


def is_beyond_doubt(values: ArrayLike, low: float, high: float) -> np.ndarray:
    """Whether each lies so far outside the baseline's range that no tail is that long."""
    halves, low, high = np.divide(values, 2), low / 2, high / 2  # so that nothing overflows
    reach = LONE_MARGIN * (max(high - low, abs(high)) or np.inf)
    return (halves > high + reach) | (halves < low - reach)
