"""The checks and the values of a gate that holds back the rows with a defect."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import dagster as dg

from advval_dagster.pipeline.comparison import ComparisonJudge
from advval_dagster.pipeline.decisions import Terms
from advval_dagster.pipeline.evaluation import HELD_CHECK, Diagnosis
from advval_dagster.pipeline.findings import CheckAnswer, DeclaredCheck, Value
from advval_dagster.pipeline.metadata import FAULTS, part_of, result_metadata, table
from advval_dagster.pipeline.splits import without_partition_time
from advval_dagster.result.wording import percent

if TYPE_CHECKING:
    from advval_dagster.api.quarantine import Quarantine

HELD_RULE = "Checks that no row has a defect. If only a few have one, they are held and it warns."


@dataclass(frozen=True)
class Holding:
    """A `Judge`.

    Attributes:
        comparison: Reports on the sound rows.
        held_asset: Takes the others.
    """

    comparison: ComparisonJudge
    held_asset: dg.AssetKey
    max_held: float

    @property
    def rules(self) -> list[DeclaredCheck]:
        return [*self.comparison.rules, DeclaredCheck(HELD_CHECK, HELD_RULE, True)]

    def __call__(self, train: Any, test: Any, terms: Terms) -> Iterator[CheckAnswer | Value]:
        from advval_dagster.api.quarantine import quarantine  # XGBoost is slow to import at load

        found = quarantine(train, test, terms.settings, self.max_held)
        whole, result = map(terms.attributed, (found.whole, found.result))
        figures = {"held_rows": found.held_rows, "held_share": found.held_share}
        for item in self.comparison.answers(result):
            if isinstance(item, CheckAnswer):
                yield item
                continue
            sound, held = map(without_partition_time, (found.sound, found.held))
            counts = [{"column": name, "rows": rows} for name, rows in found.held_by_column.items()]
            about_held = figures | ({"held_by_column": table(counts)} if counts else {})
            beside = {self.held_asset: Value(held, about_held, is_rows=True)}
            yield Value(sound, {**item.metadata, **figures}, is_rows=True, beside=beside)
        if not found.held_rows:
            yield CheckAnswer(HELD_CHECK, "pass", "No row is held.", metadata=figures)
            return
        yield CheckAnswer(
            HELD_CHECK,
            "fail" if found.held_share > self.max_held else "warn",
            self._description(found),
            [one.column for one in whole.culprits if one.defect],
            part_of(result_metadata(whole), FAULTS) | figures,
            diagnosis=Diagnosis.of(whole),
        )

    def _description(self, found: "Quarantine") -> str:
        rows = (
            f"{found.held_rows:,} of test's {found.whole.rows.test:,} rows "
            f"({percent(found.held_share)})"
        )
        lead = f"{rows} may have a defect, and are held in {self.held_asset.to_user_string()}."
        if found.held_share > self.max_held:
            lead = f"{rows} may have a defect. That is too many to hold: max_held={self.max_held}."
        faults = [f"{one.explanation} {one.remedy}" for one in found.whole.load_faults]
        defects = (one for one in found.whole.culprits if one.defect)
        lines = [f"{one.column!r} ({one.kind}): {one.explanation} {one.remedy}" for one in defects]
        return "\n".join([lead, *faults, *lines])
