"""Whether the classifier tells the splits apart too well."""

from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.decide import decide
from advval_dagster.result.wording import quoted


def run(comparison: Comparison) -> Outcome:
    separation = comparison.separation
    if not separation.has_auc:
        return Outcome("pass", "There is no AUC: the columns were judged by their history alone.")
    auc, threshold = separation.fit.auc.value, separation.thresholds.fail
    text = f"The AUC is {auc:.3f}, and the threshold is {threshold:g}."
    if separation.signal is None:
        return Outcome("pass", text)
    named = [one.name for one in separation.removals if one.importance > 0 or not one.was_known]
    verdict = decide(separation.signal, comparison.settings).verdict
    relied = f" The classifier relied on {quoted(named)}." if named else ""
    return Outcome(verdict, text + relied, named)
