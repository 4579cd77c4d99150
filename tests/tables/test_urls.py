import fsspec
import pytest
from file_server import serving
from helpers import in_cents, named
from upath import UPath

from advval_dagster import InputError, validate
from advval_dagster.errors import ReadError


@pytest.mark.parametrize("name", ["a.parquet?sig=1", "a.csv?sig=1.gz", "a.xlsx?sig=1#Sheet1"])
def test_a_server_that_sends_only_whole_files_will_do(tmp_path, train, test, name):
    broken = in_cents(test)
    broken.to_parquet(tmp_path / "a.parquet")
    broken.to_csv(tmp_path / "a.csv")
    broken.to_excel(tmp_path / "a.xlsx")
    with serving(tmp_path) as host:
        assert named(validate(train, f"http://{host}/{name}")) == ["income"]


@pytest.mark.parametrize(
    ("status", "problem"),
    [(404, "was not found"), (403, "HTTP 403.*credentials"), (503, "HTTP 503.*try again")],
)
def test_a_servers_refusal_is_told_as_it_is(tmp_path, train, status, problem):
    with serving(tmp_path) as host, pytest.raises(ReadError, match=rf"test \(a.csv\).*{problem}"):
        validate(train, f"http://{host}/{status}/a.csv")


def test_a_sign_in_page_is_no_table(tmp_path, train):
    (tmp_path / "a.csv").write_text("<!DOCTYPE html>\n<p>Please sign in</p>\n")
    with serving(tmp_path) as host, pytest.raises(InputError, match="holds a web page"):
        validate(train, f"http://{host}/a.csv")


def storage_path(url):
    return pytest.importorskip("airflow.sdk").ObjectStoragePath(url)


@pytest.mark.parametrize("kind", [str, UPath, storage_path])
def test_remote_files_and_folders(kind, train, test, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    if kind is storage_path:
        store = pytest.importorskip("airflow.sdk.io.store")
        store.attach("memory", fs=fsspec.filesystem("memory"))
    train.to_parquet("memory://splits/train/plan=Pro/0.parquet")
    in_cents(test).to_csv("memory://splits/test.csv")
    result = validate(kind("memory://splits/train"), kind("memory://splits/test.csv"))
    assert named(result) == ["income"]
