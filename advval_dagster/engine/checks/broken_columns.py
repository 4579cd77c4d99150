"""A column with a proven defect, in any share of its rows, or one that has left its history.

The AUC sees neither: a fault in a share f of the rows lifts it only to 0.5 + f / 2, and columns
that move with time are left out of it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.causes.swapped import LEAST_DISTANCE, swapped
from advval_dagster.engine.checks.blame import Blame
from advval_dagster.engine.checks.check import Comparison, Outcome, listed
from advval_dagster.engine.checks.recent_past import RecentPast
from advval_dagster.engine.checks.reference import Reference
from advval_dagster.engine.checks.segment_search import SegmentSearch
from advval_dagster.engine.model.elimination import MAX_CULPRITS
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.result import worst

MAX_SWAP_SUSPECTS = 20
MAX_SEGMENT_FINDINGS = 5


def run(comparison: Comparison) -> Outcome:
    splits, history = comparison.splits, comparison.history
    reference = Reference(splits) if history is None else RecentPast(splits, history)
    blames = _column_blames(reference)
    blames |= _segment_blames(reference, blames, comparison.settings.seed)

    waived = {column.name for column in splits.waived}
    for name in waived & blames.keys():
        blames[name] = replace(blames[name], verdict="fail" if blames[name].defect else "pass")
    found = [blame for blame in blames.values() if blame.verdict != "pass"]
    found.sort(key=lambda blame: (blame.verdict != "fail", not blame.defect, -blame.share))
    text = "No column has a proven defect, and no segment differs."
    if history is not None:
        text = "No column has a proven defect, or lies outside its own history."
    if found:
        text = (
            listed([f"{one.column.name!r}: {one.explanation.removesuffix('.')}" for one in found])
            + "."
        )
    verdict = worst(blame.verdict for blame in found)
    # What only warns is described, and is no culprit of a run that something else stops.
    culprits = [blame for blame in found if blame.verdict == verdict]
    explained = [
        replace(one, verdict="pass")
        for one in blames.values()
        if one.verdict != verdict or not found
    ]
    defects = sum(blame.defect for blame in found)
    if comparison.settings.on_drift == "warn" and verdict == "fail" and not defects:
        verdict = "warn"
    names = [blame.column.name for blame in found]
    return Outcome(verdict, text, names, {"defects": defects}, (*culprits, *explained))


def _column_blames(reference: Reference) -> dict[str, Blame]:
    found: dict[str, tuple[Marginals, Finding]] = {}
    moved: list[Marginals] = []
    for name in reference.sides:
        sides, finding = reference.examine(name)
        if finding is not None:
            found[name] = sides, finding
        is_moved = sides.order_distance > max(LEAST_DISTANCE, sides.tolerance)
        if is_moved and len(moved) < MAX_SWAP_SUSPECTS:
            moved.append(sides)
    found |= {sides.column.name: (sides, finding) for sides, finding in _swaps(moved)}
    suspects = [found[name] for name in reference.sides if name in found]
    suspects.sort(key=lambda suspect: -suspect[1].proof)
    inquiry = reference.inquiry({sides.column.name for sides, finding in suspects if finding.novel})
    blames = {
        sides.column.name: inquiry.blame(sides, finding)
        for sides, finding in suspects[:MAX_CULPRITS]
    }
    return reference.completed(blames)


def _swaps(moved: Sequence[Marginals]) -> Iterator[tuple[Marginals, Finding]]:
    taken: set[str] = set()
    for pair in combinations(moved, 2):
        names = {sides.column.name for sides in pair}
        if not names & taken and (findings := swapped(*pair)):
            taken |= names
            yield from zip(pair, findings, strict=True)


def _segment_blames(
    reference: Reference, known: Mapping[str, Blame], seed: int
) -> dict[str, Blame]:
    """The strongest first, since a broken column makes others seem to differ in its own ranges."""
    broken = {name for name, blame in known.items() if blame.verdict != "pass"}
    columns = [reference.columns[name] for name in reference.sides if name not in broken]
    search = SegmentSearch(columns, reference.searched(), reference.is_steady, seed)
    found: dict[str, Blame] = {}
    inquiry = reference.inquiry({name for name, blame in known.items() if blame.defect})
    for _ in range(MAX_SEGMENT_FINDINGS):
        blames = (
            reference.blame_in(difference, inquiry) for difference in search.strongest(found.keys())
        )
        if (blame := next(filter(None, blames), None)) is None:
            break
        found[blame.column.name] = blame
    return found
