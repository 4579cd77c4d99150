"""Every check, in the order in which they run. A new one is a module here and a line below.

Hosts read this list when they load, so it imports none of the modules.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from advval_dagster.result.assessment import SCORE_CHECK
from advval_dagster.settings import Settings

if TYPE_CHECKING:
    from advval_dagster.engine.checks.check import Comparison, Outcome


@dataclass(frozen=True)
class Check:
    """What is known of a check before it runs.

    Attributes:
        module: Its module in this package, which has `run(comparison) -> Outcome`.
        rule: What holds when it passes.
        decides: Whether it counts toward the verdict, and so blocks. The others only warn.
        needs, also_needs: The settings without which it does not run.
    """

    name: str
    module: str
    rule: str
    decides: bool = False
    needs: str | None = None
    also_needs: str | None = None

    def applies(self, settings: Settings) -> bool:
        needed = filter(None, (self.needs, self.also_needs))
        return all(getattr(settings, name) is not None for name in needed)

    def run(self, comparison: "Comparison") -> "Outcome":
        return import_module(f"{__name__}.{self.module}").run(comparison)


AUC_CHECK = "auc_below_threshold"
LOAD_CHECK = "no_broken_load"
SCORE_RULE = "Checks that the model scores as expected, and is expected to score well enough."
CHECKS = (
    Check(
        LOAD_CHECK,
        "broken_load",
        "Checks that the load is not doubled, cut short, swollen or stale.",
        decides=True,
        needs="time_column",
    ),
    Check(
        "no_broken_columns",
        "broken_columns",
        "Checks that no column has a defect or lies outside its usual range.",
        decides=True,
    ),
    Check(
        AUC_CHECK,
        "auc",
        "Checks that a classifier cannot tell the splits apart too well.",
        decides=True,
    ),
    Check(
        "predictions_follow_features",
        "predictions",
        "Checks that the logged predictions follow the features in test as they do in train.",
        decides=True,
        needs="prediction",
    ),
    Check(
        "no_shared_rows",
        "shared_rows",
        "Checks that no more of test's rows occur in train than train's own duplicates explain.",
    ),
    Check(
        "no_new_gaps",
        "new_gaps",
        "Checks that missing values and placeholders have not risen by over 2% of the rows.",
    ),
    Check(
        "no_target_leak",
        "target_leak",
        "Checks that no single column gives the target away.",
        needs="target",
    ),
    Check(
        "target_relation_holds",
        "target_relation",
        "Checks that the features predict test's labels as well as their shift allows.",
        needs="target",
    ),
    Check(SCORE_CHECK, "score", SCORE_RULE, needs="prediction", also_needs="target"),
    Check(
        "usual_row_count",
        "row_count",
        "Checks that test has a usual number of rows for its period.",
        needs="time_column",
    ),
)
