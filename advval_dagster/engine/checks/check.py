"""What a check is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from advval_dagster.engine.checks.blame import Blame
from advval_dagster.engine.checks.history.history import History
from advval_dagster.engine.model.workers import Workers
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.result import Verdict
from advval_dagster.settings import Settings

MOST_LISTED = 10


@dataclass(frozen=True)
class Comparison:
    """What there is to judge.

    Attributes:
        history: None without a `time_column`, or with too few periods.
        blames, facts: From the checks that ran before.
    """

    splits: Splits
    history: History | None
    settings: Settings
    workers: Workers
    blames: tuple[Blame, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """What a check found.

    Attributes:
        description: In plain text, with what to do about it.
        columns: Those that it blames.
        figures: Numbers that a host may plot over time.
        blames: What it holds against columns, which become the result's culprits.
        facts: Fields of `Result` that this check fills, or adds to.
    """

    verdict: Verdict
    description: str
    columns: Sequence[str] = ()
    figures: Mapping[str, float] = field(default_factory=dict)
    blames: tuple[Blame, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)


def listed(found: Sequence[str]) -> str:
    rest = [f"{len(found) - MOST_LISTED:,} more"] if len(found) > MOST_LISTED else []
    return "; ".join([*found[:MOST_LISTED], *rest])
