"""Decide which outcomes are worth a message, and write it."""

import hashlib
from collections import Counter

from pydantic import BaseModel

from advval_dagster.alerts import Level, Message, inert
from advval_dagster.pipeline.outcomes import Outcome

# A failure that blocks the next day's run as well is news again.
REMINDER_SECONDS = 20 * 3600
MAX_PROBLEMS = 2000
DIGEST_LINES = 15
WORDS = {"failure": "failed", "warning": "warns", "pass": "recovered"}


class Problem(BaseModel):
    level: Level
    signature: str
    told: float


class News(BaseModel):
    outcome: Outcome
    levels: list[Level]  # who should hear: those who hear of this level, and of the one before


class Problems(BaseModel):
    """What people were last told is wrong, by gate and partition."""

    open: dict[str, Problem] = {}
    standing_warnings: dict[str, str] = {}  # by gate, over all its partitions

    def news(self, outcome: Outcome) -> News | None:
        key = f"{outcome.gate} {outcome.partition or ''}"
        known = self.open.get(key)
        signature = hashlib.sha256(repr(outcome.signature).encode()).hexdigest()[:12]
        standing = self.standing_warnings.pop(outcome.gate, None)
        if outcome.level == "pass":
            self.open.pop(key, None)
            levels: list[Level] = [known.level] if known else ["warning"] if standing else []
            return News(outcome=outcome, levels=levels) if levels else None
        if outcome.level == "warning":
            self.standing_warnings[outcome.gate] = signature
            if known is None and standing == signature:
                return None
        due = known and outcome.level == "failure" and outcome.time - known.told > REMINDER_SECONDS
        if known and known.signature == signature and not due:
            return None
        self.open[key] = Problem(level=outcome.level, signature=signature, told=outcome.time)
        if len(self.open) > MAX_PROBLEMS:
            del self.open[next(iter(self.open))]
        return News(
            outcome=outcome, levels=sorted({outcome.level, known.level if known else outcome.level})
        )


def message(items: list[News], webserver_url: str) -> Message:
    """One outcome in full, or a digest of several of one gate."""
    outcomes = [item.outcome for item in items]
    counts: Counter[str] = Counter(outcome.level for outcome in outcomes)
    worst = next(level for level in WORDS if level in counts)
    first = next(outcome for outcome in outcomes if outcome.level == worst)
    where = "" if first.partition is None else f" for partition {first.partition}"
    title = f"{first.gate} {WORDS[worst]}{where}"
    lines = [inert(first.text), f"{webserver_url}/runs/{first.run_id}"]
    if first.partition is not None:
        lines.insert(0, inert(f"Partition {first.partition}"))
    if len(items) > 1:
        tally = ", ".join(
            f"{counts[level]} {word}" for level, word in WORDS.items() if counts[level]
        )
        title = f"{first.gate}: {tally}".replace("warns", "warned")
        rest = [outcome for outcome in outcomes if outcome is not first]
        lines += ["", *(_line(outcome, webserver_url) for outcome in rest[:DIGEST_LINES])]
        if more := rest[DIGEST_LINES:]:
            names = ", ".join(outcome.partition or outcome.run_id[:8] for outcome in more[:100])
            lines.append(inert(f"And {len(more)} more: {names}{', …' * (len(more) > 100)}"))
    return Message(
        title=inert(title),
        body="\n".join(lines),
        kind="success" if worst == "pass" else "failure" if worst == "failure" else "warning",
        levels=items[0].levels,
    )


def _line(outcome: Outcome, webserver_url: str) -> str:
    what = f"{outcome.partition or 'A run'} {WORDS[outcome.level]}: {outcome.gist}"
    return f"{inert(what.removesuffix(': '))} {webserver_url}/runs/{outcome.run_id}"
