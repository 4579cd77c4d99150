"""The first detector, and the most general: rows whose values the baseline never holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import is_habit
from advval_dagster.engine.patterns.related import are_added_rows
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import (
    GAPS,
    PLACEHOLDER,
    SPIKE,
    VECTOR_RULES,
    Rule,
    Unseen,
    rules_for,
)
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.segments import locate

ONE_RULE = 0.95  # of the rows must be one rule's, for that rule to describe them all
# Where no side is the earlier one, train may be the broken one. These rules tell which it is.
EITHER_SIDE = (PLACEHOLDER, SPIKE, *VECTOR_RULES)


def unseen_values(
    baseline: Baseline, sides: Marginals, rules: Sequence[Rule] | None = None
) -> Iterator[Unseen]:
    """The column's new gaps, and all of its other foreign values together."""
    rules = rules_for(sides.column) if rules is None else rules
    picked = _picked(baseline, sides, rules, side=1)
    if GAPS in picked:
        yield from _beyond_chance(sides, {GAPS: picked.pop(GAPS)}, side=1)
    found = list(_beyond_chance(sides, picked, side=1))
    if not found and baseline.timeline is None:
        in_train = _picked(baseline, sides, [one for one in rules if one in EITHER_SIDE], side=0)
        found = list(_beyond_chance(sides, in_train, side=0))
    yield from found


def evidence_of(baseline: Baseline, sides: Marginals, found: Unseen, broken: set[str]) -> Evidence:
    """With the segment that holds the rows. `broken` columns have unseen values themselves."""
    signal = Signal.NEW_GAPS if found.rule is GAPS else Signal.UNSEEN_VALUES
    if are_added_rows(found, sides, baseline.others(broken)):
        signal = Signal.SMALL_SHIFT
    return located(baseline, Evidence(signal, sides, found), broken)


def located(baseline: Baseline, evidence: Evidence, broken: set[str]) -> Evidence:
    """With the segment that holds its rows, if they lie in one."""
    sides, pattern = evidence.sides, evidence.pattern
    if pattern is None or pattern.hit is None or not pattern.side:
        return evidence
    rows = (sides if pattern.hit[MISSING] else sides.filled()).rows_by_side[1]
    keys = baseline.keys({*broken, sides.column.name})
    return replace(evidence, segment=locate(keys, rows, pattern.hit[sides.column.codes[rows]]))


def _picked(
    baseline: Baseline, sides: Marginals, rules: Sequence[Rule], side: int
) -> dict[Rule, np.ndarray]:
    """The levels of each rule that picks an unusual share of this side."""
    tally = Tally.of(sides, side, baseline.leeway(sides.column.name))
    picked, taken = {}, sides.only()
    for rule in rules:
        levels = rule.picks(tally) & ~taken
        if rule.is_surprising(sides, levels, side) and not _is_usual(baseline, sides, rule, levels):
            picked[rule], taken = levels, taken | levels
    return picked


def _beyond_chance(sides: Marginals, picked: dict[Rule, np.ndarray], side: int) -> Iterator[Unseen]:
    if not picked:
        return
    shares = {rule: sides.shares[side] @ levels for rule, levels in picked.items()}
    main = max(shares, key=shares.__getitem__)
    is_one_rule = shares[main] >= ONE_RULE * sum(shares.values())
    # Rules that pick a few rows of both sides could drown the one that picks many of one.
    for hit in (np.any(list(picked.values()), axis=0), picked[main]):
        if sides.has_surplus(hit, side):
            rule = main if is_one_rule or hit is picked[main] else None
            yield Unseen(rule=rule, share=sides.shares[side] @ hit, hit=hit, side=side)
            return


def _is_usual(baseline: Baseline, sides: Marginals, rule: Rule, levels: np.ndarray) -> bool:
    """Whether past periods often have as many such values: then they are the feed's habit."""
    timeline = baseline.timeline
    if timeline is None:
        return False
    counts = LevelCounts(sides.column, timeline)
    sound = np.bincount(timeline.period[sides.rows_by_side[0]], minlength=len(timeline.sizes)) > 0
    such = rule.picks(counts.tally(sound, timeline.is_past)) | levels[counts.level]
    history = baseline.histories.get(sides.column.name)
    # One period shows no habit, since it has nothing to be set beside.
    periods = history.eligible if history else timeline.is_past
    hits = counts.total(counts.rows * such)
    if periods.sum() == 1:
        hits = counts.total(counts.rows * levels[counts.level])
    return is_habit(hits[periods], timeline.sizes[periods], sides.shares[1] @ levels)
