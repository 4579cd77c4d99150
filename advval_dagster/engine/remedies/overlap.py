"""Which of test's differences weights can stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.remedies.density_ratio import learn_density_ratio
from advval_dagster.engine.scores.expectation import obstacle
from advval_dagster.engine.scores.ratios import MAX_UNREACHED, clipped, unreached_share
from advval_dagster.engine.scores.task import Task
from advval_dagster.result import Result
from advval_dagster.result.wording import MATERIAL_RELIANCE


@dataclass(frozen=True)
class Overlap:
    """What the training rows can say of test.

    Attributes:
        ratios: Each sampled training row's density ratio. None if they can say nothing.
        columns: Those that the ratios rest on.
        beyond: The columns that the ratios leave out, so that a model must do without them.
        obstacle: Why a model that uses those, or any model, has no expected score.
    """

    ratios: np.ndarray | None
    columns: Sequence[Column]
    beyond: tuple[str, ...]
    obstacle: str | None


def find_overlap(task: Task, result: Result, workers: Workers) -> Overlap:
    splits, is_test = task.splits, task.splits.sample.is_test
    moving = result.periods.moving_columns if result.periods else ()
    altered = tuple(culprit.column for culprit in result.culprits if culprit.is_failing_defect)

    def without(beyond: tuple[str, ...]) -> Overlap:
        compared = (*splits.sample.columns, *splits.waived)
        columns = [column for column in compared if column.name not in (*beyond, *moving)]
        log_ratios = np.zeros(len(is_test))
        if columns:
            sample = replace(splits.sample, columns=columns)
            log_ratios = learn_density_ratio(splits, sample, task.settings, workers)[1]
        if (unreached := unreached_share(log_ratios[is_test])) > MAX_UNREACHED:
            return Overlap(None, columns, beyond, obstacle(task, altered, unreached))
        return Overlap(clipped(log_ratios[~is_test]), columns, beyond, obstacle(task, altered))

    found = without(altered)
    # Columns that say nothing of the target can be left out of the ratios at no risk.
    culprits = tuple(culprit.column for culprit in result.culprits)
    is_idle = culprits != altered and (result.joint_reliance or 0) < MATERIAL_RELIANCE
    if found.ratios is None and is_idle:
        return replace(without(culprits), obstacle=found.obstacle)
    return found
