"""Send messages through Apprise, at least once to each address, and never reveal an address."""

import hashlib
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel

URLS, WARNING_URLS = "ADVVAL_ALERT_URLS", "ADVVAL_WARNING_URLS"
SENDING_SECONDS = 30  # Dagster gives a sensor's tick 60

Level = Literal["failure", "warning"]

# Chat services offer no common escape, so their control characters become look-alikes.
_LOOK_ALIKES = str.maketrans("<>@*`~|&#\\", "‹›＠∗ˋ∼¦＆＃＼")  # noqa: RUF001
_ZERO_WIDTH = "\u200b"


class Message(BaseModel):
    title: str
    body: str
    kind: Literal["failure", "warning", "success"]
    levels: list[Level]  # whose addresses it is for
    delivered: list[str] = []  # fingerprints of addresses


def inert(text: str) -> str:
    """Text that can mention nobody, format nothing and link nowhere in chat."""
    text = re.sub(r"(?<![^\W_])_|_(?![^\W_])", "＿", text.translate(_LOOK_ALIKES))  # noqa: RUF001
    return re.sub(
        r"(?<=\])(?=\()|(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\w\.)(?=[A-Za-z]{2})", _ZERO_WIDTH, text
    )


def addresses() -> dict[Level, list[str]]:
    failures, warnings = (_split(os.environ.get(name, "")) for name in (URLS, WARNING_URLS))
    return {"failure": failures or warnings, "warning": warnings or failures}


def deliver(outbox: list[Message]) -> list[str]:
    """Send what each address is still owed, in order. Removes what all have; returns problems."""
    problems: dict[str, str] = {}
    by_level, deadline = addresses(), time.monotonic() + SENDING_SECONDS
    everyone = list(dict.fromkeys(url for urls in by_level.values() for url in urls))
    for message in list(outbox):
        owed = {url: _fingerprint(url) for level in message.levels for url in by_level[level]}
        for url, fingerprint in owed.items():
            if fingerprint in message.delivered or url in problems or time.monotonic() > deadline:
                continue
            if problem := _send(url, message):
                problems[url] = f"Address {everyone.index(url) + 1} {problem}."
            else:
                message.delivered.append(fingerprint)
        if set(owed.values()) <= set(message.delivered):
            outbox.remove(message)
    return list(problems.values())


def _split(urls: str) -> list[str]:
    """At white space, and at the commas that start a URL: a mail address may hold others."""
    return [url for url in re.split(r"[\s,]*\s[\s,]*|,+(?=[\w+]+://)", urls.strip(" ,\n")) if url]


def _fingerprint(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:12]


def _send(url: str, message: Message) -> str | None:
    import apprise  # slow to import, and most ticks send nothing

    with _silenced("apprise", "urllib3"):
        try:
            client = apprise.Apprise()
            if not client.add(url):
                return "is not a URL that Apprise knows"
            sent = bool(
                client.notify(message.body, message.title, message.kind, apprise.NotifyFormat.TEXT)
            )
        except Exception:  # its text could hold the address
            sent = False
    return None if sent else "did not take the message"


@contextmanager
def _silenced(*names: str) -> Iterator[None]:
    """These libraries log the URLs that they call."""
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
