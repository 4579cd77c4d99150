"""Adversarial validation: stop a pipeline when its train and test splits do not match."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from advval_dagster.errors import InputError
from advval_dagster.result import Result
from advval_dagster.result.assessment import Assessment
from advval_dagster.result.replay import Replay
from advval_dagster.settings import Settings

if TYPE_CHECKING:
    from advval_dagster.api.assessment import assess
    from advval_dagster.api.baselines import baseline
    from advval_dagster.api.replay.entry import replay
    from advval_dagster.api.reweighting import reweight
    from advval_dagster.api.rows import flag_rows
    from advval_dagster.api.validation import validate
    from advval_dagster.engine.remedies.weights import Reweighting
    from advval_dagster.pipeline.alerts.sensor import build_alert_sensor
    from advval_dagster.pipeline.component import AdversarialValidationComponent
    from advval_dagster.pipeline.factories.assessment import build_assessment
    from advval_dagster.pipeline.factories.baseline import build_baseline
    from advval_dagster.pipeline.factories.quarantine import build_quarantine
    from advval_dagster.pipeline.factories.reweighting import build_reweighting
    from advval_dagster.pipeline.factories.validation import (
        build_adversarial_check,
        build_adversarial_validation,
    )
    from advval_dagster.pipeline.guard import require_matching_splits

__all__ = [
    "AdversarialValidationComponent",
    "Assessment",
    "InputError",
    "Replay",
    "Result",
    "Reweighting",
    "Settings",
    "assess",
    "baseline",
    "build_adversarial_check",
    "build_adversarial_validation",
    "build_alert_sensor",
    "build_assessment",
    "build_baseline",
    "build_quarantine",
    "build_reweighting",
    "flag_rows",
    "replay",
    "require_matching_splits",
    "reweight",
    "validate",
]

# Loaded on first use: XGBoost and Dagster each take over a second to import.
_HOMES = {
    "build_assessment": "pipeline.factories.assessment",
    "build_baseline": "pipeline.factories.baseline",
    "build_quarantine": "pipeline.factories.quarantine",
    "build_reweighting": "pipeline.factories.reweighting",
    "require_matching_splits": "pipeline.guard",
    "build_alert_sensor": "pipeline.alerts.sensor",
    "AdversarialValidationComponent": "pipeline.component",
    "Reweighting": "engine.remedies.weights",
    "build_adversarial_check": "pipeline.factories.validation",
    "build_adversarial_validation": "pipeline.factories.validation",
    "assess": "api.assessment",
    "replay": "api.replay.entry",
    "flag_rows": "api.rows",
    "baseline": "api.baselines",
    "reweight": "api.reweighting",
    "validate": "api.validation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__  # `dg list components` finds the component here
