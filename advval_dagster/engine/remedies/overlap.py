"""Which of test's differences weights can stand in for."""

from dataclasses import dataclass, replace

import numpy as np

from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.remedies.density_ratio import clipped, learn_density_ratio
from advval_dagster.engine.remedies.weights import MAX_UNREACHED, unreached_share
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.result import Result
from advval_dagster.result.wording import MATERIAL_RELIANCE, percent, quoted
from advval_dagster.settings import Settings


@dataclass(frozen=True)
class Overlap:
    """What the training rows can say of test.

    Attributes:
        ratios: Each sampled training row's density ratio. None if they can say nothing.
        beyond: The columns that the ratios leave out, so that a model must do without them.
        obstacle: Why a model that uses those, or any model, has no expected score.
    """

    ratios: np.ndarray | None
    beyond: tuple[str, ...] = ()
    obstacle: str | None = None


def find_overlap(splits: Splits, result: Result, settings: Settings, workers: Workers) -> Overlap:
    is_test = splits.sample.is_test
    moving = result.periods.moving_columns if result.periods else ()

    def weighed(without: tuple[str, ...]) -> tuple[np.ndarray | None, float]:
        columns = [
            column
            for column in (*splits.sample.columns, *splits.waived)
            if column.name not in (*without, *moving)
        ]
        if not columns:
            return np.ones(np.count_nonzero(~is_test)), 0
        sample = replace(splits.sample, columns=columns)
        log_ratios = learn_density_ratio(splits, sample, settings, workers)[1]
        unreached = unreached_share(log_ratios[is_test])
        return None if unreached > MAX_UNREACHED else clipped(log_ratios[~is_test]), unreached

    altered = tuple(culprit.column for culprit in result.culprits if culprit.is_failing_defect)
    ratios, unreached = weighed(altered)
    if ratios is not None:
        why = f"no training row shows what the defect in {quoted(altered)} does. Mend it first"
        return Overlap(ratios, altered, why if altered else None)
    why = (
        f"the splits hardly overlap, and {percent(unreached)} of test lies where train has almost "
        "no rows. Add training rows like test's, or label some of test"
    )
    # Columns that say nothing of the target can be left out of the ratios at no risk.
    culprits = tuple(culprit.column for culprit in result.culprits)
    if culprits != altered and (result.joint_reliance or 0) < MATERIAL_RELIANCE:
        return Overlap(weighed(culprits)[0], culprits, why)
    return Overlap(None, obstacle=why)
