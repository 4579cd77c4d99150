"""A period with far fewer or more rows than usual: a load that stopped early, or ran twice."""

import numpy as np

from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.history.departures import Departure
from advval_dagster.engine.history.forecast import forecast
from advval_dagster.engine.history.series import LOG, Series

MATERIAL_FACTOR = 1.8
TESTS = 3  # so that about one honest period in thirty would warn, were any change to matter


def run(comparison: Comparison) -> Outcome:
    timeline = comparison.splits.timeline
    if timeline is None:
        return Outcome(
            "pass", f"There is no history of row counts: {comparison.splits.no_history}."
        )
    counts = timeline.table_rows.astype(float)
    if len(counts) - timeline.past > 1:
        counts[-1] = np.nan  # the last of several periods takes in whatever remains
    series = Series(
        "rows",
        "{} rows",
        counts,
        1 / np.sqrt(counts),
        timeline.is_past,
        np.log(MATERIAL_FACTOR),
        LOG,
        "{:,.0f}".format,
    )
    (found,) = forecast([series], timeline, TESTS)
    departure, unit = Departure(found, timeline), timeline.grid.unit
    figures = {"rows": counts[departure.first], "expected": found.expected[departure.first]}
    if not departure.severity:
        return Outcome("pass", f"Test has a usual number of rows for a {unit}.", figures=figures)
    subject = "Test has" if len(counts) - timeline.past == 1 else f"One {unit} of test has about"
    text = f"{subject} {departure.explanation()} Check that the load is complete, and ran once."
    return Outcome("warn", text, figures=figures)
