"""Which results are told, on sequences too long to run."""

import json
import time
import uuid

import dagster as dg
import pytest

from advval_dagster.pipeline.alerts.cursor import Cursor
from advval_dagster.pipeline.alerts.delivery import Parcel
from advval_dagster.pipeline.alerts.incidents import GateState
from advval_dagster.pipeline.alerts.messages import message
from advval_dagster.pipeline.alerts.notices import hold, release
from advval_dagster.pipeline.alerts.runs import GateResult

DAYS = dg.DailyPartitionsDefinition("2024-01-01")
SHOPS = dg.StaticPartitionsDefinition(["a", "b"])
LEVELS = {"F": "failure", "G": "failure", "W": "warning", "P": "pass"}


class History:
    def __init__(self, partitions=None):
        self.partitions, self.cursor, self.now = partitions, Cursor(read_to=0), time.time()

    def add(self, letter, partition=None, backfill=None, hours=0):
        """F and G are failures with two causes, W is a warning and P a pass."""
        self.now += hours * 3600 + 1
        result = GateResult(
            gate="gate",
            partition=f"2024-01-{partition:02}" if isinstance(partition, int) else partition,
            backfill=backfill,
            run_id=str(uuid.uuid4()),
            time=self.now,
            level=LEVELS[letter],
            causes=[letter] * (letter != "P"),
            text=f"Cause {letter}.",
        )
        state = self.cursor.gates.setdefault("gate", GateState())
        hold(self.cursor.held, result, state.record(result, self.partitions))
        return self

    def tick(self, running=False):
        due = release(self.cursor.held, self.cursor.gates, lambda backfill: running)
        self.messages = [message(notice, self.cursor.gates["gate"], "") for notice in due]
        return [one.title.removeprefix("gate").strip(": ") for one in self.messages]

    def told(self, *result, **options):
        return [title.partition(" for ")[0] for title in self.add(*result, **options).tick()]


@pytest.mark.parametrize(
    ("letters", "titles"),
    [
        ("FFGFGPF", ["failed", "failed", "recovered", "failed"]),
        ("WWFWP", ["warns", "failed", "recovered, but warns", "recovered"]),
        ("WFPP", ["warns", "failed", "recovered"]),
    ],
)
def test_only_a_change_is_told(letters, titles):
    history = History()
    assert [title for letter in letters for title in history.told(letter)] == titles


def test_a_failure_that_blocks_the_same_work_a_day_later_is_told_again():
    history = History(DAYS)
    assert [history.told("F", day, hours=24) for day in (1, 2, 2)] == [["failed"], [], ["failed"]]


def test_an_earlier_day_that_passes_is_no_all_clear():
    history = History(DAYS)
    told = [history.told(*result) for result in [("F", 2), ("F", 3), ("P", 2), ("P", 4)]]
    assert told == [["failed"], [], [], ["recovered"]]
    assert "Still to backfill: 2024-01-03." in history.messages[0].fitted(1000)[1]


@pytest.mark.parametrize(
    ("partitions", "broken", "other", "mended"),
    [
        (SHOPS, "a", "b", "a"),
        (
            dg.MultiPartitionsDefinition({"day": DAYS, "shop": SHOPS}),
            *("2024-01-01|a", "2024-01-02|b", "2024-01-02|a"),
        ),
    ],
)
def test_another_shop_that_passes_is_no_all_clear(partitions, broken, other, mended):
    history = History(partitions)
    told = [history.told(*result) for result in [("F", broken), ("P", other), ("P", mended)]]
    assert told == [["failed"], [], ["recovered"]]


def test_a_backfills_digest_waits_and_gives_every_cause():
    history = History(DAYS)
    for day, letter in enumerate("FFGP", 1):
        assert history.add(letter, day, "b1").tick(running=True) == []
    assert history.tick() == ["3 failed"]
    assert "In 2024-01-03: Cause G." in history.messages[0].details


def test_an_all_clear_does_not_overtake_a_backfills_failure():
    history = History(DAYS).add("F", 1, "b1").add("P", 9)
    assert [title.split()[0] for title in history.tick(running=True)] == ["failed", "recovered"]


@pytest.mark.parametrize(
    ("letters", "titles"), [("FPFPFP", ["3 failed", "recovered"]), ("FPFPF", ["3 failed"])]
)
def test_a_burst_is_a_digest_that_ends_as_the_gate_does(letters, titles):
    history = History()
    for letter in letters:
        history.add(letter)
    assert history.tick() == titles


def test_a_cursor_holds_thousands_of_failed_partitions():
    hours = dg.HourlyPartitionsDefinition("2024-01-01-00:00", end_date="2024-06-01-00:00")
    history = History(hours)
    for key in hours.get_partition_keys():
        history.add("F", key, "b1")
    text, dropped = history.cursor.dumps()
    assert (len(json.dumps(text)) < 60_000, dropped) == (True, [])
    assert Cursor.loads(text) == history.cursor
    assert history.tick() == ["3,648 failed"]


@pytest.mark.parametrize("project", ["mysql"], indirect=True)
def test_a_full_cursor_keeps_the_newest_alerts_and_fits_mysql(project):
    history = History()
    history.told("F")
    for _ in range(3000):
        newest = history.messages[0].model_copy(update={"link": uuid.uuid4().hex})
        history.cursor.outbox.append(Parcel(message=newest))
    text, dropped = history.cursor.dumps()
    assert dropped == ["The cursor is full: the oldest undelivered alerts are given up."]
    assert Cursor.loads(text).outbox[-1].message == newest
    project.instance.daemon_cursor_storage.set_cursor_values({"tick": json.dumps(text)})
