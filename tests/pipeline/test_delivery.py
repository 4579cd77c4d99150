import inspect
import re
import uuid

import pytest
from apprise import NotificationManager
from helpers import customers, in_cents
from services import JIRA, OPSGENIE, PAGERDUTY, SLACK, SPLUNK, TEAMS, running

from advval_dagster import validate
from advval_dagster.pipeline.alerts import delivery, pagers
from advval_dagster.pipeline.alerts.delivery import Parcel, deliver
from advval_dagster.pipeline.alerts.incidents import GateState
from advval_dagster.pipeline.alerts.messages import inert, message
from advval_dagster.pipeline.alerts.notices import Notice
from advval_dagster.pipeline.alerts.runs import GateResult

RUN = str(uuid.UUID(int=1))
LINK = f"http://dagster.test/runs/{RUN}"


@pytest.fixture
def services(monkeypatch):
    with running(monkeypatch) as stand_ins:
        yield stand_ins


@pytest.fixture
def send_to(monkeypatch):
    return lambda *urls: monkeypatch.setenv("ADVVAL_ALERT_URLS", ", ".join(urls))


@pytest.fixture(scope="module")
def long_failure():
    """Of eight broken columns."""
    train, test = (
        frame[["income"] * 8].set_axis([f"yearly_income_of_member_{n}" for n in range(8)], axis=1)
        for frame in (customers(300, 1), in_cents(customers(300, 2)))
    )
    result = validate(train, test)
    assert len(str(result)) > 1500
    return str(result), result.culprits[0].column


def alert(level="failure", resolves=(), text="FAIL: it broke.", culprit=None, gate="gate"):
    result = GateResult(
        gate=gate,
        partition=None,
        backfill=None,
        run_id=RUN,
        time=0,
        level=level,
        text=text,
        culprit=culprit,
    )
    notice = Notice(result=result, resolves=list(resolves))
    return Parcel(message=message(notice, GateState(), "http://dagster.test"))


def all_clear(**options):
    return alert("pass", ["failure"], "PASS: mended.", **options)


def test_a_long_failure_reaches_each_service_in_its_own_format(services, send_to, long_failure):
    text, culprit = long_failure
    send_to(SLACK, TEAMS, PAGERDUTY, services.mail_url)
    outbox = [alert(text=text, culprit=culprit)]
    assert (deliver(outbox, "test"), outbox) == ((4, []), [])
    (mail,) = services.mail
    assert mail["From"] == "ML Alerts <ml@example.com>"
    for shown in (
        "\n".join(services.slack[0][1:]),
        "\n".join(services.teams[0]),
        services.pagerduty[0],
        f"{mail['Subject']}\n{mail.get_body(['plain']).get_content()}",
    ):
        assert 700 < len(shown) <= 1000
        shown = shown.replace("\\", "")  # Markdown's escapes
        for part in ("gate failed", "FAIL: train and test do not", f"'{culprit}' (unit)", LINK):
            assert part in shown
        assert re.search(r"\d more lines in the run", shown)


@pytest.mark.parametrize("limit", [140, 160, 250, 500, 32_000])
def test_the_verdict_the_culprit_and_the_link_outlast_any_limit(long_failure, limit):
    text, culprit = long_failure
    title, body = alert(text=text, culprit=culprit).message.fitted(limit)
    assert len(f"{title}\r\n{body}") <= min(limit, 1000)
    assert (title, body[:4], body.splitlines()[-1]) == ("gate failed", "FAIL", LINK)
    assert repr(culprit) in body


def test_a_name_longer_than_a_message_keeps_both_its_ends():
    name = f"start{'x' * 3000}end"
    parcel = alert(text=f"FAIL: no match.\n1. {name!r} (unit): odd.", culprit=name, gate="g" * 900)
    title, body = parcel.message.fitted(1000)
    assert len(title + body) <= 1000
    assert (title[-7:], re.search(r"'startx+…x+end'", body) is not None) == (" failed", True)
    assert (body[:4], body.splitlines()[-1]) == ("FAIL", LINK)


def test_a_services_lower_limit_is_kept(services, send_to, long_failure, monkeypatch):
    monkeypatch.setattr("apprise.plugins.pagerduty.NotifyPagerDuty.body_maxlen", 300)
    send_to(PAGERDUTY)
    deliver([alert(text=long_failure[0], culprit=long_failure[1])], "test")
    assert (len(services.pagerduty[0]) <= 300, LINK in services.pagerduty[0]) == (True, True)


