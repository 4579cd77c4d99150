"""A file's rows are all read, or it is refused."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import customers
from hypothesis import given, settings
from hypothesis import strategies as st

from advval_dagster import InputError, Settings, reweight, validate
from advval_dagster.cli import weights_file
from advval_dagster.errors import ReadError
from advval_dagster.tables.files import csv_blocks
from advval_dagster.tables.opening import open_table
from advval_dagster.tables.sampling import sample_splits

ROWS = 40
NOTES = st.lists(st.text('ab ,;"\né', max_size=6), min_size=ROWS, max_size=ROWS)
DELIMITERS, LINE_ENDS = st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"])
SMALL_BLOCK = 97  # so that blocks end at every kind of place


def read(path):
    table = open_table(path, "test")
    sample = table.sample(table.places, 1000, [0])
    return {name: series.fillna("").tolist() for name, series in sample.columns.items()}


def line(cells, delimiter, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_blocks, "BLOCK_CHARACTERS", SMALL_BLOCK)
        yield tmp_path_factory.mktemp("whole") / "rows.csv"


@given(
    NOTES,
    DELIMITERS,
    LINE_ENDS,
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_sound_csv_is_read_cell_for_cell(path, notes, delimiter, end, quoting, encoding):
    rows = [("row", "note"), *enumerate(notes)]
    path.write_bytes(end.join(line(row, delimiter, quoting) for row in rows).encode(encoding))
    assert read(path) == {"row": list(map(str, range(ROWS))), "note": notes}


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["a", "b c", "d,e", ""]), min_size=ROWS, max_size=ROWS),
    st.dictionaries(st.integers(0, ROWS), st.sampled_from(['"a', '""a', '"a" b', 'a"b', '"a,'])),
    st.integers(0, 2),
    DELIMITERS,
    LINE_ENDS,
)
def test_no_stray_quote_loses_a_row(path, notes, strays, place, delimiter, end):
    lines = []
    for number, cells in enumerate([("row", "note"), *enumerate(notes)]):
        fields = [str(cells[0]), "x" if number else "other"]
        note = line([cells[1]], delimiter) if cells[1] else ""
        fields.insert(place, strays.get(number, note))
        lines.append(delimiter.join(fields))
    path.write_text(end.join(lines) + end, newline="")
    try:
        found = read(path)["row"]
    except InputError:
        assert {'"a', '"a,'} & set(strays.values())
    else:
        assert found == list(map(str, range(ROWS)))


def test_two_stray_quotes_that_pair_up_are_refused(tmp_path, train):
    lines = customers(300, 2).to_csv(index=False).splitlines()
    for row in (100, 110):
        lines[row] = lines[row].rpartition(",")[0] + ',"'
    (tmp_path / "ditto.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="stray quote in row 101"):
        validate(train, tmp_path / "ditto.csv")


def arrow_stream(frame):
    table, sink = pa.table(frame), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=10)
    return sink.getvalue()


def packed(compress):
    """In two members, as parallel compressors write."""

    def write(frame):
        text = frame.to_csv(index=False).encode()
        return bytes(compress(text[:50])) + bytes(compress(text[50:]))

    return write


def feather(frame):
    frame.to_feather(sink := io.BytesIO(), chunksize=10)
    return sink.getvalue()


WRITERS = {
    "rows.parquet": lambda frame: frame.to_parquet(row_group_size=10),
    "rows.feather": feather,
    "rows.arrows": arrow_stream,
    "rows.csv.gz": packed(gzip.compress),
    "rows.csv.bz2": packed(bz2.compress),
    "rows.csv.xz": packed(lzma.compress),
    "rows.csv.zst": packed(lambda text: pa.compress(text, "zstd")),
    "rows.csv.lz4": packed(lambda text: pa.compress(text, "lz4")),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_binary_file_is_read_whole_and_refused_wherever_it_is_cut(tmp_path, name):
    content = WRITERS[name](pd.DataFrame({"row": range(ROWS), "note": "a"}))
    (tmp_path / name).write_bytes(content)
    assert list(map(int, read(tmp_path / name)["row"])) == list(range(ROWS))
    # Arrow's messages are whole multiples of 8 bytes, so some cuts fall between them.
    for end in range(len(content) - 8, max(len(content) - 600, len(content) * 2 // 3), -8):
        (tmp_path / name).write_bytes(content[:end])
        with pytest.raises(InputError, match="cut off"):
            read(tmp_path / name)


def test_a_zip_must_hold_one_file(tmp_path, train, test):
    with zipfile.ZipFile(path := tmp_path / "splits.zip", "w") as archive:
        archive.writestr("__MACOSX/._test.parquet", "")
        archive.writestr("test.parquet", test.to_parquet())
    assert validate(train, path).rows.test == len(test)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("train.csv", train.to_csv(index=False))
    with pytest.raises(InputError, match=r"holds 2 files.*zip://train.csv::splits.zip"):
        validate(train, path)
    assert validate(f"zip://train.csv::{path}", test).rows.train == len(train)


def test_a_value_under_no_name_is_not_dropped(tmp_path, train, test):
    text = test.to_csv(index=False, lineterminator="\n").replace("\n", ",\n")
    (tmp_path / "test.csv").write_text(text.removesuffix("\n") + "late")
    with pytest.raises(InputError, match="a value in field 9 of row 1,001"):
        validate(train, tmp_path / "test.csv")


def query(path):
    return pytest.importorskip("duckdb").read_parquet(str(path))


def tasks(path):
    dd = pytest.importorskip("dask.dataframe")
    return dd.from_map(pd.read_parquet, [path])


@pytest.mark.parametrize(
    ("source", "rows"),
    [(str, 900), (str, 1000), (lambda path: path.parent, 1100), (query, 900), (tasks, 1100)],
)
def test_a_table_that_changes_after_sampling_is_refused(tmp_path, test, source, rows):
    customers(1000, 1).to_parquet(path := tmp_path / "train.parquet")
    table, _ = sample_splits(source(path), test, Settings())
    assert sum(table.map(lambda batch: batch.size, ["age"])) == 1000
    customers(rows, 3).to_parquet(path)
    with pytest.raises(ReadError, match="train changed while it was read"):
        list(table.map(lambda batch: batch.size, ["age"]))
    with pytest.raises(ReadError, match="train changed while it was read"):
        table.totals(table.derive(lambda batch: np.ones(batch.size), ["age"]))


def test_no_weights_are_written_for_a_replaced_file(tmp_path, train, test, monkeypatch):
    train.to_csv(path := tmp_path / "train.csv", index=False)
    assert len(reweight(path, test).weights) == len(train)

    def sample_then_replace(*arguments):
        tables = sample_splits(*arguments)
        train.head(500).to_csv(path, index=False)
        return tables

    monkeypatch.setattr(weights_file, "sample_splits", sample_then_replace)
    with pytest.raises(ReadError, match="changed while it was read"):
        weights_file.write_weights(path, test, Settings(), tmp_path / "weights.csv")
    assert not (tmp_path / "weights.csv").exists()
