"""`pool=`: judge a partition of test together with those just before it."""

import warnings
from dataclasses import dataclass
from typing import Any

import dagster as dg

from advval_dagster.errors import InputError
from advval_dagster.pipeline.splits import SplitAssets
from advval_dagster.settings import Settings


@dataclass(frozen=True)
class PooledSplits(SplitAssets):
    """Test is those of the latest `pool` partitions that exist. A look back starts before them."""

    pool: int

    @classmethod
    def pooling(cls, splits: SplitAssets, pool: int) -> "PooledSplits":
        partitions = splits.partitions_def
        if (
            pool < 1
            or not isinstance(partitions, dg.TimeWindowPartitionsDefinition)
            or splits.test.partitions_def not in (None, partitions)
        ):
            raise dg.DagsterInvalidDefinitionError(
                "pool= needs a count of at least 1, and a test asset that is partitioned by time, "
                "as the new asset is. With an asset key, pass partitions_def= too."
            )
        return cls(**vars(splits), pool=pool)

    @property
    def ins(self) -> dict[str, dg.AssetIn]:
        # A partition may be missing, which an IO manager would not allow of an input.
        return {role: one for role, one in super().ins.items() if role == "train"}

    @property
    def deps(self) -> list[dg.AssetDep]:
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            window = dg.TimeWindowPartitionMapping(
                start_offset=1 - self.pool - (self.lookback or 0),
                allow_nonexistent_upstream_partitions=True,
            )
        train = [dg.AssetDep(self.train.key)] if self.train.key != self.test.key else []
        return [*train, dg.AssetDep(self.test.key, partition_mapping=window)]

    def read(
        self, context: dg.OpExecutionContext, partition: str | None, earlier: list[str]
    ) -> dict[dg.AssetKey, list[str] | None]:
        before, pooled = self._stretches(context, partition)
        train = {} if self.lookback else super().read(context, partition, earlier)
        return train | {self.test.key: [*before, *pooled]}

    def load(
        self,
        context: dg.OpExecutionContext,
        inputs: dict[str, Any],
        partition: str | None,
        earlier: list[str],
        settings: Settings,
    ) -> tuple[Any, Any]:
        before, pooled = self._stretches(context, partition)
        is_timed = bool(self.lookback) and settings.time_column is None
        test = self._joined(context, "test", pooled, partition, is_timed)
        if not self.lookback:
            return self._loaded(context, inputs, "train", partition), test
        if not before:
            raise InputError(
                f"No partition before {pooled[0]} is there to compare the pooled ones with. "
                "Materialize the earlier ones, or start from a later partition."
            )
        return self._joined(context, "train", before, partition, is_timed), test

    def _stretches(
        self, context: dg.OpExecutionContext, partition: str | None
    ) -> tuple[list[str], list[str]]:
        """The partitions to look back on, and those to pool."""
        assert self.partitions_def is not None
        assert partition is not None
        keys = list(self.partitions_def.get_partition_keys())
        keys = keys[: keys.index(partition) + 1]
        stored = context.instance.get_materialized_partitions(self.test.key)
        is_external = partition not in stored
        before, pooled = (
            [key for key in stretch if is_external or key in stored]
            for stretch in (keys[: -self.pool], keys[-self.pool :])
        )
        return before[-self.lookback :] if self.lookback else [], pooled
