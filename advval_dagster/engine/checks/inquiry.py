"""Follow up a column's finding: where its rows are, and whether it is a defect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from advval_dagster.engine.causes.catalogue import find_cause
from advval_dagster.engine.causes.finding import Finding, Proof
from advval_dagster.engine.causes.outliers import is_far_out
from advval_dagster.engine.causes.shift import describe_shift
from advval_dagster.engine.causes.witnesses import is_defect, testimony
from advval_dagster.engine.checks.blame import Blame
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.sample.marginals import DISTANCE_LIMIT, ONE_SHARE_Z, Marginals
from advval_dagster.engine.sample.segments import MAX_SHARE, Segment, locate
from advval_dagster.result import Verdict
from advval_dagster.result.wording import COMMON

MOST_USUAL = 0.2  # however much a column moves, a cause must fit its segment about this well
MAX_GROWTH = 1.5  # a segment that grew or shrank by more holds other rows than before


@dataclass(frozen=True)
class Inquiry:
    """The columns that have a say about the others.

    Attributes:
        witnesses: Those that are not themselves plainly broken.
        time: The time column, whose stretches have no counterpart in train.
    """

    witnesses: Sequence[Column]
    time: Column | None

    def blame(self, sides: Marginals, finding: Finding) -> Blame:
        """For a finding in all the rows that `sides` counts."""
        witnesses = [column for column in self.witnesses if column is not sides.column]
        heard = (
            "silent"
            if finding.proof in (Proof.NONE, Proof.CERTAIN)
            else testimony(finding, sides, witnesses)
        )
        defect = is_defect(finding, heard)
        if heard == "other rows":
            finding = as_drift(finding, sides)
        segment = self._located(sides, finding, witnesses)
        if segment is None:
            # A value that went, or came, in a few rows is worth a look even if it is not proven.
            doubtful = (
                finding.proof is Proof.POSSIBLE
                and finding.share < MAX_SHARE
                and finding.kind != "unit"
            )
            return Blame(
                sides, finding, "fail" if defect else "warn" if doubtful else "pass", defect
            )
        inner = self.blame_in(sides, segment, refuted=heard == "other rows")
        if inner and (inner.defect or not defect):
            return inner
        verdict: Verdict = (
            "fail" if defect else "warn" if finding.novel and heard == "other rows" else "pass"
        )
        shown = inner.sides if inner else sides
        return Blame(
            shown, finding, verdict, defect, segment, _share(sides, segment), is_within=False
        )

    def blame_in(self, sides: Marginals, segment: Segment, refuted: bool = False) -> Blame | None:
        """None unless the segment holds the same rows as ever, whose values can be compared."""
        train, test = (rows[segment.rows[rows]] for rows in sides.rows_by_side)
        if segment.column is self.time:
            train = sides.rows_by_side[0]
        elif min(len(train), len(test)) < COMMON or _has_grown(sides, len(train), len(test)):
            return None
        usual = sides.usual and min(sides.usual, MOST_USUAL)
        inner = Marginals.of(sides.column, sides.sample, np.concatenate([train, test]), usual)
        finding = find_cause(inner)
        if (
            finding is None
            and inner.match()
            and inner.order_distance < DISTANCE_LIMIT * inner.noise
        ):
            return None
        finding = finding or Finding("distribution", describe_shift(inner))
        if finding.proof is Proof.POSSIBLE and finding.kind != "unit":
            finding = as_drift(finding, inner)  # among so many segments, some look like that
        elif finding.kind == "distribution" and finding.novel and finding.hit is not None:
            # A segment has too few rows to show how far its honest values reach.
            finding = finding if is_far_out(sides, finding.hit) else as_drift(finding, inner)
        witnesses = [
            column for column in self.witnesses if column not in (sides.column, segment.column)
        ]
        heard = (
            "other rows"
            if refuted
            else testimony(finding, inner, witnesses)
            if finding.proof
            else "silent"
        )
        defect = is_defect(finding, heard)
        if heard == "other rows" and not defect:
            finding = as_drift(finding, inner)
        return Blame(
            inner, finding, "fail" if defect else "warn", defect, segment, _share(sides, segment)
        )

    def _located(
        self, sides: Marginals, finding: Finding, witnesses: list[Column]
    ) -> Segment | None:
        hit = finding.hit
        if hit is None or not finding.side or finding.share > MAX_SHARE or not sides.is_new(hit):
            return None
        rows = (sides if finding.kind == "missing" else sides.filled()).rows_by_side[1]
        keys = [*witnesses, *([] if self.time is None else [self.time])]
        return locate(keys, rows, hit[sides.column.codes[rows]])


def as_drift(finding: Finding, sides: Marginals) -> Finding:
    """The same difference, with no word of a fault."""
    if finding.kind in ("missing", "labels", "distribution"):
        return replace(finding, proof=Proof.NONE)
    return replace(
        finding, kind="distribution", explanation=describe_shift(sides), proof=Proof.NONE
    )


def _share(sides: Marginals, segment: Segment) -> float:
    return float(segment.rows[sides.rows_by_side[1]].mean())


def _has_grown(sides: Marginals, train: int, test: int) -> bool:
    old, new = np.array([train, test]) / sides.sizes
    by_chance = ONE_SHARE_Z * sides.noise * np.sqrt((old + new) / 2)
    return bool(abs(new - old) > by_chance and max(new / old, old / new) > MAX_GROWTH)
