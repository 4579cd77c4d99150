"""The two assets that a gate compares: how it depends on them, and how it loads them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.pipeline.joining import joined, joined_past
from advval_dagster.pipeline.loading import Load, LoadContext, loaded_parts, refuse_same_table
from advval_dagster.pipeline.unloadable import not_loaded
from advval_dagster.settings import Settings, period_name
from advval_dagster.tables.parts import SpooledTable

PARTITION_TIME = "start of the partition"  # the time column that a look back adds
IS_BASELINE = "advval/baseline"  # in the metadata of an asset that `build_baseline` made
AssetLike = (
    dg.Definitions
    | dg.AssetsDefinition
    | dg.AssetSpec
    | dg.SourceAsset
    | dg.AssetKey
    | str
    | list[str]
)


@dataclass(frozen=True)
class Split:
    """An asset's key, and what else is known of it at load."""

    key: dg.AssetKey
    partitions_def: dg.PartitionsDefinition | None = None
    parents: frozenset[dg.AssetKey] = frozenset()
    dagster_type: Any = None  # an IO manager for several kinds of frame needs to know which
    metadata: Mapping[str, Any] | None = None  # unknown for a key

    @classmethod
    def of(cls, asset: AssetLike, role: str) -> "Split":
        if isinstance(asset, dg.Definitions) and len(held := list(asset.assets or ())) == 1:
            asset = held[0]  # type: ignore[assignment]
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
        return cls(spec.key, spec.partitions_def, parents, dagster_type, spec.metadata)

    def load(self, context: dg.OpExecutionContext, partition: str | None) -> Any:
        python_type = self.dagster_type and self.dagster_type.typing_type
        try:
            return context.load_asset_value(
                self.key, python_type=python_type, partition_key=partition
            )
        except FileNotFoundError as error:
            raise InputError(not_loaded(self.key, type(error).__name__)) from None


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
class SplitAssets:
    train: Split
    test: Split
    partitions_def: dg.PartitionsDefinition | None
    lookback: int | None
    loader: Load | None

    @classmethod
    def of(
        cls,
        train: AssetLike,
        test: AssetLike,
        partitions_def: dg.PartitionsDefinition | None,
        lookback: int | None,
        loader: Load | None,
    ) -> "SplitAssets":
        past, present = Split.of(train, "train"), Split.of(test, "test")
        partitions = partitions_def or present.partitions_def or past.partitions_def
        if loader is not None and not callable(loader):
            raise dg.DagsterInvalidDefinitionError(
                f"load= is of type {type(loader).__name__}. Pass a function of the context and an "
                "asset's key that gives its table."
            )
        is_one_asset, looks_back = past.key == present.key, lookback is not None
        splits = cls(past, present, partitions, lookback, loader)
        if is_one_asset != looks_back and not (loader if is_one_asset else splits.has_baseline):
            raise dg.DagsterInvalidDefinitionError(
                "Pass two different assets as train= and test=, or one partitioned asset as both "
                "with lookback=n, to compare each partition with the n before it. With lookback=, "
                "train may also be the asset that build_baseline makes of test. For one table that "
                "holds both splits, pass it as both with load=."
            )
        if lookback is not None and (
            lookback < 1 or not isinstance(partitions, dg.TimeWindowPartitionsDefinition)
        ):
            raise dg.DagsterInvalidDefinitionError(
                "lookback= needs a count of at least 1, and an asset partitioned by time. "
                "With an asset key, pass partitions_def= too."
            )
        return splits

    @property
    def has_baseline(self) -> bool:
        """Whether train is known to be one. Of a key, only a look back tells."""
        if self.train.metadata is None:
            return self.lookback is not None and self.train.key != self.test.key
        return IS_BASELINE in self.train.metadata

    @property
    def by_role(self) -> dict[str, Split]:
        return {"train": self.train, "test": self.test}

    @property
    def is_one_table(self) -> bool:
        """Whether `load=` tells the splits apart."""
        return self.train.key == self.test.key and self.lookback is None

    @property
    def ins(self) -> dict[str, dg.AssetIn]:
        # One op cannot take an asset twice, so a look back loads its partitions itself.
        splits = {} if self.lookback or self.loader else self.by_role
        return {
            role: dg.AssetIn(
                split.key, **({"dagster_type": split.dagster_type} if split.dagster_type else {})
            )
            for role, split in splits.items()
        }

    @property
    def deps(self) -> list[dg.AssetDep]:
        if self.lookback is None:
            return list(map(dg.AssetDep, dict.fromkeys([self.train.key, self.test.key])))
        is_one_asset = self.train.key == self.test.key
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            window = dg.TimeWindowPartitionMapping(
                start_offset=-self.lookback,
                end_offset=0 if is_one_asset else -1,
                allow_nonexistent_upstream_partitions=True,
            )
        past = dg.AssetDep(self.train.key, partition_mapping=window)
        return [past] if is_one_asset else [past, dg.AssetDep(self.test.key)]

    def implied(self, settings: Settings) -> Settings:
        """In a look back, the partitions are the periods, unless a time column says otherwise."""
        if self.lookback is None or self.loader or settings.time_column is not None:
            return settings
        return settings.updated(time_column=PARTITION_TIME)

    def with_period(self, settings: Settings, partition: str | None) -> Settings:
        """A partition's window says how much time a whole load covers, which its rows cannot."""
        windows = self.test.partitions_def or self.partitions_def
        is_timed = isinstance(windows, dg.TimeWindowPartitionsDefinition) and settings.time_column
        if partition is None or settings.period or not is_timed or windows != self.partitions_def:
            return settings
        assert isinstance(windows, dg.TimeWindowPartitionsDefinition)
        start, end = (
            one.replace(tzinfo=None) for one in windows.time_window_for_partition_key(partition)
        )
        return settings.updated(period=period_name((end - start).total_seconds()))

    def partitions(self, context: dg.OpExecutionContext) -> list[str | None]:
        """Those that this step judges, each by itself. A single-run backfill has several."""
        if self.partitions_def and (context.has_partition_key or context.has_partition_key_range):
            return list(context.partition_keys)
        return [None]

    def read(
        self, context: dg.OpExecutionContext, partition: str | None, earlier: list[str]
    ) -> dict[dg.AssetKey, list[str] | None]:
        """The partitions of each split that `partition` is judged on; None for the whole asset.

        `earlier` are those that a look back takes for train.
        """
        if self.lookback is not None and partition is not None:
            if self.train.key != self.test.key:
                return {self.train.key: earlier, self.test.key: [partition]}
            return {self.test.key: [*earlier, partition]}
        return {
            split.key: self._input_keys(context, role, partition)
            for role, split in self.by_role.items()
        }

    def load(
        self,
        context: dg.OpExecutionContext,
        inputs: dict[str, Any],
        partition: str | None,
        earlier: list[str],
        settings: Settings,
    ) -> tuple[Any, Any]:
        if self.lookback is not None and partition is not None:
            return self._looked_back(context, partition, earlier, settings.time_column is None)
        train, test = (self._loaded(context, inputs, role, partition) for role in self.by_role)
        if self.loader:
            refuse_same_table(train, test)
        return train, test

    def _loaded(
        self,
        context: dg.OpExecutionContext,
        inputs: dict[str, Any],
        role: str,
        partition: str | None,
    ) -> Any:
        split, keys = self.by_role[role], self._input_keys(context, role, partition)
        if self._is_from_loader(role):
            return self._from_loader(context, role, keys, partition)
        if self.loader:  # a baseline, which its IO manager holds
            parts = [split.load(context, key) for key in keys or ()]
            return joined(split.key, parts or [split.load(context, None)])
        value = inputs[role]
        # An IO manager may leave out partitions that do not exist.
        if isinstance(value, dict) and (held := [key for key in keys or () if key in value]):
            return joined(split.key, [value[key] for key in held])
        if keys is None or set(keys) == set(context.asset_partition_keys_for_input(role)):
            return joined(split.key, [value])
        # Files come as a dict by partition, but a database gives a whole range as one frame.
        return joined(split.key, [split.load(context, key) for key in keys])

    def load_one(
        self, context: dg.OpExecutionContext, inputs: dict[str, Any], partition: str | None
    ) -> Any:
        """A partition of train, or all of it, for a step that has no test."""
        if self.loader is None:
            return self._loaded(context, inputs, "train", partition)
        keys = [] if partition is None else [partition]
        own = LoadContext(context, "train", keys, self.partitions_def, bool(keys), False)
        return joined(self.train.key, loaded_parts(self.loader, own, self.train.key, shared=False))

    def _from_loader(
        self,
        context: dg.OpExecutionContext,
        role: str,
        keys: list[str] | None,
        partition: str | None,
    ) -> Any:
        assert self.loader is not None
        split, partitions = self.by_role[role], self.partitions_def
        if keys is not None and self.lookback is None:
            partitions = context.asset_partitions_def_for_input(self._input_name(context, role))
        # A gate with no partitions judges the whole table.
        wanted = [] if partition is None else [partition] if keys is None else keys
        stands_for_gate = (
            role == "test"
            and bool(wanted)
            and keys is None
            and self._input_keys(context, "train", partition) is None
        )
        own = LoadContext(context, role, wanted, partitions, bool(keys and wanted), stands_for_gate)
        return joined(split.key, loaded_parts(self.loader, own, split.key, self.is_one_table))

    def _input_name(self, context: dg.OpExecutionContext, role: str) -> str:
        """Dagster names an input that is only a dependency."""
        names = {key: name for name, key in context.assets_def.node_keys_by_input_name.items()}
        return role if role in self.ins else names[self.by_role[role].key]

    def _input_keys(
        self, context: dg.OpExecutionContext, role: str, partition: str | None
    ) -> list[str] | None:
        name = self._input_name(context, role)
        if not context.get_step_execution_context().has_asset_partitions_for_input(name):
            return None
        if partition is None or context.has_partition_key:
            return list(context.asset_partition_keys_for_input(name))
        own, theirs = self.partitions_def, context.asset_partitions_def_for_input(name)
        if own == theirs:
            return [partition]
        if isinstance(own, dg.TimeWindowPartitionsDefinition) and isinstance(
            theirs, dg.TimeWindowPartitionsDefinition
        ):
            mapping = dg.TimeWindowPartitionMapping()
            mapped = mapping.get_upstream_mapped_partitions_result_for_partitions(
                own.subset_with_partition_keys([partition]), own, theirs
            )
            return list(mapped.partitions_subset.get_partition_keys())
        raise InputError(
            f"One run of several partitions cannot tell which partitions of {role} belong to "
            "each. Backfill with a run for each partition."
        )

    def _looked_back(
        self, context: dg.OpExecutionContext, partition: str, earlier: list[str], timed: bool
    ) -> tuple[Any, Any]:
        if not earlier:
            raise InputError(
                f"No partition before {partition} is there to compare it with. "
                "Materialize the earlier ones, or start from a later partition."
            )
        before = self._joined(context, "train", earlier, partition, timed)
        return before, self._joined(context, "test", [partition], partition, timed)

    def _joined(
        self,
        context: dg.OpExecutionContext,
        role: str,
        keys: list[str],
        partition: str | None,
        timed: bool,
    ) -> Any:
        """These partitions of a split as one table, with each one's start if `timed`."""
        if self._is_from_loader(role):
            return self._from_loader(context, role, keys, partition)
        split = self.by_role[role]

        def loaded(key: str) -> Any:
            part = joined(split.key, [split.load(context, key)])
            is_timed = timed and not self.loader and isinstance(part, pd.DataFrame)
            return part.assign(**{PARTITION_TIME: self.start(key)}) if is_timed else part

        if role == "train":
            return joined_past(split.key, keys, loaded)
        return joined(split.key, list(map(loaded, keys)))

    def _is_from_loader(self, role: str) -> bool:
        return self.loader is not None and not (role == "train" and self.has_baseline)

    def start(self, partition: str) -> pd.Timestamp:
        """On the partitions' own clock, by which their days and weeks run."""
        assert isinstance(self.partitions_def, dg.TimeWindowPartitionsDefinition)
        start = self.partitions_def.time_window_for_partition_key(partition).start
        return pd.Timestamp(start.replace(tzinfo=None))


def without_partition_time(table: Any) -> Any:
    """A split as its asset stores it."""
    if isinstance(table, SpooledTable):
        names = {at: name for at, name in table.header.names.items() if name != PARTITION_TIME}
        return replace(table, header=replace(table.header, names=names))
    is_timed = isinstance(table, pd.DataFrame) and PARTITION_TIME in table
    return table.drop(columns=PARTITION_TIME) if is_timed else table
