"""The check of a gate that weighs the training rows."""

from collections.abc import Iterator
from typing import Any

from advval_dagster.pipeline.findings import Finding, Rule, Value
from advval_dagster.pipeline.metadata import weights_metadata
from advval_dagster.report.words import weights_description
from advval_dagster.settings import Settings

WEIGHTS_CHECK = "weights_close_the_gap"
WEIGHTS_RULE = "After weighting, the AUC is below the threshold and enough rows stay effective."


class Weighting:
    """A `Judge`."""

    rules = (Rule(WEIGHTS_CHECK, WEIGHTS_RULE, True),)

    def __call__(self, train: Any, test: Any, settings: Settings) -> Iterator[Finding | Value]:
        from advval_dagster.api import reweight  # XGBoost is too slow to import at load

        fit = reweight(train, test, settings)
        metadata = weights_metadata(fit)
        shifted = [culprit.column for culprit in fit.result.culprits]
        yield Finding(WEIGHTS_CHECK, fit.verdict, weights_description(fit), shifted, metadata)
        frame = fit.weights.to_frame().assign(test_probability=fit.test_probability.to_numpy())
        yield Value(frame, metadata)
