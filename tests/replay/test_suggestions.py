"""A suggestion spares what it says, and its code sets up the gate that was replayed."""

import json
import shlex

import dagster as dg
import pandas as pd
import pytest
from feeds import feed, on_days, spoiled
from sklearn.linear_model import LogisticRegression
from test_replay import day, in_cents, replayed, verdicts

from advval_dagster import Replay, replay
from advval_dagster.cli.main import main


def two_lasting_changes():
    table = in_cents(feed(days=17), 10)
    return spoiled(table, "age", lambda age: age * 12, on_days(table, 13))


def jumpy():
    return feed(days=28, load=lambda at, rows, rng: rng.normal(3 * (at in (14, 19, 26)), 1, rows))


def places():
    """Each has a row a day, and a third of them give way to new ones."""

    def names(at, rows, rng):
        return [f"P{one + 50 * (at >= 12 and one >= 100)}" for one in range(rows)]

    return feed(days=15, rows=150, place=names)


def changes(before, after):
    pairs = zip(before.periods, after.periods, strict=True)
    return [
        (old.start, old.verdict, new.verdict) for old, new in pairs if old.verdict != new.verdict
    ]


@pytest.mark.parametrize(
    ("make", "lookback", "expected"),
    [
        (
            two_lasting_changes,
            8,
            [
                ("new_normal", {"price": day(10)}),
                ("new_normal", {"price": day(10), "age": day(13)}),
            ],
        ),
        (jumpy, 12, [("ignore", ["load"])]),
        (places, 10, [("group", "place")]),
    ],
)
def test_each_suggestion_spares_what_a_replay_with_it_does(make, lookback, expected):
    table = make()
    found = before = replayed(table, lookback, periods=table["day"].nunique() - lookback)
    assert [(one.setting, one.value) for one in found.suggestions] == expected
    for one in found.suggestions:
        after = replayed(table, lookback, periods=len(found.periods), **{one.setting: one.value})
        told = [(change.start, change.before, change.after) for change in (*one.spared, *one.added)]
        assert sorted(told) == changes(before, after) != []
        before = after
    assert "f" not in verdicts(after)
    assert "would spare" in str(found)


def test_a_column_with_recurring_defects_is_not_given_up():
    table = feed(days=24)
    for number in (10, 15, 20):
        table = in_cents(table, number, number)
    found = replayed(table, periods=15)
    assert (verdicts(found).count("f"), found.suggestions) == (3, ())


def test_a_load_that_grew_for_good_starts_the_whole_table_anew():
    table = feed(days=14, rows=1000)
    found = replayed(table[on_days(table, 10) | (table.index % 8 == 0)], periods=5)
    assert (verdicts(found), found.suggested_settings["new_normal"]) == ("pffff", {"*": day(10)})


def run_the_code(found, table, judged):
    """Whether the gate lets each of the last partitions go on."""
    names = {}
    exec(found.to_code("sales"), names)
    partitions = names["partitions"]

    @dg.asset(partitions_def=partitions)
    def sales(context):
        start, end = (one.replace(tzinfo=None) for one in context.partition_time_window)
        return table[table["day"].between(start, end, "left")]

    defs = dg.Definitions.merge(names["defs"], dg.Definitions([sales]))
    job, instance = defs.resolve_job_def("adversarial_check_job"), dg.DagsterInstance.ephemeral()
    keys = partitions.get_partition_keys(table["day"].max().tz_localize("UTC") + pd.Timedelta("1D"))
    for key in keys[:-judged]:
        dg.materialize([sales], instance=instance, partition_key=key)
    runs = (job.execute_in_process(None, instance, key, False) for key in keys[-judged:])
    return [run.success for run in runs]


def test_the_code_sets_up_a_gate_that_gives_the_replays_verdicts():
    """A column changes for good, and then has a defect that outlasts the lookback."""
    table = in_cents(feed(days=16), 5)
    table = spoiled(table, "price", lambda price: -price, on_days(table, 7, 13))
    found = replayed(table, lookback=5)
    assert found.suggested_settings["new_normal"] == {"price": day(5)}
    expected = replay(table, lookback=5, **found.suggested_settings)
    assert verdicts(expected) == "ppfffffffpp"
    went_on = run_the_code(found, table, 11)
    assert went_on == [period.verdict != "fail" for period in expected.periods]


@pytest.mark.parametrize(
    ("every", "period"), [("W-SUN", None), ("MS", None), ("6h", "6 hours"), ("D", None)]
)
def test_the_codes_partitions_are_the_replays_periods(every, period):
    table = feed(days=7, rows=100, every=every)
    found = replayed(table.assign(day=table["day"].dt.tz_localize("Asia/Tokyo")), period=period)
    names = {}
    exec(found.to_code(), names)
    dg.Definitions.validate_loadable(
        dg.Definitions.merge(names["defs"], dg.Definitions([names["table"]]))
    )
    partitions = names["partitions"]
    starts = [
        partitions.start_time_for_partition_key(key) for key in partitions.get_partition_keys()[5:7]
    ]
    assert starts == [one.start for one in found.periods]


def test_periods_that_dagster_cannot_express_get_plain_python():
    table = in_cents(feed(days=16), 14)
    found = replayed(table, period="2 days", periods=1, classifier=LogisticRegression())
    names = {}
    exec(found.to_code(), names)
    assert "Pass your 'LogisticRegression' as classifier=" in found.to_code()
    is_latest = on_days(table, 14)
    assert names["check"](table[~is_latest], table[is_latest]).verdict == "fail"


def test_the_command_gives_advice_as_flags_and_writes_json_and_a_page(tmp_path, capsys):
    in_cents(feed(days=12), 9).to_parquet(path := tmp_path / "sales.parquet")
    command = ["replay", str(path), "--time-column", "day", "--lookback", "8", "--periods", "4"]
    assert main([*command, "--json", "--html", str(tmp_path / "page.html")]) == 0
    printed = capsys.readouterr()
    found = Replay.from_dict(json.loads(printed.out))
    assert (found, printed.err) == (replayed(path, periods=4), "")
    assert (tmp_path / "page.html").read_text() == found.to_html()
    main(command)
    flags = capsys.readouterr().out.partition("Suggested settings:\n- ")[2].splitlines()[0]
    main([*command, *shlex.split(flags)])
    assert "stopped no day and" in capsys.readouterr().out.splitlines()[0]
    assert main(command[:2]) == main([*command, "--html", str(path)]) == 2
    assert "needs --time-column" in capsys.readouterr().err
