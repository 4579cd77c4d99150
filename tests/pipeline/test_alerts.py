import logging
import re
import time

import dagster as dg
import pandas as pd
import pytest
from feeds import feed, split
from helpers import ROOT, Inbox, in_cents
from storages import everywhere

from advval_dagster import build_adversarial_check, build_adversarial_validation, build_alert_sensor
from advval_dagster.pipeline.alerts import incidents
from advval_dagster.pipeline.alerts.cursor import Cursor


def clean(frame):
    return frame


def older(frame):
    return frame.assign(age=frame["age"] + 9)


class Watcher:
    def __init__(self, project):
        self.project, self.cursor = project, None

    def watch(self, *gates):
        gates = gates or [build_adversarial_validation(train="train", test="test", max_auc=0.8)]
        self.project.define(
            *gates, sensors=[build_alert_sensor(webserver_url="http://dagster.test/")]
        )
        return self.tick()

    def tick(self, **options):
        defs = self.project.defs
        context = dg.build_sensor_context(
            self.project.instance, self.cursor, definitions=defs, **options
        )
        tick = defs.resolve_sensor_def("adversarial_alerts").evaluate_tick(context)
        self.cursor = tick.cursor
        return tick.skip_message

    def after(self, *changes):
        for change in changes:
            self.project.change = change
            run = self.project.run()
            self.tick()
        return run


@pytest.fixture
def watcher(project, inbox, monkeypatch):
    monkeypatch.setenv("ADVVAL_ALERT_URLS", inbox.url)
    return Watcher(project)


@everywhere
def test_a_failure_is_told_once_and_so_is_its_recovery(watcher, inbox):
    watcher.watch()
    run = watcher.after(clean, in_cents)
    watcher.after(in_cents, clean, clean)
    assert inbox.titles == ["adversarial_check failed", "adversarial_check recovered"]
    for text in (
        "AUC 1.000",
        "fails above 0.8",
        "'income' (unit): test is",
        '{"ops": {"adversarial_check": {"config": {"ignore": ["income"]}}}}',
        f"http://dagster.test/runs/{run.run_id}",
    ):
        assert text in inbox.messages[0]["message"]


@pytest.mark.parametrize(
    ("change", "settings", "opening"),
    [
        (clean, {}, "Mended: what was wrong with 'income' is gone."),
        (in_cents, {"ignore": ["income"]}, "Accepted, not mended: the gate no longer compares"),
        (in_cents, {"accept": {"income": {"until": "2999-01-01", "kind": "unit"}}}, "Accepted"),
    ],
)
def test_an_all_clear_opens_on_how_the_trouble_ended(watcher, inbox, change, settings, opening):
    watcher.watch()
    watcher.after(in_cents)
    watcher.project.change = change
    watcher.project.run(run_config={"ops": {"adversarial_check": {"config": settings}}})
    watcher.tick()
    assert inbox.messages[1]["message"].startswith(opening)


def test_an_alert_names_and_opens_on_the_check_that_failed(watcher, inbox):
    def with_placeholders(frame):
        return frame.assign(age=frame["age"].where(frame.index > 40, -999))

    watcher.watch(build_adversarial_check(train="train", test="test"))
    checks = watcher.after(with_placeholders).checks
    assert (checks["auc_below_threshold"].passed, checks["no_broken_columns"].passed) == (
        True,
        False,
    )
    watcher.after(clean)
    assert inbox.titles == ["train:no_broken_columns failed", "train:no_broken_columns recovered"]
    opening = inbox.messages[0]["message"].partition("'age'")[0]
    assert (opening[:4], "AUC" in opening) == ("FAIL", False)


def test_an_alert_opens_on_the_fault_of_the_load(watcher, inbox):
    past, today = split(feed(days=12, rows=200))
    doubled = pd.concat([today, today]).assign(
        age=lambda rows: rows["age"].mask(rows.index % 9 == 0, -999)
    )
    assets = dg.asset(name="past")(lambda: past), dg.asset(name="today")(lambda: doubled)
    watcher.watch(*assets, build_adversarial_check(train="past", test="today", time_column="day"))
    watcher.after(clean)
    verdict, load, culprit = inbox.messages[0]["message"].splitlines()[:3]
    assert inbox.titles == ["past:no_broken_columns failed"]
    assert verdict == "FAIL: test's load is broken."
    assert (load.startswith("Rows were loaded twice"), "'age'" in culprit) == (True, True)


