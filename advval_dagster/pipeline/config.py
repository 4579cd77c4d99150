"""`Settings` as run config, so that the Launchpad shows them and can override them."""

from collections.abc import Mapping
from types import UnionType
from typing import Any, get_args, get_origin

import dagster as dg

from advval_dagster.errors import InputError
from advval_dagster.pipeline.decisions import DECIDING
from advval_dagster.settings import Settings, plain_fields

REMEMBERED = "An entry given here holds for the gate's later runs too. Give null to withdraw it."
# Its last day, or its long form.
WAIVER = dg.ScalarUnion(
    str, dg.Shape({"until": str, "kind": dg.Field(dg.Noneable(str), is_required=False)})
)


def settings_at_load(options: Mapping[str, Any]) -> Settings:
    try:
        return Settings().updated(**options)
    except InputError as error:
        raise dg.DagsterInvalidDefinitionError(str(error)) from None


def config_schema(settings: Settings) -> dict[str, dg.Field]:
    """Every setting, with its value in `settings` as the default."""
    defaults = settings.model_dump(mode="json")
    return {
        name: dg.Field(
            _config_type(plain)
            if Settings.model_fields[name].default is not None
            else dg.Noneable(_config_type(plain)),
            default_value=defaults[name],
            description=f"{description} {REMEMBERED}" if name in DECIDING else description,
        )
        for name, (plain, description) in plain_fields().items()
    }


def _config_type(plain: Any) -> Any:
    if get_origin(plain) is list:
        return list(get_args(plain))
    if get_origin(plain) is dict:  # decisions by column, where null withdraws one
        key, entry = get_args(plain)
        return dg.Map(key, dg.Noneable(WAIVER if isinstance(entry, UnionType) else entry))
    # Dagster has no union of a text and a mapping, so `Settings` checks such a value.
    return dg.Any if isinstance(plain, UnionType) else plain
