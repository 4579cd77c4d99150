"""Run the detectors that look at columns, each knowing what those before it found."""

from dataclasses import replace

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.detect import (
    alterations,
    entities,
    every_row,
    history,
    schema,
    segments,
    shares,
    values,
)
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.model.elimination import MAX_CULPRITS
from advval_dagster.engine.patterns.unseen import LOST_VALUE_RULES, Unseen
from advval_dagster.engine.sample.marginals import LEAST_CHANGE, MIN_HIT_ROWS, Marginals

DEFECTS = (Signal.UNSEEN_VALUES, Signal.NEW_GAPS, Signal.RELABELLED, Signal.ALTERED_COLUMN)


def column_evidence(baseline: Baseline, seed: int) -> list[Evidence]:
    """A column may have several pieces of evidence. The most telling comes first."""
    unseen: list[tuple[Marginals, Unseen]] = []
    suspects: dict[str, alterations.Suspect] = {}
    lesser: list[Evidence] = []
    unsettled: dict[str, Unseen] = {}
    for name, sides in baseline.sides.items():
        for found in values.unseen_values(baseline, sides):
            if not every_row.is_settled_by_sample(baseline, sides, found):
                unsettled[name] = found
            elif found.strength:
                unseen.append((sides, found))
        if suspect := alterations.suspect(baseline, name):
            suspects[name] = suspect
        lesser += shares.changed_shares(baseline, name)
    for sides in baseline.names_of_rows():
        named = values.unseen_values(baseline, sides, LOST_VALUE_RULES)
        unseen += [(sides, one) for one in named if one.side and one.strength]
    settled = {sides.column.name for sides, one in unseen if one.side and not one.is_of_gaps}
    rare = list(every_row.rare_values(baseline, unsettled, settled))
    # A few stray rows must not exempt their column from the other detectors.
    unseen += [(sides, one) for sides, one in rare if sides.counts[1] @ one.hit >= MIN_HIT_ROWS]
    rare = [(sides, one) for sides, one in rare if sides.counts[1] @ one.hit < MIN_HIT_ROWS]
    swaps = dict(alterations.swapped(baseline))
    suspects |= {name: (baseline.sides[name], swap) for name, swap in swaps.items()}

    broken = {sides.column.name for sides, _ in unseen}
    broken |= {name for name, one in suspects.items() if alterations.is_plainly_broken(*one)}
    # Only so many are followed up in a wide table, so the plainest go first.
    unseen.sort(key=lambda one: -one[1].share)
    suspects = dict(sorted(suspects.items(), key=lambda one: -one[1][1].strength))
    evidence = [values.evidence_of(baseline, *one, broken) for one in unseen[: 2 * MAX_CULPRITS]]
    # Foreign values are a defect already, and what else the column shows only explains them.
    foreign = {one.column.name for one in evidence if one.signal in DEFECTS and one.share > 1 / 2}
    evidence = [_as_swap(one, swaps) for one in evidence]
    for name in [name for name in suspects if name not in foreign][:MAX_CULPRITS]:
        evidence += filter(None, [alterations.evidence_of(baseline, suspects[name], broken)])

    # A few gaps count for nothing, unless the search of segments finds that they empty one.
    defects = (one for one in evidence if one.signal in DEFECTS)
    broken = {
        one.column.name
        for one in defects
        if one.signal is not Signal.NEW_GAPS or one.share >= LEAST_CHANGE
    }
    evidence += entities.entity_changes(baseline, broken)
    evidence += history.departures(baseline, broken)
    evidence += segments.segment_differences(baseline, broken, seed)
    evidence += [values.evidence_of(baseline, *one, broken) for one in rare[: 2 * MAX_CULPRITS]]
    return [*schema.changed_schema(baseline), *evidence, *lesser]


def _as_swap(evidence: Evidence, swaps: dict[str, alterations.Swapped]) -> Evidence:
    swap = swaps.get(evidence.column.name)
    if swap is None or evidence.signal is not Signal.UNSEEN_VALUES:
        return evidence
    return replace(evidence, pattern=swap, segment=None)
