"""A marker in a URL, a cell or a would-be header reaches no error, log, result, page or alert."""

import json
import logging
import traceback

import dagster as dg
import duckdb
import ibis
import pytest
from file_server import serving
from helpers import customers, free_port, in_cents
from servers import database_url

from advval_dagster import InputError, build_adversarial_validation, build_alert_sensor, validate

MARKER = "hush" + "7f3a"  # in two pieces, since a traceback quotes the source


def marked(seed):
    """Each row's note holds the marker, and no two rows share a note."""
    rows = customers(300, seed)
    return rows.assign(note=[f"{MARKER}.{seed}.{row}@example.org" for row in rows.index])


def bad_splits(folder, host):
    """Pairs that must be refused, by what the refusal must say."""
    train, text = marked(1), marked(2).to_csv(index=False)
    first_record = text.splitlines()[1]

    def saved(name, content):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(folder / name)

    def url(name, host=host):
        return f"http://reader:{MARKER}@{host}/{name}?signature={MARKER}"

    def headless(frame, name):
        return saved(name, frame.to_csv(index=False, header=False))

    for ending in ("parquet", "feather", "xlsx", "jsonl", "csv", "csv.gz", "zip"):
        saved(f"page.{ending}", f"<html>Sign in to see {MARKER}</html>")
        yield f"page.{ending}", train, url(f"page.{ending}")
    yield "HTTP 403", train, url("403/rows.csv")
    yield "not found", train, url(MARKER)
    yield "not found", train, f"rows.csv?signature={MARKER}"
    yield "could not be read", train, url("rows.csv", f"127.0.0.1:{free_port()}")
    yield "cannot be opened", train, f"nosuch://reader:{MARKER}@{host}/rows.csv"

    closed = f"postgresql://reader:{MARKER}@127.0.0.1:{free_port()}"
    yield "could not be reached", train, f"{closed}/shop#rows"
    yield "could not be reached", f"{closed}/shop?sslpassword={MARKER}#rows", train
    yield "names no table", train, f"{closed}/shop"
    yield "URL cannot be read", train, f"postgresql://reader:{MARKER}#{MARKER}@{host}/shop#rows"
    yield "URL cannot be read", train, f"postgresql://reader:{MARKER}#{MARKER}@host/shop"
    yield "table was not found", train, f"sqlite://{saved('empty.db', '')}#{MARKER}"
    yield "be computed", train, ibis.memtable(marked(2)).select(age=ibis._.note.cast("int"))

    yield "fields in row", train, saved("ragged.csv", f"{text}{first_record},1\n")
    yield "opens a quote", train, saved("quote.csv", text.replace(f",{MARKER}", f',"{MARKER}', 1))
    yield (
        "one encoding",
        train,
        saved("mixed.csv", (text * 70).encode() + b"\xff" + MARKER.encode()),
    )
    yield "JSON object", train, saved("cut.jsonl", f'{{"note": "{MARKER}')
    yield "be computed", train, duckdb.from_df(marked(2)).project("note::int as age")

    yield "header", train, headless(marked(2), "headless.csv")
    yield "header", headless(train, "also.csv"), str(folder / "headless.csv")
    yield "header", str(folder / "headless.csv"), str(folder / "headless.csv")
    for columns in (["note"], ["note", "age"], ["note", "note", "same"]):
        sides = (marked(seed).assign(same="x")[columns] for seed in (1, 2))
        yield (
            "header",
            *(headless(side, f"{at}-{len(columns)}.csv") for at, side in enumerate(sides)),
        )
    for seed in (2, 3):
        headless(marked(seed)[["note"]], f"parts/{seed}.csv")
    yield "header", train, str(folder / "parts")
    marked(2).to_excel(folder / "headless.xlsx", header=False, index=False)
    yield "header", train, str(folder / "headless.xlsx")
    stray = text.replace(",note", ',"note', 1).replace(f",{MARKER}.2.3@", f',"{MARKER}.2.3@')
    yield "quote in its header", train, saved("header.csv", stray)


def judged_splits(folder, host):
    """A pair that fails, with the marker in its URL, its title and its cells."""
    (folder / "test.csv").write_text(f"For {MARKER}\n" + in_cents(marked(2)).to_csv(index=False))
    return marked(1), f"http://reader:{MARKER}@{host}/test.csv?signature={MARKER}"


