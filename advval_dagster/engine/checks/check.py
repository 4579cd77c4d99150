"""What a check is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.detect.classifier import Separation
from advval_dagster.engine.findings import Finding
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.result import Verdict
from advval_dagster.settings import Settings

MOST_LISTED = 10


@dataclass(frozen=True)
class Comparison:
    """What the detectors found, for the checks to report.

    Attributes:
        findings: Against single columns, with their verdicts. Some may pass.
        facts: The fields of `Result` that are known so far.
    """

    splits: Splits
    baseline: Baseline
    settings: Settings
    findings: Sequence[Finding]
    separation: Separation
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Outcome:
    """What a check found.

    Attributes:
        description: In plain text, with what to do about it.
        columns: Those that it blames.
        figures: Numbers that a host may plot over time.
        facts: Fields of `Result` that this check fills, or adds to.
    """

    verdict: Verdict
    description: str
    columns: Sequence[str] = ()
    figures: Mapping[str, float] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)


def listed(found: Sequence[str]) -> str:
    rest = [f"{len(found) - MOST_LISTED:,} more"] if len(found) > MOST_LISTED else []
    return "; ".join([*found[:MOST_LISTED], *rest])
