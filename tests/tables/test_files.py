import csv
import functools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import customers, in_cents, named

from advval_dagster import InputError, Settings, validate
from advval_dagster.errors import ReadError
from advval_dagster.tables.sampling import sample_splits


def table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = customers(rows, seed)
    return frame.assign(
        zip=rng.choice(["01234", "00501", "90210"], rows),
        region=rng.choice(["NA", "EU", "Zürich, süd", 'say "hi"\nthere'], rows),
        spend=frame["spend"].mask(rng.random(rows) < 0.2),
    )


@functools.cache
def splits():
    return table(400, 1), table(300, 2)


def text(change=lambda text: text, encoding="utf-8", before=lambda frame: frame, **options):
    def write(frame, path):
        path.write_bytes(
            change(before(frame).to_csv(**{"index": False} | options)).encode(encoding)
        )

    return write


def sheet(**options):
    def write(frame, path):
        with pd.ExcelWriter(path) as book:
            frame.to_excel(book, **{"index": False} | options)
            if options.get("startrow"):
                book.sheets["Sheet1"]["A1"] = "Customers"

    return write


def grouped(frame):
    return frame.assign(income=frame["income"].map("{:,.2f}".format))


def german(frame):
    return frame.assign(income=grouped(frame)["income"].str.translate(str.maketrans(",.", ".,")))


def in_parts(frame, path):
    frame.assign(part=np.arange(len(frame)) // 30).to_parquet(path, partition_cols=["part"])


def compressed(frame, path):
    with pa.output_stream(path) as file:
        file.write(frame.to_csv(index=False).encode())


COMMAS = "," * 9
FORMS = {
    "plain.csv": text(),
    "UPPER.CSV": text(),
    "tabs.tsv": text(sep="\t"),
    "semicolons.csv": text(sep=";"),
    "pipes.txt": text(sep="|"),
    "decimal-commas.csv": text(sep=";", decimal=","),
    "quoted-decimal-commas.csv": text(decimal=","),
    "thousands.csv": text(before=grouped),
    "german.csv": text(
        sep=";", decimal=",", before=german, date_format="%d.%m.%Y", encoding="cp1252"
    ),
    "bom.csv": text(encoding="utf-8-sig"),
    "windows.csv": text(encoding="cp1252", lineterminator="\r\n"),
    "utf16.txt": text(encoding="utf-16", sep="\t"),
    "all-quoted.csv": text(quoting=csv.QUOTE_ALL),
    "index.csv": text(index=True),
    "title.csv": text(lambda text: f"Customers, 2023\n\n{text}"),
    "padded-title.csv": text(lambda text: f"Customers{COMMAS}\n{COMMAS}\n{text}"),
    "sep-line.csv": text(lambda text: f"sep=;\n{text}", sep=";"),
    "empty-rows.csv": text(
        lambda text: text.replace("\n", f"\n\n{COMMAS}\n", 1) + f"{COMMAS}\n" * 99
    ),
    "no-last-newline.csv": text(str.rstrip),
    "capitals.csv": text(before=lambda frame: frame.rename(columns=str.upper)),
    "spaced-header.csv": text(before=lambda frame: frame.rename(columns={"age": " age "})),
    "reordered.csv": text(before=lambda frame: frame[frame.columns[::-1]]),
    "us-dates.csv": text(date_format="%m/%d/%Y"),
    "uk-dates.csv": text(date_format="%d/%m/%Y"),
    "named-months.csv": text(date_format="%b %d, %Y"),
    "serial-dates.csv": text(
        before=lambda frame: frame.assign(
            joined=(frame["joined"] - pd.Timestamp("1899-12-30")).dt.days
        )
    ),
    "decomposed.csv": text(lambda text: text.replace("ü", "u\u0308")),
    "midnight.csv": text(date_format="%Y-%m-%dT%H:%M:%SZ"),
    "loud-flags.csv": text(lambda text: text.replace("True", "TRUE").replace("False", "FALSE")),
    "numbered-flags.csv": text(before=lambda frame: frame.astype({"active": int})),
    "floats.csv": text(before=lambda frame: frame.astype({"age": float})),
    "trailing-separator.csv": text(lambda text: text.replace("\r\n", ",\n"), lineterminator="\r\n"),
    "trailing-in-rows.csv": text(
        lambda text: text.replace("\r\n", "\n", 1).replace("\r\n", ",\n"), lineterminator="\r\n"
    ),
    "row-names.csv": text(index=True, index_label=False),
    "dollars.csv": text(before=lambda frame: frame.assign(income="$" + grouped(frame)["income"])),
    "nulls.csv": text(na_rep="NULL"),
    "na.csv": text(na_rep="NA"),
    **{
        f"packed.csv.{codec}": lambda frame, path: frame.to_csv(path, index=False)
        for codec in ("gz", "bz2", "xz", "zip")
    },
    "packed.csv.zst": compressed,
    "packed.csv.lz4": compressed,
    "one.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=70),
    "one.parquet.gzip": lambda frame, path: frame.to_parquet(path, compression="gzip"),
    "indexed.parquet": lambda frame, path: frame.set_axis(
        frame.index.to_numpy()[::-1] ** 2
    ).to_parquet(path),
    "typed.parquet": lambda frame, path: frame.astype(
        {"plan": "category", "income": "float32"}
    ).to_parquet(path),
    "folder": in_parts,
    "one.feather": lambda frame, path: frame.to_feather(path, chunksize=70),
    "iso.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "epoch.jsonl.gz": lambda frame, path: frame.assign(
        joined=frame["joined"].astype("datetime64[ms]").astype(int)
    ).to_json(path, orient="records", lines=True),
    "book.xlsx": sheet(),
    "titled.xlsx": sheet(startrow=2, startcol=1),
    "indexed.xlsx": sheet(index=True),
}


