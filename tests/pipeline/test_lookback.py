"""A look back is to the sound past, however long a fault lasts."""

import re
from collections import Counter

import dagster as dg
import duckdb
import ibis
import pandas as pd
import pytest
import yaml
from helpers import customers, in_cents, named
from storages import everywhere, instance_on

from advval_dagster import (
    AdversarialValidationComponent,
    Result,
    build_adversarial_check,
    build_adversarial_validation,
    build_alert_sensor,
    require_matching_splits,
)
from advval_dagster.pipeline.evaluation import MARK, Diagnosis, Reading, Record

GATE, CHECK = "adversarial_check", "auc_below_threshold"
DAYS = dg.DailyPartitionsDefinition("2024-01-01", end_date="2024-02-01")
ROWS = 200
FAR = "2999-01-01"
UNIT = Diagnosis(defects={"income": "unit"})
DRIFT = Diagnosis()


def day(number):
    return f"2024-01-{number:02}"


def rows_of(number, bad=()):
    rows = customers(ROWS, number)[["age", "income", "plan"]]
    return in_cents(rows) if number in bad else rows


class Feed(dg.IOManager):
    """Makes each day's rows as they are loaded, so that a test needs no run to store them."""

    def __init__(self, rows):
        self.rows, self.loaded = rows, []

    def handle_output(self, context, value):
        pass

    def load_input(self, context):
        self.loaded.append(int(context.partition_key[-2:]))
        return self.rows(self.loaded[-1])


def define(project, rows, *parts, factory=build_adversarial_validation, sensors=(), **options):
    feed = Feed(rows)
    events = dg.asset(
        name="events", partitions_def=DAYS, backfill_policy=dg.BackfillPolicy.single_run()
    )(lambda: 1)
    gate = factory(train=events, test=events, **options)
    project.define(events, gate, *parts, resources={"io_manager": feed}, sensors=list(sensors))
    return feed


def materialize(project, last):
    for number in range(1, last + 1):
        stored = dg.AssetMaterialization("events", partition=day(number))
        project.instance.report_runless_asset_event(stored)


def stop(project, number, diagnosis, compared=(), **record):
    """Stores that the gate stopped a day."""
    read = [Reading(asset=["events"], partitions=[*map(day, compared or [1]), day(number)])]
    stored = Record(read=read, diagnosis=diagnosis, **record).model_dump(exclude_none=True)
    metadata = {MARK: dg.MetadataValue.json(stored)}
    project.instance.report_runless_asset_event(
        dg.AssetCheckEvaluation(dg.AssetKey(GATE), CHECK, False, metadata, partition=day(number))
    )


def train_of(project, feed, number, **settings):
    feed.loaded.clear()
    config = {"ops": {GATE: {"config": settings}}}
    assert project.run(GATE, partition_key=day(number), run_config=config).checks
    return feed.loaded[:-1]


def result_of(run):
    return Result.from_dict(run.checks[CHECK].metadata["result"].value)


def test_a_lasting_fault_is_stopped_until_a_person_decides(project, tmp_path, inbox, monkeypatch):
    def rows(number):
        found = rows_of(number, bad=range(9, 32))
        return (
            found.assign(income=found["income"].mask(found.index < 60, -1))
            if number == 24
            else found
        )

    @dg.asset(deps=[GATE], partitions_def=DAYS)
    def scores(context):
        require_matching_splits(context)

    def night(number, **options):
        nonlocal cursor
        run = project.run("events", GATE, "scores", partition_key=day(number), **options)
        cursor = tick()
        return run

    def tick():
        context = dg.build_sensor_context(project.instance, cursor, definitions=project.defs)
        return project.defs.resolve_sensor_def("adversarial_alerts").evaluate_tick(context).cursor

    monkeypatch.setenv("ADVVAL_ALERT_URLS", inbox.url)
    define(project, rows, scores, lookback=8, sensors=[build_alert_sensor()])
    materialize(project, 8)
    cursor = None
    cursor = tick()

    bad = [night(number) for number in range(9, 21)]
    assert [("scores" in run.made, named(result_of(run))) for run in bad] == [
        (False, ["income"])
    ] * 12
    assert inbox.titles == [f"{GATE} failed for partition {day(9)}"]

    decision = {"ops": {GATE: {"config": {"new_normal": {"income": day(9)}}}}}
    deciding = night(20, run_config=decision)
    assert ("scores" in deciding.made, "scores" in night(21).made) == (True, True)
    assert "Accepted, not mended" in inbox.messages[1]["message"]

    with instance_on("sqlite", tmp_path) as project.instance:
        after_restart = [night(number) for number in (22, 23)]
        assert ["scores" in run.made for run in after_restart] == [True, True]
        assert [one.run_id for one in result_of(after_restart[-1]).decisions] == [deciding.run_id]
        anew = night(24)
        assert ("scores" in anew.made, named(result_of(anew))) == (False, ["income"])
    assert inbox.titles[2:] == [f"{GATE} failed for partition {day(24)}"]


def test_the_first_advice_on_a_change_pastes_and_holds_from_that_day(project):
    define(project, lambda number: rows_of(number, (9, 10)), lookback=8)
    materialize(project, 10)
    stopped = project.run(GATE, partition_key=day(9)).checks["no_broken_columns"]
    advice = yaml.safe_load(re.search(r"```yaml\n(.*?)```", stopped.description, re.DOTALL)[1])
    assert advice == {"ops": {GATE: {"config": {"new_normal": {"income": day(9)}}}}}
    assert project.run(GATE, partition_key=day(9), run_config=advice).success
    assert project.run(GATE, partition_key=day(10)).success


