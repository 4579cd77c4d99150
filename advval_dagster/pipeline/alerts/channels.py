"""The places that alerts go to, through Apprise. Nothing here reveals an address."""

import copy
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from advval_dagster.pipeline.alerts import pagers
from advval_dagster.pipeline.alerts.messages import Message
from advval_dagster.pipeline.alerts.runs import Level, digest

URLS, WARNING_URLS = "ADVVAL_ALERT_URLS", "ADVVAL_WARNING_URLS"
ALL_CLEAR = "success"  # Apprise's name for it; its other types are named as our levels are
# Where Apprise's services keep the recipients of one URL.
RECIPIENT_LISTS = ("targets", "channels", "users", "rooms", "topics", "phones", "devices")


@dataclass(frozen=True)
class Channel:
    """One recipient of one URL. Apprise tells only whether all of a URL's recipients were reached.

    Attributes:
        name: For people: the URL's place in the list.
        key: A digest that stands for it in the cursor, as `url_key` does for its whole URL.
        service: Apprise's, or None if it does not know the URL.
    """

    name: str
    key: str
    url_key: str
    levels: frozenset[Level]
    service: Any

    def send(self, message: Message, incident_prefix: str) -> bool:
        try:
            if pagers.key_attribute(type(self.service)) is None:
                return _notify(self.service, message, message.level or ALL_CLEAR)
            levels = sorted(message.levels & self.levels)
            sent = [self._page(message, level, incident_prefix) for level in levels]
            return all(sent)
        except Exception:  # its text could hold the address
            return False

    def _page(self, message: Message, level: Level, incident_prefix: str) -> bool:
        # A key for each level, or a failure would join an acknowledged warning and page nobody.
        incident = f"{digest(message.gate)}-{level}"
        service = pagers.for_incident(self.service, incident_prefix, incident)
        if level not in message.resolves:
            return _notify(service, message, level)
        note = "\n".join(message.fitted(service.body_maxlen))
        return pagers.close(service, note, lambda closing: _notify(closing, message, ALL_CLEAR))


def any_address_is_set() -> bool:
    return any(os.environ.get(name, "").strip(" ,;\n") for name in (URLS, WARNING_URLS))


@contextmanager
def open_channels() -> Iterator[list[Channel]]:
    from apprise import Apprise  # slow to import, and most ticks send nothing
    from apprise.utils.parse import parse_urls

    with _silenced("apprise", "urllib3"):
        failures, warnings = (parse_urls(os.environ.get(name, "")) for name in (URLS, WARNING_URLS))
        urls: dict[Level, list[str]] = {
            "failure": [url.strip(" ,\n") for url in failures or warnings],
            "warning": [url.strip(" ,\n") for url in warnings or failures],
        }
        channels = []
        for number, url in enumerate(dict.fromkeys([*urls["failure"], *urls["warning"]]), 1):
            levels = frozenset(level for level in urls if url in urls[level])
            recipients = _recipients(pagers.with_responders_together(Apprise.instantiate(url)))
            for place, (recipient, service) in enumerate(recipients.items(), 1):
                name = f"Address {number}" + (f", recipient {place}," if recipient else "")
                channels.append(
                    Channel(name, digest(url + recipient), digest(url), levels, service)
                )
        yield channels


def _recipients(service: Any) -> dict[str, Any]:
    """A copy of `service` for each recipient that it would send a request of its own."""
    lists = {name: vars(service).get(name) for name in RECIPIENT_LISTS} if service else {}
    listed = {name: own for name, own in lists.items() if isinstance(own, list | set | tuple)}
    count = sum(map(len, listed.values()))
    if count < 2 or count != len(service):
        return {"": service}
    copies = {}
    for name, own in listed.items():
        for recipient in own:
            single = copies[f" {name} {recipient}"] = copy.copy(service)
            vars(single).update({other: type(listed[other])() for other in listed})
            vars(single)[name] = type(own)([recipient])
    return copies


def _notify(service: Any, message: Message, kind: str) -> bool:
    from apprise import Apprise, NotifyFormat
    from apprise.conversion import convert_between

    def length(text: str) -> int:
        """Apprise escapes text for a service that reads Markdown."""
        if service.resolve_format(NotifyFormat.TEXT) != NotifyFormat.MARKDOWN:
            return len(text)
        return len(convert_between(NotifyFormat.TEXT, NotifyFormat.MARKDOWN, text))

    title, body = message.fitted(service.body_maxlen, length)
    client = Apprise()
    client.add(service)
    return bool(client.notify(body, title, kind, NotifyFormat.TEXT))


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