def saved(form, frame, folder):
    folder.mkdir(exist_ok=True)
    FORMS[form](frame, folder / form)
    return folder / form


def gist(result):
    return (
        result.verdict,
        pytest.approx(result.auc, abs=0.02),
        [(c.column.lower(), c.kind) for c in result.culprits],
        result.rows.test,
        result.new_gaps,
    )


@functools.cache
def gists_of_frames():
    train, test = splits()
    return [gist(validate(train, one, target="churned")) for one in (test, in_cents(test))]


@pytest.mark.parametrize("varied", ["train", "test", "both"])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_however_saved_gives_the_frames_result(tmp_path, form, varied):
    train, test = splits()
    forms = {"train": (form, "one.parquet"), "test": ("plain.csv", form), "both": (form, form)}[
        varied
    ]
    settings = {"target": "churned", "ignore": ["part"] if form == "folder" else []}
    for at, candidate in enumerate((test, in_cents(test))):
        paths = (
            saved(forms[0], train, tmp_path / f"train{at}"),
            saved(forms[1], candidate, tmp_path / f"test{at}"),
        )
        assert gist(validate(*paths, **settings)) == gists_of_frames()[at]


@pytest.mark.parametrize(
    ("column", "fault"),
    [
        ("zip", lambda values: values.astype(int)),
        ("region", lambda values: values.mask(values == "NA")),
        ("plan", lambda values: values.str.lower()),
    ],
)
def test_reading_hides_no_difference(tmp_path, column, fault):
    train, test = splits()
    paths = (
        saved("plain.csv", train, tmp_path / "a"),
        saved("plain.csv", test.assign(**{column: fault(test[column])}), tmp_path / "b"),
    )
    assert named(validate(*paths)) == [column]


def test_a_file_is_sampled_exactly_like_its_frame(tmp_path):
    train, test = customers(150_000, 1), customers(3000, 2)
    test.iloc[:300] = train.iloc[-300:].to_numpy()
    train.to_parquet(tmp_path / "train.parquet", row_group_size=20_000)
    train.to_csv(tmp_path / "train.csv", index=False)
    expected = validate(train, in_cents(test).assign(income=test["income"]), max_rows=3000)
    assert expected.shared_rows.share == 0.1
    for name in ("train.parquet", "train.csv"):
        assert validate(tmp_path / name, test, max_rows=3000) == expected


AMOUNTS = {
    "typographic minus": lambda amount: f"{amount:.2f}".replace("-", "\N{MINUS SIGN}"),
    "brackets": lambda amount: f"({-amount:,.2f})" if amount < 0 else f"{amount:,.2f}",
    "trailing minus": lambda amount: f"{abs(amount):.2f}" + "-" * (amount < 0),
    "dollars": lambda amount: f"(${-amount:,.2f})" if amount < 0 else f"${amount:,.2f}",
    "euros": lambda amount: f"{amount:.2f} €".replace(".", ","),
    "currency code": "CHF {:.2f}".format,
}


def balances(rng):
    return pd.DataFrame({"balance": rng.normal(0, 900, 300).round(2), "plan": "a"})


@pytest.mark.parametrize("write", AMOUNTS.values(), ids=AMOUNTS)
def test_amounts_are_read_as_their_numbers(tmp_path, rng, write):
    plain = balances(rng)
    written = plain.assign(balance=plain["balance"].map(write))
    written.to_csv(tmp_path / "test.csv", index=False)
    for train in (plain, written):
        for table in sample_splits(train, tmp_path / "test.csv", Settings()):
            assert list(map(float, table.columns["balance"])) == plain["balance"].tolist()


