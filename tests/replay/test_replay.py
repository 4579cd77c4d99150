"""A replay gives the verdicts that the gate would have given."""

import json
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from feeds import MONDAY, feed, on_days, spoiled
from helpers import ROOT

from advval_dagster import InputError, Replay, replay, validate
from advval_dagster.api.replay import judges, reading
from advval_dagster.tables.sources.pandas_frame import PandasTable


def replayed(table, lookback=8, **options):
    return replay(table, lookback=lookback, **{"time_column": "day"} | options)


def verdicts(found):
    return "".join(period.verdict[0] for period in found.periods)


def day(number):
    return str((MONDAY + pd.Timedelta(days=number)).date())


def in_cents(frame, first, last=None):
    return spoiled(frame, "price", lambda price: price * 100, on_days(frame, first, last))


def test_each_period_gets_the_answer_of_validate():
    """The rows are in no order, and there are more than the samples take."""
    table = in_cents(feed(days=14), 13).sample(frac=1, random_state=0)
    found = replayed(table, periods=4, max_rows=1000)
    assert verdicts(found) == "pppf"
    for period in found.periods:
        age = (period.start - table["day"]).dt.days
        train, test = table[age.between(1, 8)], table[age == 0]
        result = validate(train, test, time_column="day", period="day", max_rows=1000)
        assert (period.auc, period.culprits) == (result.auc, result.culprits)


def test_the_frame_has_a_row_for_each_period():
    frame = replayed(in_cents(feed(days=12), 10, 10), periods=3).to_frame()
    assert frame[["start", "verdict", "culprits", "rows"]].to_dict("list") == {
        "start": [pd.Timestamp(day(number)) for number in (9, 10, 11)],
        "verdict": ["pass", "fail", "pass"],
        "culprits": [[], ["price"], []],
        "rows": [400] * 3,
    }


def test_a_defect_that_outlasts_the_lookback_is_one_incident():
    found = replayed(in_cents(feed(days=18), 8, 16), lookback=6, periods=11)
    assert verdicts(found) == "p" + "f" * 9 + "p"
    assert [(one.verdict, len(one.periods)) for one in found.incidents] == [("fail", 9)]
    assert str(found).startswith(
        f"Over 11 days ({day(7)} to {day(17)}), the gate would have stopped 9 days (1 incident) "
        "and warned on no day."
    )
    assert found.suggestions == ()  # it was mended


def test_decisions_hold_by_the_periods_date():
    table = in_cents(feed(days=15), 11)
    waiver = {"price": {"until": day(12), "kind": "unit"}}
    waived = replayed(table, periods=5, accept=waiver)
    assert verdicts(waived) == "pppff"
    assert "Not compared in some days: 'price' (accepted" in str(waived)
    assert verdicts(replayed(table, periods=5, new_normal={"price": day(13)})) == "pffpp"
    later = {"price": day(11), "*": day(14)}
    assert verdicts(replayed(table, periods=5, new_normal=later)) == "ppppp"


def test_large_periods_are_sampled_and_keep_their_true_counts(monkeypatch):
    monkeypatch.setattr(reading, "WHOLE_CELLS", 0)
    table = feed(days=14, rows=15_000)
    table = pd.concat(
        [table[~on_days(table, 10, 10) | (table.index % 15 == 0)], table[on_days(table, 12, 12)]]
    )
    table.loc[on_days(table, 13) & (table.index % 100 == 0), "age"] = -999
    found = replayed(table, periods=5, max_rows=2000)
    (culprit,) = found.periods[-1].culprits
    assert (culprit.kind, culprit.share) == ("placeholder", pytest.approx(0.01, rel=0.5))
    frame = found.to_frame()
    assert list(frame["rows"]) == [15_000, 1000, 15_000, 30_000, 15_000]
    assert list(frame["load_faults"]) == [[], ["short"], [], ["doubled"], []]
    assert "1,000 rows, where about 15,000 are usual" in str(found)
    assert found.periods[1].verdict_of("price") is None


