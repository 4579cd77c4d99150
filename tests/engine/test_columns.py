import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from helpers import named

from advval_dagster import InputError, validate

ROWS = 800
START = pd.Timestamp("2024-01-01")


def with_x(rng, *sides):
    return [pd.DataFrame({"noise": rng.normal(size=ROWS), "x": side}) for side in sides]


def days(numbers):
    return pd.Series(START + pd.to_timedelta(numbers, unit="D"))


FORMS = {
    "integers": lambda n: n,
    "nullable": lambda n: pd.array([None, *n[1:]], "Int64"),
    "arrow": lambda n: pd.array(n, "int64[pyarrow]"),
    "sparse": lambda n: pd.arrays.SparseArray(n),
    "categories of numbers": pd.Categorical,
    "decimals": lambda n: [Decimal(int(v)) / 8 for v in n],
    "numbers as text": lambda n: n.astype(str),
    "numbers and words": lambda n: ["?" if v % 50 == 0 else str(v) for v in n],
    "with infinities": lambda n: np.where(n % 9 == 0, np.inf, n),
    "huge": lambda n: n * 1e300,
    "tiny": lambda n: n * 1e-300,
    "steps on a large number": lambda n: 1e12 + n / 100,
    "steps past float64": lambda n: 10**18 + n,
    "dates": days,
    "zoned dates": lambda n: days(n).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "date objects": lambda n: days(n).dt.date,
    "periods": lambda n: days(n).dt.to_period("D"),
    "ISO text": lambda n: days(n).astype(str),
    "day-first text": lambda n: days(n).dt.strftime("%d/%m/%Y"),
    "short years": lambda n: days(n).dt.strftime("%m/%d/%y"),
    "month names": lambda n: days(n).dt.strftime("%d %b %Y"),
    "durations": lambda n: pd.to_timedelta(n, unit="min"),
    "durations as text": lambda n: pd.to_timedelta(n, unit="min").astype(str),
    "labels": lambda n: [f"shop {v // 3}" for v in n],
    "lists": lambda n: [[int(v // 40)] for v in n],
    "intervals": lambda n: pd.cut(n, np.arange(-1, 700, 50)),
    "bytes": lambda n: [b"\xff%d" % (v // 40) for v in n],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_of_column_passes_when_alike_and_is_named_when_moved(rng, form):
    train, same, moved = with_x(
        rng, *(form(rng.integers(0, 300, ROWS) + shift) for shift in (0, 0, 200))
    )
    assert validate(train, same).verdict == "pass"
    result = validate(train, moved)
    assert (result.verdict, named(result)) == ("fail", ["x"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("integers", "numbers as text"),
        ("nullable", "categories of numbers"),
        ("dates", "zoned dates"),
        ("dates", "day-first text"),
        ("day-first text", "short years"),
        ("date objects", "month names"),
        ("durations", "durations as text"),
    ],
)
def test_the_same_values_in_another_form_pass(rng, one, other):
    result = validate(
        *with_x(rng, *(FORMS[form](rng.integers(0, 300, ROWS)) for form in (one, other)))
    )
    assert (result.verdict, result.auc < 0.55) == ("pass", True)


def test_float32_on_one_side_is_no_difference(rng):
    train, test = with_x(rng, *(rng.integers(0, 40, (2, ROWS)) / 100))
    assert validate(train, test.astype("float32")).verdict == "pass"


def test_a_changed_type_is_reported(train, test):
    result = validate(train, test.astype({"age": str, "visits": float, "plan": "category"}))
    assert [(c.column, c.train_type, c.test_type) for c in result.type_changes] == [
        ("age", "number", "text")
    ]


def test_dates_that_read_two_ways_are_not_guessed(rng):
    firsts = [
        pd.Series(pd.to_datetime({"year": 2024, "month": rng.integers(1, 13, ROWS), "day": 1}))
        for _ in "ab"
    ]
    spelled = [side.dt.strftime("%d/%m/%Y") for side in firsts]
    assert validate(*with_x(rng, *spelled)).verdict == "pass"
    with pytest.raises(InputError, match="day-first or month-first"):
        validate(*with_x(rng, firsts[0], spelled[1]))


def test_a_change_of_topic_in_free_text_is_found(rng):
    def notes(words):
        return [
            " ".join(rng.choice(["please", "order", "again", "today", "about", *words], 9))
            for _ in range(ROWS)
        ]

    train, same, other = with_x(
        rng, notes(["paid", "sent"]), notes(["paid", "sent"]), notes(["late", "lost"])
    )
    assert validate(train, same).verdict == "pass"
    assert named(validate(train, other)) == ["x"]


IDS = {
    "serial": lambda rng: np.arange(2 * ROWS),
    "serial with holes": lambda rng: np.cumsum(rng.integers(1, 6, 2 * ROWS)),
    "coded": lambda rng: [f"INV-{n:06d}" for n in range(2 * ROWS)],
    "zero-padded": lambda rng: [f"{n:07d}" for n in range(2 * ROWS)],
    "uuid": lambda rng: sorted(str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(2 * ROWS)),
    "past float64": lambda rng: 10**18 + np.arange(2 * ROWS),
}
NOT_IDS = {
    "amounts": lambda rng: np.sort(rng.lognormal(20, 1, 2 * ROWS).astype(int)),
    "epoch seconds": lambda rng: 1_700_000_000 + np.arange(2 * ROWS),
    "compact dates": lambda rng: (
        days(np.arange(2 * ROWS)).dt.strftime("%Y%m%d").astype(int).to_numpy()
    ),
    "timestamps as text": lambda rng: days(np.arange(2 * ROWS)).astype(str).to_numpy(),
    "an ID lost in test": lambda rng: [*range(ROWS), *[0] * ROWS],
}


@pytest.mark.parametrize("make", IDS.values(), ids=IDS)
def test_an_obvious_id_is_set_aside_unless_kept(rng, make):
    values = make(rng)
    splits = with_x(rng, values[:ROWS], values[ROWS:])
    result = validate(*splits)
    assert (result.verdict, [(s.column, s.reason) for s in result.set_aside]) == (
        "pass",
        [("x", "looks like an ID")],
    )
    assert named(validate(*splits, keep="x")) == ["x"]


@pytest.mark.parametrize("make", NOT_IDS.values(), ids=NOT_IDS)
def test_unique_values_alone_make_no_id(rng, make):
    values = make(rng)
    assert named(validate(*with_x(rng, values[:ROWS], values[ROWS:]))) == ["x"]


def amounts(rng, factor=1):
    return rng.lognormal(13, 1, ROWS).astype(int) * factor


def handed_out(rng, first, step):
    return first + np.cumsum(rng.integers(1, 2 * step, ROWS))


def spelled(template, numbers):
    return [template.format(number) for number in numbers]


NAMED_IDS = {
    "order_number": lambda rng: [handed_out(rng, at, 900) for at in (0, 900 * ROWS)],
    "invoice_no": lambda rng: (handed_out(rng, 10**5, 500), handed_out(rng, 10**7, 700)),
    "event_id": lambda rng: (handed_out(rng, 0, 1000), handed_out(rng, 1010 * ROWS, 2)),
    "user_id": lambda rng: (rng.choice(10**7, ROWS), rng.choice(13 * 10**6, ROWS)),
    "tweet_id": lambda rng: [10**18 * lead + amounts(rng) * 4099 for lead in (1, 2)],
    "row": lambda rng: (np.arange(ROWS), np.arange(ROWS)),
    "image": lambda rng: [spelled(side + "_{}.png", range(ROWS)) for side in ("train", "test")],
    "ticket": lambda rng: [spelled("T-{}", handed_out(rng, at, 300)) for at in (0, 310 * ROWS)],
    "email": lambda rng: [[f"{rng.bytes(4).hex()}@example.org" for _ in range(ROWS)] for _ in "ab"],
}


@pytest.mark.parametrize("name", NAMED_IDS)
def test_a_sparse_or_restarted_id_is_set_aside(rng, name):
    result = validate(*(s.rename(columns={"x": name}) for s in with_x(rng, *NAMED_IDS[name](rng))))
    assert (result.verdict, [entry.column for entry in result.set_aside]) == ("pass", [name])


OVERWRITTEN = {
    "by row numbers": lambda rng: (amounts(rng), np.arange(ROWS)),
    "even amounts by row numbers": lambda rng: (rng.choice(10**7, ROWS), np.arange(ROWS)),
    "row numbers by amounts": lambda rng: (np.arange(ROWS), amounts(rng)),
    "by codes": lambda rng: (amounts(rng), spelled("C{:06}", range(ROWS))),
    "by hashes": lambda rng: (amounts(rng), [rng.bytes(4).hex() for _ in range(ROWS)]),
    "times 100": lambda rng: (amounts(rng), amounts(rng, 100)),
    "times 7.3": lambda rng: (amounts(rng), amounts(rng, 7.3).round()),
    "even amounts times 100": lambda rng: [rng.choice(10**7, ROWS) * by for by in (1, 100)],
    "after a currency": lambda rng: [spelled("EUR{}", amounts(rng, by)) for by in (1, 100)],
}


@pytest.mark.parametrize("name", ["income", "price_ref", "revenue_num", "score_idx", "sales_key"])
@pytest.mark.parametrize("make", OVERWRITTEN.values(), ids=OVERWRITTEN)
def test_no_name_makes_an_id_of_a_changed_amount(rng, make, name):
    result = validate(*(side.rename(columns={"x": name}) for side in with_x(rng, *make(rng))))
    assert (result.verdict, named(result)) == ("fail", [name])


def test_a_category_that_settles_the_other_columns_is_no_id(rng):
    def stores():
        store = rng.choice(60, 3000, p=rng.dirichlet(np.ones(60)))
        return pd.DataFrame({"store": [f"s{n}" for n in store], "floors": store % 3})

    result = validate(stores(), stores())
    assert (named(result)[0], result.set_aside) == ("store", ())


def test_an_id_is_still_one_when_every_row_is_copied(rng):
    splits = with_x(rng, *np.arange(2 * ROWS).reshape(2, -1))
    result = validate(*(pd.concat([side] * 4) for side in splits))
    assert (result.verdict, len(result.set_aside)) == ("pass", 1)
