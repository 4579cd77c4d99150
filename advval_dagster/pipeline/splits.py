"""The two assets that a gate compares: how it depends on them, and how it loads them."""

import warnings
from dataclasses import dataclass
from typing import Any

import dagster as dg
import pandas as pd

from advval_dagster.errors import InputError

AssetLike = dg.AssetsDefinition | dg.AssetSpec | dg.SourceAsset | dg.AssetKey | str | list[str]


@dataclass(frozen=True)
class Split:
    """An asset's key, and what else is known of it at load."""

    key: dg.AssetKey
    partitions_def: dg.PartitionsDefinition | None = None
    parents: frozenset[dg.AssetKey] = frozenset()
    dagster_type: Any = None  # an IO manager for several kinds of frame needs to know which

    @classmethod
    def of(cls, asset: AssetLike, role: str) -> "Split":
        if isinstance(asset, dg.AssetsDefinition):
            if len(asset.keys) != 1:
                keys = ", ".join(sorted(key.to_user_string() for key in asset.keys))
                raise dg.DagsterInvalidDefinitionError(
                    f"{role}= holds several assets. Pass the key of one: {keys}."
                )
            return cls._of_spec(asset.get_asset_spec(), _stored_type(asset))
        if isinstance(asset, dg.AssetSpec):
            return cls._of_spec(asset, None)
        if isinstance(asset, dg.SourceAsset):
            return cls(asset.key, asset.partitions_def)
        if isinstance(asset, str):
            return cls(dg.AssetKey.from_user_string(asset))
        if isinstance(asset, dg.AssetKey | list | tuple):
            return cls(dg.AssetKey.from_coercible(asset))
        raise dg.DagsterInvalidDefinitionError(
            f"{role}= is of type {type(asset).__name__}. Pass an asset or an asset key."
        )

    @classmethod
    def _of_spec(cls, spec: dg.AssetSpec, dagster_type: Any) -> "Split":
        parents = frozenset(dep.asset_key for dep in spec.deps)
        return cls(spec.key, spec.partitions_def, parents, dagster_type)


def _stored_type(asset: dg.AssetsDefinition) -> Any:
    if not asset.is_executable:
        return None
    outputs = asset.node_def.output_dict
    held = outputs[asset.get_output_name_for_asset_key(asset.key)].dagster_type.typing_type
    if not isinstance(held, type) or held in (Any, type(None)):
        return None
    # The engine says what is wrong with a value; a fixed name would clash with the asset's own.
    name = f"{held.__module__}.{held.__name__}".replace(".", "_")
    return _LENIENT_TYPES.setdefault(
        held, dg.DagsterType(lambda _context, _value: True, name=name, typing_type=held)
    )


_LENIENT_TYPES: dict[type, dg.DagsterType] = {}


@dataclass(frozen=True)
class Splits:
    train: Split
    test: Split
    partitions_def: dg.PartitionsDefinition | None
    lookback: int | None

    @classmethod
    def of(
        cls,
        train: AssetLike,
        test: AssetLike,
        partitions_def: dg.PartitionsDefinition | None,
        lookback: int | None,
    ) -> "Splits":
        past, present = Split.of(train, "train"), Split.of(test, "test")
        partitions = partitions_def or present.partitions_def or past.partitions_def
        if (past.key == present.key) != (lookback is not None):
            raise dg.DagsterInvalidDefinitionError(
                "Pass two different assets as train= and test=, or one partitioned asset as both "
                "with lookback=n, to compare each partition with the n before it."
            )
        if lookback is not None and (
            lookback < 1 or not isinstance(partitions, dg.TimeWindowPartitionsDefinition)
        ):
            raise dg.DagsterInvalidDefinitionError(
                "lookback= needs a count of at least 1, and an asset partitioned by time. "
                "With an asset key, pass partitions_def= too."
            )
        return cls(past, present, partitions, lookback)

    @property
    def ins(self) -> dict[str, dg.AssetIn]:
        # One op cannot take an asset twice, so a look back loads its partitions itself.
        splits = {} if self.lookback else {"train": self.train, "test": self.test}
        return {
            role: dg.AssetIn(
                split.key, **({"dagster_type": split.dagster_type} if split.dagster_type else {})
            )
            for role, split in splits.items()
        }

    @property
    def deps(self) -> list[dg.AssetDep]:
        if self.lookback is None:
            return [dg.AssetDep(self.train.key), dg.AssetDep(self.test.key)]
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            window = dg.TimeWindowPartitionMapping(
                start_offset=-self.lookback, allow_nonexistent_upstream_partitions=True
            )
        return [dg.AssetDep(self.test.key, partition_mapping=window)]

    def read(self, context: dg.OpExecutionContext) -> dict[dg.AssetKey, list[str] | None]:
        """The partitions of each split that this step reads; None for the whole asset."""
        if self.lookback is not None:
            return {self.test.key: [*self._earlier(context), context.partition_key]}
        step = context.get_step_execution_context()
        return {
            split.key: list(context.asset_partition_keys_for_input(role))
            if step.has_asset_partitions_for_input(role)
            else None
            for role, split in (("train", self.train), ("test", self.test))
        }

    def load(self, context: dg.OpExecutionContext, inputs: dict[str, Any]) -> tuple[Any, Any]:
        if self.lookback is None:
            return _joined(inputs["train"]), _joined(inputs["test"])
        python_type = self.test.dagster_type and self.test.dagster_type.typing_type

        def partition(key: str) -> Any:
            return context.load_asset_value(
                self.test.key, python_type=python_type, partition_key=key
            )

        stored = context.instance.get_materialized_partitions(self.test.key)
        is_external = context.partition_key not in stored
        earlier = [key for key in self._earlier(context) if is_external or key in stored]
        if not earlier:
            raise InputError(
                f"No partition before {context.partition_key} is there to compare it with. "
                "Materialize the earlier ones, or start from a later partition."
            )
        return _joined({key: partition(key) for key in earlier}), partition(context.partition_key)

    def _earlier(self, context: dg.OpExecutionContext) -> list[str]:
        assert self.partitions_def is not None
        keys = list(self.partitions_def.get_partition_keys())
        place = keys.index(context.partition_key)
        return keys[max(0, place - (self.lookback or 0)) : place]


def _joined(value: Any) -> Any:
    """An IO manager hands over several partitions as a dict of frames."""
    if (
        isinstance(value, dict)
        and value
        and all(isinstance(part, pd.DataFrame) for part in value.values())
    ):
        return pd.concat(value.values(), ignore_index=True)
    return value
