"""The decisions in force for a gate: those in its code, and those made in run config."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

from advval_dagster.errors import InputError
from advval_dagster.result import Decision, Result
from advval_dagster.settings import Settings

DECIDING = ("accept", "new_normal")
Subject = tuple[str, str]  # a setting, and a column


@dataclass(frozen=True)
class Terms:
    """What one run of a gate judges by.

    Attributes:
        given: The settings of the code and of this run's config.
        changes: What this run's config decides. None withdraws a decision.
        remembered: What earlier runs decided. It counts over the code, and under `changes`.
    """

    given: Settings
    changes: Mapping[Subject, Decision | None]
    remembered: Sequence[Decision] = ()

    @classmethod
    def of(cls, in_code: Settings, config: Mapping[str, Any], run_id: str) -> "Terms":
        """Called in the step: the Launchpad shows an error in planning as a server's crash."""
        defaults = in_code.model_dump(mode="json")
        options = {name: value for name, value in config.items() if value != defaults[name]}
        changes: dict[Subject, Decision | None] = {}
        for setting in filter(options.__contains__, DECIDING):
            withdrawn = [column for column, entry in options[setting].items() if entry is None]
            changes |= {(setting, column): None for column in withdrawn}
            entries = defaults[setting] | options[setting]
            options[setting] = {name: entries[name] for name in entries if name not in withdrawn}
        given = in_code.updated(**options)
        # The Launchpad fills in the code's entries, and that decides nothing.
        coded = _stated(in_code)
        for one in _stated(given):
            if one not in coded:
                changes[subject(one)] = one.model_copy(update={"run_id": run_id})
        return cls(given, changes)

    @property
    def settings(self) -> Settings:
        entries = {setting: dict(getattr(self.given, setting)) for setting in DECIDING}
        for one in self.applied_to(self.remembered):
            entry = {"until": one.day, "kind": one.kind} if one.kind else one.day
            entries[one.setting][one.column] = entry
        return self.given.updated(**entries)

    @property
    def in_force(self) -> list[Decision]:
        """Those that runs made come first."""
        made = self.applied_to(self.remembered)
        subjects = set(map(subject, made))
        coded = [one for one in _stated(self.settings) if subject(one) not in subjects]
        return [*made, *unexpired(coded)]

    def applied_to(self, earlier: Iterable[Decision]) -> list[Decision]:
        """`earlier` with this run's changes. A decision that is repeated keeps its first run."""
        kept: dict[Subject, Decision | None] = {subject(one): one for one in earlier}
        for about, made in self.changes.items():
            before = kept.get(about)
            if not (made and before and (made.day, made.kind) == (before.day, before.kind)):
                kept[about] = made
        return unexpired(one for one in kept.values() if one)

    def refused_by(self, error: InputError) -> list[Decision]:
        """The decisions of earlier runs that `error` names by setting and column."""
        return [
            one
            for one in self.remembered
            if subject(one) not in self.changes
            and any(one.setting in text and repr(one.column) in text for text in error.problems)
        ]

    def without(self, decisions: Collection[Decision]) -> "Terms":
        return replace(self, remembered=[one for one in self.remembered if one not in decisions])

    def attributed(self, result: Result) -> Result:
        """`result`, in which each decision names the run that made it."""
        nearest_first = sorted(self.in_force, key=lambda one: -len(one.column))

        def with_run(found: Decision) -> Decision:
            own = (one for one in nearest_first if one.setting == found.setting)
            runs = (one.run_id for one in own if is_within(found.column, one.column))
            return found.model_copy(update={"run_id": next(runs, None)})

        return result.model_copy(update={"decisions": tuple(map(with_run, result.decisions))})


def subject(decision: Decision) -> Subject:
    return decision.setting, decision.column


def is_within(column: str, named: str) -> bool:
    """A setting that names a nested column holds for each of its fields."""
    return column == named or column.startswith(f"{named}.")


def has_expired(decision: Decision) -> bool:
    return decision.setting == "accept" and decision.day < today()


def unexpired(decisions: Iterable[Decision]) -> list[Decision]:
    return [one for one in decisions if not has_expired(one)]


def today() -> date:
    return datetime.now(UTC).date()


def _stated(settings: Settings) -> list[Decision]:
    waivers = (
        Decision(setting="accept", column=column, day=entry.until, kind=entry.kind)
        for column, entry in settings.acceptances.items()
    )
    starts = (
        Decision(setting="new_normal", column=column, day=day)
        for column, day in settings.new_normal.items()
    )
    return [*waivers, *starts]