@pytest.mark.parametrize("source", ["frame", "duckdb"])
def test_rare_values_are_counted_in_a_table_that_is_not_held_whole(monkeypatch, source):
    monkeypatch.setattr(reading, "WHOLE_CELLS", 0)
    table = feed(days=10, rows=6000)
    table.loc[on_days(table, 8) & (table.index % 1000 == 0), "age"] = -999
    if source == "duckdb":
        table = pytest.importorskip("ibis").memtable(table)
    found = replayed(table, periods=3, max_rows=500)
    assert verdicts(found) == "pww"
    assert found.periods[-1].culprits[0].explanation.startswith("6 rows of test")


def test_a_defect_too_rare_for_a_sample_is_seen_as_by_the_gate():
    table = feed(days=7, rows=8000)
    table.loc[table.index[-3:], "age"] = 1e9
    (period,) = replayed(table, periods=1, max_rows=2000).periods
    assert [(one.column, one.share) for one in period.culprits] == [("age", 3 / 8000)]


def test_worker_processes_change_nothing(monkeypatch):
    """They guess wrong at both ends of each incident, and for the suggestion."""
    table = in_cents(in_cents(feed(days=16), 8, 9), 13)
    alone = replayed(table, threads=1)
    monkeypatch.setattr(judges, "WORK_PER_PROCESS", 1)
    monkeypatch.setattr(judges, "judge", None)  # so that this process cannot do the work
    assert replayed(table, threads=2) == alone
    assert (verdicts(alone), len(alone.suggestions)) == ("pppffpppfff", 1)


def test_the_table_is_read_no_more_often_for_more_periods(monkeypatch):
    scans, scan = [], PandasTable.map
    monkeypatch.setattr(PandasTable, "map", lambda *given: scans.append(1) or scan(*given))
    replayed(in_cents(feed(days=12), 9))
    assert len(scans) == 2


