"""The score to expect on test and its interval, allowing for what time has done in the past."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.sample.past_periods import (
    MIN_PAST_PERIODS,
    MIN_SCORED_ROWS,
    past_periods,
)
from advval_dagster.engine.scores.backtest import Forecaster, past_surprises
from advval_dagster.engine.scores.cases import Cases
from advval_dagster.engine.scores.estimator import TAIL, Estimate, Estimator
from advval_dagster.engine.scores.task import Responses, Task
from advval_dagster.engine.stats.significance import prediction_reach
from advval_dagster.result.assessment import Backtest, Interval, Scores
from advval_dagster.result.wording import percent, quoted


@dataclass(frozen=True)
class Expectation:
    """Either a score or the reason for none. The attributes are those of `Scores`.

    Attributes:
        bounds: The worst and the best score that there can be.
    """

    cannot_know: str | None = None
    score: float | None = None
    interval: Interval | None = None
    scored_interval: Interval | None = None
    backtest: Backtest | None = None
    bounds: Interval = (-np.inf, np.inf)

    def beside(self, task: Task, validation_score: float, said: Responses | None) -> Scores:
        """With the real scores. `said` are the answers for test's labelled rows, if it has any."""
        test_score, why = np.nan, "it has no labels"
        if said is not None:
            test_score = task.score(task.scored, said)
            why = "the scorer fails on its labels, which may be of one class, or not of train's"
        is_scored = not np.isnan(test_score)
        return Scores(
            scoring=task.scoring,
            validation_score=validation_score,
            expected_score=self.score,
            expected_interval=self.interval,
            cannot_know=self.cannot_know,
            test_score=test_score if is_scored else None,
            test_not_scored=None if is_scored else why,
            scored_rows=len(task.scored),
            scored_interval=self.scored_interval,
            backtest=self.backtest,
        )


def expect(
    task: Task, held: Responses, estimator: Estimator, forecaster: Forecaster, offset: float = 0
) -> Expectation:
    """`held` are the answers for the task's training rows. `offset` is added to each estimate."""
    whole = labelled = estimator.estimate(task.test)
    if np.isnan(whole.score):
        return Expectation("the scorer fails on the rows that resemble test")
    if len(task.scored) < MIN_SCORED_ROWS:
        labelled = Estimate(np.nan, np.nan)
    elif len(task.scored) < len(task.test):  # they are fewer, and need not be like the others
        labelled = estimator.estimate(task.scored)

    backtest, past_reach = None, 0.0
    if (periods := past_periods(task.splits)) is not None:
        surprises = past_surprises(task, held, periods[task.train], forecaster)
        if len(surprises) < MIN_PAST_PERIODS:
            return Expectation(
                f"train has {len(surprises)} past periods on which to try the estimate, and a "
                f"split by time needs {MIN_PAST_PERIODS}. Give train a longer history"
            )
        backtest = Backtest(periods=len(surprises), correction=np.median(surprises))
        past_reach = prediction_reach(surprises, TAIL)
    bounds = _bounds(task, held)

    def placed(estimate: Estimate) -> tuple[float, Interval]:
        score = np.clip(estimate.score + offset + (backtest.correction if backtest else 0), *bounds)
        reach = max(estimate.reach, past_reach)
        low, high = np.clip([score - reach, score + reach], *bounds).tolist()
        return float(score), (low, high)

    scored_interval = None if np.isnan(labelled.score) else placed(labelled)[1]
    return Expectation(None, *placed(whole), scored_interval, backtest, bounds)


def _bounds(task: Task, held: Responses) -> Interval:
    """From answers that are all wrong and all right: an AUC lies within 0 to 1, and an error cannot
    fall below zero."""

    def score_of(said: np.ndarray) -> float:
        chances = {} if task.classes is None else {"predict_proba": said[:, None] == task.classes}
        answers = {"predict": said} | {name: own.astype(float) for name, own in chances.items()}
        return Cases.labelled(task, task.train, answers).score()

    labels, usual = task.labels[task.train], Cases.labelled(task, task.train, held).score()
    best, worst = score_of(labels), -np.inf
    if task.classes is not None:
        # With other shares of the classes, a score above 0 could be lower still.
        worst = min(score_of(np.roll(task.classes, 1)[np.searchsorted(task.classes, labels)]), 0)
    # A scorer of the user's own may reward something else than being right.
    return worst if worst <= usual else -np.inf, best if best >= usual else np.inf


def obstacle(task: Task, altered: Sequence[str], unreached: float | None = None) -> str | None:
    """Why no score can be expected: columns have defects, or train lacks a share of test."""
    reasons = []
    if altered:
        them = "it" if len(altered) == 1 else "them"
        reasons.append(
            f"no training row shows what the defect in {quoted(altered)} does. Mend {them} first"
        )
    if unreached is not None:
        has_labels = len(task.scored) >= MIN_SCORED_ROWS
        source = "such as test's own labelled rows" if has_labels else "or label some of test"
        reasons.append(
            f"the splits hardly overlap, and {percent(unreached)} of test lies where train has "
            f"almost no rows. Add training rows like test's, {source}"
        )
    return ". Apart from that, ".join(reasons) or None
