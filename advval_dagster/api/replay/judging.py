"""Judge the periods in order, each against the earlier ones that a Dagster gate would load."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta

from advval_dagster.api.lookback import is_covered
from advval_dagster.api.replay.reading import HeldPeriods
from advval_dagster.engine.checks import CHECKS
from advval_dagster.engine.compare import examine
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.errors import InputError
from advval_dagster.result import CheckResult, worst
from advval_dagster.result.replay import ReplayedPeriod
from advval_dagster.settings import Acceptance, Settings

# Of the checks that do not count toward the verdict, these need no further rows and fit no model.
CAUTIONS = ("no_new_gaps", "usual_row_count")
REPLAYED_CHECKS = [check for check in CHECKS if check.decides or check.name in CAUTIONS]


class Replayer:
    """Judges no period twice on the same history and settings.

    Attributes:
        first: The first period to judge. Those before it came before the gate, and count as sound.
        reasons: Why each column was first set aside.
    """

    def __init__(
        self, held: HeldPeriods, first: int, lookback: int, report: Callable[[str], None]
    ) -> None:
        self.held, self.first = held, first
        self.reasons: dict[str, str] = {}
        self._lookback, self._report = lookback, report
        self._known: dict[tuple[int, tuple[int, ...], str], ReplayedPeriod] = {}

    def walk(
        self, settings: Settings, purpose: str, passed_in: Sequence[ReplayedPeriod] = ()
    ) -> list[ReplayedPeriod]:
        """A period that passed in the walk `passed_in` is taken to pass again."""
        found: list[ReplayedPeriod] = []
        count = len(self.held.starts) - self.first
        for place in range(count):
            if passed_in and passed_in[place].verdict == "pass":
                found.append(passed_in[place])
                continue
            self._report(f"{purpose}: period {place + 1} of {count}")
            at = self.first + place
            earlier, own = self._earlier(at, found, settings), self._in_force(at, settings)
            key = at, tuple(earlier), own.model_dump_json()
            if key not in self._known:
                self._known[key] = self._judge(earlier, at, own)
            found.append(self._known[key])
        return found

    def day(self, at: int) -> date:
        """On which a period starts. Where the times are no dates, decisions are as of today."""
        start = self.held.starts[at]
        return start.date() if isinstance(start, datetime) else datetime.now(UTC).date()

    def _earlier(self, at: int, found: Sequence[ReplayedPeriod], settings: Settings) -> list[int]:
        """The latest `lookback` sound periods, and those of the latest `lookback` that drifted."""
        sound: list[int] = []
        drifted: list[int] = []
        for before in reversed(range(at)):
            if len(sound) == self._lookback:
                break
            period = found[before - self.first] if before >= self.first else None
            if period is None or period.verdict != "fail":
                sound.append(before)
                continue
            defects = {one.column: one.kind for one in period.culprits if one.is_failing_defect}
            if defects or period.has_broken_load:
                days = self.day(before), self.day(at)
                if is_covered(defects, period.has_broken_load, *days, settings):
                    sound.append(before)
            elif before >= at - self._lookback:
                drifted.append(before)
        return sorted(sound + drifted)

    def _in_force(self, at: int, settings: Settings) -> Settings:
        """With the decisions that held for this period. The engine goes by today's date, so a
        waiver that held then is given no end."""
        end = self.held.ends[at]
        last_day = (end - timedelta(seconds=1)).date() if isinstance(end, datetime) else date.max
        accept = {
            column: Acceptance(until=date.max, kind=waiver.kind)
            for column, waiver in settings.acceptances.items()
            if waiver.until >= self.day(at)
        }
        new_normal = {name: day for name, day in settings.new_normal.items() if day <= last_day}
        return settings.model_copy(update={"accept": accept, "new_normal": new_normal})

    def _judge(self, earlier: Sequence[int], at: int, settings: Settings) -> ReplayedPeriod:
        known = {
            "start": self.held.starts[at],
            "rows": self.held.table_rows[at],
            "history": len(earlier),
        }
        try:
            splits = read_splits(*self.held.splits(earlier, at, settings), settings)
            found = examine(splits, settings)
        except InputError as error:
            return ReplayedPeriod(**known, verdict="fail", problem=str(error))
        outcomes = {check: check.run(found) for check in REPLAYED_CHECKS}
        deciding = [outcome for check, outcome in outcomes.items() if check.decides]
        blamed = {culprit.column for culprit in found.facts["culprits"]}
        named = dict.fromkeys(name for outcome in deciding for name in outcome.columns)
        set_aside = dict.fromkeys(found.baseline.unjudged, "its new normal starts here")
        set_aside |= splits.set_aside
        set_aside |= {
            column.name: "accepted, and checked only for defects" for column in splits.waived
        }
        self.reasons = set_aside | self.reasons
        return ReplayedPeriod(
            **known,
            verdict=worst(outcome.verdict for outcome in deciding),
            culprits=found.facts["culprits"],
            load_faults=found.facts["load_faults"],
            lesser=tuple(name for name in named if name not in blamed),
            not_compared=tuple(set_aside),
            cautions=tuple(
                CheckResult(name=check.name, verdict=one.verdict, description=one.description)
                for check, one in outcomes.items()
                if not check.decides and one.verdict != "pass"
            ),
            auc=found.facts["auc"] if found.separation.has_auc else None,
            recommended_group=found.facts["recommended_group"],
        )
