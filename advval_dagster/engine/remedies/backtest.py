"""Try the estimate on past periods. Weights cannot see what time does to the target's relation."""

from collections.abc import Sequence

import numpy as np

from advval_dagster.engine.remedies.cross_validation import Answers, CrossValidation
from advval_dagster.engine.remedies.stand_in import StandIn, matching_weights, summaries
from advval_dagster.engine.remedies.task import Responses
from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS

MAX_BACKTESTS = 10  # each is a fit
MIN_EARLIER_SHARE = 0.25  # of train; a model fitted on less is not like the final one


def past_surprises(
    validation: CrossValidation,
    answers: Answers,
    without: Sequence[str],
    periods: np.ndarray,
    seed: int,
) -> np.ndarray:
    """For each of the latest periods: the score of a model fitted on those before, less the score
    that their held-out rows promised. `periods` are the task's training rows'."""
    task, sizes = validation.task, np.bincount(periods)
    enough_before = np.cumsum(sizes) - sizes >= MIN_EARLIER_SHARE * len(periods)
    tried = np.flatnonzero(enough_before & (sizes >= MIN_SCORED_ROWS))[-MAX_BACKTESTS:]
    held = summaries(task, answers.held)

    def forecast(period: int) -> Responses:
        predict = validation.model.fit(task.train[periods < period], without, None)
        return predict(task.train[periods == period])

    def surprise(period: int, said: Responses) -> float:
        earlier, rows = np.flatnonzero(periods < period), task.train[periods == period]
        weights = matching_weights(np.vstack([held[earlier], summaries(task, said)]), len(earlier))
        promised = StandIn(task, earlier, weights, validation.clusters[earlier], seed)
        return task.score(rows, said) - promised.score(answers)

    # Scoring silences warnings, which is not safe in several threads at once.
    surprises = np.array(list(map(surprise, tried, validation.each(forecast, tried.tolist()))))
    return surprises[np.isfinite(surprises)]
