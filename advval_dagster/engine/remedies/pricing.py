"""What each remedy gains over the simplest, on the same rows."""

import math
from collections.abc import Sequence

import numpy as np

from advval_dagster.engine.remedies.cross_validation import Answers, CrossValidation
from advval_dagster.engine.remedies.stand_in import StandIn
from advval_dagster.errors import InputError
from advval_dagster.result.assessment import Remedy

# A difference on the same rows needs fewer of them than a score does, and each fold is a fit.
ROWS_FOR_A_DIFFERENCE = 4000


def compare_remedies(
    validation: CrossValidation,
    stand_in: StandIn,
    answers: Answers,
    remedies: Sequence[Remedy],
    ratios: np.ndarray,
    test_rows: int,
) -> tuple[dict[Remedy, float], Remedy]:
    """Each one's gain over the first, whose `answers` these are; and the best.

    A remedy that the model cannot be fitted with has no gain. Of many equal ones, some lead by
    chance, so the first is best unless another leads by a standard error.
    """
    first, *others = remedies
    folds = validation.folds[
        : math.ceil(len(validation.folds) * ROWS_FOR_A_DIFFERENCE / len(ratios))
    ]
    same_rows = stand_in.only(np.flatnonzero(np.isin(validation.fold_of, folds)))
    base, gains, fitted = same_rows.score(answers), {first: 0.0}, {}
    for remedy in others:
        weights = ratios if remedy.action == "reweight" else None
        try:
            fitted[remedy] = validation.answers(folds, remedy.columns, weights)
        except InputError:
            continue
        if np.isfinite(gain := same_rows.score(fitted[remedy]) - base):
            gains[remedy] = gain
    leader = max(gains, key=gains.__getitem__)
    if leader == first:
        return gains, first
    own, usual = (same_rows.resampled_scores(one, test_rows) for one in (fitted[leader], answers))
    leads = (own - usual)[np.isfinite(own - usual)]
    return gains, leader if len(leads) and gains[leader] > leads.std() else first
