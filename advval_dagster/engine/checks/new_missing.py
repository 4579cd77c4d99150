"""Missing values and placeholders that are new in test. A few percent hardly move the AUC."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.causes.missing import placeholder_level
from advval_dagster.engine.checks.check import Comparison, Outcome, listed
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.result import NewGap
from advval_dagster.result.wording import percent

NEW_SHARE = 0.02


def run(comparison: Comparison) -> Outcome:
    gaps = tuple(_new_gaps(comparison.splits.sample))
    found = [
        f"{gap.column!r} is {gap.value} in {percent(gap.test_share)} of test and "
        f"{percent(gap.train_share)} of train"
        for gap in gaps
    ]
    text = f"No missing values or placeholders newly cover over {percent(NEW_SHARE)} of test."
    if gaps:
        text = f"New missing values: {listed(found)}. Check what fills them."
    columns = list(dict.fromkeys(gap.column for gap in gaps))
    return Outcome("warn" if gaps else "pass", text, columns, facts={"new_gaps": gaps})


def _new_gaps(sample: Sample) -> Iterator[NewGap]:
    for column in sample.columns:
        if column.counts.max() <= NEW_SHARE * np.count_nonzero(sample.is_test):
            continue
        sides = Marginals.of(column, sample)
        has_gained = sides.shares[1] - sides.shares[0] > NEW_SHARE
        if not has_gained.any():
            continue
        for level in (MISSING, placeholder_level(sides, side=1)):
            if level is not None and has_gained[level] and sides.has_surplus(sides.only(level)):
                train, test = sides.shares[:, level]
                value = level_name(column, level) or "a placeholder"
                yield NewGap(column=column.name, value=value, train_share=train, test_share=test)
