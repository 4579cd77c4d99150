"""Structs, dicts and JSON objects become their fields, whatever form the table has."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import named

from advval_dagster import InputError, reweight, validate

ROWS = 400
FIELDS = ["home.place.city", "home.place.position", "home.rent", "home.rooms"]


def homes(seed, factor=1, rows=ROWS):
    rng = np.random.default_rng(seed)

    def home():
        place = {"city": str(rng.choice(["Oslo", "Bern"])), "position": rng.random(3).tolist()}
        rent = round(rng.lognormal(7, 0.3)) * factor
        return {"rooms": int(rng.integers(1, 6)), "rent": rent, "place": place}

    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "home": [home() if row % 20 else None for row in range(rows)],
            "tags": [rng.choice(list("abcdefg"), n).tolist() for n in rng.integers(0, 4, rows)],
            "pets": [[{"legs": 2 * int(n)}] * n for n in rng.integers(0, 3, rows)],
        }
    )


def compared(result):
    return sorted(one.column for one in result.importances)


def saved(ending, write):
    def convert(frame, path):
        write(frame, path := path.with_suffix(ending))
        return path

    return convert


def as_json(frame):
    return frame.assign(**{name: frame[name].map(json.dumps) for name in ("home", "tags", "pets")})


def json_lines(frame, path):
    path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))


FORMS = {
    "arrow": lambda frame, _: pa.Table.from_pandas(frame),
    "polars": lambda frame, _: pl.from_arrow(pa.Table.from_pandas(frame)),
    "duckdb": lambda frame, _: duckdb.connect().from_arrow(pa.Table.from_pandas(frame)),
    "pandas from arrow": lambda frame, _: pa.Table.from_pandas(frame).to_pandas(),
    "json text": lambda frame, _: as_json(frame),
    "parquet": saved(".parquet", pd.DataFrame.to_parquet),
    "json lines": saved(".jsonl", json_lines),
    "csv": saved(".csv", lambda frame, path: frame.to_csv(path, index=False)),
}


@pytest.mark.parametrize("convert", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_result(convert, tmp_path):
    train = homes(1)
    test = pd.concat([homes(2, factor=100), train.tail(80)], ignore_index=True)
    expected = validate(train, test, max_rows=300)
    assert compared(expected) == ["age", *FIELDS, "pets.legs", "tags"]
    assert named(expected) == ["home.rent"]
    assert expected.shared_rows.share == pytest.approx(80 / 480, abs=0.04)
    assert validate(convert(train, tmp_path / "train"), test, max_rows=300) == expected


def test_the_order_of_keys_does_not_matter():
    train, test = homes(1), homes(2)
    backwards = test.assign(home=[home and dict(reversed(home.items())) for home in test["home"]])
    assert validate(train, backwards) == validate(train, test)
    assert validate(train, test).verdict == "pass"


def test_settings_take_a_parent_or_a_field():
    train, test = homes(1), homes(2, factor=100)
    for name, left in (("home", []), ("home.rent", [*FIELDS[:2], "home.rooms"])):
        result = validate(train, test, ignore=[name])
        assert (result.verdict, compared(result)) == ("pass", ["age", *left, "pets.legs", "tags"])
    assert validate(train, test, ignore=["home", "home.rent"]).verdict == "pass"
    assert compared(validate(train, test, features=["home.place"])) == FIELDS[:2]
    assert compared(validate(train, test, features=["home"], ignore=["home.place"])) == FIELDS[2:]
    waived = validate(train, test, accept={"home": "2999-01-01"})
    assert sorted(waiver.column for waiver in waived.waivers) == FIELDS
    assert validate(train, test, target="home.rent", ignore=["home"]).target_shift
    with pytest.raises(InputError, match=r"Did you mean 'home.rent'"):
        validate(train, test, ignore=["home.rnt"])


@pytest.mark.parametrize("side", [0, 1])
def test_a_field_that_one_side_lacks_is_judged(side):
    sides = [homes(1), homes(2)]
    for home in filter(None, sides[side]["home"]):
        del home["rooms"]
    result = validate(*sides)
    assert (result.verdict, named(result)) == ("fail", ["home.rooms"])
    assert result.culprits[0].kind == "missing"


def test_cells_that_are_no_objects_are_judged():
    train, test = homes(1), homes(2)
    test.loc[::2, "home"] = "timeout"
    assert validate(train, test, features=["home"]).verdict == "fail"
    assert "home" in compared(validate(train, test))


def spending(seed, users, factor=1):
    rng = np.random.default_rng(seed)
    return [
        {f"user{key}@example.org": int(rng.integers(1, 99)) * factor for key in keys}
        for keys in rng.integers(users, size=(ROWS, 3))
    ]


@pytest.mark.parametrize("users", [60, 10**6])
def test_keys_that_are_data_are_two_columns_and_rare_ones_are_never_shown(users):
    train, same, moved = (
        pd.DataFrame({"spent": spending(seed, users, factor)})
        for seed, factor in enumerate([1, 1, 100])
    )
    assert validate(train, same).verdict == "pass"
    result = validate(train, moved)
    assert (compared(result), named(result)) == (["spent", "spent.*"], ["spent.*"])
    assert "example.org" not in json.dumps(result.to_dict())
    as_map = pa.array([list(own.items()) for own in train["spent"]], pa.map_(pa.utf8(), pa.int8()))
    assert validate(pa.table({"spent": as_map}), moved) == result


def test_a_key_that_few_rows_have_names_no_column():
    train, test = homes(1), homes(2)
    for home in filter(None, test["home"][:19]):
        home["ann@example.org"] = 1
    assert "example.org" not in json.dumps(validate(train, test).to_dict())


def test_endless_nesting_is_refused_unless_ignored():
    loop, knot = {}, []
    loop["next"] = loop
    knot.append(knot)
    for cell in (loop, knot):
        frame = homes(1).assign(deep=pd.Series([cell] * ROWS, dtype=object))
        with pytest.raises(InputError, match=r"'deep.*' is nested over the limit of 10 levels"):
            validate(frame, frame)
        assert "deep" not in compared(validate(frame, frame, ignore=["deep"]))


def test_too_many_fields_or_numbers_are_refused():
    wide = pd.DataFrame({"x": [dict.fromkeys(map(str, range(10_001)), 1)] * 50})
    with pytest.raises(InputError, match=r"'x' has over 10,000 fields.*ignore=\['x'\]"):
        validate(wide, wide)
    long = pd.DataFrame({"x": [np.ones(10**6, np.float32)] * 201})
    with pytest.raises(InputError, match=r"'x' has 1,000,000 numbers.*max_rows="):
        validate(long, long)


def test_a_field_and_a_column_of_one_name_are_refused():
    frame = homes(1).assign(**{"home.rent": 1})
    with pytest.raises(InputError, match=r"more than one column named 'home.rent'"):
        validate(frame, frame)


def test_text_in_brackets_stays_text():
    notes = homes(1)[["age"]].assign(note=[f"[draft {row % 9}]" for row in range(ROWS)])
    result = validate(notes, notes.replace("[draft 3]", "[DRAFT 3]"))
    assert "'[DRAFT 3]' for '[draft 3]'" in result.culprits[0].explanation


def test_rows_outside_the_sample_are_weighted_by_their_fields():
    train, test = homes(1, rows=1500), homes(2, rows=1500)
    rooms = [
        frame["home"].map(lambda home: (home or {}).get("rooms", 0)) for frame in (train, test)
    ]
    weights = reweight(train, test[(rooms[1] > 3) | (test.index % 4 == 0)], max_rows=600).weights
    assert weights[rooms[0] > 3].mean() > 2 * weights[rooms[0] <= 3].mean()
