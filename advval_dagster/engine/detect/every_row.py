"""Foreign values that are too rare for a sample to prove, or to show at all.

Test's extremes say whether it has any, and train's whether train has them too. Only then are
test's rows counted, so a sound table is read no further.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import recurs
from advval_dagster.engine.history.turnover import is_open_set
from advval_dagster.engine.patterns.foreign import (
    Foreign,
    as_value_set,
    foreign_values,
    has_foreign_values,
    is_picked,
    with_extremes,
)
from advval_dagster.engine.patterns.pattern import Pattern, Strength
from advval_dagster.engine.patterns.related import are_added_rows
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import (
    GAPS,
    NOISE,
    PLACEHOLDER,
    Counted,
    Rule,
    Unseen,
    rules_for,
)
from advval_dagster.engine.sample.marginals import LEAST_CHANGE, NEW_RATIO, Marginals
from advval_dagster.engine.sample.reach import Reach, reaches
from advval_dagster.engine.stats.significance import excess_p_value
from advval_dagster.result.wording import COMMON

LONE_BASELINE = 1000  # rows of train, from which one row of test can be evidence
# Sound tables often have one to three stray rows, and seldom more. So from this many, it is enough
# that chance would probably have put one of them in train.
FEW_ROWS, UNLIKELY = 5, 0.05
ONE_RULE = 0.95  # of the rows must be one rule's, for that rule to describe them all


@dataclass(frozen=True)
class Suspect:
    """A column whose values are to be counted.

    Attributes:
        sampled: What the rules picked in its sample, if anything.
        foreign: What they pick among all of its values.
    """

    sides: Marginals
    sampled: Unseen | None
    foreign: Sequence[Foreign]


def is_settled_by_sample(baseline: Baseline, sides: Marginals, found: Unseen) -> bool:
    """Whether the sample proves these values foreign, and tells their share well enough."""
    if sides.column.contents or not found.side or found.is_of_gaps:
        return True
    is_exact = baseline.splits.test.is_whole or found.share >= LEAST_CHANGE
    return found.strength is Strength.STRONG and is_exact


def rare_values(
    baseline: Baseline, unsettled: Mapping[str, Unseen], settled: set[str]
) -> Iterator[tuple[Marginals, Unseen]]:
    """`unsettled` is what the samples hint at. The `settled` columns need no closer look."""
    splits = baseline.splits
    names = set(baseline.sides) - settled
    if splits.test.is_whole:
        names = {name for name in names if name in unsettled or _may_have_lasted(baseline, name)}
    else:
        names |= {sides.column.name for sides in baseline.names_of_rows()} - settled
    columns = [baseline.columns[name] for name in sorted(names)]
    present = reaches(splits.test, [column for column in columns if not column.contents])
    hinted = [n for n, own in present.items() if n in unsettled or _has_picks(baseline, n, own)]
    past = reaches(splits.train, [baseline.columns[name] for name in hinted], baseline.timeline)
    suspects = [
        _suspect(baseline, name, unsettled.get(name), past[name], present[name]) for name in past
    ]
    suspects = [one for one in suspects if one.foreign]
    asked = [own.values.condition(one.sides.column) for one in suspects for own in one.foreign]
    counts = iter(splits.test.count(asked) if asked else ())
    judged = {}
    for one in suspects:
        judged[one.sides.column.name] = _judged(baseline, one, [next(counts) for _ in one.foreign])
    for name in sorted(judged.keys() | unsettled.keys()):
        sampled = unsettled.get(name)
        is_proven = sampled is not None and sampled.strength is Strength.STRONG
        if found := judged.get(name) or (sampled if is_proven else None):
            yield baseline.sides[name], found


def _rules(baseline: Baseline, name: str) -> list[Rule]:
    """IDs, and labels that mostly occur once as typed text does, are new and odd by nature."""
    sides, splits = baseline.sides[name], baseline.splits
    is_typed = sides.column.kind is LABEL and sides.singleton_share > 1 / 2
    if is_typed or (name in splits.set_aside and not splits.waiver_of(name)):
        return [PLACEHOLDER]
    return [rule for rule in rules_for(sides.column) if rule is not GAPS]


def _may_have_lasted(baseline: Baseline, name: str) -> bool:
    """Whether enough rows to fail are foreign to the earliest periods, though not to all."""
    sides = baseline.before_any_fault(name)
    if sides is baseline.sides[name] or sides.counts[1] @ (sides.counts[0] == 0) < COMMON:
        return False
    tally, rules = Tally.of(sides, leeway=baseline.leeway(name)), _rules(baseline, name)
    return any(tally.count @ rule.picks(tally) >= COMMON for rule in rules)


def _has_picks(baseline: Baseline, name: str, test: Reach) -> bool:
    sides = baseline.before_any_fault(name)
    tally = with_extremes(sides, baseline.leeway(name), [test])
    if not np.any((tally.count > 0) & (tally.known == 0)):
        return False
    return any(has_foreign_values(rule, tally, test) for rule in _rules(baseline, name))


def _suspect(
    baseline: Baseline, name: str, sampled: Unseen | None, train: Reach, test: Reach
) -> Suspect:
    sides = baseline.sides[name]
    tally = with_extremes(baseline.before_any_fault(name), baseline.leeway(name), [train, test])
    found: list[Foreign] = []
    for rule in _rules(baseline, name):
        if rule is NOISE and _gains_labels(baseline, name):
            continue
        picked = foreign_values(rule, tally, train, test)
        own = [
            one
            for one in picked
            if not (_is_usual(baseline, name, one.held) or _came_with_segment(baseline, name, one))
        ]
        # Train may have a few of them too. Then its sample can still show that test has far more.
        levels = sampled.rules.get(rule) if sampled and not baseline.splits.test.is_whole else None
        if levels is not None and not _covers(own, sides, levels):
            values = as_value_set(rule, tally, is_picked(rule, tally))
            own = [Foreign(rule, values, np.ones(train.periods, bool))]
        found += own
    return Suspect(sides, sampled, found)


def _gains_labels(baseline: Baseline, name: str) -> bool:
    """Labels that came since the earliest periods are no noise if new ones keep coming."""
    timeline = baseline.timeline
    return timeline is not None and is_open_set(LevelCounts(baseline.columns[name], timeline))


def _covers(foreign: Sequence[Foreign], sides: Marginals, levels: np.ndarray) -> bool:
    taken = np.any([sides.only(), *(one.values.levels(sides.column) for one in foreign)], axis=0)
    return bool(sides.counts[1] @ (levels & taken) >= ONE_RULE * (sides.counts[1] @ levels))


def _is_usual(baseline: Baseline, name: str, held: np.ndarray) -> bool:
    """Whether train has such values as a rule. Without a timeline, one of them is enough."""
    if baseline.timeline is not None:
        held = held[baseline.eligible(name)[: len(held)]]
    return recurs(held) or bool(held[:2].any() and 2 * held.sum() > len(held))


def _came_with_segment(baseline: Baseline, name: str, foreign: Foreign) -> bool:
    """Whether the values have lasted because a new kind of rows has, such as another country's."""
    if baseline.timeline is None or not foreign.held.any():
        return False
    sides = baseline.before_any_fault(name)
    return are_added_rows(
        Pattern(hit=foreign.values.levels(sides.column)), sides, baseline.others()
    )


