"""Whether a deployed model's logged predictions follow the features in test as they do in train.

A quick model learns to imitate them on train. Where the features shift, the predictions should
move with them and the imitation should hold. If it does not, they come from another model, or
were joined to the wrong rows.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from advval_dagster.engine.checks.check import Comparison, Outcome, listed
from advval_dagster.engine.checks.like_for_like import like_for_like, usual_reach
from advval_dagster.engine.checks.target_skill import Estimate, TargetModel
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.decide import decide, waived
from advval_dagster.engine.detect.evidence import Signal
from advval_dagster.engine.explain.histograms import column_histogram
from advval_dagster.engine.explain.shift import describe_shift
from advval_dagster.engine.sample.current_rows import current_rows
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS, past_periods
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.result import Culprit, Verdict, worst
from advval_dagster.settings import Cause

FALSE_ALARMS = 0.0002  # for all of the columns and measures together
# Beyond these, a shift in the features does not explain a change: in R squared, in correlation,
# and in standard deviations of the predictions.
SKILL_LOST, CORRELATION_LOST, MOVED = 0.1, 0.08, 0.15
MEASURES = 4  # the two losses, and a move in either direction
# With less skill, the model has inputs that the table lacks, and those may have drifted.
PROVING_SKILL = 0.5

REMEDY = (
    "Check which model made it, which inputs that model got, and the join that puts it on each "
    "row. If a new model was deployed on purpose, score train's rows with that one too."
)


class Fault(NamedTuple):
    signal: Signal
    kind: Cause
    explanation: str


class NotJudged(NamedTuple):
    verdict: Verdict
    reason: str


def run(comparison: Comparison) -> Outcome:
    splits, settings = comparison.splits, comparison.settings
    culprits: list[Culprit] = list(comparison.facts["culprits"])
    is_broken = any(fault.verdict == "fail" for fault in comparison.facts["load_faults"])
    if is_broken or any(culprit.is_failing_defect for culprit in culprits):
        return Outcome(
            "warn", "The predictions were not judged, since test has a defect. Fix that first."
        )
    verdicts: list[Verdict] = []
    blamed, sentences = [], []
    for name in settings.prediction_columns:
        found = _judged(comparison, splits.columns[name])
        if isinstance(found, NotJudged):
            verdicts.append(found.verdict)
            sentences.append(f"{name!r} was not judged: {found.reason}")
        elif found is not None:
            ruling = waived(decide(found.signal, settings), found.kind, splits.waiver_of(name))
            verdicts.append(ruling.verdict)
            accepted = " (accepted)" if ruling.verdict == "pass" else ""
            sentences.append(f"{name!r}{accepted}: {found.explanation.removesuffix('.')}")
            if ruling.verdict != "pass":
                blamed.append(name)
                culprits = _with_culprit(comparison, culprits, name, found, ruling.verdict)
    text = (
        f"{listed(sentences)}." if sentences else "The predictions follow the features as in train."
    )
    return Outcome(worst(verdicts), text, blamed, facts={"culprits": tuple(culprits)})


def _judged(comparison: Comparison, column: Column) -> Fault | NotJudged | None:
    splits, settings = comparison.splits, comparison.settings
    if column.name in settings.ignore:
        return NotJudged("pass", "it is ignored")
    is_current = current_rows(splits, column.name)
    has_value = np.isfinite(column.values()) & is_current
    in_train, in_test = np.bincount(splits.sample.is_test[has_value], minlength=2).tolist()
    periods = past_periods(splits)
    if in_train < 2 * MIN_SCORED_ROWS and not is_current.all():
        return NotJudged("pass", "train has too few rows since its new normal")
    if min(in_train, in_test) < MIN_SCORED_ROWS:
        side = "train" if in_train < MIN_SCORED_ROWS else "test"
        return NotJudged(
            "warn", f"{side} has fewer than {MIN_SCORED_ROWS} rows with a number in it"
        )
    model = TargetModel(splits, column, has_value, True, periods, settings.seed)
    if not model.can_fit:
        return NotJudged("warn", "its rows in train are all of one entity")
    moving = comparison.facts["periods"].moving_columns if periods is not None else ()
    false_alarms = FALSE_ALARMS / MEASURES / len(settings.prediction_columns)
    return _fault(model, Marginals.of(column, splits.sample), moving, periods, false_alarms)


def _fault(
    model: TargetModel,
    sides: Marginals,
    moving: Collection[str],
    periods: np.ndarray | None,
    false_alarms: float,
) -> Fault | NotJudged | None:
    imitation, held = model.predictions(), model.held
    test, weights = like_for_like(model, imitation, moving)
    if weights is None:
        return NotJudged("warn", "the features of the two sides hardly overlap")
    guess = weights @ model.outcomes[held]
    skill = partial(model.skill, imitation, guess)
    correlation = partial(model.correlation, imitation)
    excess = partial(model.excess, imitation)
    spread = np.sqrt(weights @ np.square(model.outcomes[held, 0] - guess))

    def has_changed(measure: partial[Estimate], least: float, signs: Sequence[int] = (1,)) -> bool:
        expected, seen = measure(held, weights), measure(test, None)
        by_chance = z_limit(false_alarms) * np.hypot(expected.error, seen.error)
        allowed = max(least, by_chance, usual_reach(measure, held, periods, false_alarms))
        return any(sign * (expected.value - seen.value) > allowed for sign in signs)

    usual = correlation(held, weights)
    is_proof = skill(held, weights).value >= PROVING_SKILL
    signal = Signal.ALTERED_COLUMN if is_proof else Signal.SMALL_SHIFT
    if np.count_nonzero(sides.counts[1, 1:]) == 1 and usual.is_real:
        text = "it has one value in all of test, although the features call for several."
        return Fault(Signal.ALTERED_COLUMN, "frozen", text)
    if usual.is_real and has_changed(correlation, CORRELATION_LOST):
        seen = correlation(test, None).value
        return Fault(
            Signal.ALTERED_COLUMN if seen < usual.value / 2 else signal,
            "relation",
            "the predictions no longer follow the features. Their correlation with a model "
            f"that imitates them is {seen:z.2f} in test, and {usual.value:.2f} on similar rows of "
            "train.",
        )
    if has_changed(excess, MOVED * spread, (1, -1)) or has_changed(skill, SKILL_LOST):
        text = "the predictions moved, and no change in the features explains it"
        return Fault(signal, "distribution", f"{text}: {describe_shift(sides)}")
    return None


def _with_culprit(
    comparison: Comparison, culprits: list[Culprit], name: str, fault: Fault, verdict: Verdict
) -> list[Culprit]:
    """It follows those that are as grave. The classifier never saw it, so it changes no AUC."""
    if any(culprit.column == name for culprit in culprits):
        return culprits
    place = sum(verdict == "warn" or culprit.verdict == "fail" for culprit in culprits)
    sides = Marginals.of(comparison.splits.columns[name], comparison.splits.sample)
    is_defect = decide(fault.signal, comparison.settings).is_defect
    culprit = Culprit(
        column=name,
        kind=fault.kind,
        explanation=fault.explanation,
        remedy=REMEDY,
        defect=is_defect,
        verdict=verdict,
        share=1.0,
        importance=0.0,
        auc_without=culprits[place - 1].auc_without if place else comparison.facts["auc"],
        histogram=column_histogram(sides, fault.kind, is_defect),
    )
    return [*culprits[:place], culprit, *culprits[place:]]