def whole_chain(error):
    """With the causes that Python would hide, since Dagster shows them."""
    if error is None:
        return ""
    own = "".join(traceback.format_exception(error, chain=False))
    return own + whole_chain(error.__cause__) + whole_chain(error.__context__)


@pytest.fixture
def host(tmp_path, caplog, capfd):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.DEBUG, "advval_dagster")
    with serving(tmp_path) as address:
        yield address
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert MARKER not in "".join([*logged, *capfd.readouterr()])


def test_no_error_shows_it(tmp_path, host):
    for problem, train, test in bad_splits(tmp_path, host):
        with pytest.raises(InputError, match=problem) as caught:
            validate(train, test)
        assert MARKER not in whole_chain(caught.value)


@pytest.mark.parametrize("options", [{}, {"keep": ["note"]}, {"group": "note"}, {"target": "note"}])
def test_no_result_or_page_shows_it(tmp_path, host, options):
    result = validate(*judged_splits(tmp_path, host), **options)
    assert result.verdict == "fail"
    assert MARKER not in json.dumps(result.to_dict()) + result.to_html() + repr(result)


def test_no_run_or_alert_shows_it(tmp_path, host, inbox, monkeypatch):
    monkeypatch.setenv("ADVVAL_ALERT_URLS", inbox.url)
    refused = {problem: pair for problem, *pair in bad_splits(tmp_path, host)}
    problems = ["page.parquet", "HTTP 403", "fields in row", "header", "could not be reached"]
    cases = {problem: refused[problem] for problem in problems}
    cases["income"] = judged_splits(tmp_path, host)
    splits = [None, None]
    assets = [dg.asset(name="train")(lambda: splits[0]), dg.asset(name="test")(lambda: splits[1])]
    sensor = build_alert_sensor()
    defs = dg.Definitions.merge(
        dg.Definitions(assets=assets, sensors=[sensor]),
        build_adversarial_validation(train="train", test="test"),
    )
    quiet = {"telemetry": {"enabled": False}}
    with dg.instance_for_test(overrides=quiet) as instance:

        def tick(cursor):
            context = dg.build_sensor_context(instance, cursor, definitions=defs)
            return sensor.evaluate_tick(context).cursor

        cursor = tick(None)
        for problem, splits[:] in cases.items():
            job = defs.resolve_implicit_global_asset_job_def()
            run = job.execute_in_process(instance=instance, raise_on_error=False)
            cursor = tick(cursor)
            events = "".join(map(dg.serialize_value, instance.all_logs(run.run_id)))
            assert problem in events
            assert MARKER not in events + cursor
    assert inbox.messages
    assert MARKER not in json.dumps(inbox.messages)


def test_no_error_of_load_shows_it(host):
    def load(context, key):
        raise ConnectionError(f"postgresql://reader:{MARKER}@{host}")

    splits = [dg.AssetSpec("train"), dg.AssetSpec("test")]
    gate = build_adversarial_validation(train="train", test="test", load=load)
    instance = dg.DagsterInstance.ephemeral()
    run = dg.materialize([*splits, *gate.assets], instance=instance, raise_on_error=False)
    events = "".join(map(dg.serialize_value, instance.all_logs(run.run_id)))
    assert "load= raised ConnectionError" in events
    assert MARKER not in events


def test_no_result_of_the_expectation_shows_a_databases_password(host):
    import great_expectations as gx
    import sqlalchemy as sa

    from advval_dagster.gx import ExpectTableToBeIndistinguishableFrom

    server = sa.create_engine(database_url("postgres"), poolclass=sa.NullPool)
    marked(1).to_sql("marked", server, index=False)
    url = server.url.set(password=MARKER).render_as_string(hide_password=False)
    expectation = ExpectTableToBeIndistinguishableFrom(reference=f"{url}#marked")
    batch = gx.get_context(mode="ephemeral").data_sources.pandas_default.read_dataframe(marked(2))
    outcome = batch.validate(gx.ExpectationSuite("splits", [expectation]))
    shown = expectation._prescriptive_renderer(expectation.configuration)[0].to_json_dict()
    assert outcome.success
    assert MARKER not in json.dumps([outcome.to_json_dict(), shown])
