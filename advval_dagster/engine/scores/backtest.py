"""Try an estimate on past periods. Weights cannot see what time does to the target's relation."""

from collections.abc import Callable, Sequence

import numpy as np

from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS
from advval_dagster.engine.scores.cases import Cases, matching_weights
from advval_dagster.engine.scores.task import Responses, Task, taken

MAX_BACKTESTS = 10  # each may be a fit
MIN_EARLIER_SHARE = 0.25  # of train; a model fitted on less is not like the final one

# From pairs of earlier and later training rows, the answers for the later ones of a model that
# knew only the earlier ones.
Forecaster = Callable[[Sequence[tuple[np.ndarray, np.ndarray]]], Sequence[Responses]]


def past_surprises(
    task: Task, held: Responses, periods: np.ndarray, forecaster: Forecaster
) -> np.ndarray:
    """For each of the latest periods: its score, less the score that the earlier rows promised.

    `held` and `periods` are the answers for the task's training rows, and their periods.
    """
    sizes = np.bincount(periods)
    enough_before = np.cumsum(sizes) - sizes >= MIN_EARLIER_SHARE * len(periods)
    tried = np.flatnonzero(enough_before & (sizes >= MIN_SCORED_ROWS))[-MAX_BACKTESTS:]
    pairs = [(task.train[periods < period], task.train[periods == period]) for period in tried]
    surprises = []
    for period, (earlier, later), said in zip(tried, pairs, forecaster(pairs), strict=True):
        before = taken(held, np.flatnonzero(periods < period))
        promised = Cases.labelled(task, earlier, before, matching_weights(task, before, said))
        seen = Cases.labelled(task, later, said)
        surprises.append(seen.score() - promised.score())
    return np.array([one for one in surprises if np.isfinite(one)])
