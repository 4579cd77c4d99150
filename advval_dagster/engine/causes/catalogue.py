"""Every cause. Each takes one column's two distributions, in any subset of the rows, proposes what
happened, undoes it, and gives a finding only if the sides then match."""

from collections.abc import Callable
from typing import NamedTuple

from advval_dagster.engine.causes import frozen, labels, missing, outliers, rounding, scale
from advval_dagster.engine.causes.finding import Finding
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import Kind, Label, Quantity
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
