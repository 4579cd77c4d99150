import logging

import dagster as dg
import pytest
from helpers import customers, in_cents
from storages import instance_on

DAYS = dg.DailyPartitionsDefinition("2024-01-01", end_date="2024-01-06")
RANGE_TAGS = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"


def with_a_few_gaps(frame):
    """So that more gaps in `age` are drift, and no defect."""
    return frame.assign(age=frame["age"].mask(frame.index % 150 == 149))


class Project:
    """A user's assets, whose test split can be changed between runs, and an instance to run on."""

    days = DAYS

    def __init__(self, instance):
        self.instance, self.change, self.bad_days = instance, lambda frame: frame, set()

        @dg.asset
        def train():
            return with_a_few_gaps(customers(600, 1))

        @dg.asset
        def test():
            return self.change(with_a_few_gaps(customers(600, 2)))

        @dg.asset(partitions_def=DAYS)
        def serving(context):
            rows = customers(600, 10 + int(context.partition_key[-2:]))
            return in_cents(rows) if context.partition_key in self.bad_days else self.change(rows)

        self.train, self.test, self.serving = train, test, serving

    def define(self, *parts, **more):
        checks = [part for part in parts if isinstance(part, dg.AssetChecksDefinition)]
        assets = [
            part for part in parts if isinstance(part, dg.AssetsDefinition) and part not in checks
        ]
        own = dg.Definitions(
            assets=[self.train, self.test, self.serving, *assets], asset_checks=checks, **more
        )
        self.defs = dg.Definitions.merge(
            own, *(part for part in parts if isinstance(part, dg.Definitions))
        )
        dg.Definitions.validate_loadable(self.defs)

    def job(self, *keys, checks=True):
        selection = (
            dg.AssetSelection.assets(*keys)
            if keys
            else dg.AssetSelection.all() - dg.AssetSelection.assets("serving")
        )
        job = dg.define_asset_job("chosen", selection if checks else selection.without_checks())
        return dg.Definitions.merge(self.defs, dg.Definitions(jobs=[job])).resolve_job_def("chosen")

    def run(self, *keys, checks=True, days=None, **options):
        """`days` is the first and the last partition of a single-run backfill."""
        if days:
            options["tags"] = dict(zip(RANGE_TAGS, days, strict=True))
        job = self.job(*keys, checks=checks)
        result = job.execute_in_process(instance=self.instance, raise_on_error=False, **options)
        result.made = {
            event.asset_key.to_user_string() for event in result.get_asset_materialization_events()
        }
        result.checks = {check.check_name: check for check in result.get_asset_check_evaluations()}
        result.errors = " ".join(
            str(event.step_failure_data.error) for event in result.get_step_failure_events()
        )
        result.logged_errors = [
            entry.user_message
            for entry in self.instance.all_logs(result.run_id)
            if entry.level == logging.ERROR and not entry.is_dagster_event
        ]
        return result

    def run_checks(self, checks, first, last):
        """The checks alone, over a range of partitions."""
        job = self.defs.resolve_implicit_global_asset_job_def().get_subset(
            asset_selection=set(), asset_check_selection=set(checks.check_keys)
        )
        tags = dict(zip(RANGE_TAGS, (first, last), strict=True))
        return job.execute_in_process(instance=self.instance, tags=tags, raise_on_error=False)


@pytest.fixture
def project(request, tmp_path):
    with instance_on(getattr(request, "param", "sqlite"), tmp_path) as instance:
        yield Project(instance)
