"""Evidence with its verdict and its explanation, and which of it a result names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.decide import Ruling, decide, waived
from advval_dagster.engine.detect.entities import EntityChange
from advval_dagster.engine.detect.evidence import Evidence
from advval_dagster.engine.detect.schema import LostColumn, NewColumn
from advval_dagster.engine.explain.causes import Explanation, explain
from advval_dagster.engine.patterns.swaps import Swapped
from advval_dagster.engine.patterns.unseen import Unseen
from advval_dagster.result import Verdict
from advval_dagster.settings import Settings


@dataclass(frozen=True)
class Finding:
    evidence: Evidence
    explanation: Explanation
    ruling: Ruling

    @property
    def name(self) -> str:
        return self.evidence.column.name

    @property
    def is_of_foreign_values(self) -> bool:
        """Whether no choice of rows could have caused it, and so no fault of the load."""
        pattern, is_defect = self.evidence.pattern, self.ruling.is_defect
        return isinstance(pattern, NewColumn) or (
            is_defect and isinstance(pattern, Unseen | LostColumn | EntityChange | Swapped)
        )

    @property
    def gravity(self) -> tuple[int, bool]:
        return get_args(Verdict).index(self.ruling.severity), self.ruling.is_defect


def judge(evidence: Evidence, baseline: Baseline, settings: Settings) -> Finding:
    splits = baseline.splits
    side = splits.train if evidence.is_in_train else splits.test
    ruling = decide(evidence.signal, settings, evidence.share, evidence.share * side.rows)
    explanation = explain(evidence, ruling.is_defect)
    waiver = splits.waiver_of(evidence.column.name)
    return Finding(evidence, explanation, waived(ruling, explanation.kind, waiver))


def worst_by_column(findings: Iterable[Finding]) -> list[Finding]:
    """Each column's gravest finding, if that warns or fails; and the gravest of those first."""
    worst: dict[str, Finding] = {}
    for finding in findings:
        known = worst.get(finding.name)
        if finding.ruling.severity != "pass" and (not known or finding.gravity > known.gravity):
            worst[finding.name] = finding
    return sorted(worst.values(), key=lambda one: (one.gravity, one.evidence.share), reverse=True)


def culprits_among(direct: Sequence[Finding], by_classifier: Sequence[Finding]) -> list[Finding]:
    """What decided the verdict, worst first. Lesser drift is described, but is no culprit."""
    known = {finding.name: finding for finding in direct}
    failing = [finding for finding in direct if finding.ruling.severity == "fail"]
    # Where the classifier needs a column, a detector may have said better what is wrong with it.
    needed = [_joined(known.get(finding.name), finding) for finding in by_classifier]
    is_stopped = any(one.ruling.severity == "fail" for one in (*failing, *by_classifier))
    lesser = [finding for finding in direct if finding.ruling.is_defect or not is_stopped]
    return list({finding.name: finding for finding in (*failing, *needed, *lesser)}.values())


def _joined(direct: Finding | None, by_classifier: Finding) -> Finding:
    """The detector's words, with the graver of the two verdicts."""
    if direct is None:
        return by_classifier
    if direct.gravity[0] >= by_classifier.gravity[0]:
        return direct
    # A defect in a few rows is not what lets the classifier tell the splits apart.
    return (
        by_classifier if direct.ruling.is_defect else replace(direct, ruling=by_classifier.ruling)
    )
