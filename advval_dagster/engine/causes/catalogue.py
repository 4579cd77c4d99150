"""Every cause. Each takes one column's two distributions, in any subset of the rows, proposes what
happened, undoes it, and gives a finding only if the sides then match."""

from collections.abc import Callable
from typing import NamedTuple

from advval_dagster.engine.causes import (
    frozen,
    items,
    labels,
    missing,
    outliers,
    rounding,
    scale,
    vectors,
)
from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import Kind, Label, Quantity
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.sample.marginals import Marginals


class Entry(NamedTuple):
    """`partial` if the cause finds a fault in any share of the rows, and says which they are."""

    cause: Callable[[Marginals], Finding | None]
    kind: type[Kind]
    partial: bool = False


# The plainest first, each with the kind of column that it is for.
CAUSES = (
    Entry(missing.missing_values, Kind, partial=True),
    Entry(missing.placeholder, Kind, partial=True),
    Entry(missing.text_among_numbers, Kind, partial=True),
    Entry(labels.respelled, Label, partial=True),
    Entry(frozen.one_value, Kind),
    Entry(labels.truncated, Label),
    Entry(labels.renamed, Label, partial=True),
    Entry(rounding.rounded, Quantity),
    Entry(scale.rescaled, Quantity),
    Entry(outliers.out_of_range, Quantity, partial=True),
    Entry(frozen.vanished_value, Kind, partial=True),
    Entry(labels.new_labels, Label),
)


def find_cause(sides: Marginals, partial_only: bool = False) -> Finding | None:
    """The first cause that may be a defect, or else the first that explains the difference."""
    if sides.column.contents is not None:
        return _cause_in_contents(sides, partial_only)
    drift = None
    for cause, kind, partial in CAUSES:
        if not isinstance(sides.column.kind, kind) or (partial_only and not partial):
            continue
        if (finding := cause(sides)) and finding.proof:
            return finding
        if finding and (finding.kind == "missing" or not sides.share_moved(MISSING)):
            if not partial:  # all rows have moved, so those at the edge are no fault of their own
                return drift or finding
            drift = drift or finding
    return drift


def _cause_in_contents(sides: Marginals, partial_only: bool) -> Finding | None:
    """Of vectors or lists, whose labels only tell them apart."""
    is_vector = isinstance(sides.column.contents, Vectors)
    found = [vectors.vector_defect(sides) if is_vector else missing.placeholder(sides)]
    found.append(missing.missing_values(sides))
    if not partial_only:
        found.append(frozen.one_value(sides))
    if is_vector and not partial_only:
        found.append(vectors.changed_direction(sides))
    elif not is_vector and (among := items.item_sides(sides)):
        finding = find_cause(among, partial_only)
        found.append(finding and items.as_finding_in_lists(finding, sides))
    return max(filter(None, found), key=lambda finding: bool(finding.proof), default=None)
