"""The first detector, and the most general: rows whose values the baseline never holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.detect.every_row import LONE_BASELINE, ONE_RULE
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import is_habit
from advval_dagster.engine.history.turnover import is_open_set
from advval_dagster.engine.patterns.foreign import is_beyond_doubt
from advval_dagster.engine.patterns.pattern import Strength
from advval_dagster.engine.patterns.related import are_added_rows
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import (
    FAR,
    GAPS,
    NOISE,
    PLACEHOLDER,
    SPIKE,
    VECTOR_RULES,
    Rule,
    Unseen,
    rules_for,
)
from advval_dagster.engine.sample.groups import recommended_group
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.segments import locate

EMBEDDING_WIDTH = 16  # a shorter list of numbers may hold an honest few more or less
# Where no side is the earlier one, train may be the broken one. These rules tell which it is.
EITHER_SIDE = (PLACEHOLDER, SPIKE, *VECTOR_RULES)


def unseen_values(
    baseline: Baseline, sides: Marginals, rules: Sequence[Rule] | None = None
) -> Iterator[Unseen]:
    """The column's new gaps, and all of its other foreign values together.

    What chance could explain in the sample has the strength `NONE`.
    """
    rules = rules_for(sides.column) if rules is None else rules
    picked = _picked(baseline, sides, rules, side=1)
    if GAPS in picked:
        yield from _beyond_chance(sides, {GAPS: picked.pop(GAPS)}, side=1)
    found = list(_beyond_chance(sides, picked, side=1))
    found = found or list(_beyond_doubt(sides, picked))
    if not found and baseline.timeline is None:
        in_train = _picked(baseline, sides, [one for one in rules if one in EITHER_SIDE], side=0)
        # A value that test lacks because all of its values have moved is no placeholder.
        found = [
            one
            for one in _beyond_chance(sides, in_train, side=0)
            if one.hit is not None and sides.without(MISSING, one.hit).roughly_match()
        ]
    if picked and not found:
        hit = np.any(list(picked.values()), axis=0)
        share = sides.shares[1] @ hit
        found = [Unseen(rule=None, rules=picked, share=share, hit=hit, strength=Strength.NONE)]
    yield from found


def evidence_of(baseline: Baseline, sides: Marginals, found: Unseen, broken: set[str]) -> Evidence:
    """With the segment that holds the rows. `broken` columns have unseen values themselves."""
    signal = Signal.NEW_GAPS if found.rule is GAPS else Signal.UNSEEN_VALUES
    if _is_unusable(found.rule, sides):
        signal = Signal.ALTERED_COLUMN
    elif are_added_rows(found, sides, baseline.others(broken)) or _are_other_entities(
        baseline, sides, found
    ):
        signal = Signal.SMALL_SHIFT
    return located(baseline, Evidence(signal, sides, found), broken)


def _are_other_entities(baseline: Baseline, sides: Marginals, found: Unseen) -> bool:
    """In a split by customer, the customers' numbers may lie anywhere."""
    is_far = found.rule is FAR and baseline.timeline is None
    repeated = (sides.shares * (sides.counts > 1))[:, 1:].sum(axis=1)
    is_far = is_far and 2 * repeated[1] >= repeated[0]  # unlike junk, they repeat as train's do
    return is_far and recommended_group(baseline.splits, ()) == sides.column.name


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
            is_main_alone = hit is picked[main]
            yield Unseen(
                rule=main if is_one_rule or is_main_alone else None,
                rules={main: hit} if is_main_alone else picked,
                share=sides.shares[side] @ hit,
                hit=hit,
                side=side,
                strength=Strength.STRONG,
            )
            return


def _beyond_doubt(sides: Marginals, picked: dict[Rule, np.ndarray]) -> Iterator[Unseen]:
    """Values of which even one row is no chance, however long the column's tail."""
    if sides.sizes[0] < LONE_BASELINE:
        return
    for rule, levels in picked.items():
        hit = levels & (sides.counts[1] > 0)
        if rule is FAR:
            hit &= is_beyond_doubt(sides.column.level_values(), *sides.values()[0][[0, -1]])
        if (rule is FAR or _is_unusable(rule, sides)) and hit.any() and not sides.counts[0] @ hit:
            yield Unseen(rule=rule, rules={rule: hit}, share=sides.shares[1] @ hit, hit=hit)


def _is_unusable(rule: Rule | None, sides: Marginals) -> bool:
    """No model of train's embeddings can take even one of another length."""
    vectors = sides.column.contents
    is_embedding = isinstance(vectors, Vectors) and vectors.width >= EMBEDDING_WIDTH
    return is_embedding and rule is not None and rule.name == "length"


def _is_usual(baseline: Baseline, sides: Marginals, rule: Rule, levels: np.ndarray) -> bool:
    """Whether past periods often have as many such values: then they are the feed's habit."""
    timeline = baseline.timeline
    if timeline is None:
        return False
    counts = LevelCounts(sides.column, timeline)
    if rule.name == NOISE.name and is_open_set(counts):
        return True
    sound = np.bincount(timeline.period[sides.rows_by_side[0]], minlength=len(timeline.sizes)) > 0
    history = baseline.histories.get(sides.column.name)
    periods = history.eligible if history else timeline.is_past
    hits = counts.hits(levels[counts.level])
    if periods.sum() > 1:  # one period has nothing to be set beside
        hits = np.maximum(hits, counts.hits(rule.picks(counts.tally(sound, periods))))
    if rule is SPIKE:  # a rate that is reset now and then fills each period with one value
        hits = np.maximum(
            hits, counts.greatest(counts.count * (counts.level != counts.known.argmax()))
        )
    rows = timeline.sizes if rule is GAPS else counts.filled
    share = (sides if rule is GAPS else sides.without(MISSING)).shares[1] @ levels
    return is_habit(hits[periods], rows[periods], share)
