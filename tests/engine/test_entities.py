"""Each entity against its own past; and columns that merely advance with time."""

import numpy as np
import pandas as pd
import pytest
from feeds import feed, on_days, spoiled, tonight
from helpers import named

SIZES = np.random.default_rng(3).lognormal(6, 1, 1800)


def sites(count=180):
    return feed(
        26,
        count,
        site=lambda at, rows, rng: np.arange(rows),
        region=lambda at, rows, rng: [f"Region {site % 13}" for site in range(rows)],
        total=lambda at, rows, rng: (
            SIZES[:rows] * (1 + 0.02 * at) + rng.normal(size=rows)
        ).round(),
    )


def judged(frame, **settings):
    return tonight(frame, group="site", on_drift="warn", **settings)


def test_totals_that_all_jump_are_stopped_until_mended_or_declared():
    days = sites()
    assert judged(days).verdict == "pass"
    for length in (1, 4):
        jumped = spoiled(days, "total", lambda x: (x * 1.4).round(), on_days(days, -length))
        (culprit,) = judged(jumped).culprits
        assert (culprit.column, culprit.defect, "jumped" in culprit.explanation) == (
            "total",
            True,
            True,
        )
    assert judged(jumped, new_normal={"total": culprit.since}).verdict == "pass"
    assert (
        judged(spoiled(days, "total", lambda x: x * 1.4, on_days(days, -2, -2))).verdict == "pass"
    )
    slightly = spoiled(days, "total", lambda x: (x * 1.18).round(), on_days(days, -1))
    assert judged(slightly).verdict == "fail"


def test_twelve_of_1800_that_are_30_times_too_large_are_named():
    days = sites(1800)
    result = judged(
        spoiled(days, "total", lambda x: x * 30, on_days(days, -1) & (days["site"] < 12))
    )
    assert (result.verdict, named(result)) == ("warn", ["total"])
    assert "for 12 of the entities" in result.culprits[0].explanation


def test_a_name_that_changes_to_another_usual_one_is_a_defect():
    days = sites()
    moved = spoiled(
        days, "region", lambda x: "Region 1", on_days(days, -1) & (days["site"] % 13 == 0)
    )
    assert (judged(moved).verdict, named(judged(moved))) == ("fail", ["region"])


def test_totals_that_are_no_longer_updated_stay_stopped():
    days = sites()
    for length in (1, 9):
        last = days[on_days(days, -1 - length, -1 - length)].set_index("site")["total"]
        stale = spoiled(
            days, "total", lambda x, last=last: days["site"].map(last), on_days(days, -length)
        )
        assert [(c.column, c.kind, c.defect) for c in judged(stale).culprits] == [
            ("total", "frozen", True)
        ]


def test_a_share_of_the_usual_entities_is_absent():
    days = sites()
    (fault,) = judged(days[~(on_days(days, -1) & (days["site"] % 6 == 0))]).load_faults
    assert (fault.kind, "17% of the usual values of 'site'" in fault.explanation) == ("short", True)


def test_twelve_gauges_are_enough_and_one_that_dies_is_located():
    days = feed(rows=288, site=lambda at, rows, rng: np.arange(rows) % 12)
    assert judged(days).verdict == "pass"
    dead = spoiled(days, "age", lambda x: np.nan, on_days(days, -1) & (days["site"] == 3))
    (culprit,) = judged(dead).culprits
    assert (culprit.column, culprit.where.column, culprit.where.values) == ("age", "site", (3,))


def advancing():
    days = feed(36)
    hours = np.random.default_rng(4).uniform(0, 20, len(days))
    return days.assign(
        invoice=500_000 + days.index // 8, updated=days["day"] + pd.to_timedelta(hours, "h")
    )


def test_counters_and_stamps_that_advance_do_not_alarm_even_over_a_holiday():
    days = advancing()
    assert tonight(days).verdict == "pass"
    later = days.copy()
    later.loc[on_days(days, -1), ["day", "updated"]] += pd.Timedelta(days=3)
    assert tonight(later).verdict == "pass"


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("invoice", lambda x: x - x.max() + 50),
        ("invoice", lambda x: x - 1000),
        ("invoice", lambda x: x.max()),
        ("updated", lambda x: pd.Timestamp(0)),
        ("updated", lambda x: x - pd.Timedelta(days=20)),
    ],
)
def test_counters_and_stamps_are_still_seen_when_they_break(column, change):
    days = advancing()
    result = tonight(spoiled(days, column, change, on_days(days, -1)))
    assert (result.verdict, named(result)) == ("fail", [column])
