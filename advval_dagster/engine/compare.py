"""The comparison, from end to end: detect, decide, explain."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.checks import CHECKS
from advval_dagster.engine.checks.check import Comparison
from advval_dagster.engine.checks.notes import target_shift, type_changes
from advval_dagster.engine.culprits import as_culprits, as_load_fault
from advval_dagster.engine.detect.classifier import Separation, separate
from advval_dagster.engine.detect.columns import column_evidence
from advval_dagster.engine.detect.load.search import load_evidence
from advval_dagster.engine.detect.period_pairs import pooled_periods
from advval_dagster.engine.explain.histograms import probability_histogram
from advval_dagster.engine.findings import culprits_among, judge, worst_by_column
from advval_dagster.engine.model.workers import start_workers
from advval_dagster.engine.overview import RECENT_PERIODS, compared_columns
from advval_dagster.engine.sample.groups import count_groups, recommended_group
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.result import (
    CheckResult,
    Decision,
    LoadFault,
    Periods,
    Result,
    RowCounts,
    SetAside,
    worst,
)
from advval_dagster.settings import Settings

log = logging.getLogger(__name__)


def compare(splits: Splits, settings: Settings, skip: str | None = None) -> Result:
    """Run every check that applies, but `skip`. The verdict is the worst of those that decide."""
    return conclude(examine(splits, settings), skip)


def conclude(comparison: Comparison, skip: str | None = None) -> Result:
    splits, settings, checks = comparison.splits, comparison.settings, []
    for check in (check for check in CHECKS if check.applies(settings) and check.name != skip):
        outcome = check.run(comparison)
        comparison = replace(comparison, facts={**comparison.facts, **outcome.facts})
        checks.append(
            CheckResult(
                name=check.name,
                verdict=outcome.verdict,
                decides=check.decides,
                description=outcome.description,
                columns=tuple(outcome.columns),
                figures=dict(outcome.figures),
            )
        )
    set_aside = dict.fromkeys(comparison.baseline.unjudged, "its new normal starts with test")
    return Result(
        verdict=worst(check.verdict for check in checks if check.decides),
        checks=tuple(checks),
        **comparison.facts,
        columns=compared_columns(comparison),
        rows=RowCounts(
            train=splits.train.rows,
            test=splits.test.rows,
            train_sampled=int(np.sum(~comparison.baseline.sample.is_test)),
            test_sampled=len(splits.test.positions),
            empty_skipped=splits.train.empty_rows + splits.test.empty_rows,
        ),
        set_aside=tuple(
            SetAside(column=name, reason=why)
            for name, why in sorted({**set_aside, **splits.set_aside}.items())
        ),
        waivers=splits.waivers,
        decisions=tuple(_decisions_in_force(splits, settings)),
        type_changes=tuple(type_changes(splits)),
        target_shift=target_shift(splits),
        groups=count_groups(splits),
        settings=settings.model_dump(mode="json", exclude={"threads"}),
        judged_on=datetime.now(UTC).date(),
    )


def examine(
    splits: Splits, settings: Settings, load_faults: tuple[LoadFault, ...] | None = None
) -> Comparison:
    """What the detectors find, before any check reports it.

    `load_faults` are given where test is only a part of a load that has been judged as a whole.
    """
    log.debug("Comparing %d columns", len(splits.sample.columns))
    baseline = Baseline(splits)
    findings = [judge(one, baseline, settings) for one in column_evidence(baseline, settings.seed)]
    foreign = [one for one in findings if one.is_of_foreign_values]
    defects = {
        one.name for one in findings if one.ruling.is_defect and one.ruling.severity != "pass"
    }
    broken = defects.intersection(one.name for one in foreign)
    if load_faults is None:
        loads = load_evidence(baseline, broken, altered=defects - broken)
        judged = (as_load_fault(one, baseline, settings) for one in loads)
        load_faults = tuple(fault for fault in judged if fault.verdict != "pass")
    # A broken load drags columns along, and they are not to blame.
    is_broken = any(fault.verdict == "fail" for fault in load_faults)
    findings = foreign if is_broken else findings
    direct = worst_by_column(findings)
    failing = [finding.name for finding in direct if finding.ruling.severity == "fail"]
    with start_workers(settings.threads) as workers:
        separation = separate(baseline, failing, not is_broken, settings, workers)
    by_classifier = [judge(one, baseline, settings) for one in separation.evidence(failing)]
    culprits = culprits_among(direct, by_classifier)
    group = recommended_group(splits, [one.name for one in culprits if one.ruling.is_defect])
    facts = {
        **_classifier_facts(separation),
        "culprits": as_culprits(culprits, baseline, separation, settings, group),
        "load_faults": load_faults,
        "recommended_group": group,
        "periods": _periods(baseline, separation),
    }
    return Comparison(splits, baseline, settings, findings, separation, facts)


def _classifier_facts(separation: Separation) -> dict[str, Any]:
    auc, thresholds = separation.fit.auc, separation.thresholds
    return {
        "auc": auc.value,
        "auc_interval": auc.interval,
        "p_value": auc.p_value,
        "threshold": thresholds.fail,
        "threshold_reason": thresholds.reason,
        "warn_threshold": thresholds.warn,
        "importances": tuple(separation.ranking.values()),
        "settled": separation.is_settled,
        "probabilities": probability_histogram(separation.fit),
    }


def _periods(baseline: Baseline, separation: Separation) -> Periods | None:
    splits, timeline = baseline.splits, baseline.timeline
    if splits.time is None:
        return None
    not_moving = {*(column.name for column in separation.sample.columns), *baseline.unjudged}
    pooled = None if timeline is None else pooled_periods(timeline, baseline.shared_periods[0])
    return Periods(
        column=splits.time.name,
        overlap=splits.overlap,
        past_aucs=tuple(separation.past_aucs),
        moving_columns=tuple(c.name for c in splits.sample.columns if c.name not in not_moving),
        unit=timeline and timeline.grid.unit,
        train_periods=timeline.past if timeline else 0,
        test_periods=timeline.test_periods if timeline else 0,
        pooled_periods=0 if pooled is None or not separation.has_auc else int(pooled.sum()),
        no_history=splits.no_history,
        recent=tuple(timeline.period_names[-RECENT_PERIODS:]) if timeline else (),
    )


def _decisions_in_force(splits: Splits, settings: Settings) -> Iterator[Decision]:
    for waiver in splits.waivers:
        if not waiver.expired:
            yield Decision(
                setting="accept", column=waiver.column, day=waiver.until, kind=waiver.kind
            )
    for column, day in settings.new_normal.items():
        yield Decision(setting="new_normal", column=column, day=day)