def test_another_currency_is_a_difference(tmp_path, rng):
    for side, sign in (("train", "$"), ("test", "£")):
        frame = balances(rng)
        frame.assign(balance=sign + frame["balance"].astype(str)).to_csv(tmp_path / f"{side}.csv")
    assert named(validate(tmp_path / "train.csv", tmp_path / "test.csv")) == ["balance"]


def test_a_trailing_separator_is_no_column(tmp_path):
    paths = [
        saved("trailing-separator.csv", frame, tmp_path / str(len(frame))) for frame in splits()
    ]
    assert sample_splits(*paths, Settings())[0].names == list(splits()[0])


def test_years_may_name_columns(tmp_path, rng):
    frames = [pd.DataFrame(rng.integers(2018, 2024, (99, 3)), columns=[2019, 2020, 2021])] * 2
    frames[0].to_csv(tmp_path / "train.csv", index=False)
    assert validate(tmp_path / "train.csv", frames[1]).rows.train == 99


@pytest.mark.parametrize(
    ("form", "damage", "problem"),
    [
        ("plain.csv", lambda data: data + b"41,secret", "2 fields in row 302"),
        ("plain.csv", lambda data: data.replace(b"\n", b"\nsecret,", 1), "11 fields in row 2"),
        ("plain.csv", lambda data: data + b"1," * 9 + b'"secret\n', "row 302, which opens a quote"),
        ("plain.csv", lambda data: b"", "is empty"),
        ("plain.csv", lambda data: data.partition(b"\n")[0], "test has 0 rows"),
        ("plain.csv", lambda data: bytes(range(256)) * 9, "is not text"),
        ("plain.csv", lambda data: data * 90 + b"\xff" + data.split(b"\n")[0], "one encoding"),
        (
            "plain.csv",
            lambda data: data.replace(b"\n", b"\n" + f"{COMMAS}\n".encode() * 99, 1),
            "99 rows with nothing",
        ),
        ("packed.csv.gz", lambda data: data[:-200], "damaged or cut off"),
        ("one.parquet", lambda data: data[:-200], "damaged or cut off"),
        ("one.feather", lambda data: data[:-200], "damaged or cut off"),
        ("book.xlsx", lambda data: data[:-200], "damaged or cut off"),
        ("iso.jsonl", lambda data: data[:-20], "in line 300"),
    ],
)
def test_a_damaged_file_is_an_error_that_says_where(tmp_path, form, damage, problem):
    train, test = splits()
    path = saved(form, test, tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=problem) as caught:
        validate(train, path)
    assert "secret" not in str(caught.value)
    assert not isinstance(caught.value, ReadError)


def test_what_could_be_read_two_ways_is_an_error(tmp_path, rng):
    frame = pd.DataFrame(
        {"amount": rng.integers(1000, 9999, 99) / 1000, "plan": rng.choice(["a", None], 99)}
    )
    frame.to_csv(tmp_path / "marks.csv", sep=";", decimal=",", float_format="%.3f", index=False)
    with pytest.raises(InputError, match="decimals or thousands"):
        validate(frame, tmp_path / "marks.csv")
    frame.to_csv(tmp_path / "gaps.csv", na_rep="NA", index=False)
    with pytest.raises(InputError, match="a label or a missing value"):
        validate(frame, tmp_path / "gaps.csv")


def test_a_workbook_of_several_tables_needs_a_sheet(tmp_path):
    train, test = splits()
    with pd.ExcelWriter(path := tmp_path / "both.xlsx") as book:
        train.to_excel(book, sheet_name="train")
        in_cents(test).to_excel(book, sheet_name="test")
    with pytest.raises(InputError, match="has the sheets 'train', 'test'"):
        validate(path, path)
    assert named(validate(f"{path}#train", f"{path}#test")) == ["income"]


def test_input_past_a_limit_is_refused(train, tmp_path):
    with pytest.raises(InputError, match="10,001 columns"):
        validate(train, pd.DataFrame(np.zeros((1, 10_001))))
    with pytest.raises(InputError, match="sampled cells"):
        validate(*[pd.DataFrame(np.zeros((60, 500)))] * 2, max_rows=1_000_000)
    train.loc[900, "plan"] = "x" * 5_000_000
    train.to_csv(tmp_path / "long.csv")
    for source in (train, tmp_path / "long.csv"):
        with pytest.raises(InputError, match="over the limit of 2 MB"):
            validate(source, train)
