"""Each stored cursor and record opens with nothing lost."""

import json

import pytest
from helpers import ROOT

from advval_dagster.pipeline.alerts.cursor import Cursor
from advval_dagster.pipeline.evaluation import Record

STORED = ROOT / "tests/stored"


def part_of(opened, stored):
    """`opened` without the fields that were added since."""
    if isinstance(stored, dict):
        return {key: part_of(opened[key], value) for key, value in stored.items()}
    if isinstance(stored, list):
        return [part_of(*pair) for pair in zip(opened, stored, strict=True)]
    return opened


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("cursor_2.json", Cursor.loads),
        ("cursor_2_grounds.json", Cursor.loads),
        ("record_1.json", Record.model_validate_json),
        ("record_1_diagnosis.json", Record.model_validate_json),
    ],
)
def test_it_opens_whole(name, read):
    text = (STORED / name).read_text()
    assert part_of(read(text).model_dump(), json.loads(text)) == json.loads(text)
