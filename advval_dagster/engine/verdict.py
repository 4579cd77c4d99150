"""The only place where an AUC meets a threshold."""

from dataclasses import dataclass

from advval_dagster.engine.auc import NORMAL, Auc, chance_error
from advval_dagster.result import Verdict
from advval_dagster.settings import DEFAULT_MAX_AUC, Settings

# How often interchangeable splits may fail, and warn.
FALSE_FAILS = 0.002
FALSE_WARNINGS = 0.01


@dataclass(frozen=True)
class Thresholds:
    fail: float
    warn: float
    reason: str

    def verdict(self, auc: Auc) -> Verdict:
        if auc.value > self.fail:
            return "fail"
        return "warn" if auc.value > self.warn and auc.p_value < FALSE_WARNINGS else "pass"


def thresholds(settings: Settings, effective_rows: tuple[float, float]) -> Thresholds:
    if settings.max_auc is not None:
        return Thresholds(settings.max_auc, settings.warn_auc, "set by max_auc")
    chance = round(0.5 + NORMAL.inv_cdf(1 - FALSE_FAILS) * chance_error(effective_rows), 3)
    if chance <= DEFAULT_MAX_AUC:
        return Thresholds(DEFAULT_MAX_AUC, settings.warn_auc, "the default")
    reason = (
        f"raised from {DEFAULT_MAX_AUC}, which chance can reach with only "
        f"{min(effective_rows):.0f} independent rows on a side"
    )
    return Thresholds(chance, settings.warn_auc, reason)