def test_a_refused_message_holds_up_no_other_and_is_given_up_in_the_end(
    services, send_to, monkeypatch
):
    send_to(SLACK)
    tries = []
    services.refuses = lambda text: "poison" in text and not tries.append(text)
    outbox = [alert(text="poison"), alert(text="next"), alert(gate="other")]
    for _ in range(delivery.QUICK_RETRIES + 5):
        _, problems = deliver(outbox, "test")
    assert (len(services.slack), len(outbox), len(tries)) == (2, 1, delivery.QUICK_RETRIES)
    assert problems == ["Address 1 did not take the message. It will be tried again."]
    monkeypatch.setattr(delivery, "SLOW_RETRY_SECONDS", 0)
    monkeypatch.setattr(delivery, "GIVE_UP_SECONDS", 0)
    assert ("given up" in deliver(outbox, "test")[1][0], outbox) == (True, [])


def test_a_failure_is_not_sent_after_its_all_clear(services, send_to):
    send_to(PAGERDUTY)
    services.refuses = lambda text: "it broke" in text
    outbox = [alert(), all_clear()]
    deliver(outbox, "test")
    assert (outbox, services.incidents) == ([], [])


def test_a_recipient_that_is_gone_makes_no_other_hear_twice(services, send_to):
    send_to(f"{SLACK}/#old", services.mail_url.replace("to=", "to=bob@example.com,"))
    services.gone = {"#old", "bob@example.com"}
    outbox = [alert()]
    for _ in range(3):
        _, problems = deliver(outbox, "test")
    assert (len(services.slack), len(services.mail), len(problems)) == (1, 1, 2)
    assert not re.search("old|bob|xoxb", repr(problems) + outbox[0].model_dump_json())
    services.gone = set()
    deliver(outbox, "test")
    assert [channel for channel, *_ in services.slack] == ["#ml", "#old"]
    assert ([mail["To"] for mail in services.mail], outbox) == (
        ["ann@example.com", "bob@example.com"],
        [],
    )


@pytest.mark.parametrize(
    "url", [PAGERDUTY, SPLUNK, f"{SPLUNK}?action=critical", OPSGENIE, f"{OPSGENIE}?region=eu", JIRA]
)
def test_a_recovery_resolves_its_own_incident(services, send_to, url):
    send_to(url)
    deliver([alert("warning"), alert(), alert(text="FAIL: anew."), alert(gate="other")], "test")
    deliver([alert()], "staging")
    assert deliver([alert("warning", ["failure"])], "test") == (1, [])
    assert [one["open"] for one in services.incidents] == [True, False, True, True]
    assert deliver([alert("pass", ["warning"])], "test") == (1, [])
    assert [one["open"] for one in services.incidents] == [False, False, True, True]


@pytest.mark.parametrize("url", [PAGERDUTY, SPLUNK])
def test_a_pager_tells_a_warning_from_a_failure(services, send_to, url):
    send_to(url)
    deliver([alert("warning"), alert()], "test")
    assert [one["severity"] for one in services.incidents] == ["warning", "critical"]


@pytest.mark.parametrize(
    "url", [f"{PAGERDUTY}?dedup=ml/a", f"{SPLUNK}/ml/a", f"{OPSGENIE}?alias=ml/a&entity=ml"]
)
def test_a_key_in_the_url_starts_each_gates_own(services, send_to, url):
    send_to(url)
    deliver([alert(), alert(gate="other")], "test")
    deliver([all_clear()], "test")
    found = [(one["key"].partition("-")[0], one["open"]) for one in services.incidents]
    assert found == [("ml/a", False), ("ml/a", True)]


def test_opsgenie_pages_every_responder_and_a_refused_all_clear_is_still_owed(services, send_to):
    send_to(f"{OPSGENIE}/@ann/@bob")
    deliver([alert()], "test")
    (incident,) = services.incidents
    assert [one["username"] for one in incident["responders"]] == ["ann", "bob"]
    services.refuses, outbox = lambda text: True, [all_clear()]
    assert (deliver(outbox, "test")[0], len(outbox), incident["open"]) == (0, 1, True)
    services.refuses = lambda text: False
    assert (deliver(outbox, "test")[0], outbox, incident["open"]) == (1, [], False)


def test_every_service_that_takes_an_incidents_key_can_be_given_one():
    """Each is asked through the attribute that its own constructor fills."""
    plugins = list(filter(pagers.key_attribute, NotificationManager().plugins()))
    assert {one.__name__ for one in plugins} > {*pagers.KEY_ARGUMENTS, "NotifyILert"}
    for plugin in plugins:
        attribute = pagers.key_attribute(plugin)
        assert f"self.{attribute} = " in inspect.getsource(plugin.__init__), plugin


def test_an_unknown_address_is_named_by_its_place(services, send_to):
    send_to("nothing://s3cret", SLACK)
    sent, (problem,) = deliver([alert()], "test")
    assert (sent, problem.startswith("Address 1 is not a URL that Apprise knows")) == (1, True)


def test_a_name_can_mention_and_format_nothing():
    text = inert("<!channel> @here <@U1> *a* __b__ `c` ~d~ [e](f) https://g.example &lt; ml__gate")
    assert not re.search(r"[<>@*`~&]|\]\(|://|g\.example|\b_|_\b", text)
    assert text.endswith(" ml__gate")
