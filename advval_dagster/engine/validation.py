"""The comparison, from end to end."""

import logging
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.adversary import Adversary
from advval_dagster.engine.culprits import Removal, remove_culprits
from advval_dagster.engine.diagnosis import diagnose, remedy
from advval_dagster.engine.estimators import chosen_learner
from advval_dagster.engine.gaps import new_gaps
from advval_dagster.engine.histograms import column_histogram, probability_histogram
from advval_dagster.engine.importance import importances
from advval_dagster.engine.marginals import Marginals
from advval_dagster.engine.overlap import recommended_group, shared_groups, shared_rows
from advval_dagster.engine.periods import allow_for_time
from advval_dagster.engine.sample import Draw, Sample, draw_sample
from advval_dagster.engine.target import target_leaks, target_shift
from advval_dagster.engine.type_changes import type_changes
from advval_dagster.engine.verdict import Thresholds, thresholds
from advval_dagster.engine.workers import start_workers
from advval_dagster.result import Culprit, Result, RowCounts, SetAside
from advval_dagster.settings import Settings
from advval_dagster.tables.sampled import SampledTable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    result: Result
    draw: Draw
    sample: Sample
    thresholds: Thresholds


def compare(train: SampledTable, test: SampledTable, settings: Settings) -> Comparison:
    draw, sample = draw_sample(train, test, settings)
    log.debug("Comparing %d columns", len(sample.columns))
    learner = chosen_learner(settings)
    with start_workers(settings.threads) as workers:

        def auc_of(cut: Sample) -> float:
            return Adversary(cut, learner, settings.seed, workers).fit(cut.columns).auc.value

        allowance = allow_for_time(train, draw, sample, settings, auc_of)
        periods = allowance.periods
        limits = thresholds(settings, sample.effective_rows, periods.past_aucs if periods else ())
        adversary = Adversary(allowance.sample, learner, settings.seed, workers)
        fit = adversary.fit(allowance.sample.columns)
        ranking = importances(adversary, fit)
        removals = remove_culprits(adversary, fit, ranking, limits)
        leaks, not_scanned = target_leaks(draw, sample, settings)
    # Of the columns as they came, which allowing for time may have replaced.
    names = [removal.column.name for removal in removals]
    marginals = {name: Marginals.of(draw.columns[name], sample) for name in names}
    findings = {}
    for name, removal in zip(names, removals, strict=True):
        partner = removal.partner and draw.columns[removal.partner.name]
        findings[name] = allowance.findings.get(name) or diagnose(marginals[name], partner, sample)
    broken = [name for name, finding in findings.items() if finding.defect]
    group = recommended_group(draw, sample, broken) if settings.group is None else None

    def culprit(removal: Removal) -> Culprit:
        column, finding = draw.columns[removal.column.name], findings[removal.column.name]
        return Culprit(
            column=column.name,
            kind=finding.kind,
            explanation=finding.explanation,
            remedy=remedy(finding, column, settings, group),
            defect=finding.defect,
            importance=removal.importance,
            auc_without=removal.auc_without.value,
            histogram=column_histogram(marginals[column.name]),
        )

    result = Result(
        verdict=limits.verdict(fit.auc),
        auc=fit.auc.value,
        auc_interval=fit.auc.interval,
        p_value=fit.auc.p_value,
        threshold=limits.fail,
        threshold_reason=limits.reason,
        warn_threshold=limits.warn,
        rows=RowCounts(
            train=train.rows,
            test=test.rows,
            empty_skipped=train.empty_rows + test.empty_rows,
            train_sampled=int(np.sum(~sample.is_test)),
            test_sampled=int(np.sum(sample.is_test)),
        ),
        importances=tuple(ranking.values()),
        culprits=tuple(map(culprit, removals)),
        settled=not removals or limits.verdict(removals[-1].auc_without) == "pass",
        set_aside=tuple(
            SetAside(column=name, reason=why) for name, why in sorted(draw.set_aside.items())
        ),
        waivers=tuple(draw.waivers),
        type_changes=() if train.is_text or test.is_text else tuple(type_changes(draw)),
        target_shift=target_shift(draw, sample, settings),
        target_leaks=tuple(leaks),
        target_not_scanned=not_scanned,
        new_gaps=tuple(new_gaps(sample)),
        shared_rows=shared_rows(train, draw),
        groups=None
        if settings.group is None
        else shared_groups(train, draw, draw.columns[settings.group]),
        recommended_group=group,
        periods=periods,
        probabilities=probability_histogram(fit),
        settings=settings.model_dump(mode="json", exclude={"threads"}),
    )
    return Comparison(result, draw, sample, limits)
