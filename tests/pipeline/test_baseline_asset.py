"""What a look back loads and holds, with a baseline and without one."""

import weakref

import dagster as dg
import pandas as pd
import pytest
from dagster_duckdb_pandas import DuckDBPandasIOManager
from helpers import customers, in_cents, named

from advval_dagster import Result, build_adversarial_validation, build_baseline, validate

DAYS = dg.DailyPartitionsDefinition("2024-01-01", end_date="2024-01-10")
KEYS = DAYS.get_partition_keys()
ROWS = 1500


def rows_of(key):
    rows = customers(ROWS, int(key[-2:])).assign(day=pd.Timestamp(key))
    return in_cents(rows) if key == KEYS[-1] else rows


class Source(dg.IOManager):
    """Notes each day that is loaded, and how many earlier ones are then still in memory."""

    def __init__(self):
        self.loaded, self.alive, self._frames = [], [], []

    def handle_output(self, context, value):
        pass

    def load_input(self, context):
        self.loaded.append(context.partition_key)
        self.alive.append(sum(one() is not None for one in self._frames))
        rows = rows_of(context.partition_key)
        self._frames.append(weakref.ref(rows))
        return rows


def judged(project, key):
    run = project.run("adversarial_check", partition_key=key)
    return run, Result.from_dict(run.checks["auc_below_threshold"].metadata["result"].value)


@pytest.fixture
def events():
    return dg.asset(name="events", partitions_def=DAYS, io_manager_key="source")(lambda: 1)


def test_a_look_back_holds_one_partition_at_a_time(project, events):
    source, options = Source(), {"time_column": "day", "max_rows": 500}
    gate = build_adversarial_validation(train=events, test=events, lookback=8, **options)
    project.define(events, gate, resources={"source": source})
    _, result = judged(project, KEYS[-1])
    assert (source.loaded, max(source.alive)) == (KEYS, 0)
    joined = validate(
        pd.concat(map(rows_of, KEYS[:-1])), rows_of(KEYS[-1]), period="day", **options
    )
    assert (result.auc, result.culprits, result.shared_rows) == (
        joined.auc,
        joined.culprits,
        joined.shared_rows,
    )


@pytest.mark.parametrize("storage", ["files", "duckdb"])
def test_with_a_baseline_a_gate_reads_one_whole_partition(project, events, storage, tmp_path):
    source = Source()
    timed = {"time_column": "day"} if storage == "duckdb" else {"ignore": ["day"]}
    past = build_baseline(events, io_manager_key=storage, max_rows=500, **timed)
    gate = build_adversarial_validation(train=past, test=events, lookback=7, max_rows=500, **timed)
    managers = {
        "source": source,
        "files": dg.FilesystemIOManager(base_dir=str(tmp_path)),
        "duckdb": DuckDBPandasIOManager(database=str(tmp_path / "kept.duckdb")),
    }
    project.define(events, past, gate, resources=managers)
    assert all(project.run("events_baseline", partition_key=key).success for key in KEYS[:-1])
    source.loaded.clear()
    (sound, before), (_, after) = (judged(project, key) for key in KEYS[-2:])
    assert source.loaded == KEYS[-2:]
    assert all(check.passed for check in sound.checks.values())
    assert (before.rows.train, before.periods.train_periods) == (7 * ROWS, 7)
    assert named(after) == ["income"]


def test_a_baseline_without_partitions_stands_in_for_train(project):
    past = build_baseline(project.train, max_rows=300)
    project.define(past, build_adversarial_validation(train=past, test=project.test))
    assert len(project.run().asset_value("train_baseline")) == 300
    project.change = in_cents
    assert "'income' (unit)" in project.run("test", "adversarial_check").errors


def test_a_look_back_over_another_asset_is_refused(project, events):
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="build_baseline"):
        build_adversarial_validation(train=project.serving, test=events, lookback=3)


def test_it_works_with_an_io_manager_that_only_serves_its_own_run():
    source = dg.asset(name="orders")(lambda: rows_of(KEYS[0]))
    run = dg.materialize_to_memory([source, *build_baseline(source).assets])
    assert named(validate(run.output_for_node("orders_baseline"), rows_of(KEYS[-1]), ignore="day"))
