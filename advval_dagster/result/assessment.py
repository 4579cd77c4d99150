"""What a shift costs a model, and what each remedy is worth."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from advval_dagster.result import FORMAT, CheckResult, Facts, Result

SCORE_CHECK = "score_as_expected"

Action = Literal["keep", "drop", "reweight"]
# Whose the scores are: a model fitted on train, a fitted one's refitted copy, or a deployed one.
Source = Literal["fitted", "refitted", "logged"]
Interval = tuple[float, float]


def figure(score: float) -> str:
    """To four digits or so, whatever the target's unit."""
    if 1000 <= abs(score) < 1e12:
        return f"{score:,.0f}"
    return f"{score:.3f}" if 0.1 <= abs(score) <= 1 else f"{score:z.4g}"


class Remedy(Facts):
    """Keep everything, drop `columns`, or reweight the training rows."""

    action: Action
    columns: tuple[str, ...] = ()
    expected_score: float | None
    cannot_know: str | None = None  # why there is no `expected_score`
    best: bool = False


class Backtest(Facts):
    """`correction` is the median, over train's last `periods`, of the score less its estimate."""

    periods: int
    correction: float


class Scores(Facts):
    """A model's score on train, the score to expect on test, and the score seen there.

    Higher is better, as with every scikit-learn scorer. The manual lists the fields.
    """

    scoring: str
    validation_score: float
    expected_score: float | None
    expected_interval: Interval | None
    cannot_know: str | None  # why there is no `expected_score`
    test_score: float | None
    test_not_scored: str | None  # why there is no `test_score`
    scored_rows: int | None = None  # those of test's sample that have a label; 0.2.0 lacks it
    scored_interval: Interval | None = None  # what to expect of just those rows
    backtest: Backtest | None


class Assessment(Scores):
    """A model's scores, what each remedy is worth, and the comparison of the splits."""

    model: str
    source: Source = "fitted"
    remedies: tuple[Remedy, ...]
    result: Result

    @property
    def best_remedy(self) -> Remedy | None:
        return next((remedy for remedy in self.remedies if remedy.best), None)

    @property
    def score_check(self) -> CheckResult | None:
        """The answer of `score_as_expected`. Assessments of 0.2.0 have none."""
        return next((check for check in self.result.checks if check.name == SCORE_CHECK), None)

    def to_dict(self) -> dict[str, Any]:
        own = self.model_dump(mode="json", exclude={"result"})
        return {"format": FORMAT, **own, "result": self.result.to_dict()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The assessment that `to_dict` gave."""
        return cls.model_validate({**stored, "result": Result.from_dict(stored.get("result", {}))})

    def to_html(self) -> str:
        """The report, as one page that needs no other file and no network."""
        from advval_dagster.report.page import page

        return page(self.result, self)

    def _repr_html_(self) -> str:
        from advval_dagster.report.page import fragment

        return fragment(self.result, self)

    def __str__(self) -> str:
        from advval_dagster.report.scores import summary

        return summary(self)

    __repr__ = __str__
