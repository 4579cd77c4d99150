"""The scores of a deployed model, from its logged output. Nothing of the user's is fitted."""

from collections.abc import Sequence

from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.scores.estimator import Estimator
from advval_dagster.engine.scores.expectation import Expectation, expect, obstacle
from advval_dagster.engine.scores.logged import logged_answers
from advval_dagster.engine.scores.ratios import MAX_UNREACHED, unreached_share
from advval_dagster.engine.scores.task import Responses, Task, define_task, taken
from advval_dagster.result import Culprit, Periods
from advval_dagster.result.assessment import Scores
from advval_dagster.result.wording import MATERIAL_RELIANCE
from advval_dagster.settings import Settings


def deployed_scores(
    splits: Splits, settings: Settings, culprits: Sequence[Culprit], periods: Periods | None
) -> Scores:
    """`culprits` and `periods` are what the comparison of the splits found."""
    task, logged = logged_answers(define_task(splits, settings))
    validation_score = task.checked_score(task.train, taken(logged, task.train))
    expected = _expected(task, logged, culprits, periods.moving_columns if periods else ())
    said = taken(logged, task.scored) if len(task.scored) else None
    return expected.beside(task, validation_score, said)


def _expected(
    task: Task, logged: Responses, culprits: Sequence[Culprit], moving: Sequence[str]
) -> Expectation:
    if altered := [culprit.column for culprit in culprits if culprit.is_failing_defect]:
        return Expectation(obstacle(task, altered))
    if len(task.test) < MIN_SCORED_ROWS:
        return Expectation(
            f"test has {len(task.test)} rows with a prediction, and a score needs "
            f"{MIN_SCORED_ROWS}. Pool several periods"
        )
    held, said = taken(logged, task.train), taken(logged, task.test)
    # A column that says nothing of the target, such as a date, may lie beyond train at no risk.
    idle = [one.column for one in culprits if (one.reliance or 0) < MATERIAL_RELIANCE]
    for left_out in (moving, [*moving, *idle])[: 1 + bool(idle)]:
        compared = (*task.splits.sample.columns, *task.splits.waived)
        estimator = Estimator(task, held, said, [c for c in compared if c.name not in left_out])
        if (unreached := unreached_share(estimator.test_log_ratios)) <= MAX_UNREACHED:
            return expect(
                task, held, estimator, lambda pairs: [taken(logged, later) for _, later in pairs]
            )
    return Expectation(obstacle(task, (), unreached))