@pytest.mark.parametrize("section", ["resources", "ops"])
def test_the_rest_of_a_runs_config_stays_out_of_an_alert(watcher, inbox, project, section):
    @dg.asset(config_schema={"password": dg.Field(str, "")}, required_resource_keys={"login"})
    def login():
        return None

    resource = dg.ResourceDefinition(lambda _: None, {"password": dg.Field(str, "")})
    gate = build_adversarial_validation(train="train", test="test")
    watcher.watch(gate, dg.Definitions(assets=[login], resources={"login": resource}))
    project.change = in_cents
    run = project.run(run_config={section: {"login": {"config": {"password": "hunter2"}}}})
    assert "login:" in run.checks["auc_below_threshold"].description
    watcher.tick()
    (alert,) = (message["message"] for message in inbox.messages)
    assert ("hunter2" in alert, "login" in alert, '"ignore"' in alert) == (False, False, True)


def test_every_kind_of_trouble_is_told(watcher, inbox):
    watcher.watch(build_adversarial_check(train="train", test="test", max_auc=0.8))
    gaps = lambda frame: frame.assign(age=frame["age"].where(frame.index > 35))  # noqa: E731
    watcher.after(older, older, gaps, lambda frame: frame.head(3))
    assert [message["type"] for message in inbox.messages] == ["warning", "warning", "failure"]
    for message, text in zip(
        inbox.messages, ["WARN", "New missing", "test has 3 rows"], strict=True
    ):
        assert text in message["message"]


def test_a_step_that_cannot_even_load_is_told(watcher, inbox, project):
    watcher.watch()
    project.run("adversarial_check")
    watcher.tick()
    assert re.match("Could not evaluate: no value of (train|test) ", inbox.messages[0]["message"])


def test_switching_on_replays_no_history(watcher, inbox, project):
    project.change = in_cents
    project.define(build_adversarial_validation(train="train", test="test"))
    project.run()
    watcher.watch()
    watcher.tick()
    project.run()
    watcher.tick(last_sensor_start_time=time.time())
    assert inbox.messages == []


def test_with_no_address_the_tick_says_so(watcher, monkeypatch):
    monkeypatch.delenv("ADVVAL_ALERT_URLS")
    assert "no address is set" in watcher.watch()


def test_an_address_that_is_down_loses_nothing_and_stays_secret(
    watcher, inbox, monkeypatch, caplog, capfd
):
    caplog.set_level(logging.DEBUG)
    down = Inbox()
    monkeypatch.setenv("ADVVAL_ALERT_URLS", f"{down.url},{inbox.url}")
    watcher.watch()
    watcher.after(in_cents, clean)
    report = watcher.tick()
    assert "Address 1 did not take" in report
    assert not re.search(
        f"s3cret|:{down.port}", report + watcher.cursor + caplog.text + str(capfd.readouterr())
    )
    with down:
        watcher.tick()
        watcher.tick()
    assert (
        down.titles == inbox.titles == ["adversarial_check failed", "adversarial_check recovered"]
    )


def test_warnings_can_go_elsewhere(watcher, inbox, monkeypatch):
    with Inbox() as quiet:
        monkeypatch.setenv("ADVVAL_WARNING_URLS", quiet.url)
        watcher.watch()
        watcher.after(older, clean, in_cents, clean)
    assert [message["type"] for message in quiet.messages] == ["warning", "success"]
    assert [message["type"] for message in inbox.messages] == ["failure", "success"]


def test_many_failed_partitions_make_a_digest_and_a_daily_warning_is_told_once(
    watcher, inbox, project
):
    watcher.watch(
        build_adversarial_validation(train=project.train, test=project.serving, max_auc=0.8)
    )
    project.run("train")
    days = project.days.get_partition_keys()
    project.change = older
    for day in days[:2]:
        project.run("serving", "adversarial_check", partition_key=day)
        watcher.tick()
    project.bad_days = set(days[1:])
    for day in days[1:]:
        project.run("serving", "adversarial_check", partition_key=day)
    watcher.tick()
    assert inbox.titles == [
        "adversarial_check warns for partition 2024-01-01",
        "adversarial_check: 4 failed",
    ]
    assert all(day in inbox.messages[1]["message"] for day in days[1:])


