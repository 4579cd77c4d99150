"""The items of a column of lists, as a column of their own, to which every cause applies."""

from dataclasses import replace

import numpy as np

from advval_dagster.engine.causes.finding import Finding, Proof
from advval_dagster.engine.columns.lists import Lists
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample, renumbered

AMONG_ITEMS = "among its items, "


def item_sides(sides: Marginals) -> Marginals | None:
    """A row for each distinct item of each list, so that an item's count is one of real rows.
    None if a side has no items."""
    lists, sample = sides.column.contents, sides.sample
    assert isinstance(lists, Lists)
    rows = np.concatenate(sides.rows_by_side)
    held = lists.matrix[sides.column.codes[rows]]
    owners = np.repeat(rows, np.diff(held.indptr))
    is_test = sample.is_test[owners]
    if is_test.all() or not is_test.any():
        return None
    items = replace(lists.items, codes=held.indices.astype(np.intp))
    # The table's other columns share the budget of false alarms.
    spread = Sample(
        sample.columns, is_test, renumbered(sample.clusters[owners]), sample.is_timeline
    )
    return Marginals.of(items, spread, usual=sides.usual)


def as_finding_in_lists(finding: Finding, sides: Marginals) -> Finding:
    """What was found among the items, said of the lists that hold them."""
    assert sides.column.contents is not None
    finding = replace(finding, explanation=AMONG_ITEMS + finding.explanation)
    # Witnesses speak of rows with certain values, and so cannot say if these are other rows.
    if finding.proof is not Proof.CERTAIN and (finding.hit is None or not finding.side):
        finding = replace(finding, proof=Proof.NONE)
    if finding.hit is None:
        return finding
    hit = sides.column.contents.matrix @ finding.hit > 0
    share = sides.shares[1, hit].sum() if finding.side else finding.share
    return replace(finding, hit=hit, share=share)
