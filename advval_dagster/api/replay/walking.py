"""Judge the periods in order, each against the earlier ones that a Dagster gate would load."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta

from advval_dagster.api.replay.held import HeldPeriods
from advval_dagster.api.replay.judges import Judges
from advval_dagster.api.replay.verdict import Question
from advval_dagster.result.replay import ReplayedPeriod
from advval_dagster.settings import Acceptance, Settings


class Replayer:
    """Walks through the held periods, as often as settings are to be tried.

    Attributes:
        first: The first period to judge. Those before it came before the gate, and count as sound.
        reasons: Why each column was first set aside.
    """

    def __init__(
        self,
        held: HeldPeriods,
        first: int,
        lookback: int,
        judges: Judges,
        report: Callable[[str], None],
    ) -> None:
        self.held, self.first = held, first
        self.reasons: dict[str, str] = {}
        self._lookback, self._judges, self._report = lookback, judges, report
        self._count = len(held.starts) - first

    def walk(
        self, settings: Settings, purpose: str, kept: Mapping[int, ReplayedPeriod]
    ) -> list[ReplayedPeriod]:
        """The places in the walk that `kept` has an answer for are not judged again."""
        found: list[ReplayedPeriod] = []
        for place in range(self._count):
            if place in kept:
                found.append(kept[place])
                continue
            self._report(f"{purpose}: period {place + 1} of {self._count}")
            period, reasons = self._judges.first_of(self._questions(found, settings, kept))
            self.reasons = reasons | self.reasons
            found.append(period)
        return found

    def day(self, at: int) -> date:
        """On which a period starts. Where the times are no dates, decisions are as of today."""
        start = self.held.starts[at]
        return start.date() if isinstance(start, datetime) else datetime.now(UTC).date()

    def _questions(
        self,
        found: Sequence[ReplayedPeriod],
        settings: Settings,
        kept: Mapping[int, ReplayedPeriod],
    ) -> Iterator[Question]:
        """The next one, and then those that would follow if the latest verdict went on."""
        guessed: list[ReplayedPeriod | None] = [*[None] * self.first, *found]
        for place in range(len(found), self._count):
            at = self.first + place
            if place not in kept:
                yield Question(self._earlier(guessed), at, self._in_force(at, settings))
            guessed.append(kept.get(place, guessed[-1]))

    def _earlier(self, past: Sequence[ReplayedPeriod | None]) -> tuple[int, ...]:
        """The latest `lookback` sound periods, and those of the latest `lookback` that drifted.

        A defect that a decision covers has stopped no period, since each is judged with them all.
        """
        at = len(past)
        sound: list[int] = []
        drifted: list[int] = []
        for before in reversed(range(at)):
            if len(sound) == self._lookback:
                break
            period = past[before]
            if period is None or period.verdict != "fail":
                sound.append(before)
            elif not period.has_defect and before >= at - self._lookback:
                drifted.append(before)
        return tuple(sorted(sound + drifted))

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
