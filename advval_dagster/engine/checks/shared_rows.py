"""Test rows that occur in train. They flatter every score, and leave the AUC at 0.5."""

import numpy as np

from advval_dagster.engine.checks.check import Comparison, Outcome
from advval_dagster.engine.sample.matching import occur_in_train
from advval_dagster.engine.stats.significance import excess_p_value
from advval_dagster.result import SharedRows
from advval_dagster.result.wording import percent

TOLERATED_SHARE = 0.005  # so few cannot move a score
FALSE_ALARMS = 0.001
TRAIN_ROWS_ASKED = 2000  # enough to tell how often train repeats itself
NOT_EVALUATED = (
    "Whether test's rows also occur in train was not evaluated. That needs all of train's rows, "
    "and a baseline holds only a sample."
)


def run(comparison: Comparison) -> Outcome:
    """If the split is honest, a test row has a duplicate in train as often as a train row has."""
    splits, is_test = comparison.splits, comparison.splits.sample.is_test
    if splits.train.is_baseline:
        return Outcome("warn", NOT_EVALUATED)
    train_rows = np.flatnonzero(~is_test)
    train_rows = train_rows[:: -(-len(train_rows) // TRAIN_ROWS_ASKED)]
    asked = np.append(train_rows, np.flatnonzero(is_test))
    occurs = occur_in_train(splits, splits.sample.columns, splits.patterns, asked)
    rows, found = np.bincount(is_test[asked]), np.bincount(is_test[asked], occurs)
    expected, share = found / rows
    # Two training rows that duplicate each other count as one pair.
    p_value = excess_p_value(found[1], found[0] / 2, rows[1] / (rows[1] + rows[0] / 2))
    excessive = bool(share - expected > TOLERATED_SHARE and p_value < FALSE_ALARMS)
    advice = (
        " Remove them from one side: they make every test score look too good." if excessive else ""
    )
    return Outcome(
        "warn" if excessive else "pass",
        f"{percent(share)} of test rows also occur in train, where train's own duplicates "
        f"explain {percent(expected)}.{advice}",
        figures={"share": share, "expected": expected},
        facts={"shared_rows": SharedRows(share=share, expected=expected, excessive=excessive)},
    )
