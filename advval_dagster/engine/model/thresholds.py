"""The only place where an AUC meets a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from advval_dagster.engine.stats.auc import Auc, chance_error
from advval_dagster.engine.stats.significance import z_limit
from advval_dagster.result import Result, Verdict
from advval_dagster.settings import DEFAULT_MAX_AUC, DEFAULT_WARN_AUC, Settings

# How often interchangeable splits may fail, and warn.
FALSE_FAILS = 0.002
FALSE_WARNINGS = 0.005
# With a history, the gate fails and warns this far above the usual AUC of past periods. The step
# keeps the threshold from following that figure's noise, and the cap keeps the gate able to fail.
FAIL_MARGIN, WARN_MARGIN, STEP, HIGHEST = 0.15, 0.08, 0.01, 0.9


@dataclass(frozen=True)
class Thresholds:
    fail: float
    warn: float
    reason: str

    @classmethod
    def of(cls, result: Result) -> "Thresholds":
        return cls(result.threshold, result.warn_threshold, result.threshold_reason)

    def verdict(self, auc: Auc) -> Verdict:
        if auc.value > self.fail:
            return "fail"
        return "warn" if auc.value > self.warn and auc.p_value < FALSE_WARNINGS else "pass"


def thresholds(
    settings: Settings, effective_rows: tuple[float, float], past_aucs: Sequence[float] = ()
) -> Thresholds:
    """`past_aucs` are those of train's last periods, each against the ones before it."""
    fail, warn, reason = DEFAULT_MAX_AUC, settings.warn_auc or DEFAULT_WARN_AUC, "the default"
    chance = round(0.5 + z_limit(FALSE_FAILS) * chance_error(effective_rows), 3)
    if chance > fail:
        fail = chance
        reason = (
            f"raised from {DEFAULT_MAX_AUC}, which chance can reach with only "
            f"{min(effective_rows):.0f} independent rows on a side"
        )
    if past_aucs:
        usual = round(median_low(past_aucs) / STEP) * STEP
        if settings.warn_auc is None:
            warn = max(warn, round(min(usual, HIGHEST - FAIL_MARGIN) + WARN_MARGIN, 2))
        if (raised := round(min(usual + FAIL_MARGIN, HIGHEST), 2)) > fail:
            fail = raised
            reason = (
                f"raised from {DEFAULT_MAX_AUC}, as time alone gives an AUC of about {usual:.2f} "
                f"in the last {len(past_aucs)} periods of train"
            )
    if settings.max_auc is not None:
        return Thresholds(settings.max_auc, warn, "set by max_auc")
    return Thresholds(fail, warn, reason)
