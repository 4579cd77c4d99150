"""The scores of a deployed model, from its logged output. Nothing of the user's is fitted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from advval_dagster.engine.sample.past_periods import MIN_SCORED_ROWS
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.scores.estimator import Estimator
from advval_dagster.engine.scores.expectation import Expectation, expect, obstacle
from advval_dagster.engine.scores.logged import logged_answers
from advval_dagster.engine.scores.task import Responses, Task, define_task, taken
from advval_dagster.engine.scores.whole_reference import whole_reference_score
from advval_dagster.result.assessment import Scores
from advval_dagster.result.wording import MATERIAL_RELIANCE
from advval_dagster.settings import Settings


def deployed_scores(splits: Splits, settings: Settings, facts: Mapping[str, Any]) -> Scores:
    """`facts` are the fields of the `Result` of comparing the splits."""
    task, logged = logged_answers(define_task(splits, settings))
    of_sample = task.checked_score(task.train, taken(logged, task.train))
    validation_score = of_sample if np.isnan(whole := whole_reference_score(task)) else whole
    # The estimate learns from the sample, and so shares its luck.
    expected = _expected(task, logged, facts, validation_score - of_sample)
    said = taken(logged, task.scored) if len(task.scored) else None
    return expected.beside(task, validation_score, said)


def _expected(
    task: Task, logged: Responses, facts: Mapping[str, Any], offset: float
) -> Expectation:
    culprits, moving = (
        facts["culprits"],
        facts["periods"].moving_columns if facts["periods"] else (),
    )
    if altered := [culprit.column for culprit in culprits if culprit.is_failing_defect]:
        return Expectation(obstacle(task, altered))
    if len(task.test) < MIN_SCORED_ROWS:
        return Expectation(
            f"test has {len(task.test)} rows with a prediction, and a score needs "
            f"{MIN_SCORED_ROWS}. Pool several periods"
        )
    held, said = taken(logged, task.train), taken(logged, task.test)
    choices = [moving]
    # Columns that say nothing of the target, such as a date, may lie beyond train at no risk.
    if culprits and (facts.get("joint_reliance") or 0) < MATERIAL_RELIANCE:
        choices.append([*moving, *(culprit.column for culprit in culprits)])
    for left_out in choices:
        compared = (*task.splits.sample.columns, *task.splits.waived)
        estimator = Estimator(task, held, said, [c for c in compared if c.name not in left_out])
        if estimator.unreached is None:
            return expect(
                task,
                held,
                estimator,
                lambda pairs: [taken(logged, later) for _, later in pairs],
                offset,
            )
    return Expectation(obstacle(task, (), estimator.unreached))
