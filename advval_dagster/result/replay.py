"""What a gate would have said of each past period."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal, Self

from advval_dagster.errors import InputError
from advval_dagster.result import CheckResult, Culprit, Facts, LoadFault, SetAside, Unit, Verdict
from advval_dagster.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

REPLAY_FORMAT = 1
DEFAULT_LOOKBACK = 56  # eight of each weekday
DEFAULT_PERIODS = 90

Start = datetime | int  # a whole number, where the time column holds no dates


class ReplayedPeriod(Facts):
    """The gate's answer for one period.

    Attributes:
        start: When the period begins.
        rows: How many rows the table has in it.
        history: How many earlier periods it was compared with.
        verdict: "pass", "warn" or "fail". A period that could not be evaluated fails.
        problem: Why it could not be evaluated, if so.
        culprits, load_faults: As in a `Result`.
        lesser: The columns that differ too, by less than the culprits.
        not_compared: The columns that were set aside in this period, though not in all.
        cautions: The checks that warned and do not count toward the verdict.
        auc: None if no classifier was fitted.
        recommended_group: As in a `Result`.
    """

    start: Start
    rows: int
    history: int
    verdict: Verdict
    problem: str | None = None
    culprits: tuple[Culprit, ...] = ()
    load_faults: tuple[LoadFault, ...] = ()
    lesser: tuple[str, ...] = ()
    not_compared: tuple[str, ...] = ()
    cautions: tuple[CheckResult, ...] = ()
    auc: float | None = None
    recommended_group: str | None = None

    @property
    def has_broken_load(self) -> bool:
        return any(fault.verdict == "fail" for fault in self.load_faults)

    @property
    def has_defect(self) -> bool:
        return self.has_broken_load or any(one.is_failing_defect for one in self.culprits)

    def verdict_of(self, column: str) -> Verdict | None:
        """None if the column was not judged. A broken load hides how most columns differ."""
        for culprit in self.culprits:
            if culprit.column == column:
                return culprit.verdict
        if column in self.lesser:
            return "warn"
        is_hidden = self.problem or self.has_broken_load or column in self.not_compared
        return None if is_hidden else "pass"


@dataclass(frozen=True)
class AlarmRun:
    """An incident: consecutive periods that were all stopped, or that all got a warning."""

    verdict: Verdict
    periods: tuple[ReplayedPeriod, ...]


class PeriodFigures(Facts):
    """A statistic in each replayed period. It is None where too few rows have a value."""

    name: str
    unit: Unit  # dates are in seconds since 1970
    values: tuple[float | None, ...]


class ReplayedColumn(Facts):
    name: str
    statistics: tuple[PeriodFigures, ...]


class VerdictChange(Facts):
    start: Start
    before: Verdict
    after: Verdict


class Suggestion(Facts):
    """A change of one setting. The periods were judged again with it and those before it.

    Attributes:
        setting, value: The setting, and its whole new value.
        columns: Those that it is about. "*" is the whole table.
        spared: The periods whose verdict became milder.
        added: The periods whose verdict became graver.
    """

    setting: Literal["group", "ignore", "new_normal"]
    value: str | list[str] | dict[str, str]
    columns: tuple[str, ...]
    spared: tuple[VerdictChange, ...]
    added: tuple[VerdictChange, ...]


class Replay(Facts):
    """What a gate would have said of each past period. It holds aggregates only.

    Attributes:
        periods: Those that were judged, in order.
        suggestions: Settings that would have spared alarms, each on top of those before it.
        columns: Each judged column, with a few statistics of every period.
        statistic_rows: The most rows of a period that those statistics are taken from.
        set_aside: The columns that were not compared, in some periods or in all, and why.
        first_start: When the earliest period begins that served as history.
        empty: The starts of the periods among `periods` that have no rows, and were not judged.
        unfinished: The start of the table's last period, if it was left out for not being over.
        untimed_share: The share of sampled rows whose time is missing or far from all others.
        timezone: The one in which the periods were cut, if the time column has any.
        lookback, settings: Those that were used.
    """

    periods: tuple[ReplayedPeriod, ...]
    suggestions: tuple[Suggestion, ...]
    columns: tuple[ReplayedColumn, ...]
    statistic_rows: int
    set_aside: tuple[SetAside, ...]
    first_start: Start
    empty: tuple[Start, ...]
    unfinished: Start | None
    untimed_share: float
    timezone: str | None
    lookback: int
    settings: dict[str, Any]

    @property
    def incidents(self) -> tuple[AlarmRun, ...]:
        runs = groupby(self.periods, lambda period: period.verdict)
        return tuple(AlarmRun(verdict, tuple(run)) for verdict, run in runs if verdict != "pass")

    @property
    def suggested_settings(self) -> dict[str, Any]:
        """The settings that are not at their defaults, once every suggestion is followed."""
        defaults = Settings().model_dump(mode="json")
        chosen = self.settings | {one.setting: one.value for one in self.suggestions}
        return {name: value for name, value in chosen.items() if value != defaults.get(name)}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each period: start, verdict, culprits, load_faults, rows, auc and problem."""
        import pandas as pd

        starts = [period.start for period in self.periods]
        if self.timezone:
            starts = pd.to_datetime(starts, utc=True).tz_convert(self.timezone)
        return pd.DataFrame(
            {
                "start": starts,
                "verdict": [period.verdict for period in self.periods],
                "culprits": [[one.column for one in period.culprits] for period in self.periods],
                "load_faults": [[one.kind for one in own.load_faults] for own in self.periods],
                "rows": [period.rows for period in self.periods],
                "auc": pd.array([period.auc for period in self.periods], "float64"),
                "problem": [period.problem for period in self.periods],
            }
        )

    def to_dict(self) -> dict[str, Any]:
        return {"format": REPLAY_FORMAT, **self.model_dump(mode="json")}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The replay that `to_dict` gave, in this release or an earlier one."""
        if stored.get("format") != REPLAY_FORMAT or "lookback" not in stored:
            raise InputError(
                f"This is no replay of format {REPLAY_FORMAT}, the latest that this release reads. "
                "Pass what a replay's to_dict() gave, or upgrade advval_dagster."
            )
        return cls.model_validate(stored)

    def to_code(self, asset: str = "my_table") -> str:
        """Python that sets up the gate, with the suggested settings, on the asset of this key."""
        from advval_dagster.report.replay.code import gate_code

        return gate_code(self, asset)

    def to_html(self) -> str:
        """The report, as one page that needs no other file and no network."""
        from advval_dagster.report.replay.page import render

        return render(self, "page.html")

    def _repr_html_(self) -> str:
        from advval_dagster.report.replay.page import render

        return render(self, "report.html")

    def __str__(self) -> str:
        from advval_dagster.report.replay.words import summary

        return summary(self)

    __repr__ = __str__
