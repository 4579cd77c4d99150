"""The score that a model will show on test, as it is and with each remedy."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from advval_dagster.engine.checks.score import judged
from advval_dagster.engine.compare import compare
from advval_dagster.engine.model.workers import start_workers
from advval_dagster.engine.remedies.cross_validation import Answers, CrossValidation
from advval_dagster.engine.remedies.models import DefaultModel, Model, UsersModel
from advval_dagster.engine.remedies.overlap import Overlap, find_overlap
from advval_dagster.engine.remedies.pricing import compare_remedies
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.scores.deployed import deployed_scores
from advval_dagster.engine.scores.estimator import Estimator
from advval_dagster.engine.scores.expectation import Expectation, expect
from advval_dagster.engine.scores.task import Responses, define_task
from advval_dagster.errors import InputError
from advval_dagster.result import CheckResult, Result
from advval_dagster.result.assessment import SCORE_CHECK, Assessment, Remedy, Scores, Source
from advval_dagster.settings import Settings

log = logging.getLogger(__name__)


def assess_logged(splits: Splits, settings: Settings) -> Assessment:
    """Of the model whose output `prediction` names. To price a remedy would take a refit."""
    result = compare(splits, settings, skip=SCORE_CHECK)
    with start_workers(settings.threads):
        scores = deployed_scores(splits, settings, dict(result))
    keep = Remedy(
        action="keep", expected_score=scores.expected_score, cannot_know=scores.cannot_know
    )
    return _assessment("The deployed model", "logged", scores, [keep], result, settings)


def assess_fitted(splits: Splits, estimator: Any, settings: Settings) -> Assessment:
    """Of copies of the user's `estimator`, or of XGBoost, that are fitted on train."""
    task = define_task(splits, settings, estimator)
    model: Model = DefaultModel(task) if estimator is None else UsersModel(task, estimator)
    result = compare(splits, settings)
    log.debug("Fitting %s", model.name)
    with start_workers(settings.threads) as workers:
        validation = CrossValidation(task, model, workers)
        if len(validation.folds) < 2:
            raise InputError("Only one entity of train has labels. Choose a finer group=.")
        overlap = find_overlap(task, result, workers)
        plain = validation.answers(validation.folds, for_test=overlap.obstacle is None)
        validation_score = validation.plain_score(plain)
        remedies, expected = _priced(validation, plain, overlap, result)
        said = model.fit(task.train, (), None)(task.scored) if len(task.scored) else None
        scores = expected.beside(task, validation_score, said)
    return _assessment(model.name, model.source, scores, remedies, result, settings)


def _assessment(
    model: str,
    source: Source,
    scores: Scores,
    remedies: Sequence[Remedy],
    result: Result,
    settings: Settings,
) -> Assessment:
    found = judged(scores, settings)
    check = CheckResult(
        name=SCORE_CHECK,
        verdict=found.verdict,
        description=found.description,
        figures=dict(found.figures),
    )
    result = result.model_copy(update={"checks": (*result.checks, check)})
    return Assessment(
        **dict(scores), model=model, source=source, remedies=tuple(remedies), result=result
    )


def _candidates(result: Result, overlap: Overlap, model: Model) -> Iterator[Remedy]:
    """Keeping everything first. None has a score yet; some already have a reason to get none."""
    names = tuple(culprit.column for culprit in result.culprits)
    dropped = [(name,) for name in names] + ([names] if len(names) > 1 else [])
    for action, columns in [("keep", ()), *(("drop", own) for own in dropped), ("reweight", ())]:
        is_known = overlap.ratios is not None and set(overlap.beyond) <= set(columns)
        why = None if is_known else overlap.obstacle
        if action == "reweight" and not model.takes_weights:
            why = why or f"{model.name} takes no sample_weight"
        yield Remedy(action=action, columns=columns, expected_score=None, cannot_know=why)


def _priced(
    validation: CrossValidation, plain: Answers, overlap: Overlap, result: Result
) -> tuple[list[Remedy], Expectation]:
    """The remedies, and what to expect of keeping everything."""
    task, remedies = validation.task, list(_candidates(result, overlap, validation.model))
    known = [remedy for remedy in remedies if remedy.cannot_know is None]
    if not known or overlap.ratios is None:
        return remedies, Expectation(overlap.obstacle)
    # The first is estimated in full, and the others by how they differ from it.
    first, answers = known[0], plain
    if first.action != "keep":
        answers = validation.answers(validation.folds, first.columns, for_test=True)

    def forecaster(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[Responses]:
        fit = validation.model.fit
        return validation.each(lambda pair: fit(pair[0], first.columns, None)(pair[1]), pairs)

    estimator = Estimator(task, answers.held, answers.test, overlap.columns)
    expected = expect(task, answers.held, estimator, forecaster)
    if expected.score is None:
        remedies = [_unknown(remedy, str(expected.cannot_know)) for remedy in remedies]
        return remedies, replace(expected, cannot_know=remedies[0].cannot_know)
    gains, best = compare_remedies(validation, answers, known, overlap.ratios[task.train])
    priced = [
        remedy.model_copy(
            update={
                "expected_score": float(np.clip(expected.score + gains[remedy], *expected.bounds)),
                "best": remedy == best,
            }
        )
        if remedy in gains
        else _unknown(remedy, "the model could not be fitted and scored in this way")
        for remedy in remedies
    ]
    if first.action != "keep":
        expected = Expectation(overlap.obstacle, backtest=expected.backtest)
    return priced, expected


def _unknown(remedy: Remedy, why: str) -> Remedy:
    return remedy.model_copy(update={"cannot_know": remedy.cannot_know or why})
