"""Services that keep incidents open, such as PagerDuty, Splunk On-Call and Opsgenie.

Left to Apprise, such a service gets one incident for a whole URL, or one for each title. So each
of ours is opened and closed under a key of its own.
"""

import copy
from collections.abc import Callable
from importlib import import_module
from typing import Any
from urllib.parse import quote

# Apprise calls the key `dedup`, but for these classes.
KEY_ARGUMENTS = {
    "NotifyAmonit": "alias",
    "NotifyJira": "alias",
    "NotifyOpsgenie": "alias",
    "NotifySplunk": "entity_id",
}
CLOSING_ACTIONS = ("resolve", "close")
# These speak Opsgenie's API. Each one's module has its endpoints, by region, under this name.
OPSGENIE_ENDPOINTS = {"NotifyJira": "JIRA_API_LOOKUP", "NotifyOpsgenie": "OPSGENIE_API_LOOKUP"}


def key_attribute(plugin: Any) -> str | None:
    """Where this class of Apprise's holds an incident's key. None if it keeps no incidents."""
    argument = KEY_ARGUMENTS.get(plugin.__name__, "dedup")
    declared = plugin.template_args.get(argument)
    return None if declared is None else declared.get("alias_of", argument)


def with_responders_together(service: Any) -> Any:
    """Opsgenie drops a second request for an open alert, and with it that request's responders."""
    if type(service).__name__ in OPSGENIE_ENDPOINTS:
        service.batch_size = service.default_batch_size
    return service


def for_incident(service: Any, prefix: str, incident: str) -> Any:
    """A copy of `service` that speaks of one incident. A key in its URL stands in for `prefix`."""
    attribute = key_attribute(type(service))
    assert attribute is not None
    own = getattr(service, attribute)
    if attribute == "entity_id" and own == f"{service.app_id}/{service.routing_key}":
        own = None  # Apprise's default, which every deployment on the route would share
    keyed = copy.copy(service)
    setattr(keyed, attribute, f"{own or prefix}-{incident}")
    return keyed


def close(keyed: Any, note: str, notify: Callable[[Any], bool]) -> bool:
    """Close the incident of a copy from `for_incident`. `notify` sends through Apprise."""
    if type(keyed).__name__ in OPSGENIE_ENDPOINTS:
        return _close_by_alias(keyed, note)
    # An action in the URL says how to open an incident, and must not keep it from closing.
    actions = keyed.template_args.get("action", {}).get("values", ())
    if action := next((one for one in CLOSING_ACTIONS if one in actions), None):
        keyed.action = action
    return notify(keyed)


def _close_by_alias(service: Any, note: str) -> bool:
    """Apprise closes only what the same process opened, and else reports success unsent."""
    import requests  # slow to import, and most ticks send nothing

    kind = type(service)
    endpoints = getattr(import_module(kind.__module__), OPSGENIE_ENDPOINTS[kind.__name__])
    user = {"user": service.user} if service.user else {}
    return requests.post(
        f"{endpoints[service.region_name]}/{quote(service.alias, safe='')}/close",
        params={"identifierType": "alias"},
        json={"source": service.app_desc, "note": note, **user},
        headers={"Authorization": f"GenieKey {service.apikey}"},
        verify=service.verify_certificate,
        timeout=service.request_timeout,
        allow_redirects=False,
    ).status_code in (requests.codes.ok, requests.codes.accepted)
