import json
from collections import Counter

import numpy as np
import pandas as pd
from helpers import customers, named
from hypothesis import given, settings
from hypothesis import strategies as st

from advval_dagster import InputError, Result, reweight, validate

CELLS = [
    st.floats(),
    st.floats(width=32),
    st.integers(-(2**63), 2**63 - 1),
    st.integers(-5, 5),
    st.integers(),
    st.booleans(),
    st.text(max_size=12),
    st.datetimes(),
    st.dates().map(str),
    st.dates().map(lambda day: day.strftime("%d/%m/%Y")),
    st.timedeltas(pd.Timedelta(days=-9999), pd.Timedelta(days=9999)),
    st.decimals(allow_nan=False),
    st.floats().map(str),
    st.lists(st.integers(), max_size=2),
]


@st.composite
def splits(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    sizes = [draw(st.sampled_from([300, 64, 50, 3])) for _ in "ab"]
    sides = [{}, {}]
    for name in draw(
        st.lists(st.text(max_size=5) | st.integers(0, 3), min_size=1, max_size=4, unique=True)
    ):
        cells = draw(st.sampled_from([*CELLS, st.one_of(CELLS)]))
        pool = st.lists(
            cells | st.none() if draw(st.booleans()) else cells, min_size=1, max_size=30
        )
        shared = draw(pool)
        for side, rows in zip(sides, sizes, strict=True):
            values = draw(
                st.just(shared) | pool | st.lists(st.one_of(CELLS), min_size=1, max_size=3)
            )
            side[name] = pd.Series(
                [values[at] for at in rng.integers(0, len(values), rows)], dtype=object
            ).infer_objects()
    return [pd.DataFrame(side) for side in sides]


def test_any_frames_give_a_result_or_an_input_error():
    verdicts = Counter()
    judge_any_frames(verdicts)
    assert min(verdicts["pass"], verdicts["fail"]) >= 10


@settings(max_examples=150)
@given(
    frames=splits(),
    role=st.sampled_from([None, None, "target", "group", "time_column"]),
    max_rows=st.sampled_from([60, 10_000]),
)
def judge_any_frames(verdicts, frames, role, max_rows):
    if len(frames[0].columns) % 2:  # a few distinct values alone are mostly too few to judge
        rng = np.random.default_rng(0)
        frames = [frame.assign(measured=rng.normal(size=len(frame))) for frame in frames]
    before = [frame.copy() for frame in frames]
    options = {"max_rows": max_rows} | ({role: frames[0].columns.tolist()[0]} if role else {})
    try:
        result = validate(*frames, **options)
        assert Result.from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False))) == result
        verdicts[result.verdict] += 1
        assert bool(result.culprits) == (result.verdict != "pass")
        assert result.auc_interval[0] <= result.auc <= result.auc_interval[1]
        assert np.isfinite(reweight(*frames, **options).weights).all()
    except InputError:
        pass
    assert all(old.equals(new) for old, new in zip(before, frames, strict=True))


@settings(max_examples=15)
@given(
    st.permutations(list(customers(1, 0))), st.sampled_from([1e-9, 0.3048, 60, 1e12]), st.booleans()
)
def test_column_order_and_a_shared_unit_leave_a_clear_verdict(order, factor, broken):
    train, test = customers(600, 1), customers(600, 2)
    test["age"] += 30 * broken
    plain = validate(train, test)
    assert validate(train[order], test[order[::-1]]) == plain
    scaled = validate(
        *(
            side.assign(age=side["age"] * factor, income=side["income"] * factor)
            for side in (train, test)
        )
    )
    assert (scaled.verdict, named(scaled)) == (("fail", ["age"]) if broken else ("pass", []))
