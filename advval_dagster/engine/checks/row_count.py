"""A period with far fewer or more rows than usual, which may be no more than a quiet day."""

from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.detect.load.volume import row_counts, whole_periods


def run(comparison: Comparison) -> Outcome:
    timeline = comparison.baseline.timeline
    departure = timeline and row_counts(timeline, whole_periods(comparison.baseline))
    if not timeline or not departure:
        why = comparison.splits.no_history or "too few periods have passed since the new normal"
        return Outcome("pass", f"There is no history of row counts: {why}.")
    found, unit = departure.forecast, timeline.grid.unit
    figures = {
        "rows": found.series.values[departure.first],
        "expected": found.expected[departure.first],
    }
    if not departure.severity:
        return Outcome("pass", f"Test has a usual number of rows for a {unit}.", figures=figures)
    subject = "Test has" if timeline.test_periods == 1 else f"One {unit} of test has about"
    text = f"{subject} {departure.explanation()} Check that the load is complete, and ran once."
    return Outcome("warn", text, figures=figures)
