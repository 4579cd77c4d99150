"""A finding, as a result gives it: with its remedy and its charts."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.decide import decide, waived
from advval_dagster.engine.detect.classifier import Separation
from advval_dagster.engine.detect.entities import EntityChange
from advval_dagster.engine.detect.load.evidence import LoadEvidence
from advval_dagster.engine.explain.advice import load_remedy, remedy
from advval_dagster.engine.explain.histograms import column_histogram
from advval_dagster.engine.explain.past import culprit_history, row_history
from advval_dagster.engine.explain.where import where
from advval_dagster.engine.findings import Finding
from advval_dagster.engine.model.elimination import MAX_CULPRITS
from advval_dagster.engine.sample.periods import is_plausible
from advval_dagster.result import Culprit, LoadFault
from advval_dagster.settings import Settings

CHANGES_THE_COUNT = ("doubled", "short", "oversized")


def as_culprits(
    findings: Sequence[Finding],
    baseline: Baseline,
    separation: Separation,
    settings: Settings,
    group: str | None,
) -> tuple[Culprit, ...]:
    """`group` is the column that seems to name entities, if one does."""
    removals = {removal.name: removal for removal in separation.removals}
    auc, culprits = separation.fit.auc.value, []
    for finding in findings[:MAX_CULPRITS]:
        evidence, explanation = finding.evidence, finding.explanation
        removal, is_defect = removals.get(finding.name), finding.ruling.is_defect
        auc = removal.auc_without.value if removal else auc
        is_local = evidence.segment is not None
        culprits.append(
            Culprit(
                column=finding.name,
                kind=explanation.kind,
                explanation=explanation.text,
                remedy=remedy(
                    explanation.kind, is_defect, is_local, evidence.column, settings, group
                ),
                defect=is_defect,
                verdict=finding.ruling.verdict,
                share=explanation.share,
                where=evidence.segment and where(evidence.segment),
                since=_since(finding, baseline),
                importance=removal.importance if removal else 0.0,
                auc_without=auc,
                histogram=column_histogram(explanation.sides, explanation.kind, is_defect),
                history=culprit_history(evidence, explanation.kind, baseline),
            )
        )
    return tuple(culprits)


def as_load_fault(evidence: LoadEvidence, baseline: Baseline, settings: Settings) -> LoadFault:
    rows = evidence.share * baseline.splits.test.rows
    run = None if evidence.run is None else evidence.run & baseline.table_periods
    ruling = decide(evidence.signal, settings, evidence.share, rows)
    # A load has no column of its own, so its waiver stands under the time column.
    waiver = baseline.splits.waiver_of(str(settings.time_column))
    return LoadFault(
        kind=evidence.kind,
        explanation=evidence.text,
        remedy=load_remedy(evidence.kind, settings),
        verdict=waived(ruling, "load", waiver).verdict,
        since=_first_day(baseline, run),
        history=row_history(baseline) if evidence.kind in CHANGES_THE_COUNT else None,
    )


def _first_day(baseline: Baseline, unsound: np.ndarray | None = None) -> date | None:
    """The day on which test began, or the run of `unsound` periods that leads up to it. None
    unless the times are dates."""
    if baseline.splits.time is None:
        return None
    time, timeline = baseline.columns[baseline.splits.time.name], baseline.timeline
    times, is_dates = clock(time)
    rows = baseline.sample.is_test
    if timeline is not None:
        is_before = timeline.is_past & (True if unsound is None else ~unsound)
        rows = timeline.period == np.flatnonzero(is_before).max(initial=-1) + 1
    times = times[time.codes]
    times = times[rows & is_plausible(times, times[~baseline.sample.is_test], is_dates)]
    if not is_dates or not len(times):
        return None
    # Its first rows may belong to the evening before, in another zone.
    day = np.datetime64(int(np.quantile(times, 0.2)), "s").astype("M8[D]").item()
    return day if isinstance(day, date) else None


def _since(finding: Finding, baseline: Baseline) -> date | None:
    history, departure = baseline.histories.get(finding.name), finding.evidence.departure
    if history is None:
        return _first_day(baseline)
    if isinstance(finding.evidence.pattern, EntityChange):
        return _first_day(baseline, finding.evidence.pattern.run)
    sound = departure.forecast.series.sound if departure else history.sound
    return _first_day(baseline, history.eligible & ~sound)
