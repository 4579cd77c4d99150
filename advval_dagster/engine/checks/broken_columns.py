"""A column with a defect, in any share of its rows, or one that has left its history.

The AUC sees neither: a fault in a share f of the rows lifts it only to 0.5 + f / 2, and columns
that move with time are left out of it.
"""

from advval_dagster.engine.checks.check import Comparison, Outcome, listed
from advval_dagster.engine.findings import worst_by_column
from advval_dagster.result import worst


def run(comparison: Comparison) -> Outcome:
    found = worst_by_column(comparison.findings)
    text = "No column has a defect, and no segment differs."
    if comparison.baseline.timeline is not None:
        text = "No column has a defect, and none lies outside its usual range."
    if any(fault.verdict == "fail" for fault in comparison.facts["load_faults"]):
        text = (
            "No column holds values that train never has. Since the load is broken, the columns "
            "were not judged in any other way."
        )
    if found:
        parts = [f"{one.name!r}: {one.explanation.text.removesuffix('.')}" for one in found]
        text = f"{listed(parts)}."
    return Outcome(
        worst(finding.ruling.verdict for finding in found),
        text,
        [finding.name for finding in found],
        {"defects": sum(finding.ruling.is_defect for finding in found)},
    )
