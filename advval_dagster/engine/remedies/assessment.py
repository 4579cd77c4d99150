"""The score that a model will show on test, as it is and with each remedy."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from advval_dagster.engine.compare import compare
from advval_dagster.engine.model.workers import start_workers
from advval_dagster.engine.remedies.backtest import past_surprises
from advval_dagster.engine.remedies.cross_validation import Answers, CrossValidation
from advval_dagster.engine.remedies.models import DefaultModel, Model, UsersModel
from advval_dagster.engine.remedies.overlap import Overlap, find_overlap
from advval_dagster.engine.remedies.pricing import compare_remedies
from advval_dagster.engine.remedies.stand_in import stand_in_for_test
from advval_dagster.engine.remedies.task import Task, define_task
from advval_dagster.engine.sample.past_periods import MIN_PAST_PERIODS, past_periods
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.significance import prediction_reach
from advval_dagster.errors import InputError
from advval_dagster.result import Result
from advval_dagster.result.assessment import Assessment, Backtest, Remedy
from advval_dagster.settings import Settings

log = logging.getLogger(__name__)

TAIL = 0.025  # on each side of a 95% interval


def assess_splits(
    splits: Splits,
    frames: tuple[pd.DataFrame, pd.DataFrame],
    estimator: Any,
    scoring: Any,
    settings: Settings,
) -> Assessment:
    """`frames` are the sampled rows as the user's `estimator` is to get them."""
    task = define_task(splits, frames, estimator, scoring)
    result = compare(splits, settings)
    columns = [
        column
        for name, column in splits.columns.items()
        if name in task.frames[0] and column not in splits.identifiers
    ]
    model: Model = (
        DefaultModel(task, columns)
        if estimator is None
        else UsersModel(task, estimator, settings.seed)
    )
    log.debug("Fitting %s", model.name)
    with start_workers(settings.threads) as workers:
        validation = CrossValidation(task, model, splits, settings.seed, workers)
        if len(validation.folds) < 2:
            raise InputError("Only one entity of train has labels. Choose a finer group=.")
        overlap = find_overlap(splits, result, settings, workers)
        plain = validation.answers(validation.folds, for_test=overlap.obstacle is None)
        validation_score = validation.plain_score(plain)
        remedies, interval, backtest = _priced(validation, plain, overlap, splits, result, settings)
        test_score, test_not_scored = _test_score(task, model)
    return Assessment(
        model=model.name,
        scoring=task.scoring,
        validation_score=validation_score,
        expected_score=remedies[0].expected_score,
        expected_interval=interval,
        cannot_know=remedies[0].cannot_know,
        test_score=test_score,
        test_not_scored=test_not_scored,
        remedies=tuple(remedies),
        backtest=backtest,
        result=result,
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
    validation: CrossValidation,
    plain: Answers,
    overlap: Overlap,
    splits: Splits,
    result: Result,
    settings: Settings,
) -> tuple[list[Remedy], tuple[float, float] | None, Backtest | None]:
    """The remedies, the interval for keeping everything, and what the past showed."""
    task, remedies = validation.task, list(_candidates(result, overlap, validation.model))
    known = [remedy for remedy in remedies if remedy.cannot_know is None]
    if not known or overlap.ratios is None:
        return remedies, None, None
    # The first is estimated in full, and the others by how they differ from it.
    first, ratios = known[0], overlap.ratios[task.train]
    answers = plain
    if first.action != "keep":
        answers = validation.answers(validation.folds, first.columns, for_test=True)
    columns = [one for one in splits.sample.columns if one.name not in overlap.beyond]
    stand_in, unflattened = stand_in_for_test(validation, answers, ratios, columns, settings.seed)
    expected = stand_in.score(answers)
    test_rows = len(task.test) if splits.group is None else round(splits.sample.effective_rows[1])
    resampled = stand_in.resampled_scores(answers, test_rows)
    resampled = resampled[np.isfinite(resampled)]
    if np.isnan(expected) or len(resampled) < 2:
        return _unknown(remedies, "the scorer fails on the rows that resemble test"), None, None
    # Resampling shows the noise, and not the bias that flattening the ratios may bring.
    bias = float(np.nan_to_num(abs(unflattened.score(answers) - expected)))
    reach, backtest = prediction_reach(resampled, TAIL) + bias, None

    if (periods := past_periods(splits)) is not None:
        surprises = past_surprises(
            validation, answers, first.columns, periods[task.train], settings.seed
        )
        if len(surprises) < MIN_PAST_PERIODS:
            why = (
                f"train has {len(surprises)} past periods on which to try the estimate, and a "
                f"split by time needs {MIN_PAST_PERIODS}. Give train a longer history"
            )
            return _unknown(remedies, why), None, None
        backtest = Backtest(periods=len(surprises), correction=np.median(surprises))
        expected += backtest.correction
        reach = max(reach, prediction_reach(surprises, TAIL))

    ceiling = _perfect_score(task, answers)
    expected = min(expected, ceiling)
    gains, best = compare_remedies(validation, stand_in, answers, known, ratios, test_rows)
    priced = [
        remedy.model_copy(
            update={
                "expected_score": min(expected + gains[remedy], ceiling),
                "best": remedy == best,
            }
        )
        if remedy in gains
        else _unknown([remedy], "the model could not be fitted and scored in this way")[0]
        for remedy in remedies
    ]
    interval = expected - reach, min(expected + reach, ceiling)
    return priced, interval if first.action == "keep" else None, backtest


def _perfect_score(task: Task, answers: Answers) -> float:
    """Which no estimate may pass, as an error may not fall below zero."""
    labels = task.labels[task.train]
    perfect = {"predict": labels}
    if task.classes is not None:
        chances = (labels[:, None] == task.classes).astype(float)
        perfect["predict_proba"] = chances
    score = task.score(task.train, perfect)
    # A scorer of the user's own may reward something else than being right.
    return score if score >= task.score(task.train, answers.held) else np.inf


def _unknown(remedies: list[Remedy], why: str) -> list[Remedy]:
    return [one.model_copy(update={"cannot_know": one.cannot_know or why}) for one in remedies]


def _test_score(task: Task, model: Model) -> tuple[float | None, str | None]:
    """Or else why there is none."""
    if not len(task.scored):
        return None, "it has no labels"
    score = task.score(task.scored, model.fit(task.train, (), None)(task.scored))
    if np.isnan(score):
        return None, "the scorer fails on its labels, which may hold other classes than train's"
    return score, None
