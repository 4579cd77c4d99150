"""Local stand-ins for chat services, pagers and a mail server, with their documented limits."""

import contextlib
import email
import email.policy
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import requests
from aiosmtpd.controller import Controller
from helpers import free_port

SLACK = "slack://xoxb-1234-1234-abc124/#ml"
TEAMS = "workflows://teams.example.com/3XXX5/iXXXU"
PAGERDUTY = "pagerduty://routing@token"
SPLUNK = "splunk://route@token"
OPSGENIE = "opsgenie://token"
JIRA = "jira://token"


class Services:
    """Every request that Apprise makes, to whichever host, comes here."""

    def __init__(self):
        self.slack, self.teams, self.pagerduty, self.mail = [], [], [], []
        self.gone, self.incidents, self.refuses = set(), [], lambda text: False
        self.smtp_port = free_port()
        self.mail_url = (
            f"mailto://127.0.0.1:{self.smtp_port}?mode=insecure&to=ann@example.com"
            "&from=ML Alerts <ml@example.com>"
        )

    def answer(self, path, query, headers, raw):
        if self.refuses(raw.decode()):
            return 400, {"ok": False}
        payload = json.loads(raw)
        if path == "/api/chat.postMessage":
            return 200, self._slack(payload)
        if path == "/v2/enqueue":
            return self._pagerduty(payload), {}
        if path.endswith("/triggers/manual/paths/invoke"):
            return self._teams(payload, len(raw)), {}
        if path == "/integrations/generic/20131114/alert/token/route":
            return self._splunk(payload), {"result": "success"}
        if found := re.search(r"/v2/alerts(?:/([^/]+)/close)?$", path):
            if headers["Authorization"] != "GenieKey token":
                return 401, {}
            return self._opsgenie(payload, found[1], query), {"requestId": "43a29c5c"}
        return 404, {}

    def _open(self, key, **more):
        """Each pager joins what has the key of an open incident to that incident."""
        if not any(key and one["key"] == key and one["open"] for one in self.incidents):
            self.incidents.append({"key": key, "open": True, **more})

    def _close(self, key):
        for incident in self.incidents:
            incident["open"] &= incident["key"] != key

    def _splunk(self, event):
        if event["message_type"] == "RECOVERY":
            self._close(event["entity_id"])
        elif event["message_type"] in ("CRITICAL", "WARNING"):
            self._open(event["entity_id"], severity=event["message_type"].lower())
        return 200

    def _opsgenie(self, alert, to_close, query):
        """It accepts a request before it looks for the alert."""
        if to_close is None:
            if len(alert["message"]) > 130 or len(alert.get("alias", "")) > 512:
                return 422
            self._open(alert.get("alias"), responders=alert.get("responders"))
        elif query == "identifierType=alias":
            self._close(unquote(to_close))
        return 202

    def _slack(self, payload):
        (attachment,) = payload["attachments"]
        if payload["channel"] in self.gone:
            return {"ok": False, "error": "channel_not_found"}
        if len(attachment["text"]) > 3000:  # the limit of a section's text
            return {"ok": False, "error": "msg_too_long"}
        self.slack.append((payload["channel"], attachment["title"], attachment["text"]))
        return {"ok": True, "channel": "C1"}

    def _teams(self, payload, size):
        (card,) = payload["attachments"]
        if size > 28_000:
            return 413
        if card["content"]["type"] != "AdaptiveCard":
            return 400
        self.teams.append([block["text"] for block in card["content"]["body"] if "text" in block])
        return 202

    def _pagerduty(self, event):
        key = event.get("dedup_key")
        if not event["routing_key"] or len(key or "") > 255:
            return 400
        if event["event_action"] == "resolve":
            self._close(key)
            return 202 if key else 400
        alert = event["payload"]
        severities = ("critical", "error", "warning", "info")
        if len(alert["summary"]) > 1024 or alert["severity"] not in severities:
            return 400
        self.pagerduty.append(alert["summary"])
        self._open(key, severity=alert["severity"])
        return 202

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.gone:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        """aiosmtpd itself refuses a line over SMTP's 1,000 bytes."""
        self.mail.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextlib.contextmanager
def running(monkeypatch):
    services = Services()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers["Content-Length"]))
            url = urlsplit(self.path)
            status, reply = services.answer(url.path, url.query, self.headers, raw)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    web = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=web.serve_forever, args=(0.02,), daemon=True).start()
    send = requests.adapters.HTTPAdapter.send

    def send_here(adapter, request, **_):
        request.url = f"http://127.0.0.1:{web.server_port}{request.path_url}"
        return send(adapter, request, timeout=30)

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_here)
    smtp = Controller(services, hostname="127.0.0.1", port=services.smtp_port)
    smtp.start()
    try:
        yield services
    finally:
        smtp.stop()
        web.shutdown()
        web.server_close()
