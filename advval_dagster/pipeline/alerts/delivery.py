"""Get each message to each channel once. No message and no channel holds up another."""

import time
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel

from advval_dagster.pipeline.alerts.channels import Channel, open_channels
from advval_dagster.pipeline.alerts.messages import Message

SENDING_SECONDS = 30  # Dagster gives a sensor's tick 60, and the last send must time out in them
QUICK_RETRIES = 10  # one a tick. After five minutes it is no hiccup, and retries slow down
SLOW_RETRY_SECONDS = 600  # rarely enough to leave a service's rate limit to the other messages
GIVE_UP_SECONDS = 3 * 86_400  # outlasts a weekend's outage


class Refusals(BaseModel):
    count: int = 0
    first: float
    last: float


class Parcel(BaseModel):
    """A message in the outbox. Channels appear by their keys.

    Attributes:
        settled: The channels that have it, or no longer need it.
    """

    message: Message
    settled: list[str] = []
    refusals: dict[str, Refusals] = {}

    def is_owed_to(self, channel: Channel) -> bool:
        is_settled = channel.key in self.settled or channel.url_key in self.settled
        return bool(self.message.levels & channel.levels) and not is_settled


def deliver(outbox: list[Parcel], incident_prefix: str) -> tuple[int, list[str]]:
    """Send what is owed, and remove what no longer is. Gives the count of sends, and problems."""
    if not outbox:
        return 0, []
    deadline = time.monotonic() + SENDING_SECONDS
    with open_channels() as channels, ThreadPoolExecutor(max(len(channels), 1)) as threads:
        served = list(
            threads.map(lambda one: _serve(one, outbox, incident_prefix, deadline), channels)
        )
    outbox[:] = [parcel for parcel in outbox if any(map(parcel.is_owed_to, channels))]
    problems = [problem for _, own in served for problem in own]
    return sum(sent for sent, _ in served), list(dict.fromkeys(problems))


def _serve(
    channel: Channel, outbox: list[Parcel], incident_prefix: str, deadline: float
) -> tuple[int, list[str]]:
    owed = [parcel for parcel in outbox if parcel.is_owed_to(channel)]
    refusals = [parcel.refusals.get(channel.key) for parcel in owed]
    trouble = "did not take the message" if channel.service else "is not a URL that Apprise knows"
    retrying = f"{channel.name} {trouble}. It will be tried again."
    if not any(map(_is_due, refusals)):
        return 0, [retrying] if owed else []
    sent, problems = 0, []
    for parcel in _in_turn(owed, channel):
        if time.monotonic() > deadline:
            break
        if channel.service and channel.send(parcel.message, incident_prefix):
            sent += 1
            earlier = owed[: [id(other) for other in owed].index(id(parcel))]
            for settled in (parcel, *(one for one in earlier if _outdates(parcel, one))):
                settled.settled.append(channel.key)
            continue
        now = time.time()
        own = parcel.refusals.setdefault(channel.key, Refusals(first=now, last=now))
        own.count, own.last = own.count + 1, now
        if now - own.first > GIVE_UP_SECONDS:
            parcel.settled.append(channel.key)
            problems.append(f"{channel.name} {trouble} for days. It is given up.")
        else:
            problems.append(retrying)
    return sent, problems


def _is_due(refusals: Refusals | None) -> bool:
    if refusals is None or refusals.count < QUICK_RETRIES:
        return True
    return time.time() - refusals.last > SLOW_RETRY_SECONDS


def _in_turn(owed: list[Parcel], channel: Channel) -> list[Parcel]:
    """Each gate's in order. Refused ones may be slow, so gates with a fresh message go first."""
    tried: dict[str, float] = {}
    for parcel in owed:
        last = parcel.refusals[channel.key].last if channel.key in parcel.refusals else 0
        tried[parcel.message.gate] = min(last, tried.get(parcel.message.gate, last))
    return sorted(owed, key=lambda parcel: tried[parcel.message.gate])


def _outdates(later: Parcel, earlier: Parcel) -> bool:
    """Sent after `later`, `earlier` would reopen what has ended, or end what has come back."""
    new, old = later.message, earlier.message
    return new.gate == old.gate and (old.level in new.resolves or new.level in old.resolves)
