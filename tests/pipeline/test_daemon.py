"""The real daemon, with runs on the default executor: a process for each step."""

import dagster as dg
import pytest
from helpers import ROOT, Inbox, background, wait_for

PROJECT = """
from pathlib import Path

import dagster as dg
from helpers import customers, in_cents

import advval_dagster as advval

sensors = [advval.build_alert_sensor(minimum_interval_seconds=1)]

@dg.asset
def train():
    return customers(300, 1)
"""
SCHEDULED = """
@dg.asset
def test():
    rows = customers(300, 2)
    return rows if Path(__file__).with_name("mended").exists() else in_cents(rows)

defs = dg.Definitions.merge(
    dg.Definitions(assets=[train, test], sensors=sensors),
    advval.build_adversarial_validation(train=train, test=test, cron_schedule="* * * * *"),
)
"""
PARTITIONED = """
days = dg.DailyPartitionsDefinition("2024-01-01", end_date="2024-01-04")

@dg.asset(partitions_def=days)
def serving(context):
    rows = customers(300, 2)
    return rows if context.partition_key == "2024-01-02" else in_cents(rows)

@dg.asset(partitions_def=days)
def scores(serving):
    return len(serving)

defs = dg.Definitions(
    assets=[train, serving, scores],
    asset_checks=[advval.build_adversarial_check(train=train, test=serving)],
    jobs=[dg.define_asset_job("daily", "serving+")],
    sensors=sensors,
    executor=dg.in_process_executor,
)
"""
IDLE = "Sent 0 alerts; 0 waiting"


class Deployment:
    def __init__(self, folder):
        self.folder, self.inbox, self.log = folder, Inbox(), folder / "daemon.log"
        # One run at a time, so that the sensor ticks between the runs of a backfill.
        (folder / "dagster.yaml").write_text(
            "telemetry: {enabled: false}\nconcurrency: {runs: {max_concurrent_runs: 1}}\n"
        )

    def start(self, *command):
        env = {
            "DAGSTER_HOME": str(self.folder),
            "ADVVAL_ALERT_URLS": self.inbox.url,
            "PYTHONPATH": str(ROOT / "tests"),
        }
        return background(*command, "-f", "project.py", cwd=self.folder, log=self.log, **env)

    def finish(self, *command):
        with self.start(*command) as process:
            assert process.wait(120) == 0, self.log.read_text()[-3000:]

    def wait_to_log(self, text):
        before = self.log.read_text().count(text)
        wait_for(lambda: self.log.read_text().count(text) > before, 150)

    def instance(self):
        return dg.DagsterInstance.from_config(str(self.folder))


@pytest.fixture
def deployment(tmp_path):
    return Deployment(tmp_path)


def test_a_scheduled_failure_and_its_recovery_survive_an_outage_and_a_kill(deployment):
    (deployment.folder / "project.py").write_text(PROJECT + SCHEDULED)
    with deployment.start("dagster-daemon", "run"):
        deployment.wait_to_log("did not take the message")
    (deployment.folder / "mended").touch()
    deployment.finish("dg", "launch", "--job", "adversarial_check_job")  # with no daemon to see it
    with deployment.inbox as inbox, deployment.start("dagster-daemon", "run"):
        deployment.wait_to_log(IDLE)
    assert inbox.titles == ["adversarial_check failed", "adversarial_check recovered"]
    assert "s3cret" not in deployment.log.read_text()
    with deployment.instance() as instance:
        assert "dagster/schedule_name" in instance.get_runs()[-1].tags


def test_a_backfill_blocks_its_bad_days_alone_and_is_one_digest(deployment):
    (deployment.folder / "project.py").write_text(PROJECT + PARTITIONED)
    deployment.finish("dg", "launch", "--assets", "train")
    with (
        deployment.inbox as inbox,
        deployment.start("dagster-daemon", "run"),
        deployment.instance() as instance,
    ):
        deployment.finish("dagster", "job", "backfill", "--job", "daily", "--all", "--noprompt")
        wait_for(lambda: [run.is_finished for run in instance.get_runs()] == [True] * 4)
        wait_for(lambda: inbox.messages)
        deployment.wait_to_log(IDLE)
        assert instance.get_materialized_partitions(dg.AssetKey("scores")) == {"2024-01-02"}
    assert inbox.titles == ["serving:auc_below_threshold: 2 failed"]
    assert "Partitions: 2024-01-01, 2024-01-03." in inbox.messages[0]["message"]
