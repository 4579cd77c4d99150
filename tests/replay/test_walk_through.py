"""The manual's way from a replay to a daily gate, on a real instance."""

import re

import dagster as dg
from helpers import ROOT, fenced

from advval_dagster import Replay

PAGE = "docs/replay.md"


def test_the_manual_leads_from_a_replay_to_an_all_clear(inbox, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ADVVAL_ALERT_URLS", inbox.url)
    names, cursor = {}, None
    for block in fenced(PAGE, "python"):
        exec(block, names)
        if "instance" in names:
            defs = names["defs"]
            context = dg.build_sensor_context(names["instance"], cursor, definitions=defs)
            cursor = defs.resolve_sensor_def("adversarial_alerts").evaluate_tick(context).cursor
    printed, manual = capsys.readouterr().out, (ROOT / PAGE).read_text()
    assert [text for text in fenced(PAGE, "text") if text.strip() not in printed] == []
    alert, all_clear = inbox.messages
    assert re.search(r"^> (.*)", manual, re.MULTILINE)[1] in alert["message"]
    assert "recovered" in all_clear["title"]
    offered = [name for name in vars(Replay) if name.startswith("to_")]
    assert [name for name in offered if f"`{name}(" not in manual] == []