def daily(watcher, *days, **options):
    for day in days:
        watcher.project.run("serving", "adversarial_check", partition_key=day, **options)
        watcher.tick()


@pytest.mark.parametrize("project", ["sqlite", "postgres", "mysql"], indirect=True)
def test_a_bug_that_spoils_three_days_is_one_incident(watcher, inbox, project, monkeypatch):
    monkeypatch.setattr(incidents, "REMINDER_SECONDS", 0)  # as if a day passed between runs
    watcher.watch(build_adversarial_validation(train=project.train, test=project.serving))
    project.run("train")
    *spoiled, fourth, _ = project.days.get_partition_keys()
    project.bad_days = set(spoiled)
    daily(watcher, *spoiled, fourth)
    project.bad_days = set()
    daily(watcher, spoiled[0])
    assert inbox.titles == [
        "adversarial_check failed for partition 2024-01-01",
        "adversarial_check recovered for partition 2024-01-04",
    ]
    assert f"Still to backfill: {', '.join(spoiled)}." in inbox.messages[1]["message"]


def test_a_new_reason_for_no_verdict_is_told_and_a_new_count_is_not(watcher, inbox):
    watcher.watch()
    watcher.after(
        lambda frame: frame.head(3),
        lambda frame: frame.head(4),
        lambda frame: frame.add_prefix("new_"),
    )
    first, second = (message["message"] for message in inbox.messages)
    assert ("test has 3 rows" in first, "Only train has 'age'" in second) == (True, True)


def test_the_alert_is_of_the_check_that_stopped_the_run(watcher, inbox):
    watcher.watch(
        build_adversarial_validation(train="train", test="test", blocking_checks=["no_new_gaps"])
    )
    watcher.after(lambda frame: frame.assign(age=frame["age"].where(frame.index > 35)))
    (alert,) = inbox.messages
    assert (alert["type"], "'age' is missing" in alert["message"]) == ("failure", True)
    assert "PASS" not in alert["message"]


def test_a_single_run_backfill_is_one_digest(watcher, inbox, project):
    gate = build_adversarial_check(train=project.train, test=project.serving)
    watcher.watch(gate)
    project.bad_days = {"2024-01-01", "2024-01-02"}
    for day in project.days.get_partition_keys()[:3]:
        project.run("train", "serving", checks=False, partition_key=day)
    project.run_checks(gate, "2024-01-01", "2024-01-03")
    watcher.tick()
    assert inbox.titles == ["serving:auc_below_threshold: 2 failed"]
    assert "Partitions: 2024-01-01, 2024-01-02." in inbox.messages[0]["message"]


@pytest.mark.parametrize("name", ["cursor_1.json", "cursor_2.json"])
def test_a_stored_cursor_still_delivers_and_knows_its_incident(watcher, inbox, monkeypatch, name):
    monkeypatch.setattr(incidents, "REMINDER_SECONDS", float("inf"))  # it was stored long ago
    cursor = Cursor.loads((ROOT / "tests/stored" / name).read_text())
    cursor.read_to = 0  # it was stored on another instance
    watcher.cursor = cursor.dumps()[0]
    watcher.watch()
    watcher.after(in_cents, clean)
    assert inbox.titles == ["adversarial_check failed", "adversarial_check recovered"]
    for text in ("fails above 0.8", "1. 'income' (unit)", "rerun with", "/runs/78e26d6e"):
        assert text in inbox.messages[0]["message"]


def test_a_stored_cursor_of_format_1_keeps_its_partitions_and_held_results(watcher, inbox, project):
    watcher.cursor = (ROOT / "tests/stored/cursor_1_backfill.json").read_text()
    watcher.watch(build_adversarial_validation(train=project.train, test=project.serving))
    project.run("train")
    daily(watcher, "2024-01-04")
    assert inbox.titles == [
        "adversarial_check: 2 failed",
        "adversarial_check recovered for partition 2024-01-04",
    ]
    assert "Still to backfill: 2024-01-01, 2024-01-02." in inbox.messages[1]["message"]
