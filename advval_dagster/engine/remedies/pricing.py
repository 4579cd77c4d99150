"""What each remedy gains over the simplest, on the same rows."""

import math
from collections.abc import Sequence

import numpy as np

from advval_dagster.engine.remedies.cross_validation import Answers, CrossValidation
from advval_dagster.engine.scores.cases import Cases, matching_weights
from advval_dagster.engine.scores.ratios import FLATTENING
from advval_dagster.errors import InputError
from advval_dagster.result.assessment import Remedy

# A difference on the same rows needs fewer of them than a score does, and each fold is a fit.
ROWS_FOR_A_DIFFERENCE = 4000


def compare_remedies(
    validation: CrossValidation, answers: Answers, remedies: Sequence[Remedy], ratios: np.ndarray
) -> tuple[dict[Remedy, float], Remedy]:
    """Each one's gain over the first, whose `answers` these are; and the best.

    A remedy that the model cannot be fitted with has no gain. Of many equal ones, some lead by
    chance, so the first is best unless another leads by a standard error.
    """
    task, (first, *others) = validation.task, remedies
    folds = validation.folds[
        : math.ceil(len(validation.folds) * ROWS_FOR_A_DIFFERENCE / len(ratios))
    ]
    places = np.flatnonzero(np.isin(validation.fold_of, folds))
    like_test = matching_weights(task, answers.held, answers.test, ratios**FLATTENING)[places]

    def cases_of(found: Answers) -> Cases:
        return Cases.labelled(task, task.train[places], found.at(places), like_test)

    cases, gains = {first: cases_of(answers)}, {first: 0.0}
    base = cases[first].score()
    for remedy in others:
        weights = ratios if remedy.action == "reweight" else None
        try:
            cases[remedy] = cases_of(validation.answers(folds, remedy.columns, weights))
        except InputError:
            continue
        if np.isfinite(gain := cases[remedy].score() - base):
            gains[remedy] = gain
    leader = max(gains, key=gains.__getitem__)
    if leader == first:
        return gains, first
    own, usual = (cases[one].resampled_scores(task.test) for one in (leader, first))
    leads = (own - usual)[np.isfinite(own - usual)]
    return gains, leader if len(leads) and gains[leader] > leads.std() else first
