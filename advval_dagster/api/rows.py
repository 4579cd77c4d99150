"""Which of test's rows are broken."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from advval_dagster.engine.checks.check import Comparison
from advval_dagster.engine.compare import conclude, examine
from advval_dagster.engine.flags import Flag, copies_in, flags_of
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.settings import Options, Settings
from advval_dagster.tables.picking import Pick
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.sampling import sample_splits
from advval_dagster.tables.warehouses.connections import sharing_connections

# The columns that a flagged row gets. The prefix keeps them apart from a table's own.
BROKEN_COLUMN, REASON = "advval_column", "advval_reason"


def flag_rows(
    train: Any, test: Any, settings: Settings | None = None, **options: Unpack[Options]
) -> Any:
    """Name, for each row of `test`, the column in which it has a defect.

    Where the bad rows cannot be told from the good ones, all that may be hit are flagged, and the
    culprit that `validate` gives says so. Drift flags nothing.

    Args:
        train: The training split, in any form that `validate` takes.
        test: The split whose rows to flag.
        settings: What to compare, and how strictly.
        **options: Fields of `Settings`, which override `settings`.

    Returns:
        The broken column's name or a missing value, for each row. In a doubled load each later
        copy has "(copy)", and in a stale one each row has "(stale)". It is a pandas Series on
        test's index, or in its order; a lazy Series for Dask; and for Ibis and Spark an expression
        on `test`.

    Raises:
        InputError: As `validate` does.

    Example:
        >>> faults = flag_rows(train, test, target="late")
        >>> model.predict(test[faults.isna()])
    """
    with sharing_connections():
        found = Flagging.of(train, test, (settings or Settings()).updated(**options))
        return found.labelled([flag.name for flag in found.flags])


@dataclass(frozen=True)
class Flagging:
    """The defects of a split, and the means to find their rows."""

    comparison: Comparison
    flags: list[Flag]
    copies: np.ndarray

    @classmethod
    def of(cls, train: Any, test: Any, settings: Settings) -> "Flagging":
        splits = read_splits(*sample_splits(train, test, settings), settings)
        comparison = examine(splits, settings)
        flags = flags_of(comparison)
        if settings.prediction and not flags:  # a check judges it, by all of the rows together
            culprits = conclude(comparison, skip="no_shared_rows").culprits
            wrong = (one for one in culprits if one.defect)
            flags = [
                Flag(one.column, f"{one.column!r}: {one.explanation}", Pick()) for one in wrong
            ]
        return cls(comparison, flags, copies_in(splits, flags))

    @property
    def test(self) -> SampledTable:
        return self.comparison.splits.test

    def labelled(self, labels: list[Any]) -> Any:
        """For each row, the label at the place of its first flag."""
        return self.test.flag([flag.rows for flag in self.flags], labels, self.copies)

    def flagged_rows(self) -> pd.DataFrame:
        """As the table stores them, each with its broken column and its reason."""
        rows, places = self.test.picked_rows([flag.rows for flag in self.flags], self.copies)
        return rows.assign(**self.reasons(places))

    def reasons(self, places: np.ndarray) -> dict[str, np.ndarray]:
        """The two columns for rows whose flags have these places."""
        names, texts = [one.name for one in self.flags], [one.reason for one in self.flags]
        return {
            BROKEN_COLUMN: np.array(names, object)[places],
            REASON: np.array(texts, object)[places],
        }
