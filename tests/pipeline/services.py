"""Local stand-ins for Slack, Teams, PagerDuty and a mail server, with their documented limits."""

import contextlib
import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import requests
from aiosmtpd.controller import Controller
from helpers import free_port

SLACK = "slack://xoxb-1234-1234-abc124/#ml"
TEAMS = "workflows://teams.example.com/3XXX5/iXXXU"
PAGERDUTY = "pagerduty://routing@token"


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

    def answer(self, path, raw):
        if self.refuses(raw.decode()):
            return 400, {"ok": False}
        payload = json.loads(raw)
        if path == "/api/chat.postMessage":
            return 200, self._slack(payload)
        if path == "/v2/enqueue":
            return self._pagerduty(payload), {}
        if path.endswith("/triggers/manual/paths/invoke"):
            return self._teams(payload, len(raw)), {}
        return 404, {}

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
        known = [one for one in self.incidents if key and one["key"] == key and one["open"]]
        if not event["routing_key"] or len(key or "") > 255:
            return 400
        if event["event_action"] == "resolve":
            for incident in known:
                incident["open"] = False
            return 202 if key else 400
        alert = event["payload"]
        severities = ("critical", "error", "warning", "info")
        if len(alert["summary"]) > 1024 or alert["severity"] not in severities:
            return 400
        self.pagerduty.append(alert["summary"])
        if not known:
            self.incidents.append({"key": key, "open": True, "severity": alert["severity"]})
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
            status, reply = services.answer(urlsplit(self.path).path, raw)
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
