"""What a comparison found: frozen facts that round-trip through JSON."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from advval_dagster.errors import InputError
from advval_dagster.settings import Settings

FORMAT = 1

Verdict = Literal["pass", "warn", "fail"]


class Facts(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Histogram(Facts):
    """The share of each side's sampled rows in each bin."""

    axis: str
    bins: tuple[str, ...]
    train: tuple[float, ...]
    test: tuple[float, ...]


class Importance(Facts):
    """The fall in held-out AUC when the column is shuffled, and its standard error."""

    column: str
    importance: float
    error: float


class Culprit(Facts):
    """A column to blame. `auc_without` is the AUC without it and the culprits before it."""

    column: str
    auc_without: float
    histogram: Histogram


class SetAside(Facts):
    column: str
    reason: str


class Rows(Facts):
    train: int
    test: int
    train_sampled: int
    test_sampled: int


class Result(Facts):
    verdict: Verdict
    auc: float
    auc_interval: tuple[float, float]
    p_value: float
    threshold: float
    threshold_reason: str
    warn_threshold: float
    rows: Rows
    importances: tuple[Importance, ...]
    culprits: tuple[Culprit, ...]
    settled: bool  # False if the splits still differed when the search for culprits stopped
    set_aside: tuple[SetAside, ...]
    probabilities: Histogram
    settings: Settings

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **self.model_dump(mode="json")}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        if stored.get("format") != FORMAT:
            raise InputError(
                f"This release reads results of format {FORMAT}, and this one's is "
                f"{stored.get('format')!r}. Pass what to_dict() gave, or upgrade advval_dagster."
            )
        return cls.model_validate(stored)
