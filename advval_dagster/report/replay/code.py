"""The Python that sets up the gate which a replay suggests."""

from collections.abc import Iterator
from datetime import datetime

from advval_dagster.result.replay import Replay

RUN_HOUR = 6  # by which the night's load has usually landed
CLASSIFIERS = ("xgboost", "random_forest")
CAUTIONS = {
    "new_normal": "Keep a column here only if its change is meant.",
    "ignore": "Keep a column here only if no model needs it.",
}

IN_DAGSTER = """\
import dagster as dg

from advval_dagster import build_adversarial_validation, build_alert_sensor

# Put your own asset here. It needs a partition for each period.
partitions = {partitions}
table = dg.AssetSpec({key!r}, partitions_def=partitions)

gate = build_adversarial_validation(
    train=table,
    test=table,
    lookback={lookback},
{settings}
    cron_schedule={cron!r},
)
defs = dg.Definitions.merge(gate, dg.Definitions(sensors=[build_alert_sensor()]))
"""
BY_HAND = """\
from advval_dagster import Settings, validate

settings = Settings(
{settings}
)


def check(earlier, latest):
    # Pass the rows of the last {lookback} periods that had no defect, and those of the new one.
    return validate(earlier, latest, settings)
"""


def gate_code(found: Replay, asset: str) -> str:
    """For Dagster, unless its time partitions cannot express the periods."""
    settings = "\n".join(f"    {line}" for line in _arguments(found))
    start, period = found.first_start, found.settings["period"]
    has_named_zone = not (found.timezone or "").startswith(("+", "-"))
    cron = _cron(period, start) if isinstance(start, datetime) and has_named_zone else None
    if cron is None:
        return BY_HAND.format(settings=settings, lookback=found.lookback)
    zone = f", timezone={found.timezone!r}" if found.timezone else ""
    is_daily_or_longer = cron.startswith("0 0 ")
    layout = "%Y-%m-%d" if is_daily_or_longer else "%Y-%m-%d-%H:%M"
    partitions = f"dg.DailyPartitionsDefinition('{start:{layout}}'{zone})"
    if period != "day":
        partitions = (
            "dg.TimeWindowPartitionsDefinition(\n"
            f"    start='{start:{layout}}', cron_schedule={cron!r}, fmt={layout!r}{zone}\n)"
        )
    return IN_DAGSTER.format(
        partitions=partitions,
        key=asset,
        lookback=found.lookback,
        settings=settings,
        cron=cron.replace("0 0 ", f"0 {RUN_HOUR} ", 1) if is_daily_or_longer else cron,
    )


def _arguments(found: Replay) -> Iterator[str]:
    suggested = {one.setting for one in found.suggestions}
    for name, value in found.suggested_settings.items():
        if name in suggested and name in CAUTIONS:
            yield f"# {CAUTIONS[name]}"
        if name == "classifier" and value not in CLASSIFIERS:
            yield f"# Pass your {value!r} as classifier= here."
        else:
            yield f"{name}={value!r},"


def _cron(period: str, start: datetime) -> str | None:
    """When each period begins, if cron can say that."""
    number, _, unit = period.removesuffix("s").rpartition(" ")
    count = int(number or 1) * {"quarter": 3, "year": 12}.get(unit, 1)
    every = "*" if count == 1 else f"*/{count}"
    cron, cycle = {
        "minute": (f"{every} * * * *", 60),
        "hour": (f"0 {every} * * *", 24),
        "day": ("0 0 * * *", 1),
        "week": (f"0 0 * * {start:%w}", 1),
    }.get(unit, (f"0 0 1 {every} *", 12))
    return None if cycle % count else cron
