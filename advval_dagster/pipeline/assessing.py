"""The checks and the value of an asset that says what score to expect on test."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from advval_dagster.engine.checks import SCORE_RULE
from advval_dagster.pipeline.decisions import Terms
from advval_dagster.pipeline.findings import CheckAnswer, DeclaredCheck, Value
from advval_dagster.pipeline.metadata import assessment_metadata, remedy_frame
from advval_dagster.report.scores import has_remedies, summary
from advval_dagster.result.assessment import SCORE_CHECK

KNOWN_CHECK = "expected_score_is_known"
KNOWN_RULE = "The training rows can show what a model will score on test."


@dataclass(frozen=True)
class Assessing:
    """A `Judge`. `model` is as in `assess`."""

    model: Any

    @property
    def rules(self) -> list[DeclaredCheck]:
        return [
            DeclaredCheck(KNOWN_CHECK, KNOWN_RULE, blocks=False),
            DeclaredCheck(SCORE_CHECK, SCORE_RULE, blocks=False),
        ]

    def __call__(self, train: Any, test: Any, terms: Terms) -> Iterator[CheckAnswer | Value]:
        from advval_dagster.api.assessment import assess  # XGBoost is too slow to import at load

        found = assess(train, test, terms.settings, model=self.model)
        found = found.model_copy(update={"result": terms.attributed(found.result)})
        metadata = assessment_metadata(found) | {"scored_rows": found.scored_rows}
        if not has_remedies(found):
            del metadata["remedies"]
        if found.cannot_know is None:
            yield CheckAnswer(KNOWN_CHECK, "pass", summary(found), metadata=metadata)
        else:
            shifted = [culprit.column for culprit in found.result.culprits]
            yield CheckAnswer(KNOWN_CHECK, "warn", summary(found), shifted, metadata)
        check = found.score_check
        assert check is not None
        figures = {name: metadata[name] for name in (*check.figures, "score_chart")}
        yield CheckAnswer(SCORE_CHECK, check.verdict, check.description, metadata=figures)
        yield Value(remedy_frame(found), metadata)
