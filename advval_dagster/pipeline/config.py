"""`Settings` as run config, so that the Launchpad shows them and can override them."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin

import dagster as dg

from advval_dagster.errors import InputError
from advval_dagster.settings import Settings, plain_fields

# What a gate's op receives, once `with_settings` has mapped the run config.
OP_SCHEMA = {"changes": dg.Permissive()}


def settings_at_load(options: Mapping[str, Any]) -> Settings:
    try:
        return Settings().updated(**options)
    except InputError as error:
        raise dg.DagsterInvalidDefinitionError(str(error)) from None


def with_settings(op: dg.OpDefinition, settings: Settings) -> dg.OpDefinition:
    """The op, which has `OP_SCHEMA`, taking any setting as run config.

    Dagster maps config when it plans a run, so a bad value is refused before any step starts.
    """
    defaults = settings.model_dump(mode="json")
    schema = {
        name: dg.Field(
            _config_type(plain)
            if Settings.model_fields[name].default is not None
            else dg.Noneable(_config_type(plain)),
            default_value=defaults[name],
            description=description,
        )
        for name, (plain, description) in plain_fields().items()
    }

    def overridden(config: Mapping[str, Any]) -> dict[str, Any]:
        changes = {name: value for name, value in config.items() if value != defaults[name]}
        settings.updated(**changes)
        return {"changes": changes}

    return op.configured(overridden, name=op.name, config_schema=schema, description=op.description)


def _config_type(plain: Any) -> Any:
    if get_origin(plain) is list:
        return list(get_args(plain))
    return dg.Map(*get_args(plain)) if get_origin(plain) is dict else plain
