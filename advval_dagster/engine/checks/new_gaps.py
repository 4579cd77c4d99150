"""Missing values and placeholders that newly cover a part of test, whether defect or drift."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.checks.check import Comparison, Outcome, listed
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.findings import Finding
from advval_dagster.engine.sample.marginals import LEAST_CHANGE
from advval_dagster.result import NewGap
from advval_dagster.result.wording import percent


def run(comparison: Comparison) -> Outcome:
    compared = {column.name for column in comparison.splits.sample.columns}
    found = (gap for one in comparison.findings if one.name in compared for gap in _gaps(one))
    gaps = tuple(dict.fromkeys(found))
    parts = [
        f"{gap.column!r} is {gap.value} in {percent(gap.test_share)} of test and "
        f"{percent(gap.train_share)} of train"
        for gap in gaps
    ]
    text = f"No missing value or placeholder has risen by over {percent(LEAST_CHANGE)} of the rows."
    if gaps:
        text = f"New missing values: {listed(parts)}. Check what fills them."
    columns = list(dict.fromkeys(gap.column for gap in gaps))
    return Outcome("warn" if gaps else "pass", text, columns, facts={"new_gaps": gaps})


def _gaps(finding: Finding) -> Iterator[NewGap]:
    evidence = finding.evidence
    hit = evidence.pattern and evidence.pattern.hit
    if (
        hit is None
        or evidence.is_within
        or finding.explanation.kind not in ("missing", "placeholder")
    ):
        return
    train, test = evidence.sides.shares
    for level in np.flatnonzero(hit & (test - train > LEAST_CHANGE)).tolist():
        value = level_name(evidence.column, level) or "a placeholder"
        yield NewGap(
            column=finding.name, value=value, train_share=train[level], test_share=test[level]
        )
