"""Whether the features say the same about the target in test as in train.

It runs after the AUC's check, and gives that check's culprits their reliance.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.checks.like_for_like import like_for_like, usual_reach
from advval_dagster.engine.checks.target_skill import Estimate, TargetModel
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.target_model import is_amount, labelled
from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS, past_periods
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.result import Culprit, LabelFault, TargetRelation
from advval_dagster.result.wording import MATERIAL_RELIANCE, percent, skill_cost

FALSE_ALARMS = 0.002
# Of what was expected. Imperfect weights can explain a smaller loss.
SKILL_LOST, CORRELATION_LOST = 0.25, 0.5
LEAST_FALL = 0.02  # where little was expected, a share of it is nothing
# Of the expected correlation between prediction and label: what remains if the labels are only
# renamed or rescaled, and what chance may leave if they are shuffled.
MOSTLY_KEPT, MOSTLY_GONE = 0.7, 0.35
OTHER_SCALE = 1.3  # times the expected spread of the labels, or as many times less

FAULTS: dict[LabelFault | None, str] = {
    "shuffled": "Test's labels look shuffled: check the join or sort that puts them on each row.",
    "flipped": "Test's labels look flipped: check how each side codes them.",
    "rescaled": "Test's labels look rescaled: check their unit.",
    None: "Check how test's labels are made. If the change is real, retrain on rows like test's.",
}


def run(comparison: Comparison) -> Outcome:
    splits = comparison.splits
    target, is_test = splits.target, splits.sample.is_test
    assert target is not None
    as_amount = is_amount(target.take(np.flatnonzero(~is_test)))
    is_labelled = labelled(target, as_amount)
    in_train, in_test = np.bincount(is_test[is_labelled], minlength=2).tolist()
    culprits: Sequence[Culprit] = comparison.facts["culprits"]
    if in_train < MIN_SCORED_ROWS:
        return _without_labels("train", in_train, {})
    if in_test < MIN_SCORED_ROWS and not culprits:
        return _without_labels("test", in_test, {})
    periods = past_periods(splits)
    model = TargetModel(splits, target, is_labelled, as_amount, periods, comparison.settings.seed)
    if not model.can_fit:
        return _without_labels("train", in_train, {})
    facts = _reliances(model, culprits, target.name)
    if in_test < MIN_SCORED_ROWS:
        return _without_labels("test", in_test, facts)

    altered = [culprit.column for culprit in culprits if culprit.defect]
    moving = comparison.facts["periods"].moving_columns if periods is not None else ()
    predictions = model.predictions(without=altered)
    test, weights = like_for_like(model, predictions, {*altered, *moving})
    if weights is None:
        text = (
            f"The features' relation to {target.name!r} could not be compared: the splits' "
            "labelled rows hardly overlap."
        )
        guess = model.outcomes[model.held].mean(axis=0)
        seen = model.skill(predictions, guess, model.test).value
        relation = TargetRelation(changed=False, expected=None, observed=seen)
        return Outcome("warn", text, facts=facts | {"target_relation": relation})

    guess = weights @ model.outcomes[model.held]
    skill = partial(model.skill, predictions, guess)
    correlation = partial(model.correlation, predictions)
    expected, observed = skill(model.held, weights), skill(test, None)
    # The correlation shows a relation that is too weak, or a class too rare, for the skill to.
    usual = correlation(model.held, weights)
    has_skill = usual.is_real
    changed = has_skill and (
        _has_fallen(
            expected, observed, SKILL_LOST, usual_reach(skill, model.held, periods, FALSE_ALARMS)
        )
        or _has_fallen(
            usual,
            correlation(test, None),
            CORRELATION_LOST,
            usual_reach(correlation, model.held, periods, FALSE_ALARMS),
        )
    )
    fault = _fault(model, predictions, weights, test, target if as_amount else None)
    relation = TargetRelation(
        changed=changed,
        expected=expected.value,
        observed=observed.value,
        fault=fault if changed else None,
    )
    return Outcome(
        "warn" if changed else "pass",
        _description(relation, target.name, has_skill, len(test) / len(model.test)),
        [target.name] if changed else [],
        {"expected_skill": expected.value, "observed_skill": observed.value},
        facts=facts | {"target_relation": relation},
    )


def _without_labels(side: str, count: int, facts: dict[str, Any]) -> Outcome:
    """Serving data has none, so this is no cause for a warning."""
    has = "too few labels" if count else "no labels"
    return Outcome("pass", f"There was nothing to compare: {side} has {has}.", facts=facts)


def _reliances(model: TargetModel, culprits: Sequence[Culprit], target: str) -> dict[str, Any]:
    def priced(culprit: Culprit) -> Culprit:
        reliance, remedy = model.reliance([culprit.column]), culprit.remedy
        if reliance >= MATERIAL_RELIANCE:
            remedy += f" Dropping it costs {skill_cost(reliance, target)}."
        return culprit.model_copy(update={"reliance": reliance, "remedy": remedy})

    if not culprits:
        return {}
    # Columns that stand in for each other cost little one by one, and much together.
    together = model.reliance([culprit.column for culprit in culprits])
    return {"culprits": tuple(map(priced, culprits)), "joint_reliance": together}


def _has_fallen(expected: Estimate, observed: Estimate, share: float, usual_fall: float) -> bool:
    by_chance = z_limit(FALSE_ALARMS) * np.hypot(expected.error, observed.error)
    allowed = max(by_chance, share * expected.value, LEAST_FALL, usual_fall)
    return bool(expected.value - observed.value > allowed)


def _fault(
    model: TargetModel,
    predictions: np.ndarray,
    weights: np.ndarray,
    test: np.ndarray,
    amount: Column | None,
) -> LabelFault | None:
    """What would explain test's labels, if the relation has changed."""
    labels = model.outcomes if amount is None else _ranks(amount)
    expected, usual_spread = _correlations(predictions[model.held], labels[model.held], weights)
    observed, spread = _correlations(predictions[test], labels[test], None)
    usual, kept = np.trace(expected), np.trace(observed)
    if usual <= 0:
        return None
    if amount is not None:
        usual_spread, spread = _spread(amount, model.held, weights), _spread(amount, test, None)
    same_scale = usual_spread / OTHER_SCALE <= spread <= usual_spread * OTHER_SCALE
    if kept > MOSTLY_KEPT * usual:
        return None if same_scale or amount is None else "rescaled"
    renamed = -kept if len(observed) == 1 else observed.max(axis=1).sum()
    if kept < MOSTLY_GONE * usual and renamed > MOSTLY_KEPT * usual:
        return "flipped"
    return "shuffled" if abs(kept) < MOSTLY_GONE * usual and same_scale else None


