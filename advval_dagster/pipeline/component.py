"""The factories, for YAML."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import dagster as dg
from dagster.components.resolved.core_models import SharedAssetKwargs
from pydantic import BaseModel, ConfigDict, Field, create_model

from advval_dagster.pipeline.alerts.sensor import build_alert_sensor
from advval_dagster.pipeline.database_loader import Database, DatabaseLoader
from advval_dagster.pipeline.factories.quarantine import build_quarantine
from advval_dagster.pipeline.factories.validation import (
    build_adversarial_check,
    build_adversarial_validation,
)
from advval_dagster.settings import plain_fields

IN_PYTHON_ONLY = ("load", "required_resource_keys")  # `database` stands in for them
# One sensor watches every gate, however many components ask for it.
_the_sensor = cache(build_alert_sensor)


def _derived_fields() -> dict[str, Any]:
    """The settings and the factory's own parameters, all optional."""
    dagsters = get_type_hints(SharedAssetKwargs, include_extras=True)
    in_yaml = {
        **{name: dagsters[name] for name in ("partitions_def", "automation_condition")},
        "selection": str | None,
        "expectations": bool | None,
        "op_tags": dict[str, str] | None,
    }
    fields: dict[str, Any] = {
        name: (in_yaml.get(name, parameter.annotation | None), None)
        for name, parameter in signature(build_adversarial_validation).parameters.items()
        if parameter.default is not parameter.empty and name not in IN_PYTHON_ONLY
    }
    for name, (plain, description) in plain_fields().items():
        fields[name] = Annotated[plain | None, dg.Resolver.default(description=description)], None
    return fields


class _ResolvedModel(dg.Model):
    model_config = ConfigDict(arbitrary_types_allowed=True)


if TYPE_CHECKING:
    Options = dg.Model
else:
    Options = create_model("Options", __base__=_ResolvedModel, **_derived_fields())


class SplitKeys(BaseModel):
    train: str = "train_split"
    test: str = "test_split"


class GateScaffolder(dg.Scaffolder[SplitKeys]):
    @classmethod
    def get_scaffold_params(cls) -> type[SplitKeys]:
        return SplitKeys

    def scaffold(self, request: dg.ScaffoldRequest[SplitKeys]) -> None:
        dg.scaffold_component(request, request.params.model_dump())


@dg.scaffold_with(GateScaffolder)
class AdversarialValidationComponent(dg.Component, dg.Resolvable, Options):
    """Stops a run when its train and test splits do not match, and names the column to blame."""

    train: str = Field(description="The training split's asset key.")
    test: str = Field(description="The test split's asset key.")
    # YAML reads a bare `on` as true.
    check_on: str | None = Field(None, description="Put the gate on this asset, and add none.")
    quarantine: bool = Field(False, description="Hold back the bad rows, as build_quarantine does.")
    held_name: str | None = Field(None, description="The asset of the rows that are held.")
    max_held: float | None = Field(None, description="The share of the rows that may be held.")
    database: Database | None = Field(None, description="For assets that store no value.")
    alerts: bool = Field(False, description="Add the alert sensor.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        given = {name: value for name, value in self if value is not None}
        sensors = dg.Definitions(sensors=[_the_sensor()] if given.pop("alerts") else [])
        if database := given.pop("database", None):
            given = self._loading_from(database, given)
        holds_rows = given.pop("quarantine")
        if not holds_rows and (own := sorted({"held_name", "max_held"} & set(given))):
            raise dg.DagsterInvalidDefinitionError(f"{own} need quarantine: true. Add that.")
        if holds_rows:
            _refuse_unfit(given, build_quarantine, "do not apply to a quarantine", "quarantine")
            gate = build_quarantine(**given)
        elif on := given.pop("check_on", None):
            _refuse_unfit(
                given, build_adversarial_check, "need an asset of the gate's own", "check_on"
            )
            gate = dg.Definitions(asset_checks=[build_adversarial_check(on=on, **given)])
        else:
            gate = build_adversarial_validation(**given)
        return dg.Definitions.merge(gate, sensors)

    def _loading_from(self, database: Database, given: dict[str, Any]) -> dict[str, Any]:
        looks_back, column = "lookback" in given, database.partition_column
        keys = {side: dg.AssetKey.from_user_string(given[side]) for side in ("train", "test")}
        is_timed = looks_back and isinstance(column, str) and column not in given.get("ignore", ())
        loader = DatabaseLoader(database, keys, looks_back)
        return {"load": loader, "time_column": column if is_timed else None} | given


def _refuse_unfit(given: dict[str, Any], factory: Callable[..., Any], why: str, field: str) -> None:
    if unfit := sorted(set(given) - {*signature(factory).parameters, *plain_fields()}):
        raise dg.DagsterInvalidDefinitionError(f"{unfit} {why}. Remove them, or {field}.")
