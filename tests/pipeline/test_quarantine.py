"""The sound rows go on, and the others are held with their reason."""

import dagster as dg
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import customers
from test_alerts import Watcher

from advval_dagster import AdversarialValidationComponent, build_quarantine, require_matching_splits

DAYS = dg.DailyPartitionsDefinition("2024-01-01", end_date="2024-02-01")
SECRET = -987654.321  # in too few rows to be shown


def spoil(share):
    return lambda rows: rows.assign(income=rows["income"].mask(rows.index < share * 600, -999))


def scoring(**options):
    @dg.asset(**options)
    def scores(context: dg.AssetExecutionContext, sound_rows):
        require_matching_splits(context, "sound_rows")
        return len(sound_rows)

    return scores


def test_together_they_are_test_and_the_sound_rows_go_on(project):
    project.define(build_quarantine(train=project.train, test=project.test), scoring())
    project.change = spoil(0.1)
    run = project.run()
    test, sound, held = (run.asset_value(name) for name in ("test", "sound_rows", "held_rows"))
    assert (run.success, run.asset_value("scores")) == (True, 540)
    assert pd.concat([held[test.columns], sound]).equals(test)
    assert set(held["advval_column"]) == {"income"}
    assert held["advval_reason"].str.startswith("'income': 10% of test is -999").all()
    assert [name for name, check in run.checks.items() if not check.passed] == ["no_held_rows"]
    assert run.checks["no_held_rows"].severity == dg.AssetCheckSeverity.WARN


def test_a_sound_split_passes_whole(project):
    project.define(build_quarantine(train=project.train, test=project.test), scoring())
    run = project.run()
    assert (run.asset_value("scores"), len(run.asset_value("held_rows"))) == (600, 0)
    assert all(check.passed for check in run.checks.values())


@pytest.mark.parametrize(("max_held", "goes_on"), [(0.2, False), (0.4, True)])
def test_too_many_held_rows_stop_the_run_and_the_guard(project, max_held, goes_on):
    gate = build_quarantine(train=project.train, test=project.test, max_held=max_held)
    project.define(gate, scoring())
    project.change = spoil(0.3)
    run = project.run()
    assert ("scores" in run.made, "too many to hold" in run.errors) == (goes_on, not goes_on)
    assert project.run("scores").success == goes_on


def test_the_sound_rows_are_gated_in_their_turn(project):
    project.define(build_quarantine(train=project.train, test=project.test), scoring())
    project.change = lambda rows: spoil(0.1)(rows).assign(age=rows["age"] // 2 + 40)
    run = project.run()
    assert ("scores" in run.made, "'age'" in run.errors) == (False, True)


def test_holding_alerts_and_no_row_goes_anywhere_else(project, inbox, monkeypatch):
    monkeypatch.setenv("ADVVAL_ALERT_URLS", inbox.url)
    watcher = Watcher(project)
    watcher.watch(build_quarantine(train=project.train, test=project.test))
    run = watcher.after(
        lambda rows: rows.assign(income=rows["income"].mask(rows.index < 15, SECRET))
    )
    assert (run.success, inbox.titles) == (True, ["sound_rows warns"])
    assert "15 of test's 600 rows (2.5%) may have a defect" in str(inbox.messages)
    told = str(inbox.messages) + str(project.instance.all_logs(run.run_id))
    assert not any(text in told for text in ("987654", "987,654"))


def test_polars_rows_stay_in_polars(project):
    project.define(build_quarantine(train="train", test="test"))
    project.change = lambda rows: pl.from_pandas(spoil(0.1)(rows))
    run = project.run()
    assert run.asset_value("held_rows")["advval_column"].to_list() == ["income"] * 60
    assert run.asset_value("sound_rows").equals(run.asset_value("test")[60:])


@pytest.fixture
def nightly(project):
    """Runs a quarantine with a look back of 8 days on the days up to the last of `changes`."""

    def run(changes, **options):
        @dg.asset(partitions_def=DAYS)
        def events(context):
            number = int(context.partition_key[-2:])
            rows = customers(600, number).assign(region=np.arange(600) % 8).drop(columns="joined")
            return changes.get(number, lambda rows: rows)(rows)

        gate = build_quarantine(train=events, test=events, lookback=8, **options)
        project.define(events, gate, scoring(partitions_def=DAYS))
        for key in DAYS.get_partition_keys()[: max(changes)]:
            judged = ["sound_rows", "held_rows", "scores"] if int(key[-2:]) in changes else []
            last = project.run("events", *judged, partition_key=key)
        return last

    return run


def one_region(rows):
    return rows.assign(income=rows["income"].mask(rows["region"] == 3, rows["income"] * 100))


def test_a_segment_is_held_for_as_long_as_it_is_broken(nightly):
    run = nightly(dict.fromkeys(range(9, 18), one_region))
    assert (run.success, run.asset_value("scores")) == (True, 525)
    assert set(run.asset_value("held_rows")["region"]) == {3}
    assert list(run.asset_value("sound_rows")) == list(run.asset_value("events"))


@pytest.mark.parametrize(
    ("change", "scored"),
    [
        (lambda rows: pd.concat([rows, rows[:120]]), 600),
        (lambda rows: rows[:40], None),
        (lambda rows: customers(600, 8).assign(region=rows["region"]).drop(columns="joined"), None),
    ],
    ids=["partly doubled", "short", "stale"],
)
def test_copies_are_held_and_a_short_or_stale_load_stops(nightly, change, scored):
    run = nightly({9: change})
    assert (run.asset_value("scores") if run.success else None) == scored
    assert ("sound_rows" in run.made) == run.success


def test_yaml_builds_one(project):
    text = "{train: train, test: test, quarantine: true, max_held: 0.4, held_name: bad}"
    project.define(AdversarialValidationComponent.resolve_from_yaml(text).build_defs(None))
    project.change = spoil(0.3)
    assert len(project.run().asset_value("bad")) == 180


def test_a_share_that_is_none_is_refused():
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="no share"):
        build_quarantine(train="train", test="test", max_held=20)