def stored(table, form, folder):
    if form == "polars":
        return pl.from_pandas(table)
    if form == "csv":
        table.to_csv(folder / "t.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
        return folder / "t.csv"
    if form == "compact dates":
        return table.assign(day=table["day"].dt.strftime("%Y%m%d").astype(int))
    if form == "nested":
        return table[["day"]].assign(sale=table.drop(columns="day").to_dict("records"))
    with duckdb.connect(folder / "t.duckdb") as connection:
        connection.from_df(table).create("sales")
    return f"duckdb://{folder / 't.duckdb'}#sales"


@pytest.mark.parametrize("form", ["polars", "csv", "compact dates", "nested", "database"])
def test_any_source_will_do(form, tmp_path):
    if form == "database":
        pytest.importorskip("ibis")
    found = replayed(stored(in_cents(feed(days=14), 12, 12), form, tmp_path), periods=3)
    assert (verdicts(found), str(found.periods[0].start.date())) == ("pfp", day(11))
    assert found.periods[1].culprits[0].column.endswith("price")


@pytest.mark.parametrize(
    ("every", "period", "last"),
    [
        ("W-SUN", "week", "2026-05-03"),
        ("ME", "month", "2026-11-01"),
        ("h", "hour", "2026-03-02 08:00"),
    ],
)
def test_the_period_follows_the_tables_stamps(every, period, last):
    found = replayed(feed(days=9, every=every), periods=2)
    assert (found.settings["period"], found.periods[-1].start) == (period, pd.Timestamp(last))
    assert (verdicts(found), found.periods[-1].rows) == ("pp", 400)


def test_whole_numbers_are_periods():
    table = in_cents(feed(days=10), 9)
    found = replayed(table.assign(day=1970 + 5 * (table["day"] - MONDAY).dt.days), periods=2)
    assert (list(found.to_frame()["start"]), verdicts(found)) == ([2010, 2015], "pf")
    assert Replay.from_dict(json.loads(json.dumps(found.to_dict()))) == found


def test_days_begin_in_the_columns_own_zone_when_the_clocks_change(rng):
    table = feed(days=9)
    hours = pd.to_timedelta(rng.choice([0, 1, 12, 22, 23], len(table)), "h")
    table["day"] = (table["day"] + hours).dt.tz_localize("America/New_York")
    found = replayed(table)
    frame = found.to_frame()
    assert list(frame["start"]) == list(table["day"].dt.normalize().unique()[5:])
    assert set(frame["rows"]) == {400}
    assert Replay.from_dict(json.loads(json.dumps(found.to_dict()))) == found


def test_what_was_not_judged_is_said():
    table = feed(days=12)
    today = pd.Timestamp(datetime.now(UTC).date())
    table["day"] += today - table["day"].max()
    table = table[~on_days(table, 8, 8)]
    found = replayed(table.assign(day=table["day"].mask(table.index % 10 == 0)), period="day")
    assert (len(found.periods), found.unfinished) == (5, today)
    for text in (
        "no rows for 1 day",
        "it was not over",
        "In 10% of sampled rows, 'day' is missing",
    ):
        assert text in str(found)


def test_a_period_that_cannot_be_evaluated_never_passes():
    table = feed(days=8)
    found = replayed(table[~on_days(table, 0, 4) | (table.index % 50 == 0)])
    assert found.periods[0].verdict == "fail"
    assert "too few to judge" in found.to_frame()["problem"][0]
    assert found.periods[0].verdict_of("price") is None
    assert "could not evaluate" in found.to_html()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_column": None}, "needs time_column="),
        ({"time_column": "Day"}, "Did you mean 'day'"),
        ({"time_column": "shop"}, "no clear date"),
        ({"time_column": "price"}, "holds no dates"),
        ({"lookback": 0}, "lookback must be"),
        ({"periods": 2.5}, "periods must be"),
        ({"period": "week"}, "only 3 periods of the length 'week'"),
        ({"period": "minute", "periods": 10**6}, "over 20,000 periods"),
        ({"accept": {"prize": "2001-01-01"}}, "accept names 'prize'.*Did you mean 'price'"),
        ({"ignore": ["age", "price", "weight", "items", "shop"]}, "No column is left"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        replayed(feed(days=20, rows=60), **options)


def test_an_empty_table_is_refused():
    with pytest.raises(InputError, match="no rows"):
        replayed(feed(days=1).iloc[:0])


def test_statistics_can_be_recomputed_and_show_no_rare_value():
    table = feed(days=8)
    table = table.assign(
        age=table["age"].mask(table.index % 7 == 0), note=table.index.map("n{}".format)
    )
    found = replayed(table, keep="note")
    days = table[on_days(table, 5)].groupby("day")
    figures = {(one.name, s.name): s.values for one in found.columns for s in one.statistics}
    top = table[on_days(table, 5)]["shop"].mode()[0]
    expected = {
        ("age", "mean"): days["age"].mean(),
        ("age", "standard deviation"): days["age"].std(),
        ("age", "share missing"): days["age"].agg(lambda ages: ages.isna().mean()),
        ("shop", f"share of {top!r}"): days["shop"].agg(lambda shops: (shops == top).mean()),
        ("note", "distinct values"): days.size(),
    }
    for key, values in expected.items():
        np.testing.assert_allclose(figures[key], values, rtol=1e-6)
    assert [name for column, name in figures if column == "note"] == ["distinct values"]


def test_progress_is_shown_on_request_and_leaves_nothing(capsys):
    replayed(feed(days=7))
    assert capsys.readouterr().err == ""
    replayed(feed(days=7), progress=True)
    printed = capsys.readouterr().err
    assert "Judging: period 2 of 2" in printed
    assert printed.split("\r")[-2].isspace()


def test_a_stored_replay_opens_whole():
    def part_of(opened, stored):
        if isinstance(stored, dict):
            return {key: part_of(opened[key], value) for key, value in stored.items()}
        if isinstance(stored, list):
            return [part_of(*pair) for pair in zip(opened, stored, strict=True)]
        return opened

    stored = json.loads((ROOT / "tests/stored/replay_1.json").read_text())
    found = Replay.from_dict(stored)
    assert part_of(found.to_dict(), stored) == stored
    assert "new_normal" in found.to_html()
    with pytest.raises(InputError, match="upgrade"):
        Replay.from_dict(stored | {"format": 99})
