import dagster as dg
from helpers import ROOT, Inbox, background, wait_for

PROJECT = """
from pathlib import Path

import dagster as dg
from helpers import customers, in_cents

from advval_dagster import build_adversarial_validation, build_alert_sensor

@dg.asset
def train():
    return customers(300, 1)

@dg.asset
def test():
    rows = customers(300, 2)
    return rows if Path(__file__).with_name("mended").exists() else in_cents(rows)

defs = dg.Definitions.merge(
    dg.Definitions(assets=[train, test], sensors=[build_alert_sensor(minimum_interval_seconds=1)]),
    build_adversarial_validation(train=train, test=test, cron_schedule="* * * * *"),
)
"""


def test_the_real_daemon_schedules_alerts_and_loses_nothing(tmp_path):
    """Runs use the default executor, with a process for each step."""
    (tmp_path / "project.py").write_text(PROJECT)
    (tmp_path / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    inbox, log = Inbox(), tmp_path / "daemon.log"
    env = {
        "DAGSTER_HOME": str(tmp_path),
        "ADVVAL_ALERT_URLS": inbox.url,
        "PYTHONPATH": str(ROOT / "tests"),
    }

    def started(*command):
        return background(*command, "-f", "project.py", cwd=tmp_path, log=log, **env)

    with started("dagster-daemon", "run"):  # the address is down, and then the daemon is killed
        wait_for(lambda: "did not take the message" in log.read_text(), 150)
    (tmp_path / "mended").touch()
    with inbox, started("dagster-daemon", "run"):
        wait_for(lambda: inbox.messages)
        with started("dg", "launch", "--job", "adversarial_check_job") as launch:
            assert launch.wait(120) == 0
        wait_for(lambda: len(inbox.messages) > 1)
        ticks = log.read_text().count("Sent 0 alerts; 0 waiting")
        wait_for(lambda: log.read_text().count("Sent 0 alerts; 0 waiting") > ticks)
    assert inbox.titles == ["adversarial_check failed", "adversarial_check recovered"]
    assert "s3cret" not in log.read_text()
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        assert "dagster/schedule_name" in instance.get_runs()[-1].tags
