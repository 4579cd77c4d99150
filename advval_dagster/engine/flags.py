"""Which of test's rows have a defect, told so that a table can find them among all of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.checks.check import Comparison
from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.nested import read_nested
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.columns.value_sets import FILLED, TINY, Values, ValueSet
from advval_dagster.engine.detect.entities import EntityChange
from advval_dagster.engine.findings import Finding, worst_by_column
from advval_dagster.engine.patterns.foreign import as_value_set, is_picked, with_extremes
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import GAPS, NOISE, RESPELLED, Rule, Unseen, rules_for
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.periods import is_plausible
from advval_dagster.engine.sample.reach import reaches
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.sample.segments import Segment
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.hashing import row_hashes
from advval_dagster.result import LoadFault
from advval_dagster.tables.picking import Condition, Pick
from advval_dagster.tables.table import Batch

# What stands in place of a column's name, where the load is at fault.
COPY, STALE = "(copy)", "(stale)"


@dataclass(frozen=True)
class Flag:
    """Some rows with a defect.

    Attributes:
        name: The broken column's.
        reason: The culprit's sentence.
    """

    name: str
    reason: str
    rows: Pick


def flags_of(comparison: Comparison) -> list[Flag]:
    """The gravest first, for a row takes the first that picks it. Drift has none."""
    baseline, flags = comparison.baseline, []
    culprits = worst_by_column(comparison.findings)
    # A column's foreign values are certain. What else it shows may only be their effect.
    others = [
        one
        for one in comparison.findings
        if isinstance(one.evidence.pattern, Unseen) and one.ruling.severity != "pass"
        if not any(one is culprit for culprit in culprits)
    ]
    for finding in (*culprits, *others):
        reason = f"{finding.name!r}: {finding.explanation.text}"
        flags += [Flag(finding.name, reason, rows) for rows in _rows_of(finding, baseline)]
    for fault in comparison.facts["load_faults"]:
        flags += _of_load(fault, baseline.splits)
    return flags


def emptied_segments(comparison: Comparison) -> list[Pick]:
    """Where a defect hits most of a segment, the rows that it would hit in any other table."""
    picks = []
    for finding in worst_by_column(comparison.findings):
        evidence, hit = finding.evidence, finding.explanation.hit
        if hit and evidence.segment and 2 * finding.explanation.share > evidence.segment_share:
            conditions = [_within(evidence.segment)]
            if finding.explanation.kind != "missing":
                conditions.append(FILLED.condition(evidence.column))
            picks.append(Pick(conditions))
    return picks


def copies_in(splits: Splits, flags: Sequence[Flag]) -> np.ndarray:
    """The positions in test of the rows that equal an earlier one, if a flag asks for them."""
    names = next((one.rows.copies_in for one in flags if one.rows.copies_in), None)
    if names is None or splits.test.is_warehouse:
        return np.empty(0, np.intp)
    hashes = splits.test.map(partial(_hashes, [splits.columns[name] for name in names]), names)
    return np.flatnonzero(pd.Series(np.concatenate(list(hashes))).duplicated())


def _rows_of(finding: Finding, baseline: Baseline) -> Iterator[Pick]:
    evidence, hit = finding.evidence, finding.explanation.hit
    pattern, column, group = evidence.pattern, evidence.column, baseline.splits.group
    if hit is None:
        return
    if isinstance(pattern, Unseen):
        yield from (Pick([one]) for one in _foreign(pattern, evidence.sides, baseline))
        if hit.is_by_rule:
            return
    if isinstance(pattern, EntityChange) and group and baseline.splits.test.is_whole:
        entities = baseline.columns[group.name]
        changed = np.bincount(entities.codes[pattern.rows], minlength=entities.levels) > 0
        yield Pick([ValueSet.exactly(entities, changed).condition(entities)])
        return
    conditions = [] if hit.values is None else [hit.values.condition(column)]
    yield Pick([*conditions, _within(hit.segment)] if hit.segment else conditions)


def _within(segment: Segment) -> Condition:
    values = ValueSet.exactly if segment.ends is None else ValueSet.around
    return values(segment.column, segment.levels).condition(segment.column)


def _foreign(pattern: Unseen, sides: Marginals, baseline: Baseline) -> Iterator[Condition]:
    """A condition for each rule, which also takes values that the sample does not have."""
    column, splits = sides.column, baseline.splits
    if pattern.counted:
        yield from (values.condition(column) for values in pattern.counted.values)
        return
    for rule, levels in pattern.rules.items():
        if rule is GAPS or (splits.test.is_whole and column.contents):
            yield ValueSet.exactly(column, levels).condition(column)
        elif column.contents:
            known = splits.train.columns[column.name]
            yield Condition(column.name, partial(_picked_beside, known, column.name, rule))
        else:
            # Noise is whatever train lacks. The other rules need to see all that test has.
            present = () if rule is NOISE else reaches(splits.test, [column]).values()
            is_about_labels = rule in (NOISE, RESPELLED) and not splits.timeline
            past = reaches(splits.train, [column]).values() if is_about_labels else ()
            tally = with_extremes(sides, baseline.leeway(column.name), [*present], [*past])
            values = as_value_set(rule, tally, is_picked(rule, tally))
            yield values.condition(column)


def _picked_beside(known: pd.Series, name: str, rule: Rule, cells: pd.Series) -> np.ndarray:
    """For lists and vectors, whose values have no order: the rule is applied to each batch."""
    column = read_nested(name, known, cells) or read_column(name, known, cells)
    is_test = np.arange(len(column.codes)) >= len(known)
    sides = Marginals.of(column, Sample([column], is_test, np.arange(len(is_test))))
    same = (own for own in rules_for(column) if own.name == rule.name)
    picked = np.any([sides.only(), *(own.picks(Tally.of(sides)) for own in same)], axis=0)
    return picked[column.codes[is_test]]


def _of_load(fault: LoadFault, splits: Splits) -> Iterator[Flag]:
    """The rows of a load that is short or swollen are each right."""
    assert splits.time is not None
    if fault.kind == "doubled":
        names = [name for name in splits.columns if name in splits.test.columns]
        yield Flag(COPY, fault.explanation, Pick(copies_in=names))
    elif fault.kind == "stale":
        yield Flag(STALE, fault.explanation, Pick())
    elif fault.kind == "times":
        time, (by_level, is_dates) = splits.time, clock(splits.time)
        past = by_level[time.codes[~splits.sample.is_test]]
        lost = ValueSet.around(time, ~is_plausible(by_level, past, is_dates))
        yield Flag(time.name, fault.explanation, Pick([lost.condition(time)]))


def _hashes(columns: Sequence[Column], batch: Batch) -> np.ndarray:
    def parts() -> Iterator[np.ndarray]:
        for column in columns:
            numbers, texts = Values.read(column, batch.column(column.name, None))
            bits = np.nan_to_num(numbers + 0.0, nan=TINY).view(np.int64)
            is_text = texts.is_valid().to_numpy(zero_copy_only=False)
            spelled = texts.drop_null().to_numpy(zero_copy_only=False)
            bits[is_text] = pd.util.hash_array(spelled).view(np.int64)
            yield bits

    return row_hashes(parts())
