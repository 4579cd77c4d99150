"""What a comparison found: frozen facts that round-trip through JSON."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, computed_field

from advval_dagster.errors import InputError
from advval_dagster.result.migrations import MIGRATIONS
from advval_dagster.settings import Cause

FORMAT = 2

Verdict = Literal["pass", "warn", "fail"]
LabelFault = Literal["shuffled", "flipped", "rescaled"]
LoadFaultKind = Literal["doubled", "short", "oversized", "stale", "times"]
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
    period: str = "period"  # what one is, such as "day"
    where: Where | None = None  # the segment in which it was measured
    is_sampled: bool = False  # whether it was measured on only some of each period's rows


class Statistic(Facts):
    """A statistic's value in test, and the range that the past led to expect."""

    name: str
    unit: Unit
    value: float
    low: float
    high: float


class Mark(StrEnum):
    """How a column stood in one period, beside the periods before it."""

    UNKNOWN = "?"
    USUAL = "."
    OUTSIDE = "o"
    FAR_OUTSIDE = "O"
    DEFECT = "x"


class ComparedColumn(Facts):
    """A column that was compared, whether or not anything is wrong with it.

    Attributes:
        verdict: For this column alone. None if a broken load kept it from being judged.
        statistic: With a history, the one that left its usual range, or else the plainest.
        recent: With a history, a `Mark` for each of `Periods.recent`.
    """

    column: str
    verdict: Verdict | None
    statistic: Statistic | None = None
    recent: str = ""


class Culprit(Facts):
    """A column to blame.

    Attributes:
        column: Its name.
        kind: What happened to it, such as "unit".
        explanation, remedy: The same in words, and what to do.
        defect: True if values were altered, which weights must not paper over. False for drift.
        verdict: "fail" or "warn", for this column alone. Results of 0.2.0 lack it.
        share: The share of test's rows that are hit. Results of format 1 lack it.
        where: The segment that holds those rows, if one does.
        since: The day on which the change began, if there is a `time_column` of dates.
        importance: The fall in AUC when the column is shuffled, once the culprits before it,
            which may hide it, are gone.
        auc_without: The AUC without it and the culprits before it.
        histogram: Each side's values; in the segment, if there is one.
        history: With `time_column`, a statistic in each period and its usual band.
        reliance: With a `target`, the share of a quick model's skill that is lost without it.
    """

    column: str
    kind: Cause
    explanation: str
    remedy: str
    defect: bool
    verdict: Verdict | None = None
    share: float | None = None
    where: Where | None = None
    since: date | None = None
    importance: float
    auc_without: float
    histogram: Histogram
    history: History | None = None
    reliance: float | None = None

    @property
    def is_failing_defect(self) -> bool:
        """False for drift, and for a defect in so few rows that it only warns."""
        return self.defect and self.verdict != "warn"


class LoadFault(Facts):
    """What is wrong with test's rows as a whole, and is no one column's fault.

    Attributes:
        kind: Rows were loaded twice; the load was cut short; it holds many times its usual rows;
            it is an earlier period again; or its times are lost.
        explanation, remedy: The same in words, and what to do.
        verdict: "warn" if it is too slight to stop the run.
        since: The day on which it began, if the times are dates.
        history: The number of rows in each period, if that shows the fault.
    """

    kind: LoadFaultKind
    explanation: str
    remedy: str
    verdict: Verdict
    since: date | None = None
    history: History | None = None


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
    shared: float | None  # None if train is a baseline


class Periods(Facts):
    """What `time_column` showed."""

    column: str
    overlap: float  # the share of test rows that lie before the end of train
    past_aucs: tuple[float, ...]  # of train's last periods, each against those before it
    moving_columns: tuple[str, ...]  # left out of the AUC, and judged by their history alone
    unit: str | None = None  # what one period is, such as "day"
    train_periods: int = 0
    test_periods: int = 0
    pooled_periods: int = 0  # of train's latest, which joined a small test for the AUC
    no_history: str | None = None  # why the splits were compared as if there were no time
    recent: tuple[str, ...] = ()  # the latest periods, each by a time near its middle; test's last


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
    """What a comparison found. It holds aggregates only, and so may be sent to a chat.

    Attributes:
        verdict: "pass", "warn" or "fail": the worst of the checks that decide.
        checks: Each check that ran, with its own verdict and description.
        load_faults: What is wrong with test's rows as a whole. It needs a `time_column`.
        auc, auc_interval, p_value: The classifier's held-out AUC, its 95% interval, and its chance
            under matching splits. They mean nothing unless `has_auc`.
        has_auc: False if no column, or too few rows, were left for a classifier.
        threshold, threshold_reason, warn_threshold: The AUCs above which the gate fails and
            warns, and why the first is what it is.
        rows: How many rows each side has, and how many were sampled.
        importances: For each column that the classifier saw, the fall in AUC when it is shuffled.
        culprits: The columns to blame, worst first.
        columns: Every compared column with its own verdict, the culprits first.
        settled: False if the splits still differed when the search for culprits stopped.
        set_aside: The columns that were not compared, each with the reason.
        waivers: The entries of `accept`, and whether each has expired.
        decisions: The entries of `accept` and `new_normal` that were in force.
        type_changes: The columns whose type differs, though their values may agree.
        target_shift: How the target's distribution differs, if it does.
        target_leaks, target_not_scanned: The columns that give the target away, or why they
            could not be sought.
        target_relation: Whether the features still predict the target. It needs labels in test.
        joint_reliance: As a culprit's `reliance`, for all of the culprits at once.
        new_gaps: The missing values and placeholders that newly cover over 2% of test.
        shared_rows: The share of test's rows that occur in train too. None if train is a baseline.
        groups, recommended_group: The entities on each side, and a column to set as `group`.
        periods: With `time_column`, how time was cut and which columns move with it.
        probabilities: The histogram of the classifier's scores.
        settings: Those that were used.
        judged_on: The day of the comparison, in UTC. Results of 0.2.0 lack it, and `columns`.
    """

    verdict: Verdict
    checks: tuple[CheckResult, ...]
    load_faults: tuple[LoadFault, ...] = ()
    auc: float
    auc_interval: tuple[float, float]
    p_value: float
    threshold: float
    threshold_reason: str
    warn_threshold: float
    rows: RowCounts
    importances: tuple[Importance, ...]
    culprits: tuple[Culprit, ...]
    columns: tuple[ComparedColumn, ...] = ()
    settled: bool
    set_aside: tuple[SetAside, ...]
    waivers: tuple[Waiver, ...]
    decisions: tuple[Decision, ...] = ()
    type_changes: tuple[TypeChange, ...]
    target_shift: TargetShift | None
    target_leaks: tuple[TargetLeak, ...] = ()
    target_not_scanned: str | None = "no target is set"
    target_relation: TargetRelation | None = None
    joint_reliance: float | None = None
    new_gaps: tuple[NewGap, ...]
    shared_rows: SharedRows | None = None
    groups: Groups | None
    recommended_group: str | None
    periods: Periods | None
    probabilities: Histogram
    settings: dict[str, Any]
    judged_on: date | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def has_auc(self) -> bool:
        return bool(self.importances)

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
