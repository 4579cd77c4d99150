"""Part test's sound rows from those with a defect, and judge the sound ones in their turn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from advval_dagster.api.frames import read_frame
from advval_dagster.api.rows import BROKEN_COLUMN, Flagging
from advval_dagster.engine.compare import conclude, examine
from advval_dagster.engine.flags import COPY, emptied_segments
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.result import Result
from advval_dagster.settings import Settings
from advval_dagster.tables.sampling import sample_splits

MENDED_BY_HOLDING = ("doubled", "times")


@dataclass(frozen=True)
class Quarantine:
    """Between them, `sound` and `held` are test.

    Attributes:
        held: With each row's broken column and its reason.
        held_by_column: How many rows are held for each column, the most first.
        whole: The comparison of all of test.
        result: That of the sound rows; or `whole`, if holding rows cannot mend test.
    """

    sound: Any
    held: Any
    held_by_column: dict[str, int]
    whole: Result
    result: Result

    @property
    def held_rows(self) -> int:
        return sum(self.held_by_column.values())

    @property
    def held_share(self) -> float:
        return self.held_rows / self.whole.rows.test


def quarantine(train: Any, test: Any, settings: Settings, max_held: float) -> Quarantine:
    """An eager frame's rows stay in its library. Any other table's are read into pandas."""
    if not isinstance(nw.from_native(test, pass_through=True), nw.DataFrame):
        test = read_frame(test, "test")
    found = Flagging.of(train, test, settings)
    places = found.labelled(list(range(len(found.flags))))
    is_held = places.notna().to_numpy()
    reasons = found.reasons(places.to_numpy()[is_held].astype(int))
    sound, held = _parted(test, is_held, reasons)
    counts = pd.Series(reasons[BROKEN_COLUMN]).value_counts()
    whole = result = conclude(found.comparison)
    faults = tuple(one for one in whole.load_faults if one.kind not in MENDED_BY_HOLDING)
    if 0 < is_held.mean() <= max_held and not any(one.verdict == "fail" for one in faults):
        # Without a segment's rows, test would differ from a train that still has them.
        gone, past = emptied_segments(found.comparison), found.comparison.splits.train
        tables = sample_splits(past.without(gone) if gone else past.table, sound, settings)
        # Rows that are held were delivered. Copies were not, and may hide that a load is short.
        known = None if COPY in counts else faults
        result = conclude(examine(read_splits(*tables, settings), settings, known))
    return Quarantine(sound, held, {name: int(n) for name, n in counts.items()}, whole, result)


def _parted(test: Any, is_held: np.ndarray, reasons: Mapping[str, np.ndarray]) -> tuple[Any, Any]:
    if isinstance(test, pd.DataFrame):
        return test[~is_held], test[is_held].assign(**reasons)
    frame = nw.from_native(test, eager_only=True)
    sound, held = (frame.filter(rows.tolist()) for rows in (~is_held, is_held))
    added = (
        nw.new_series(name, values.tolist(), nw.String, backend=frame.implementation)
        for name, values in reasons.items()
    )
    return sound.to_native(), held.with_columns(*added).to_native()