def _judged(baseline: Baseline, suspect: Suspect, counts: Sequence[int]) -> Unseen | None:
    """The values that chance does not explain."""
    sides, test_rows = suspect.sides, baseline.splits.test.rows
    counted = zip(suspect.foreign, counts, strict=True)
    kept = [(one, rows) for one, rows in counted if 0 < rows <= one.most_rows]
    new = [(one, rows) for one, rows in kept if not one.held.all()]
    is_proven = suspect.sampled is not None and suspect.sampled.strength is Strength.STRONG
    is_counted_anew = not baseline.splits.test.is_whole
    if not (kept and (is_proven or (is_counted_anew and _exceeds_sample(sides, kept, test_rows)))):
        kept = new
        if not (kept and _exceeds_train(baseline, sides, kept)):
            return None
    rows = sum(rows for _, rows in kept)
    main, most = max(kept, key=lambda one: one[1])
    return Unseen(
        rule=main.rule if most >= ONE_RULE * rows else None,
        share=rows / test_rows,
        hit=_levels(sides, kept),
        strength=Strength.STRONG,
        counted=Counted(
            rows, [one.values for one, _ in kept], np.any([one.held for one, _ in kept], axis=0)
        ),
    )


def _levels(sides: Marginals, counted: Sequence[tuple[Foreign, int]]) -> np.ndarray:
    return np.any([one.values.levels(sides.column) for one, _ in counted], axis=0)


def _exceeds_sample(sides: Marginals, counted: Sequence[tuple[Foreign, int]], size: int) -> bool:
    """Whether all of test has far more such rows than the baseline's sample lets expect."""
    own, other = sum(rows for _, rows in counted), sides.counts[0] @ _levels(sides, counted)
    if own / size <= NEW_RATIO * other / sides.sizes[0]:
        return False
    effect, share = sides.design_effect, size / (size + sides.sizes[0])
    return bool(excess_p_value(own / effect, other / effect, share) <= sides.false_alarms)


def _exceeds_train(
    baseline: Baseline, sides: Marginals, counted: Sequence[tuple[Foreign, int]]
) -> bool:
    """Whether chance would not put so many in test and none in train, but for a few incidents."""
    train, test = baseline.splits.train.rows, baseline.splits.test.rows
    held = np.any([one.held for one, _ in counted], axis=0)
    # A run of periods that leads up to test has the same fault, and does not excuse it.
    incidents = np.count_nonzero(held & ((~held)[::-1].cumsum()[::-1] > 0))
    own = sum(rows for _, rows in counted) / sides.design_effect
    sound = train * (1 - (held.sum() - incidents) / len(held))
    p_value = excess_p_value(own, incidents, test / (test + sound))
    is_plain = any(one.is_extreme for one, _ in counted) or (own >= FEW_ROWS and p_value < UNLIKELY)
    return bool(
        p_value <= sides.false_alarms or (is_plain and not incidents and train >= LONE_BASELINE)
    )
