"""Adversarial validation itself: can a classifier tell the splits apart, and by which columns?

It runs after the other checks that decide the verdict, and removes their culprits first.
"""

from dataclasses import replace
from functools import partial
from statistics import median_low

import numpy as np

from advval_dagster.engine.causes.advice import remedy
from advval_dagster.engine.causes.catalogue import find_cause
from advval_dagster.engine.causes.finding import Finding, Proof
from advval_dagster.engine.causes.histograms import column_histogram, probability_histogram
from advval_dagster.engine.causes.shift import changed_relation, describe_shift
from advval_dagster.engine.checks.blame import Blame
from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.checks.history.past_aucs import period_pairs
from advval_dagster.engine.model.adversary import Adversary
from advval_dagster.engine.model.elimination import Removal, remove_culprits
from advval_dagster.engine.model.estimators import chosen_learner
from advval_dagster.engine.model.importance import importances
from advval_dagster.engine.model.thresholds import thresholds
from advval_dagster.engine.sample.duplicates import without_made_duplicates
from advval_dagster.engine.sample.groups import recommended_group
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.result import Culprit, Periods, Verdict
from advval_dagster.result.wording import quoted

TIME_GIVEN_AWAY = 0.7  # a usual AUC above this would leave the gate little room to fail
MOST_ADDED = 4  # columns that are left out for that reason


def run(comparison: Comparison) -> Outcome:
    splits, settings, history = comparison.splits, comparison.settings, comparison.history
    known = {blame.column.name: blame for blame in comparison.blames}
    broken = [name for name, blame in known.items() if blame.verdict != "pass"]
    adversary, past_aucs = _adversary(comparison, broken)
    sample = adversary.sample
    limits = thresholds(settings, sample.effective_rows, past_aucs)
    fit = adversary.fit(sample.columns)
    ranking = importances(adversary, fit)

    # Time alone makes the AUC warn at times, so that adds no culprit to a run that already stops.
    stopped = history is not None and any(blame.verdict == "fail" for blame in comparison.blames)
    enough = replace(limits, warn=limits.fail) if stopped else limits
    removals = remove_culprits(adversary, fit, ranking, enough, broken)
    verdict = limits.verdict(fit.auc)
    if verdict == "fail" and settings.on_drift == "warn":
        verdict = "warn"
    blames = [_blame(removal, known.get(removal.name), sample, verdict) for removal in removals]
    group = recommended_group(splits, [blame.column.name for blame in blames if blame.defect])
    facts = {
        "auc": fit.auc.value,
        "auc_interval": fit.auc.interval,
        "p_value": fit.auc.p_value,
        "threshold": limits.fail,
        "threshold_reason": limits.reason,
        "warn_threshold": limits.warn,
        "importances": tuple(ranking.values()),
        "culprits": tuple(
            _culprit(*pair, comparison, group) for pair in zip(blames, removals, strict=True)
        ),
        "settled": len(removals) >= len(broken)
        and (not removals or enough.verdict(removals[-1].auc_without) == "pass"),
        "recommended_group": group,
        "periods": _periods(comparison, sample, past_aucs),
        "probabilities": probability_histogram(fit),
    }
    named = (
        []
        if verdict == "pass"
        else [
            removal.name
            for removal in removals
            if removal.importance > 0 or removal.name not in broken
        ]
    )
    text = f"The AUC is {fit.auc.value:.3f}, and the threshold {limits.fail:g}."
    return Outcome(
        verdict, f"{text} It rests on {quoted(named)}." if named else text, named, facts=facts
    )


def _adversary(comparison: Comparison, broken: list[str]) -> tuple[Adversary, list[float]]:
    """On the rows and columns that the AUC is to judge, with the AUCs of past periods, if any."""
    splits, settings, history = comparison.splits, comparison.settings, comparison.history
    build = partial(
        Adversary, learner=chosen_learner(settings), seed=settings.seed, workers=comparison.workers
    )
    whole = splits.sample if history is None else history.timeline.sample
    if splits.group is None and broken:
        whole = without_made_duplicates(whole)
    if history is None:
        return build(whole), []
    moving = set(history.moving)
    while True:
        steady = replace(whole, columns=[one for one in whole.columns if one.name not in moving])
        present, earlier = period_pairs(history.timeline, steady, splits.group)
        adversary = build(present)
        aucs = [adversary.auc_of(pair).value for pair in earlier if pair.columns]
        if (
            not aucs
            or median_low(aucs) <= TIME_GIVEN_AWAY
            or len(moving) >= len(history.moving) + MOST_ADDED
        ):
            return adversary, aucs
        # Steady columns may give the time away together, as age and year of birth do.
        latest = build(earlier[-1])
        moving.add(next(iter(importances(latest, latest.fit(latest.sample.columns)))).name)


def _blame(removal: Removal, known: Blame | None, sample: Sample, verdict: Verdict) -> Blame:
    if known is not None and known.verdict != "pass":
        return known
    (column,) = (column for column in sample.columns if column.name == removal.name)
    sides = Marginals.of(column, sample)
    finding = removal.partner and changed_relation(sides, removal.partner)
    if not finding and known is not None:
        return replace(known, verdict=verdict)
    if not finding and sample.is_timeline and (cause := find_cause(sides)):
        finding = cause if cause.proof is Proof.NONE else None
    return Blame(sides, finding or Finding("distribution", describe_shift(sides)), verdict)


def _culprit(blame: Blame, removal: Removal, comparison: Comparison, group: str | None) -> Culprit:
    column, kind, history = blame.column, blame.finding.kind, comparison.history
    departure = blame.departure or (history and history.most_unusual(column.name))
    return Culprit(
        column=column.name,
        kind=kind,
        explanation=blame.explanation,
        remedy=remedy(
            kind, blame.defect, blame.segment is not None, column, comparison.settings, group
        ),
        defect=blame.defect,
        share=min(blame.share, 1),
        where=blame.where,
        importance=removal.importance,
        auc_without=removal.auc_without.value,
        histogram=column_histogram(blame.sides, blame.finding),
        history=departure.chart() if departure else None,
    )


def _periods(comparison: Comparison, sample: Sample, past_aucs: list[float]) -> Periods | None:
    splits, history = comparison.splits, comparison.history
    if splits.time is None:
        return None
    used = {column.name for column in sample.columns}
    times, is_test = splits.time.values(), splits.sample.is_test
    return Periods(
        column=splits.time.name,
        overlap=np.mean(times[is_test] < np.nanmax(times[~is_test])),
        past_aucs=tuple(past_aucs),
        moving_columns=tuple(one.name for one in splits.sample.columns if one.name not in used),
        unit=history and history.timeline.grid.unit,
        train_periods=history.timeline.past if history else 0,
        test_periods=len(history.timeline.sizes) - history.timeline.past if history else 0,
        no_history=splits.no_history,
    )