def _correlations(
    said: np.ndarray, seen: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Of each prediction with each outcome, scaled together; and the outcomes' spread."""
    width = said.shape[1]
    covariances = np.cov(said.T, seen.T, aweights=weights, ddof=0)
    spreads = np.sqrt(covariances.diagonal().reshape(2, width).sum(axis=1))
    return covariances[:width, width:] / (spreads.prod() or 1), float(spreads[1])


def _ranks(amount: Column) -> np.ndarray:
    """Which keep their order in any unit, where clipped values do not."""
    return amount.codes[:, None].astype(float)


def _spread(amount: Column, rows: np.ndarray, weights: np.ndarray | None) -> float:
    """Between the first and the last decile."""
    values = amount.values()[rows] / 2
    return float(np.ptp(np.quantile(values, [0.1, 0.9], weights=weights, method="inverted_cdf")))


def _description(relation: TargetRelation, target: str, has_skill: bool, reached: float) -> str:
    if not has_skill:
        return f"A quick model finds no relation to {target!r} in train, so none could be lost."
    rows = "test" if reached == 1 else f"the {percent(reached)} of test that resembles train"
    figures = (
        f"A quick model's skill (1 is perfect, 0 a constant guess) is {relation.observed:z.2f} on "
        f"{rows}, where {relation.expected:z.2f} was expected from the shift in the features."
    )
    if not relation.changed:
        return f"No change shows in the features' relation to {target!r}. {figures}"
    return f"The features' relation to {target!r} has changed. {figures} {FAULTS[relation.fault]}"
