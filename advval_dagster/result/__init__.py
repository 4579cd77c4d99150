"""What a comparison found: frozen facts that round-trip through JSON."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict

from advval_dagster.errors import InputError
from advval_dagster.result.migrations import MIGRATIONS
from advval_dagster.settings import Cause

FORMAT = 2

Verdict = Literal["pass", "warn", "fail"]
LabelFault = Literal["shuffled", "flipped", "rescaled"]
Unit = Literal["number", "share", "date"]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=get_args(Verdict).index, default="pass")


class Facts(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Histogram(Facts):
    """Each side's share of rows: first between each two `edges`, then under each of `labels`."""

    axis: str
    edges: tuple[str, ...]
    labels: tuple[str, ...]
    train: tuple[float, ...]
    test: tuple[float, ...]


class Importance(Facts):
    """The fall in held-out AUC when the column is shuffled, and its standard error."""

    column: str
    importance: float
    error: float


class Where(Facts):
    """The rows in which `column` has one of `values` (None for missing), or lies within `range`.

    Both ends belong to the range. None is an open end, and dates are ISO text.
    """

    column: str
    values: tuple[str | float | None, ...] | None = None
    range: tuple[str | float | None, str | float | None] | None = None


class History(Facts):
    """A statistic in each period, and the band that those before it led to. Test's come last."""

    statistic: str
    unit: Unit  # dates are in seconds since 1970
    periods: tuple[str, ...]
    test_periods: int
    values: tuple[float | None, ...]
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]


class Culprit(Facts):
    """A column to blame. `auc_without` is the AUC without it and the culprits before it."""

    column: str
    kind: Cause
    explanation: str
    remedy: str
    defect: bool  # proven to be altered, which weights must not paper over
    share: float | None = None  # of test's rows that are hit; format 1 lacks it
    where: Where | None = None
    since: date | None = None
    importance: float  # once the culprits before it, which may hide it, are gone
    auc_without: float
    histogram: Histogram  # of the segment, if there is one
    history: History | None = None
    reliance: float | None = None  # with a target: the share of a model's skill lost without it


class SetAside(Facts):
    column: str
    reason: str


class Waiver(Facts):
    column: str
    until: date
    expired: bool
    kind: Cause | None = None  # the defect that is waived along with the column's drift


class Decision(Facts):
    """An entry of `accept` or `new_normal` that was in force.

    Attributes:
        setting: The setting that holds it.
        column: Its column. In `new_normal`, "*" is the whole table.
        day: The waiver's last day, or the new normal's first.
        kind: The defect that `accept` waives, if it names one.
        run_id: The Dagster run whose config made it. None if it stands in code.
    """

    setting: Literal["accept", "new_normal"]
    column: str
    day: date
    kind: Cause | None = None
    run_id: str | None = None


class TypeChange(Facts):
    column: str
    train_type: str
    test_type: str


class TargetShift(Facts):
    column: str
    explanation: str


class TargetLeak(Facts):
    """`score` is held out: balanced accuracy for classes, R squared for a numeric target."""

    column: str
    score: float


class TargetRelation(Facts):
    """A quick model's skill on test, and the skill that the shift in the features explains.

    Skill is R squared for an amount, and the Brier skill score for classes.
    """

    changed: bool
    expected: float | None  # None where the labelled rows hardly overlap
    observed: float
    fault: LabelFault | None = None  # what test's labels look like, if the relation changed


class NewGap(Facts):
    """`value` is "missing", or the placeholder as it is written."""

    column: str
    value: str
    train_share: float
    test_share: float


class SharedRows(Facts):
    """The share of test rows that occur in train too, and what train's own duplicates explain."""

    share: float
    expected: float
    excessive: bool


class Groups(Facts):
    """The entities in each sample, and the share of test's that occur anywhere in train."""

    column: str
    train: int
    test: int
    shared: float


class Periods(Facts):
    """What `time_column` showed."""

    column: str
    overlap: float  # the share of test rows that lie before the end of train
    past_aucs: tuple[float, ...]  # of train's last periods, each against those before it
    moving_columns: tuple[str, ...]  # left out of the AUC, and judged by their history alone
    unit: str | None = None  # what one period is, such as "day"
    train_periods: int = 0
    test_periods: int = 0
    no_history: str | None = None  # why the splits were compared as if there were no time


class RowCounts(Facts):
    train: int
    test: int
    train_sampled: int
    test_sampled: int
    empty_skipped: int  # rows of a spreadsheet with nothing in any cell


class CheckResult(Facts):
    """One check's answer. Those that `decides` marks make the verdict; the others only warn."""

    name: str
    verdict: Verdict
    decides: bool = False
    description: str
    columns: tuple[str, ...] = ()
    figures: dict[str, float] = {}


class Result(Facts):
    """What a comparison found. The manual's page on Python lists the fields."""

    verdict: Verdict
    checks: tuple[CheckResult, ...]
    auc: float
    auc_interval: tuple[float, float]
    p_value: float
    threshold: float
    threshold_reason: str
    warn_threshold: float
    rows: RowCounts
    importances: tuple[Importance, ...]
    culprits: tuple[Culprit, ...]
    settled: bool  # False if the splits still differed when the search for culprits stopped
    set_aside: tuple[SetAside, ...]
    waivers: tuple[Waiver, ...]
    decisions: tuple[Decision, ...] = ()
    type_changes: tuple[TypeChange, ...]
    target_shift: TargetShift | None
    target_leaks: tuple[TargetLeak, ...] = ()
    target_not_scanned: str | None = "no target is set"  # why the search for leaks could not run
    target_relation: TargetRelation | None = None  # None without labels on both sides
    joint_reliance: float | None = None  # as a culprit's `reliance`, for all of them at once
    new_gaps: tuple[NewGap, ...]
    shared_rows: SharedRows
    groups: Groups | None
    recommended_group: str | None
    periods: Periods | None
    probabilities: Histogram
    settings: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **self.model_dump(mode="json")}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The result that `to_dict` gave, in this release or an earlier one."""
        while migrate := MIGRATIONS.get(stored.get("format", 0)):
            stored = migrate(dict(stored))
        if stored.get("format") != FORMAT:
            raise InputError(
                f"This release reads results up to format {FORMAT}, and this one's is "
                f"{stored.get('format')!r}. Pass what to_dict() gave, or upgrade advval_dagster."
            )
        return cls.model_validate(stored)

    def to_html(self) -> str:
        """The report, as one page that needs no other file and no network."""
        from advval_dagster.report.page import page

        return page(self)

    def _repr_html_(self) -> str:
        from advval_dagster.report.page import fragment

        return fragment(self)

    def __str__(self) -> str:
        from advval_dagster.report.words import summary

        return summary(self)

    __repr__ = __str__


@dataclass(frozen=True)
class WeightsSummary:
    """How well weights make train resemble test."""

    verdict: Verdict  # on `auc_after` and `effective_rows`
    effective_rows: float
    min_effective_rows: float
    auc_after: float
    result: Result  # of the comparison before weighting
