"""Adversarial validation itself: can a classifier tell the splits apart, and by which columns?"""

from advval_dagster.engine.causes.diagnosis import diagnose, remedy
from advval_dagster.engine.causes.histograms import column_histogram, probability_histogram
from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.checks.history.periods import allow_for_time
from advval_dagster.engine.model.adversary import Adversary
from advval_dagster.engine.model.elimination import remove_culprits
from advval_dagster.engine.model.estimators import chosen_learner
from advval_dagster.engine.model.importance import importances
from advval_dagster.engine.model.thresholds import thresholds
from advval_dagster.engine.sample.groups import recommended_group
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.result import Culprit


def run(comparison: Comparison) -> Outcome:
    splits, settings, workers = comparison.splits, comparison.settings, comparison.workers
    sample, learner = splits.sample, chosen_learner(settings)

    def auc_of(cut: Sample) -> float:
        return Adversary(cut, learner, settings.seed, workers).fit(cut.columns).auc.value

    allowance = allow_for_time(splits, settings, auc_of)
    periods = allowance.periods
    limits = thresholds(settings, sample.effective_rows, periods.past_aucs if periods else ())
    adversary = Adversary(allowance.sample, learner, settings.seed, workers)
    fit = adversary.fit(allowance.sample.columns)
    ranking = importances(adversary, fit)
    removals = remove_culprits(adversary, fit, ranking, limits)

    names = [removal.column.name for removal in removals]
    marginals = {name: Marginals.of(splits.columns[name], sample) for name in names}
    findings = {}
    for name, removal in zip(names, removals, strict=True):
        partner = removal.partner and splits.columns[removal.partner.name]
        findings[name] = allowance.findings.get(name) or diagnose(marginals[name], partner, sample)
    group = recommended_group(splits, [name for name in names if findings[name].defect])
    culprits = tuple(
        Culprit(
            column=name,
            kind=findings[name].kind,
            explanation=findings[name].explanation,
            remedy=remedy(findings[name], splits.columns[name], settings, group),
            defect=findings[name].defect,
            importance=removal.importance,
            auc_without=removal.auc_without.value,
            histogram=column_histogram(marginals[name]),
        )
        for name, removal in zip(names, removals, strict=True)
    )
    facts = {
        "auc": fit.auc.value,
        "auc_interval": fit.auc.interval,
        "p_value": fit.auc.p_value,
        "threshold": limits.fail,
        "threshold_reason": limits.reason,
        "warn_threshold": limits.warn,
        "importances": tuple(ranking.values()),
        "culprits": culprits,
        "settled": not removals or limits.verdict(removals[-1].auc_without) == "pass",
        "recommended_group": group,
        "periods": periods,
        "probabilities": probability_histogram(fit),
    }
    text = f"The AUC is {fit.auc.value:.3f}, and the threshold {limits.fail:g}."
    return Outcome(limits.verdict(fit.auc), text, names, facts=facts)
