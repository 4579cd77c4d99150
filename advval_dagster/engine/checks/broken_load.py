"""A load that is doubled, cut short, swollen or stale, or whose times are lost."""

from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.result import worst


def run(comparison: Comparison) -> Outcome:
    faults = comparison.facts["load_faults"]
    text = "The load is not doubled, cut short or stale."
    waiver = comparison.splits.waiver_of(str(comparison.settings.time_column))
    if waiver and waiver.kind == "load" and not waiver.expired:
        text = f"Faults of the load are accepted until {waiver.until}."
    elif comparison.baseline.timeline is None:
        text = f"Only the load's times were checked: {comparison.splits.no_history}."
    elif not comparison.baseline.table_periods.any():
        text = "Only the load's times were checked: the table's new normal starts with test."
    text = " ".join(f"{fault.explanation} {fault.remedy}" for fault in faults) or text
    return Outcome(worst(fault.verdict for fault in faults), text, figures={"faults": len(faults)})
