"""The check and the value of an asset that says what score to expect on test."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from advval_dagster.pipeline.decisions import Terms
from advval_dagster.pipeline.findings import CheckAnswer, DeclaredCheck, Value
from advval_dagster.pipeline.metadata import assessment_metadata, remedy_frame
from advval_dagster.report.scores import summary

SCORE_CHECK = "expected_score_is_known"
SCORE_RULE = "The training rows can show what a model will score on test."


@dataclass(frozen=True)
class Assessing:
    """A `Judge`. Its attributes are those of `assess`."""

    model: Any

    @property
    def rules(self) -> list[DeclaredCheck]:
        return [DeclaredCheck(SCORE_CHECK, SCORE_RULE, False)]

    def __call__(self, train: Any, test: Any, terms: Terms) -> Iterator[CheckAnswer | Value]:
        from advval_dagster.api.assessment import assess  # XGBoost is too slow to import at load

        found = assess(train, test, terms.settings, model=self.model)
        found = found.model_copy(update={"result": terms.attributed(found.result)})
        metadata = assessment_metadata(found)
        if found.cannot_know is None:
            yield CheckAnswer(SCORE_CHECK, "pass", summary(found), metadata=metadata)
        else:
            shifted = [culprit.column for culprit in found.result.culprits]
            yield CheckAnswer(SCORE_CHECK, "warn", summary(found), shifted, metadata)
        yield Value(remedy_frame(found), metadata)
