"""The check of a gate that weighs the training rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from advval_dagster.pipeline.decisions import Terms
from advval_dagster.pipeline.findings import CheckAnswer, DeclaredCheck, Value
from advval_dagster.pipeline.metadata import weights_metadata
from advval_dagster.report.words import weights_description

WEIGHTS_CHECK = "weights_close_the_gap"
WEIGHTS_RULE = "After weighting, the AUC is below the threshold and enough rows stay effective."


class Weighting:
    """A `Judge`."""

    rules = (DeclaredCheck(WEIGHTS_CHECK, WEIGHTS_RULE, True),)

    def __call__(self, train: Any, test: Any, terms: Terms) -> Iterator[CheckAnswer | Value]:
        from advval_dagster.api.reweighting import reweight  # XGBoost is too slow to import at load

        fit = reweight(train, test, terms.settings)
        fit = replace(fit, result=terms.attributed(fit.result))
        metadata = weights_metadata(fit)
        shifted = [culprit.column for culprit in fit.result.culprits]
        yield CheckAnswer(WEIGHTS_CHECK, fit.verdict, weights_description(fit), shifted, metadata)
        frame = fit.weights.to_frame().assign(test_probability=fit.test_probability.to_numpy())
        yield Value(frame, metadata)
