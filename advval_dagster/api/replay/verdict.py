"""The gate's answer for one period, on a given history."""

from dataclasses import dataclass, field

from advval_dagster.api.replay.held import HeldPeriods
from advval_dagster.engine.checks import CHECKS
from advval_dagster.engine.compare import examine
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.errors import InputError
from advval_dagster.result import CheckResult, worst
from advval_dagster.result.replay import ReplayedPeriod
from advval_dagster.settings import Settings

# Of the checks that do not count toward the verdict, these need no further rows and fit no model.
CAUTIONS = ("no_new_gaps", "usual_row_count")
REPLAYED_CHECKS = [check for check in CHECKS if check.decides or check.name in CAUTIONS]

Judged = tuple[ReplayedPeriod, dict[str, str]]  # with the reason for each column that was set aside


@dataclass(frozen=True)
class Question:
    """Periods are given by their place among the held ones."""

    earlier: tuple[int, ...]
    present: int
    settings: Settings = field(hash=False)


def judge(held: HeldPeriods, question: Question) -> Judged:
    earlier, at, settings = question.earlier, question.present, question.settings
    known = {"start": held.starts[at], "rows": held.table_rows[at], "history": len(earlier)}
    try:
        splits = read_splits(*held.splits(earlier, at, settings), settings)
        found = examine(splits, settings)
    except InputError as error:
        return ReplayedPeriod(**known, verdict="fail", problem=str(error)), {}
    outcomes = {check: check.run(found) for check in REPLAYED_CHECKS}
    deciding = [outcome for check, outcome in outcomes.items() if check.decides]
    blamed = {culprit.column for culprit in found.facts["culprits"]}
    named = dict.fromkeys(name for outcome in deciding for name in outcome.columns)
    set_aside = dict.fromkeys(found.baseline.unjudged, "its new normal starts here")
    set_aside |= splits.set_aside
    set_aside |= {column.name: "accepted, and checked only for defects" for column in splits.waived}
    period = ReplayedPeriod(
        **known,
        verdict=worst(outcome.verdict for outcome in deciding),
        culprits=found.facts["culprits"],
        load_faults=found.facts["load_faults"],
        lesser=tuple(name for name in named if name not in blamed),
        not_compared=tuple(set_aside),
        cautions=tuple(
            CheckResult(name=check.name, verdict=one.verdict, description=one.description)
            for check, one in outcomes.items()
            if not check.decides and one.verdict != "pass"
        ),
        auc=found.facts["auc"] if found.separation.has_auc else None,
        recommended_group=found.facts["recommended_group"],
    )
    return period, set_aside