@everywhere
def test_a_fault_outlasts_the_look_back_and_the_mended_day_passes(project):
    feed = define(
        project, lambda n: rows_of(n, range(2, 6)), factory=build_adversarial_check, lookback=1
    )
    passed = [project.run("events", partition_key=day(n)).success for n in range(1, 8)]
    assert passed == [False] * 5 + [True] * 2
    assert feed.loaded == [1, 2, 1, 3, 1, 4, 1, 5, 1, 6, 6, 7]


def test_a_single_run_backfill_heeds_its_own_verdicts(project):
    define(project, lambda n: rows_of(n, (3, 4)), factory=build_adversarial_check, lookback=1)
    checks = project.run("events", days=(day(1), day(5))).get_asset_check_evaluations()
    passed = [one.partition for one in checks if one.check_name == CHECK and one.passed]
    assert passed == [day(2), day(5)]


@pytest.mark.parametrize(
    ("diagnosis", "settings", "train"),
    [
        (UNIT, {}, [2, 3, 4]),
        (UNIT, {"new_normal": {"income": day(5)}}, [5, 6, 7]),
        (UNIT, {"new_normal": {"*": day(7)}}, [3, 4, 7]),
        (UNIT, {"new_normal": {"age": day(5)}, "accept": {"income": FAR}}, [2, 3, 4]),
        (UNIT, {"accept": {"income": {"until": FAR, "kind": "unit"}}}, [5, 6, 7]),
        (UNIT, {"accept": {"income": {"until": day(9), "kind": "unit"}}}, [2, 3, 4]),
        (Diagnosis(broken_load=True), {"new_normal": {"income": day(5)}}, [2, 3, 4]),
        (DRIFT, {}, [2, 3, 4, 5, 6, 7]),
        (None, {}, [2, 3, 4]),  # as release 0.2.0 stored it
        (None, {"new_normal": {"income": day(6)}}, [4, 6, 7]),
    ],
)
def test_which_days_are_train_after_three_stops(project, diagnosis, settings, train):
    feed = define(project, rows_of, lookback=3)
    materialize(project, 8)
    for number in (5, 6, 7):
        stop(project, number, diagnosis, columns=["income"])
    assert train_of(project, feed, 8, **settings) == train


def test_a_stop_stands_while_its_rerun_is_queued_or_has_no_verdict(project):
    feed = define(project, rows_of, lookback=2)
    materialize(project, 5)
    stop(project, 3, UNIT)
    stop(project, 4, UNIT)
    assert train_of(project, feed, 3, max_auc=7) == []
    project.instance.create_run_for_job(project.job(GATE), tags={"dagster/partition": day(4)})
    assert train_of(project, feed, 5) == [1, 2]


def test_with_no_sound_day_left_it_says_how_to_go_on(project):
    define(project, rows_of, lookback=2)
    materialize(project, 3)
    stop(project, 1, UNIT)
    stop(project, 2, UNIT)
    (refusal,) = project.run(GATE, partition_key=day(3)).logged_errors
    assert ("No sound partition" in refusal, f'"*": "{day(1)}"' in refusal) == (True, True)


@pytest.mark.parametrize("project", ["sqlite", "dagster+"], indirect=True)
def test_neither_queries_nor_loads_grow_as_drift_lasts(project, monkeypatch):
    feed = define(project, rows_of, lookback=2)
    materialize(project, 30)
    for number in range(3, 30):
        stop(project, number, DRIFT, compared=[1, 2, number - 2, number - 1])
    storage, asked = project.instance.event_log_storage, Counter()
    lookup = storage.get_latest_asset_check_execution_by_key

    def counted(keys, partition_filter=None):
        if len(keys) > 1:  # the grid asks about the main check alone, for 13 days at most
            asked[partition_filter and partition_filter.key] += 1
        return lookup(keys, partition_filter)

    counted.__wrapped__ = lookup
    monkeypatch.setattr(storage, lookup.__name__, counted)
    assert train_of(project, feed, 30) == [1, 2, 28, 29]
    assert asked == Counter(map(day, [1, 2, 26, 27, 28, 29]))


@pytest.mark.parametrize("how", ["window", "range", "yaml"])
def test_a_query_leaves_out_the_stopped_day_between_two_sound_ones(project, tmp_path, how):
    def load(context, key):
        table = ibis.connect(url).table("events")
        if how == "range":
            first, last = context.partition_key_range
            return table.filter(table.day.between(first, last))
        start, end = context.partition_time_window
        return table.filter(table.day >= start.date(), table.day < end.date())

    def from_yaml(**_):
        database = f"database: {{url: '{url}', partition_column: day}}"
        text = f"train: events\ntest: events\nlookback: 2\n{database}"
        component = AdversarialValidationComponent.resolve_from_yaml(text)
        return component.model_copy(update={"partitions_def": DAYS}).build_defs(None)

    url = f"duckdb://{tmp_path}/shop.duckdb"
    days = (rows_of(n, [2]).assign(day=pd.Timestamp(day(n)).date()) for n in range(1, 5))
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.from_df(pd.concat(days)).create("events")
    factory = from_yaml if how == "yaml" else build_adversarial_validation
    define(project, None, factory=factory, lookback=2, load=load, time_column="day")
    materialize(project, 4)
    stop(project, 2, UNIT)
    run = project.run(GATE, partition_key=day(4))
    assert run.success, run.errors
    assert result_of(run).rows.train == 2 * ROWS
